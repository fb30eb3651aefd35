//! Everything besides Hudi's own options that decides what becomes of a record.

use std::ffi::CString;
use std::sync::Arc;

use serde::Deserialize;

use super::{KeyedForm, Message, Named, Policy};
use crate::avro::Schema;
use crate::framing::{Framing, Part};
use crate::route::{Routing, Template};
use crate::table::hudi::KeyedFields;

/// The start of 1990, before which a timestamp is bad unless the user says otherwise.
const EARLIEST_MS: i64 = 631_152_000_000;
const DAY_MS: i64 = 24 * 3600 * 1000;

/// The user's choices. [`Default`] gives what the manual promises for a key that is left out.
#[derive(Debug, Clone)]
pub struct Settings {
    pub framing: Framing,
    pub unwrap: Unwrap,
    pub reader_schema: ReaderSchema,
    pub tombstones: Tombstones,
    pub earliest_ms: i64,
    pub max_ahead_ms: i64,
    pub policy: Policy,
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

impl Default for Settings {
    fn default() -> Self {
        Self {
            framing: Framing::default(),
            unwrap: Unwrap::default(),
            reader_schema: ReaderSchema::default(),
            tombstones: Tombstones::default(),
            earliest_ms: EARLIEST_MS,
            max_ahead_ms: DAY_MS,
            policy: Policy::default(),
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

impl Settings {
    /// The schema that judging a message may need: its value's, or a tombstone's Kafka key's.
    pub fn schema_of<'a>(&self, message: &Message<'a>) -> Option<Named<'a>> {
        let (bytes, part) = match (message.value, self.tombstones) {
            (Some(value), _) => (value, Part::Value),
            (None, Tombstones::Forward) => (message.key?, Part::Key),
            (None, _) => return None,
        };
        let id = self.framing.unframe(bytes, message.headers, part).ok()?.id;
        let topic = message.origin.topic;
        Some(Named { id, topic, part })
    }

    pub fn keyed_form(&self) -> Option<KeyedForm> {
        self.keyed.clone().map(|fields| KeyedForm {
            fields,
            unwrap: self.unwrap,
        })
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
    #[default]
    Drop,
    Forward,
    DeadLetter,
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
    #[default]
    Input,
    Now,
}
