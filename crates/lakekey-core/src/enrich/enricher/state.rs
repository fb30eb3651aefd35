//! What an enricher keeps from one record to the next.

use std::hash::{Hash, Hasher};

use super::columns::SchemaChanges;
use super::findings::SchemaFinding;
use super::follow::FollowBuffers;
use super::key_reader::KeyReader;
use super::made_delete::MadeDelete;
use super::prepared::PreparedCache;
use super::recent_deletes::RecentDeletes;
use super::topic_numbers::TopicNumbers;
use crate::avro::ResolutionScratch;
use crate::enrich::decide::kafka_key::TextKeys;
use crate::enrich::message::{Message, NamedSchema};
use crate::enrich::read::avro::ReadBuffers;
use crate::enrich::rules::Rules;
use crate::enrich::write::keyed_row::CutterBuffers;
use crate::framing::SchemaRef;
use crate::table::Keys;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReaderKey {
    /// A value's schema, and the number of its topic.
    Value(SchemaRef, usize),
    /// The address of a file's schema.
    File(usize),
}

/// Every record's key is hashed, and one number costs far less than the derived hash's four.
impl Hash for ReaderKey {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match *self {
            Self::Value(schema, topic) => match schema.number() {
                Some(id) => hasher.write_u64(id ^ (topic as u64).rotate_right(16)),
                None => (schema, topic).hash(hasher),
            },
            Self::File(address) => hasher.write_usize(address),
        }
    }
}

/// The buffers of the read step, reused from record to record.
#[derive(Default)]
pub(super) struct DecodeBuffers {
    pub decompressed: Vec<u8>,
    pub resolved: ResolutionScratch,
    pub fields: ReadBuffers,
}

/// Gives verdicts on one thread. Once warm, it allocates nothing for a good record.
pub struct Enricher {
    pub(super) rules: Rules,
    pub(super) readers: PreparedCache<ReaderKey>,
    pub(super) topics: TopicNumbers,
    pub(super) key_reader: KeyReader,
    pub(super) deletes: RecentDeletes,
    pub(super) columns: SchemaChanges,
    pub(super) findings: Vec<SchemaFinding>,
    pub(super) keys: Keys,
    pub(super) decode_buffers: DecodeBuffers,
    pub(super) cutter_buffers: CutterBuffers,
    pub(super) follow_buffers: FollowBuffers,
    pub(super) made: Vec<MadeDelete>,
}

impl Enricher {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            readers: PreparedCache::default(),
            topics: TopicNumbers::default(),
            key_reader: KeyReader::default(),
            deletes: RecentDeletes::default(),
            columns: SchemaChanges::Ignore,
            findings: Vec::new(),
            keys: Keys::default(),
            decode_buffers: DecodeBuffers::default(),
            cutter_buffers: CutterBuffers::default(),
            follow_buffers: FollowBuffers::default(),
            made: Vec::new(),
        }
    }

    pub fn with_schema_changes(self, columns: SchemaChanges) -> Self {
        Self { columns, ..self }
    }

    /// Notes a delete that an earlier run has read. `hash` is its [`key_hash`].
    pub fn recall_delete(&mut self, hash: u64, offset: i64) {
        self.deletes.note_delete(hash, offset);
    }

    /// See [`crate::enrich::EnrichSettings::schema_of`].
    pub fn schema_of<'a>(&self, message: &Message<'a>) -> Option<NamedSchema<'a>> {
        self.rules.settings().schema_of(message)
    }

    /// The findings on the schemas that were first seen since the last call.
    pub fn take_findings(&mut self) -> Vec<SchemaFinding> {
        std::mem::take(&mut self.findings)
    }

    #[inline]
    pub(super) fn topic_number(&mut self, topic: &str) -> usize {
        let number = self.topics.of(topic);
        let text_keys = &mut self.key_reader.text_keys;
        if number >= text_keys.len() {
            text_keys.resize(number + 1, TextKeys::default());
        }
        number
    }
}
