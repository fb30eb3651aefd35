//! Finds a message's schema, computes its keys and applies the policy.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;

use super::keyed::CutterSpace;
use super::prepared::Prepared;
use super::reader::{Event, Workspace};
use super::topic_numbers::TopicNumbers;
use super::{
    DropReason, Enriched, Lookup, Message, Named, OutputKey, ReaderSchema, Reason, Rejection,
    Rules, Schemas, Tombstones, Verdict, Version,
};
use crate::avro::{Resolved, Schema};
use crate::framing::{Body, Part, SchemaRef};
use crate::route::Routing;
use crate::table::hudi::Generator;
use crate::table::{Keys, Origin};

/// A topic has a handful of schemas. Past this many, the least recently used is compiled again.
const MAX_READERS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
/// How often the schemas are asked whether a reader's is still the newest.
const RECHECK_MS: i64 = 1000;

/// What the types that a schema declares mean for the keys, noted when it is first met.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SchemaFinding {
    /// `None` for the schema of a file.
    pub id: Option<SchemaRef>,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ReaderKey {
    /// With the number of its topic.
    Value(SchemaRef, usize),
    Key(SchemaRef, usize),
    /// The address of a file's schema.
    File(usize),
}

/// Judges records on one thread. Once warm, it allocates nothing for a good record.
pub struct Enricher {
    rules: Rules,
    readers: LruCache<ReaderKey, Prepared, foldhash::fast::RandomState>,
    topics: TopicNumbers,
    findings: Vec<SchemaFinding>,
    work: Workspace,
    inflated: Vec<u8>,
    resolved: Resolved,
    cut: CutterSpace,
}

impl Enricher {
    pub fn new(rules: Rules) -> Self {
        let mut readers = LruCache::unbounded_with_hasher(Default::default());
        readers.resize(MAX_READERS);
        Self {
            rules,
            readers,
            topics: TopicNumbers::default(),
            inflated: Vec::new(),
            findings: Vec::new(),
            work: Workspace::default(),
            resolved: Resolved::default(),
            cut: CutterSpace::default(),
        }
    }

