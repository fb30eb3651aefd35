//! The user's choices for records that Hudi gives a key and a path, but that may harm the table.

use serde::Deserialize;

/// What to do with a bad timestamp.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnBad {
    #[default]
    DeadLetter,
    Forward,
    Fail,
}

/// What to do with a path that would crash the writer or leave the table's folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnsafePaths {
    #[default]
    DeadLetter,
    Allow,
}

/// What to do with a row that Hudi puts in its default partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NullPartition {
    #[default]
    Forward,
    DeadLetter,
}

/// What to do with a row whose array holds a null, which Parquet's default lists cannot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NullInArray {
    /// Forwards it if `writer-config` tells the writer to use lists that can.
    #[default]
    Auto,
    Forward,
    DeadLetter,
}

/// What to do with a value or a type that no option lets the writer store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unstorable {
    #[default]
    DeadLetter,
    Forward,
}

/// The user's choices for doubtful records.
#[derive(Debug, Clone, Copy, Default)]
pub struct Policy {
    pub on_bad: OnBad,
    pub unsafe_paths: UnsafePaths,
    pub null_partition: NullPartition,
    pub null_in_array: NullInArray,
    pub unstorable: Unstorable,
}
