//! Compares Hudi's answers under the configured release with those under another.

use super::report::{Against, Change, EXAMPLES};
use crate::enrich::Rejection;
use crate::table::Keys;

pub(super) struct Comparison {
    found: Against,
}

impl Comparison {
    pub(super) fn new(release: String) -> Self {
        Self {
            found: Against {
                release,
                ..Against::default()
            },
        }
    }

    /// Takes the answers of both releases for one record.
    pub(super) fn note(
        &mut self,
        before: Result<&Keys, &Rejection>,
        after: Result<&Keys, &Rejection>,
        position: impl FnOnce() -> String,
    ) {
        let found = &mut self.found;
        match (before, after) {
            (Err(_), Err(_)) => return,
            (Ok(_), Err(_)) => found.newly_failing += 1,
            (Err(_), Ok(_)) => found.no_longer_failing += 1,
            (Ok(before), Ok(after)) => {
                let key = before.record_key != after.record_key;
                let path = before.partition_path != after.partition_path;
                let bucket = before.bucket != after.bucket;
                if !(key || path || bucket) {
                    return;
                }
                found.changed_keys += u64::from(key);
                found.changed_paths += u64::from(path);
                found.changed_buckets += u64::from(bucket);
            }
        }
        found.changed_records += 1;
        if found.examples.len() < EXAMPLES {
            found.examples.push(Change {
                position: position(),
                before: describe(before),
                after: describe(after),
            });
        }
    }

    pub(super) fn finish(self) -> Against {
        self.found
    }
}

fn describe(answer: Result<&Keys, &Rejection>) -> String {
    match answer {
        Err(rejection) => format!("fails: {rejection}"),
        Ok(Keys {
            record_key,
            partition_path,
            bucket,
            ..
        }) => {
            let bucket = bucket
                .map(|bucket| format!(", bucket {bucket}"))
                .unwrap_or_default();
            format!("key {record_key:?}, path {partition_path:?}{bucket}")
        }
    }
}
