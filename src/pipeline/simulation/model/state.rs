//! The state topic, the instances' local copies of it, and the restores under way.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::contract::state::Generations;
use crate::kafka::TopicId;
use crate::state::{Marker, RestoreStatus, Scope};

pub const STATE_TOPIC: &str = "state";
pub const STATE_PARTITIONS: u32 = 2;

/// Orders the writers of one input partition: by assignment, and then by producer.
pub type Tenure = (usize, usize);

#[derive(Clone)]
pub struct StateRecord {
    pub key: Vec<u8>,
    pub value: Option<Vec<u8>>,
    pub partition: u32,
    /// The input partition that it is about.
    pub input: i32,
    pub tenure: Tenure,
}

pub enum LogEntry {
    /// Its transaction is still open.
    Pending,
    Visible(StateRecord),
    /// It was aborted, or compaction has removed it.
    Gone,
}

/// One instance's copy of one partition's state.
#[derive(Default)]
pub struct LocalCopy {
    pub topic_id: Option<TopicId>,
    pub keys: BTreeMap<Vec<u8>, Vec<u8>>,
    pub offset: i64,
    pub marker: Option<Marker>,
    /// Rises with each restore, and when the copy is lost. Earlier stores then fail.
    pub epoch: u64,
}

pub type Disk = Arc<Mutex<BTreeMap<Scope, LocalCopy>>>;

pub struct PendingRestore {
    pub instance: usize,
    pub scope: Scope,
    pub ticket: Weak<Mutex<RestoreStatus>>,
    /// The end of the log when it began, once it has.
    pub until: Option<usize>,
}

#[derive(Default)]
pub struct StateModel {
    /// Whether this run's rows move, and are deleted by their key.
    pub is_on: bool,
    /// Whether some events were delivered before tracking was turned on.
    pub has_untracked_past: bool,
    pub generations: Generations,
    pub incarnation: u128,
    pub logs: [Vec<LogEntry>; STATE_PARTITIONS as usize],
    /// By instance.
    pub disks: BTreeMap<usize, Disk>,
    pub restores: Vec<PendingRestore>,
    /// The latest tenure that has written for each input partition.
    pub latest_writers: BTreeMap<i32, Tenure>,
}