    /// The verdict on a Kafka message.
    pub fn process<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        now_ms: i64,
    ) -> Verdict<'a> {
        let Some(value) = message.value else {
            return self.tombstone(message, schemas, now_ms);
        };
        let (framing, origin) = (self.rules.settings().framing, message.origin);
        let framed = match framing.unframe(value, message.headers, Part::Value) {
            Ok(framed) => framed,
            Err(error) if value.is_empty() => {
                return Rejection::new(Reason::EmptyValue, error).into();
            }
            Err(error) => return Rejection::new(Reason::BadFraming, error).into(),
        };
        let (id, topic) = (framed.id, origin.topic);
        let key = ReaderKey::Value(id, self.topics.of(topic));
        let newest = || schemas.newest(topic, id);
        let is_latest = matches!(self.rules.settings().reader_schema, ReaderSchema::Latest);
        if is_latest {
            self.forget_if_outdated(key, newest, now_ms);
        }
        let prepare = |rules: &Rules| {
            let part = Part::Value;
            let mut lookup = schemas.lookup(Named { id, topic, part });
            if let Lookup::Rejected(rejection) = &mut lookup
                && let Some(doubt) = framing.doubt(&framed, message.headers)
            {
                rejection.message = format!("{}: {doubt}", rejection.message);
            }
            let writer = ready(lookup)?;
            if !is_latest {
                return Ok(rules.prepare(&writer));
            }
            let reader = newest().ok_or(Verdict::Pending)?;
            Ok(Prepared::for_values(rules, &writer, Some(&reader)))
        };
        self.row(key, prepare, framed.body, origin, now_ms)
    }

    /// The verdict on a record of a file, which comes with its schema and is never pending.
    pub fn process_datum<'a>(
        &'a mut self,
        schema: &Arc<Schema>,
        datum: &'a [u8],
        origin: Origin<'_>,
        now_ms: i64,
    ) -> Verdict<'a> {
        let key = ReaderKey::File(Arc::as_ptr(schema).addr());
        self.row(
            key,
            |rules| Ok(rules.prepare(schema)),
            Body::Plain(datum),
            origin,
            now_ms,
        )
    }

    /// What a message that was just processed is to the merge, if it holds a row.
    pub fn version(&mut self, message: &Message<'_>) -> Option<Version> {
        let framing = self.rules.settings().framing;
        let framed = (framing.unframe(message.value?, message.headers, Part::Value)).ok()?;
        let key = ReaderKey::Value(framed.id, self.topics.of(message.origin.topic));
        let prepared = self.readers.get(&key)?;
        let datum = framed.body.datum(&mut self.inflated).ok()?;
        let datum = prepared.resolve(datum, &mut self.resolved).ok()?;
        prepared.reader.version(&self.rules, datum, &mut self.work)
    }

    /// See [`super::Settings::schema_of`].
    pub fn schema_of<'a>(&self, message: &Message<'a>) -> Option<Named<'a>> {
        self.rules.settings().schema_of(message)
    }

    /// The findings on the schemas that were first met since the last call.
    pub fn take_findings(&mut self) -> Vec<SchemaFinding> {
        std::mem::take(&mut self.findings)
    }

    fn forget_if_outdated(
        &mut self,
        key: ReaderKey,
        newest: impl FnOnce() -> Option<Arc<Schema>>,
        now_ms: i64,
    ) {
        let is_due = |prepared: &&mut Prepared| prepared.recheck_at_ms <= now_ms;
        if let Some(prepared) = self.readers.peek_mut(&key).filter(is_due) {
            prepared.recheck_at_ms = now_ms.saturating_add(RECHECK_MS);
            if newest().is_some_and(|schema| !Arc::ptr_eq(&schema, &prepared.reader.schema)) {
                self.readers.pop(&key);
            }
        }
    }

    fn row<'a>(
        &'a mut self,
        key: ReaderKey,
        prepare: impl FnOnce(&Rules) -> Result<Prepared, Verdict<'static>>,
        body: Body<'a>,
        origin: Origin<'_>,
        now_ms: i64,
    ) -> Verdict<'a> {
        let (rules, work) = (&self.rules, &mut self.work);
        let prepare = || prepare(rules).inspect(|new| review(rules, key, new, &mut self.findings));
        let prepared = match self.readers.try_get_or_insert(key, prepare) {
            Ok(prepared) => prepared,
            Err(verdict) => return verdict,
        };
        if let Some(why) = &prepared.encrypted {
            return Rejection::new(Reason::EncryptedField, why).into();
        }
        let written = match body.datum(&mut self.inflated) {
            Ok(written) => written,
            Err(error) => return Rejection::new(Reason::BadFraming, error).into(),
        };
        let (reader, datum) = match prepared.resolve(written, &mut self.resolved) {
            Ok(datum) => (&prepared.reader, datum),
            Err(rejection) => return rejection.into(),
        };
        let event = match reader.compute(rules, datum, origin, now_ms, work) {
            Ok(Event::NoRow) => return Verdict::Drop(DropReason::NoRow),
            Ok(event) => event,
            Err(rejection) => return rejection.into(),
        };
        let (keys, schema) = (&work.keys, &reader.schema);
        let is_delete = event != Event::Upsert;
        let body = prepared.keyed_body(written, work.is_before, is_delete, &mut self.cut);
        let row = Enriched::Row {
            keys,
            schema,
            datum,
            body: body.as_ref().ok().copied().flatten(),
        };
        // A Kafka key is read for its record key alone.
        if matches!(key, ReaderKey::Key(..)) {
            return Verdict::Forward(row);
        }
        let (generator, policy) = (rules.generator(), &rules.settings().policy);
        let values = match event {
            Event::Upsert => policy.admit_values(keys, &reader.awkward.nullable_arrays),
            _ => Ok(()),
        };
        let too_long = |why| Rejection::new(Reason::TooLong, why);
        let admitted = (body.and_then(|body| check_keyed_path(body.is_some(), generator, keys)))
            .and(values)
            .and_then(|()| policy.admit_path(keys))
            .and_then(|()| generator.check_lengths(keys).map_err(too_long))
            .and_then(|()| work.null_ordering.take().map_or(Ok(()), Err));
        let (rejection, copy) = match (event, admitted) {
            (_, Err(rejection)) if rejection.reason == Reason::NullOrdering => (rejection, None),
            (Event::IncompleteDelete(gap), admitted) => {
                let rejection = Rejection {
                    bad_timestamp: keys.bad_timestamp.as_ref().map(|bad| bad.reason),
                    ..gap.rejection(generator)
                };
                (
                    rejection,
                    (gap.may_be_real && admitted.is_ok()).then_some(row),
                )
            }
            (_, Err(rejection)) => (rejection, None),
            (_, Ok(())) => return Verdict::Forward(row),
        };
        Verdict::Reject {
            rejection,
            keys: Some(keys),
            copy,
        }
    }

    /// A tombstone has only its Kafka key. An Avro key, as Debezium writes, gives Hudi's key; any
    /// other is taken to be the record key's text.
    fn tombstone<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        now_ms: i64,
    ) -> Verdict<'a> {
        let reject = |why: &str| Rejection::new(Reason::Tombstone, why).into();
        let forward = |record_key, is_computed| {
            Verdict::Forward(Enriched::Tombstone {
                record_key,
                is_computed,
            })
        };
        let settings = self.rules.settings();
        match settings.tombstones {
            Tombstones::Drop => return Verdict::Drop(DropReason::Tombstone),
            Tombstones::DeadLetter => return reject("the value is null"),
            Tombstones::Forward => {}
        }
        if self.rules.router().routing != Routing::RecordKey && settings.key == OutputKey::Original
        {
            return forward(&[], false);
        }
        let Some(key) = message.key else {
            return reject("the tombstone has no key to be routed by");
        };
        let Ok(framed) = settings.framing.unframe(key, message.headers, Part::Key) else {
            return forward(key, false);
        };
        let (id, topic, part) = (framed.id, message.origin.topic, Part::Key);
        let prepare = |rules: &Rules| {
            let writer = ready(schemas.lookup(Named { id, topic, part }))?;
            Ok(Prepared::for_kafka_keys(rules, &writer))
        };
        let reader = ReaderKey::Key(id, self.topics.of(topic));
        match self.row(reader, prepare, framed.body, message.origin, now_ms) {
            Verdict::Forward(Enriched::Row { keys, .. }) => {
                forward(keys.record_key.as_bytes(), true)
            }
            Verdict::Reject { rejection, .. } => reject(&format!(
                "the tombstone's Kafka key gives no record key: {}",
                rejection.message
            )),
            verdict => verdict,
        }
    }
}

