//! What an enricher keeps from one record to the next.

use std::hash::{Hash, Hasher};

use super::columns::SchemaChanges;
use super::findings::{FindingKind, SchemaFinding};
use super::follow::FollowBuffers;
use super::key_reader::KeyReader;
use super::made_row::MadeRow;
use super::prepared::Prepared;
use super::recent_deletes::RecentDeletes;
use super::schema_cache::SchemaCache;
use super::topic_numbers::TopicNumbers;
use crate::avro::{ResolutionScratch, Scratch};
use crate::enrich::decide::kafka_key::TextKeys;
use crate::enrich::json::reader::JsonReader;
use crate::enrich::mend::mender::Mender;
use crate::enrich::message::{Message, NamedSchema};
use crate::enrich::read::avro::ReadBuffers;
use crate::enrich::reading::Reading;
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
    #[inline(always)]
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
    pub retyped: Vec<u8>,
    pub resolved: ResolutionScratch,
    pub fields: ReadBuffers,
}

/// Gives verdicts on one thread. Once warm, it allocates nothing for a good record.
pub struct Enricher {
    pub(super) rules: Rules,
    pub(super) readers: SchemaCache<ReaderKey, Prepared>,
    pub(super) topics: TopicNumbers,
    pub(super) key_reader: KeyReader,
    pub(super) deletes: RecentDeletes,
    pub(super) columns: SchemaChanges,
    pub(super) findings: Vec<SchemaFinding>,
    pub(super) keys: Keys,
    pub(super) decode_buffers: DecodeBuffers,
    pub(super) cutter_buffers: CutterBuffers,
    pub(super) follow_buffers: FollowBuffers,
    pub(super) made: Vec<MadeRow>,
    pub(super) reading: Reading,
    /// The schema of the buffered datum, while `reading` is current.
    pub(super) buffered: Option<ReaderKey>,
    pub(super) json: JsonReader,
    pub(super) menders: SchemaCache<ReaderKey, Mender>,
    pub(super) mend_scratch: Scratch,
}

impl Enricher {
    pub fn new(rules: Rules) -> Self {
        Self {
            reading: Reading::default(),
            buffered: None,
            json: JsonReader::default(),
            menders: SchemaCache::default(),
            mend_scratch: Scratch::default(),
            rules,
            readers: SchemaCache::default(),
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
        let mut findings = std::mem::take(&mut self.findings);
        if self.rules.settings().is_json() {
            // The id of a JSON schema is only a hash, and means nothing to the user.
            findings.iter_mut().for_each(|finding| finding.id = None);
            let kind = FindingKind::Member;
            let remarks = self.json.work.remarks.drain(..);
            findings.extend(remarks.map(|message| SchemaFinding {
                id: None,
                message,
                kind,
            }));
        }
        findings
    }

    /// Makes `datum` the one that [`crate::framing::Body::Buffered`] stands for. Returns the
    /// previous buffer, for reuse.
    #[inline]
    pub(super) fn buffer_datum(&mut self, key: ReaderKey, datum: Vec<u8>) -> Vec<u8> {
        self.reading.is_current = true;
        self.buffered = Some(key);
        std::mem::replace(&mut self.decode_buffers.decompressed, datum)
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
