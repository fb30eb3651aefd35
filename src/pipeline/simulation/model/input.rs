//! The input topic, and the events in it.

use std::ffi::CStr;
use std::rc::Rc;

use lakekey_core::enrich::{Headers, Message};
use lakekey_core::table::Origin;

use crate::kafka::{InputRecord, Offsets, Partition, TopicId};

pub const INPUT: &str = "in";
pub const TENANTS: [&str; 3] = ["a", "b", "c"];
/// The rows in each partition. They are few, so that a dead letter is often followed by its row's
/// next event.
pub const ROWS: usize = 24;
pub const SCHEMA: &str = r#"{"type": "record", "name": "Event", "fields": [
    {"name": "id", "type": "string"}, {"name": "tenant", "type": "string"},
    {"name": "_hoodie_is_deleted", "type": "boolean"}, {"name": "version", "type": "long"}]}"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Good,
    /// Only the dead-letter topic accepts it.
    TooLarge,
    Undecodable,
    /// Goes to the output and to the dead-letter topic.
    IncompleteDelete,
    /// Tracking completes it.
    DeleteByKey,
    /// Dropped on purpose.
    Tombstone,
}

pub struct Event {
    /// Counts up over the whole run.
    pub id: usize,
    pub partition: usize,
    pub offset: i64,
    pub kind: EventKind,
    /// Its record key. All events of a row are in one partition.
    pub row: String,
    pub path: &'static str,
    pub value: Option<Vec<u8>>,
    pub timestamp_ms: i64,
}

#[derive(Default)]
pub struct Log {
    pub start: i64,
    /// By offset. `None` is a transaction marker.
    pub entries: Vec<Option<Rc<Event>>>,
    /// Blocks appends until the group has caught up. No consumer can tell a log that was truncated
    /// and refilled unseen from one that grew.
    pub is_truncated: bool,
}

impl Log {
    pub fn end(&self) -> i64 {
        self.entries.len() as i64
    }

    pub fn events(&self) -> impl Iterator<Item = &Rc<Event>> {
        self.entries.iter().flatten()
    }
}

pub struct InputTopic {
    pub incarnation: u128,
    pub logs: Vec<Log>,
    pub schema_id: u32,
    pub has_deletes: bool,
}

impl InputTopic {
    pub fn new(partitions: usize) -> Self {
        Self {
            incarnation: 1,
            logs: std::iter::repeat_with(Log::default)
                .take(partitions)
                .collect(),
            schema_id: 1,
            has_deletes: false,
        }
    }

    pub fn id(&self) -> TopicId {
        self.incarnation.into()
    }

    pub fn partitions(&self) -> impl Iterator<Item = Partition> + use<> {
        Partition::all(INPUT, self.logs.len() as u32)
    }

    pub fn starts(&self) -> Offsets {
        self.partitions()
            .zip(self.logs.iter().map(|log| log.start))
            .collect()
    }

    pub fn ends(&self) -> Offsets {
        self.partitions()
            .zip(self.logs.iter().map(Log::end))
            .collect()
    }

    pub fn log(&self, partition: &Partition) -> &Log {
        &self.logs[partition.number as usize]
    }
}

/// An event as a consumer hands it out.
#[derive(Clone)]
pub struct Record {
    pub event: Rc<Event>,
    /// The number of the assignment under which it was read.
    pub assignment: usize,
}

impl Headers for Record {
    fn last(&self, _: &CStr) -> Option<&[u8]> {
        None
    }
}

impl InputRecord for Record {
    fn offset(&self) -> i64 {
        self.event.offset
    }

    fn has_unreadable_headers(&self) -> bool {
        false
    }

    fn message<'m>(&'m self, origin: Origin<'m>) -> Message<'m> {
        Message {
            origin,
            key: None,
            value: self.event.value.as_deref(),
            timestamp_ms: Some(self.event.timestamp_ms),
            headers: self,
        }
    }
}