/// The schema, or the verdict on a record that needs it.
fn ready(lookup: Lookup<Arc<Schema>>) -> Result<Arc<Schema>, Verdict<'static>> {
    match lookup {
        Lookup::Ready(schema) => Ok(schema),
        Lookup::Pending => Err(Verdict::Pending),
        Lookup::Rejected(rejection) => Err(rejection.into()),
    }
}

/// Only a generator of one's own can give a partitioned table an empty path.
#[inline]
fn check_keyed_path(is_keyed: bool, generator: &Generator, keys: &Keys) -> Result<(), Rejection> {
    if is_keyed && keys.partition_path.is_empty() && generator.is_partitioned() {
        let why = "the partition path is empty, and the writer of keyed rows would store another";
        return Err(Rejection::new(Reason::UnsafePath, why));
    }
    Ok(())
}

#[cold]
fn review(rules: &Rules, key: ReaderKey, prepared: &Prepared, findings: &mut Vec<SchemaFinding>) {
    let id = match key {
        ReaderKey::Key(..) => return,
        ReaderKey::Value(id, _) => Some(id),
        ReaderKey::File(_) => None,
    };
    let messages = prepared.review(rules).into_iter().map(|f| f.message);
    findings.extend(messages.map(|message| SchemaFinding { id, message }));
}
