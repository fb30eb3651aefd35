//! Everything besides Hudi's own options that decides what becomes of a record.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

use serde::Deserialize;

use super::message::{Message, NamedSchema};
use super::policy::Policy;
use super::track::Tracking;
use crate::avro::Schema;
use crate::framing::{Framing, Part};
use crate::hudi::KeyedFields;
use crate::route::{Routing, Template};
use crate::table::event_time::Unit;

/// The start of 1990, before which a timestamp is bad unless the user says otherwise.
const EARLIEST_MS: i64 = 631_152_000_000;
const DAY_MS: i64 = 24 * 3600 * 1000;

/// The user's choices. [`Default`] gives what the manual promises for a key that is left out.
#[derive(Debug, Clone)]
pub struct EnrichSettings {
    pub framing: Framing,
    pub unwrap: Unwrap,
    pub reader_schema: ReaderSchema,
    pub tombstones: Tombstones,
    pub truncates: Truncates,
    /// The plain numbers that are times, by dotted name.
    pub time_fields: BTreeMap<String, Unit>,
    pub earliest_ms: i64,
    pub max_ahead_ms: i64,
    pub policy: Policy,
    pub tracking: Tracking,
    /// `None` lets the table's index choose.
    pub routing: Option<Routing>,
    pub spread: u32,
    /// Set if the output topic is named after the partition path.
    pub template: Option<Template>,
    pub key: OutputKey,
    /// Set if the output holds keyed rows, and not the original values.
    pub keyed: Option<KeyedFields>,
    pub timestamp: OutputTimestamp,
    pub record_key_header: CString,
    pub partition_path_header: CString,
}

impl Default for EnrichSettings {
    fn default() -> Self {
        Self {
            framing: Framing::default(),
            unwrap: Unwrap::default(),
            reader_schema: ReaderSchema::default(),
            tombstones: Tombstones::default(),
            truncates: Truncates::default(),
            time_fields: BTreeMap::new(),
            earliest_ms: EARLIEST_MS,
            max_ahead_ms: DAY_MS,
            policy: Policy::default(),
            tracking: Tracking::default(),
            routing: None,
            spread: 1,
            template: None,
            key: OutputKey::default(),
            keyed: None,
            timestamp: OutputTimestamp::default(),
            record_key_header: c"_hoodie_record_key".into(),
            partition_path_header: c"_hoodie_partition_path".into(),
        }
    }
}

impl EnrichSettings {
    /// The schema that a message's verdict may need: its value's, or for a tombstone its Kafka
    /// key's.
    pub fn schema_of<'a>(&self, message: &Message<'a>) -> Option<NamedSchema<'a>> {
        let (bytes, part) = match (message.value, self.tombstones) {
            (Some(value), _) => (value, Part::Value),
            (None, Tombstones::Forward) => (message.key?, Part::Key),
            (None, _) => return None,
        };
        let id = self.framing.unframe(bytes, message.headers, part).ok()?.id;
        let topic = message.origin.topic;
        Some(NamedSchema { id, topic, part })
    }
}

/// The schema in which a record's key and path fields are looked up.
#[derive(Debug, Clone, Default)]
pub enum ReaderSchema {
    /// The one that the record was written with.
    #[default]
    Writer,
    /// The newest of its topic's subject.
    Latest,
    Fixed(Arc<Schema>),
}

/// Where a record keeps its row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unwrap {
    #[default]
    None,
    Debezium,
}

/// What to do with a null value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tombstones {
    /// Drops one that follows a delete, and takes any other as the delete.
    #[default]
    Auto,
    Drop,
    Forward,
    DeadLetter,
}

/// What to do with a change event that says that the whole table was emptied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Truncates {
    #[default]
    Stop,
    Ignore,
}

/// The Kafka key of an output record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutputKey {
    #[default]
    Original,
    RecordKey,
}

/// The Kafka timestamp of an output record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutputTimestamp {
    /// Retention goes by it, so only this gives a record of a backlog the topic's whole retention.
    #[default]
    Now,
    Input,
}
