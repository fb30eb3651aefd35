//! What an audit of a table found. The names are those of the `--json` output.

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
    /// What `--strict` fails on.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

/// What was read of the table, and what was not.
#[derive(Serialize, Default)]
pub struct Coverage {
    pub base_files: u64,
    pub is_sample: bool,
    /// Log files hold the updates and deletes that no compaction has merged yet.
    pub unread_log_files: u64,
    pub damaged_files: Vec<DamagedFile>,
}

#[derive(Serialize)]
pub struct DamagedFile {
    pub file: String,
    pub error: String,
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
