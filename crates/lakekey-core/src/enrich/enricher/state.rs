//! What an enricher keeps from one record to the next.

use std::hash::{Hash, Hasher};
use std::num::NonZeroUsize;

use lru::LruCache;

use super::columns::SchemaChanges;
use super::findings::SchemaFinding;
use super::prepared::Prepared;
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

/// A topic usually has a handful of schemas. Past this many, the least recently used is evicted.
const MAX_READERS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReaderKey {
    /// A value's schema, and the number of its topic.
    Value(SchemaRef, usize),
    /// A Kafka key's schema, and the number of its topic.
    Key(SchemaRef, usize),
    /// The address of a file's schema.
    File(usize),
}

/// Every record's key is hashed, and one number costs far less than the derived hash's four.
impl Hash for ReaderKey {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match *self {
            Self::Value(schema, topic) | Self::Key(schema, topic) => match schema.number() {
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
    pub(super) readers: LruCache<ReaderKey, Prepared, foldhash::fast::RandomState>,
    pub(super) topics: TopicNumbers,
    /// Indexed by topic number.
    pub(super) text_keys: Vec<TextKeys>,
    pub(super) deletes: RecentDeletes,
    pub(super) columns: SchemaChanges,
    pub(super) findings: Vec<SchemaFinding>,
    pub(super) keys: Keys,
    pub(super) decode_buffers: DecodeBuffers,
    pub(super) cutter_buffers: CutterBuffers,
}

impl Enricher {
    pub fn new(rules: Rules) -> Self {
        let mut readers = LruCache::unbounded_with_hasher(Default::default());
        readers.resize(MAX_READERS);
        Self {
            rules,
            readers,
            topics: TopicNumbers::default(),
            text_keys: Vec::new(),
            deletes: RecentDeletes::default(),
            columns: SchemaChanges::Ignore,
            findings: Vec::new(),
            keys: Keys::default(),
            decode_buffers: DecodeBuffers::default(),
            cutter_buffers: CutterBuffers::default(),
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
        if number >= self.text_keys.len() {
            self.text_keys.resize(number + 1, TextKeys::default());
        }
        number
    }
}
