//! Everything besides Hudi's own options that decides what becomes of a record.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

use serde::Deserialize;

use super::mend_rule::MendRule;
use super::message::{Message, NamedSchema};
use super::policy::Policy;
use super::track::Tracking;
use crate::avro::Schema;
use crate::convert::{JsonTypes, Wrapper, bare_key, without_bom};
use crate::framing::{Framing, Part, SchemaRef};
use crate::hudi::KeyedFields;
use crate::route::{Routing, Template};
use crate::table::event_time::{Unit, Window};

/// The start of 1990, before which a timestamp is bad unless the user says otherwise.
const EARLIEST_MS: i64 = 631_152_000_000;
const DAY_MS: i64 = 24 * 3600 * 1000;

/// The user's choices. [`Default`] gives what the manual promises for a key that is left out.
#[derive(Debug, Clone)]
pub struct EnrichSettings {
    pub framing: Framing,
    /// The types of JSON that has no schema of its own. Under Debezium they are the row's.
    pub json_types: Option<Arc<JsonTypes>>,
    pub mend: Vec<MendRule>,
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
    pub types: ColumnTypes,
    pub timestamp: OutputTimestamp,
    pub record_key_header: CString,
    pub partition_path_header: CString,
}

impl Default for EnrichSettings {
    fn default() -> Self {
        Self {
            framing: Framing::default(),
            json_types: None,
            mend: Vec::new(),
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
            types: ColumnTypes::default(),
            timestamp: OutputTimestamp::default(),
            record_key_header: c"_hoodie_record_key".into(),
            partition_path_header: c"_hoodie_partition_path".into(),
        }
    }
}

impl EnrichSettings {
    #[inline]
    pub fn is_json(&self) -> bool {
        self.framing == Framing::Json
    }

    /// The message as the enricher sees it: JSON's `null` is a tombstone, and a JSON key of one
    /// value is that value's text.
    pub fn normalized<'a>(&self, message: &Message<'a>) -> Message<'a> {
        if !self.is_json() {
            return *message;
        }
        let is_null = |value: &&[u8]| {
            let text = without_bom(value);
            Wrapper::open(text)
                .map_or(text, |found| &text[found.payload])
                .trim_ascii()
                == b"null"
        };
        Message {
            key: message.key.map(bare_key),
            value: message.value.filter(|value| !is_null(value)),
            ..*message
        }
    }

    /// A Kafka value of this Avro schema that holds no row.
    pub fn blank_value(&self, id: SchemaRef, schema: &Schema) -> Option<Vec<u8>> {
        let frame = self.framing.frame(id, false);
        Some([frame.prefix(), &schema.blank(schema.root())?].concat())
    }

    /// The times that are plausible at present.
    #[inline]
    pub(crate) fn window(&self, now_ms: i64) -> Window {
        Window {
            earliest_ms: self.earliest_ms,
            latest_ms: now_ms.saturating_add(self.max_ahead_ms),
        }
    }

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

/// The types of a keyed row's columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnTypes {
    #[default]
    Source,
    /// Dates, timestamps in microseconds and decimals. Keys and paths are made of these too.
    Sql,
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
