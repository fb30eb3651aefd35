//! How many records each partition path gets.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::report::{EXAMPLES, PathSize, Paths, Sighting, Suspects, share};
use crate::table::Keys;

/// A table partitioned by an id has a path for each key. Past these limits new paths go uncounted.
const MAX_PATHS: usize = 400_000;
const MAX_PATH_TEXT_BYTES: usize = 32 << 20;
const LARGEST: usize = 10;

#[derive(Default)]
pub(super) struct PathCensus {
    sizes: HashMap<Box<str>, u64>,
    text_bytes: usize,
    overflowed: bool,
    records: u64,
    default_partition: Suspects,
    slash_in_value: Suspects,
}

impl PathCensus {
    /// Counts `count` records under the path of `keys`. `position` describes the first of them.
    pub(super) fn note(&mut self, keys: &Keys, count: u64, position: impl Fn() -> String) {
        let path = keys.partition_path.as_str();
        self.records += count;
        if let Some(size) = self.sizes.get_mut(path) {
            *size += count;
        } else if self.sizes.len() < MAX_PATHS && self.text_bytes < MAX_PATH_TEXT_BYTES {
            self.text_bytes += path.len();
            self.sizes.insert(path.into(), count);
        } else {
            self.overflowed = true;
        }
        for (applies, suspects) in [
            (keys.default_partition, &mut self.default_partition),
            (keys.slash_in_value, &mut self.slash_in_value),
        ] {
            suspects.records += count * u64::from(applies);
            if applies && suspects.examples.len() < EXAMPLES {
                suspects.examples.push(Sighting {
                    position: position(),
                    value: Some(path.to_owned()),
                });
            }
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.sizes.keys().map(|path| &**path)
    }

    pub(super) fn sizes(&self) -> impl Iterator<Item = (&str, u64)> {
        self.sizes.iter().map(|(path, size)| (&**path, *size))
    }

    pub(super) fn finish(self) -> Paths {
        let mut sizes: Vec<_> = self
            .sizes
            .iter()
            .map(|(path, size)| (Reverse(*size), &**path))
            .collect();
        sizes.sort_unstable();
        let with_share = |suspects: Suspects| Suspects {
            share: share(suspects.records, self.records),
            ..suspects
        };
        let has_twin = |path: &&str| {
            let trimmed = || path.split('/').map(str::trim).collect::<Vec<_>>().join("/");
            path.split('/').any(|level| level != level.trim())
                && self.sizes.contains_key(&*trimmed())
        };
        let look_alikes = sizes.iter().map(|(_, path)| *path).filter(has_twin);
        Paths {
            look_alike_paths: look_alikes.take(EXAMPLES).map(str::to_owned).collect(),
            partition_paths: sizes.len() as u64,
            partition_paths_exact: !self.overflowed,
            largest_paths: sizes
                .iter()
                .take(LARGEST)
                .map(|&(Reverse(records), path)| PathSize {
                    path: path.to_owned(),
                    records,
                })
                .collect(),
            median_path_records: sizes.get(sizes.len() / 2).map_or(0, |(size, _)| size.0),
            default_partition: with_share(self.default_partition),
            slash_in_value: with_share(self.slash_in_value),
        }
    }
}
