//! Finds the keys that have two rows in one folder.

use super::copies::{SliceNames, StoredCopy};
use super::report::{Duplicate, Duplicates};
use crate::audit::report::EXAMPLES;

impl Duplicates {
    /// Takes all rows of one record key. A key counts once for each folder that has it twice.
    pub fn note(&mut self, key: &[u8], copies: &mut [StoredCopy], slices: &SliceNames) {
        copies.sort_by(|a, b| a.path.cmp(&b.path));
        for rows in copies.chunk_by(|a, b| a.path == b.path) {
            if let [first, second, ..] = rows {
                self.duplicate_keys += 1;
                let mut positions = [first, second].map(|copy| slices.describe(copy));
                positions.sort();
                let example = Duplicate {
                    record_key: String::from_utf8_lossy(key).into(),
                    partition_path: first.path.clone(),
                    positions,
                };
                keep_least(&mut self.duplicate_keys_examples, example);
            }
        }
    }
}

/// Keeps the least few examples, so that they do not depend on the order of arrival.
pub(super) fn keep_least<T: Ord>(examples: &mut Vec<T>, example: T) {
    let place = examples.partition_point(|known| *known <= example);
    examples.insert(place, example);
    examples.truncate(EXAMPLES);
}
