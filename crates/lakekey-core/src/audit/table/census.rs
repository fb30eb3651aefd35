//! Counts a table's rows, its keys and paths, and the rows that the settings do not reproduce.

use std::ops::Range;

use super::report::{Difference, KeyForm};
use crate::audit::keys::{KeyCensus, MAX_KEYS};
use crate::audit::paths::PathCensus;
use crate::audit::position::{Inputs, Position};
use crate::audit::report::EXAMPLES;
use crate::hudi::{DEFAULT_PARTITION, Index, Mismatch};
use crate::java::text::push_utf8;
use crate::table::Keys;
use crate::table::stored::{Rows, Sample};

/// How many rows that match, and how many that do not, are kept to try other settings on.
const KEPT_ROWS: usize = 2048;

pub(super) struct RowCensus {
    pub(super) rows: u64,
    pub(super) inputs: Inputs,
    pub(super) keys: KeyCensus,
    pub(super) paths: PathCensus,
    pub(super) wrong_keys: Differences,
    pub(super) wrong_paths: Differences,
    pub(super) right: Sample,
    pub(super) wrong: Sample,
    /// The rows with a key such as `1`, and those with a key such as `id:1`.
    pub(super) forms: [KeyForm; 2],
}

#[derive(Default)]
pub(super) struct Differences {
    pub(super) count: u64,
    pub(super) examples: Vec<Difference>,
}

impl RowCensus {
    pub(super) fn new(index: Index) -> Self {
        Self {
            rows: 0,
            inputs: Inputs::default(),
            keys: KeyCensus::new(MAX_KEYS, index),
            paths: PathCensus::default(),
            wrong_keys: Differences::default(),
            wrong_paths: Differences::default(),
            right: Sample::of_at_most(KEPT_ROWS),
            wrong: Sample::of_at_most(KEPT_ROWS),
            forms: Default::default(),
        }
    }

    /// Counts consecutive rows that share a path. `hashes` and `first` belong to the whole batch.
    pub(super) fn count(
        &mut self,
        rows: &Rows,
        run: Range<usize>,
        hashes: &[u64],
        first: Position,
    ) {
        let keys = stored(rows, run.start);
        let position = first.plus(run.start as u64);
        self.rows += run.len() as u64;
        self.paths
            .note(&keys, run.len() as u64, || self.inputs.describe(position));
        for number in self
            .keys
            .note_new(&hashes[run.clone()], &keys.partition_path, position)
        {
            let keys = stored(rows, run.start + number);
            let position = position.plus(number as u64);
            self.keys
                .note(&keys, "", position, &self.paths, &self.inputs);
        }
    }

    pub(super) fn count_mismatch(
        &mut self,
        mismatch: Mismatch,
        stored: &Keys,
        position: Position,
        mut recompute: impl FnMut() -> (Keys, Option<String>),
    ) {
        let mut count = |found: &mut Differences, part: fn(&Keys) -> &String| {
            found.count += 1;
            if found.examples.len() < EXAMPLES {
                let (keys, error) = recompute();
                found.examples.push(Difference {
                    position: self.inputs.describe(position),
                    stored: part(stored).clone(),
                    computed: error.is_none().then(|| part(&keys).clone()),
                    error,
                });
            }
        };
        if mismatch.key {
            count(&mut self.wrong_keys, |keys| &keys.record_key);
        }
        if mismatch.path {
            count(&mut self.wrong_paths, |keys| &keys.partition_path);
        }
    }
}

/// The key and the path that Hudi gave a row.
pub(super) fn stored(rows: &Rows, number: usize) -> Keys {
    let mut keys = Keys::default();
    push_utf8(&mut keys.record_key, rows.record_keys.text(number));
    push_utf8(&mut keys.partition_path, rows.partition_paths.text(number));
    keys.default_partition = keys.partition_path.contains(DEFAULT_PARTITION);
    keys
}
