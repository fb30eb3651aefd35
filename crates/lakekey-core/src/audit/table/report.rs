//! What an audit of a table found. The names are those of the `--json` output.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::audit::report::{Finding, KeyCounts, Paths};

#[derive(Serialize)]
pub struct TableReport {
    pub hudi_version: String,
    pub generator: String,
    #[serde(flatten)]
    pub coverage: Coverage,
    pub rows: u64,
    pub key_mismatches: u64,
    pub path_mismatches: u64,
    /// Rows that a global index has left under the path that they first had.
    pub kept_in_first_path: u64,
    pub key_mismatch_examples: Vec<Difference>,
    pub path_mismatch_examples: Vec<Difference>,
    pub likely_cause: Option<Cause>,
    /// For a key of one field, which Hudi writes as `id:1` or as `1`.
    pub key_forms: Vec<KeyForm>,
    pub rows_under_1970: u64,
    #[serde(flatten)]
    pub paths: Paths,
    #[serde(flatten)]
    pub keys: KeyCounts,
    #[serde(flatten)]
    pub duplicates: Duplicates,
    /// Paths that have a control character, such as a tab.
    pub unprintable_paths: Vec<String>,
    #[serde(flatten)]
    pub source: Option<SourceReport>,
    /// What `--strict` fails on.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

/// What was read of the table, and what was not.
#[derive(Serialize, Default)]
pub struct Coverage {
    pub base_files: u64,
    pub log_files: u64,
    pub is_sample: bool,
    /// The log files of file slices that have an unsupported file.
    pub unread_log_files: u64,
    pub damaged_files: Vec<FileProblem>,
    /// Files that Hudi can read, and lakekey cannot.
    pub unsupported_files: Vec<FileProblem>,
    /// Log files with the leftovers of a failed write, which hold no row of the table.
    pub corrupt_blocks: Vec<FileProblem>,
}

impl Coverage {
    /// The first file that kept some rows from being read.
    pub fn first_unread(&self) -> Option<&FileProblem> {
        self.damaged_files
            .iter()
            .chain(&self.unsupported_files)
            .next()
    }

    /// Whether every row of the table was read.
    pub fn is_whole(&self) -> bool {
        !self.is_sample && self.first_unread().is_none()
    }

    pub fn add(&mut self, other: Self) {
        self.base_files += other.base_files;
        self.log_files += other.log_files;
        self.unread_log_files += other.unread_log_files;
        self.damaged_files.extend(other.damaged_files);
        self.unsupported_files.extend(other.unsupported_files);
        self.corrupt_blocks.extend(other.corrupt_blocks);
    }

    pub fn sort(&mut self) {
        self.damaged_files.sort();
        self.unsupported_files.sort();
        self.corrupt_blocks.sort();
    }
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileProblem {
    pub file: String,
    pub error: String,
}

/// The keys that have two or more rows in one folder.
#[derive(Serialize, Default)]
pub struct Duplicates {
    pub duplicate_keys: u64,
    pub duplicate_keys_examples: Vec<Duplicate>,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duplicate {
    pub record_key: String,
    pub partition_path: String,
    /// Where its first two rows are.
    pub positions: [String; 2],
}

/// How the table differs from its input topic.
#[derive(Serialize, Default)]
pub struct SourceReport {
    pub missing_rows: u64,
    /// Rows that are not their key's newest version, or not in its folder.
    pub stale_rows: u64,
    pub deleted_rows_present: u64,
    pub missing_rows_examples: Vec<WrongRow>,
    pub stale_rows_examples: Vec<WrongRow>,
    pub deleted_rows_present_examples: Vec<WrongRow>,
    /// Of all three kinds of row.
    pub causes: BTreeMap<RowCause, u64>,
    pub source_records: u64,
    /// Records that name no row, since neither their value nor their key can be read.
    pub unkeyed_records: u64,
    pub judged_keys: u64,
    pub judged_rows: u64,
    pub unjudged_rows: u64,
    /// The share of the table's rows that were judged.
    pub judged_share: f64,
    /// Keys whose newest event the writer has not come to yet.
    pub pending_keys: u64,
    /// Keys whose stored version is newer than any of their events.
    pub keys_ahead_of_source: u64,
    /// Columns that the writer seems to change, and that were not compared.
    pub rewritten_columns: Vec<String>,
    /// Whether a key was taken to name one row in the whole table.
    pub has_unique_keys: bool,
}

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct WrongRow {
    pub record_key: String,
    pub partition_path: Option<String>,
    /// Where the table has it.
    pub position: Option<String>,
    /// Where the input has its newest event.
    pub event: String,
    pub cause: RowCause,
    /// Why that event is a dead letter.
    pub reason: Option<&'static str>,
    /// The first column in which the two differ.
    pub column: Option<String>,
}

#[derive(Serialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "snake_case")]
pub enum RowCause {
    DeadLetter,
    Move,
    KeyOnlyDelete,
    /// The event has a value that a mend rule corrects.
    BadValue,
    /// The stored row has a greater ordering value than the event.
    Ordering,
    Unknown,
}

#[derive(Serialize)]
pub struct Difference {
    pub position: String,
    pub stored: String,
    pub computed: Option<String>,
    /// Why nothing could be computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Other settings that give most of the mismatching rows their keys and paths.
#[derive(Serialize)]
pub struct Cause {
    pub kinds: Vec<&'static str>,
    pub settings: Vec<String>,
    /// This count and the next are estimates if there were too many rows to keep.
    pub mended_rows: u64,
    pub broken_rows: u64,
    /// If false, the table holds rows that were written with either set of settings.
    pub fits_better: bool,
    #[serde(skip)]
    pub(super) mends_paths: bool,
}

#[derive(Serialize, Default)]
pub struct KeyForm {
    pub rows: u64,
    pub example: Option<String>,
}
