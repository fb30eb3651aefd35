//! What an audit found. The names are those of the `--json` output.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::enrich::Cure;

/// How many examples are kept of each kind of thing.
pub(super) const EXAMPLES: usize = 3;

#[derive(Serialize)]
pub struct Report {
    pub hudi_version: String,
    pub generator: String,
    pub records: u64,
    pub stopped_at_limit: bool,
    pub delivered: u64,
    pub rejected: u64,
    pub dropped: u64,
    /// Rejected deletes that go to the output as well.
    pub forwarded_incomplete_deletes: u64,
    /// Whether a run would track the keys.
    pub is_tracked: bool,
    /// Delivered deletes that a run completes from their key's state.
    pub completed_deletes: u64,
    /// Delivered rows with a null in an array.
    pub null_in_array: u64,
    /// Delivered JSON rows with a member that the schema lacks.
    pub unknown_members: u64,
    /// Delivered rows that a rule has mended.
    pub mended: u64,
    /// Further rules that would cure rejected records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<Cure>,
    /// Delivered rows with Debezium's placeholder in their path.
    pub unavailable_value: u64,
    pub rejections: BTreeMap<&'static str, Faults>,
    pub bad_timestamps: BTreeMap<&'static str, u64>,
    pub bad_timestamp_details: BTreeMap<&'static str, Faults>,
    #[serde(flatten)]
    pub paths: Paths,
    #[serde(flatten)]
    pub keys: KeyCounts,
    pub load: Load,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Against>,
    /// What `--strict` fails on.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub message: String,
}

/// The records that failed for one reason.
#[derive(Serialize, Default)]
pub struct Faults {
    pub count: u64,
    /// How many of them each other unit or format would suit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub would_fit: BTreeMap<String, u64>,
    pub examples: Vec<Example>,
}

#[derive(Serialize)]
pub struct Example {
    pub position: String,
    pub message: String,
}

#[derive(Serialize)]
pub struct Paths {
    pub partition_paths: u64,
    /// False if there were too many paths to keep, so that the count is a lower bound.
    pub partition_paths_exact: bool,
    pub largest_paths: Vec<PathSize>,
    pub median_path_records: u64,
    pub default_partition: Suspects,
    pub slash_in_value: Suspects,
    /// Some paths that differ from another only in blanks around a level.
    pub look_alike_paths: Vec<String>,
}

#[derive(Serialize)]
pub struct PathSize {
    pub path: String,
    pub records: u64,
}

/// Records with a path that is legal but probably not meant.
#[derive(Serialize, Default)]
pub struct Suspects {
    pub records: u64,
    pub share: f64,
    pub examples: Vec<Sighting>,
}

#[derive(Serialize)]
pub struct Sighting {
    pub position: String,
    /// A path, or the values of the key's fields. `None` if it was not kept.
    pub value: Option<String>,
}

#[derive(Serialize)]
pub struct KeyCounts {
    pub index: &'static str,
    pub distinct_keys: u64,
    pub keys_in_several_paths: u64,
    pub collapsed_keys: u64,
    /// Counted only where the writer orders by the input's offsets.
    pub keys_in_several_input_partitions: u64,
    /// The keys that two input topics share.
    pub keys_in_several_inputs: u64,
    /// Above 1, only one key in this many was followed, and the counts are estimates.
    pub key_sample: u64,
    pub keys_in_several_paths_examples: Vec<Clash>,
    pub collapsed_keys_examples: Vec<Clash>,
    pub keys_in_several_input_partitions_examples: Vec<Clash>,
    pub keys_in_several_inputs_examples: Vec<Clash>,
}

/// Two records with one key that differ in something else.
#[derive(Serialize)]
pub struct Clash {
    pub record_key: String,
    pub first: Sighting,
    pub second: Sighting,
}

#[derive(Serialize)]
pub struct Load {
    pub routing: &'static str,
    pub spread: u32,
    pub partitions: u32,
    pub partitions_assumed: bool,
    /// By output partition.
    pub records: Vec<u64>,
    pub busiest_share: f64,
    pub suggested_spread: Option<Suggestion>,
}

#[derive(Serialize)]
pub struct Suggestion {
    pub spread: u32,
    pub busiest_share: f64,
}

/// What another Hudi release would do differently.
#[derive(Serialize, Default)]
pub struct Against {
    pub release: String,
    pub changed_records: u64,
    pub changed_keys: u64,
    pub changed_paths: u64,
    pub changed_buckets: u64,
    pub newly_failing: u64,
    pub no_longer_failing: u64,
    pub examples: Vec<Change>,
}

#[derive(Serialize)]
pub struct Change {
    pub position: String,
    pub before: String,
    pub after: String,
}

pub fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}
