//! Rejects the rows that would harm the table, although Hudi gives them a key and a path.

use crate::enrich::policy::{NullInArray, NullPartition, OnBad, Policy, UnsafePaths};
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::table::Keys;

pub(crate) const NULL_ITEM_ADVICE: &str = "give Hudi 1.1 or later what `lakekey writer-config` \
    prints, or for a new table set parquet.avro.write-old-list-structure to false among the options";

/// Most file systems refuse a longer folder name.
const MAX_LEVEL_BYTES: usize = 255;

/// Only a custom generator can give a partitioned table an empty path.
#[inline]
pub(crate) fn admit_keyed_path(rules: &Rules, keys: &Keys) -> Result<(), Rejection> {
    if keys.partition_path.is_empty() && rules.table().is_partitioned() {
        let why = "the partition path is empty, and the writer of keyed rows would store another";
        return Err(Rejection::new(Reason::UnsafePath, why));
    }
    Ok(())
}

/// Applies to deletes too, since the writer opens a delete's path even if it finds no row.
#[inline(always)]
pub(crate) fn admit_keys(rules: &Rules, keys: &Keys) -> Result<(), Rejection> {
    rules.settings().policy.admit_path(keys)?;
    let lengths = rules.table().check_lengths(keys);
    lengths.map_err(|why| Rejection::new(Reason::TooLong, why))
}

impl Policy {
    fn admit_path(&self, keys: &Keys) -> Result<(), Rejection> {
        if self.unsafe_paths == UnsafePaths::DeadLetter
            && let Some(hazard) = hazard(&keys.partition_path).or_else(|| empty_level(keys))
        {
            let message = format!(
                "the partition path {hazard}: \"{}\"; turn on URL encoding in the writer, or set \
                 [output] unsafe_paths = \"allow\"",
                keys.partition_path
            );
            return Err(Rejection::new(Reason::UnsafePath, message));
        }
        Ok(())
    }

    /// Applies to upserts only, since rejecting a delete would leave its row in the table.
    #[inline(always)]
    pub(crate) fn admit_values(
        &self,
        keys: &Keys,
        nullable_arrays: Option<&str>,
    ) -> Result<(), Rejection> {
        if let Some(bad) = &keys.bad_timestamp
            && self.on_bad != OnBad::Forward
        {
            return Err(bad.clone().into());
        } else if keys.default_partition && self.null_partition == NullPartition::DeadLetter {
            let message = format!(
                "a partition field is null, empty or not in the schema, which gives the path \"{}\"",
                keys.partition_path
            );
            return Err(Rejection::new(Reason::NullPartition, message));
        } else if keys.null_in_array && self.null_in_array != NullInArray::Forward {
            let message = null_item_message(nullable_arrays.unwrap_or("the row"));
            return Err(Rejection::new(Reason::NullInArray, message));
        }
        Ok(())
    }
}

fn null_item_message(place: &str) -> String {
    format!(
        "an array in {place} holds a null, which fails the writer's whole batch; to store it, {NULL_ITEM_ADVICE}"
    )
}

/// What about `path` would crash the lake writer or leave the table's folder.
fn hazard(path: &str) -> Option<&'static str> {
    let bytes = path.as_bytes();
    if bytes.first() == Some(&b'/') {
        return Some("starts with `/`, which leaves the table's folder");
    }
    let is_special = |found, byte: &u8| found | matches!(byte, b':' | b'.' | 0);
    if bytes.len() <= MAX_LEVEL_BYTES && !bytes.iter().fold(false, is_special) {
        return None;
    }
    path.split('/')
        .enumerate()
        .find_map(|(depth, level)| match level {
            ".." => Some("has a `..` level, which leaves the table's folder"),
            "." => Some("has a `.` level, so it names the folder of another path"),
            ".hoodie" if depth == 0 => Some("lies in Hudi's metadata folder"),
            _ if depth == 0 && level.contains(':') => {
                Some("has a `:` in its first level, which Hadoop reads as a URI scheme")
            }
            _ if level.contains('\0') => Some("holds a NUL, which no file name can"),
            _ if level.len() > MAX_LEVEL_BYTES => Some("has a level longer than 255 bytes"),
            _ => None,
        })
}

/// Hudi treats `a/` and `a` as two partitions, but they share a folder, so rows get lost. Slashes
/// that come from a date format are the same in every path, and are harmless.
fn empty_level(keys: &Keys) -> Option<&'static str> {
    let path = &keys.partition_path;
    let has_time = keys.event_time_ms.is_some() || keys.bad_timestamp.is_some();
    ((keys.slash_in_value || !has_time) && (path.ends_with('/') || path.contains("//")))
        .then_some("has an empty level, so it names the folder of another path")
}

#[cfg(test)]
mod tests {
    use super::hazard;

    #[test]
    fn finds_paths_that_a_writer_cannot_take() {
        let long = format!("a/{}", "é".repeat(128));
        for path in [
            "/etc",
            "..",
            "a/../b",
            ".",
            "a/./b",
            "13:14/x",
            ".hoodie/x",
            "a/\0",
            &long,
        ] {
            assert!(hazard(path).is_some(), "{path:?}");
        }
    }

    #[test]
    fn passes_their_harmless_neighbours() {
        let long = format!("{0}/{0}", "x".repeat(255));
        for path in [
            "",
            "IN/2026/03/01",
            "a/13:14",
            "a..b/...",
            "a/.hoodie",
            &long,
        ] {
            assert_eq!(hazard(path), None, "{path:?}");
        }
    }
}
