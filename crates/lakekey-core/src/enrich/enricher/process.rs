//! The enricher's entry points: they find a record's schema, and hand it to `row` or `tombstone`.

use std::sync::Arc;

use super::early_verdict::{EarlyVerdict, ready};
use super::key_reader::KeySource;
use super::prepared::Prepared;
use super::state::{Enricher, ReaderKey};
use super::steps::RecordSource;
use crate::avro::Schema;
use crate::enrich::message::{Lookup, Message, NamedSchema, SchemaPlace, Schemas};
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::settings::ReaderSchema;
use crate::enrich::track::KeyStates;
use crate::enrich::verdict::Verdict;
use crate::framing::{Body, Part};
use crate::table::Origin;

/// How often to check that a reader schema is still the newest of its subject.
const RECHECK_MS: i64 = 1000;

impl Enricher {
    /// The verdict on a Kafka message, with nothing remembered of its key.
    #[inline]
    pub fn process<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        now_ms: i64,
    ) -> Verdict<'a> {
        self.process_with(None, message, schemas, now_ms)
    }

    /// The verdict on a Kafka message. `states` are those of its input partition.
    pub fn process_with<'a>(
        &'a mut self,
        states: Option<&mut dyn KeyStates>,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        now_ms: i64,
    ) -> Verdict<'a> {
        if self.rules.settings().is_json() {
            return self.process_json(states, message, now_ms);
        }
        let Some(value) = message.value else {
            return self.tombstone(states, message, schemas, None, now_ms);
        };
        let framing = self.rules.settings().framing;
        let origin = message.origin;
        let framed = match framing.unframe(value, message.headers, Part::Value) {
            Ok(framed) => framed,
            Err(error) if value.is_empty() => {
                return Rejection::new(Reason::EmptyValue, error).into();
            }
            Err(error) => return Rejection::new(Reason::BadFraming, error).into(),
        };
        let id = framed.id;
        let topic = origin.topic;
        let mut body = framed.body;
        if self.rules.mends() {
            match self.mend_value(value, framed, topic, schemas, now_ms) {
                Ok(mended) => body = mended,
                Err(early) => return early.into(),
            }
        }
        let topic_number = self.topic_number(topic);
        let key = ReaderKey::Value(id, topic_number);
        let newest = || schemas.newest(topic, id);
        let is_latest = matches!(self.rules.settings().reader_schema, ReaderSchema::Latest);
        if is_latest {
            self.forget_if_outdated(key, newest, now_ms);
        }
        let prepare = |rules: &Rules| {
            let part = Part::Value;
            let mut lookup = schemas.lookup(NamedSchema { id, topic, part });
            if let Lookup::Rejected(rejection) = &mut lookup
                && let Some(doubt) = framing.suspected_framing(&framed, message.headers)
            {
                rejection.message = format!("{}: {doubt}", rejection.message);
            }
            let writer = ready(lookup)?;
            if !is_latest {
                return Ok(rules.prepare(&writer));
            }
            let reader = newest().ok_or(EarlyVerdict::Pending)?;
            Ok(Prepared::for_values(rules, &writer, Some(&reader)))
        };
        let place = SchemaPlace {
            id,
            is_in_header: framed.is_id_in_header,
        };
        let source = RecordSource::Kafka {
            key: KeySource {
                message,
                schemas,
                topic_number,
                json_types: None,
            },
            place,
        };
        self.row(key, prepare, body, source, states, now_ms)
            .unwrap_or_else(Verdict::from)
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
        let is_mended = self.rules.mends() && self.mend_datum(key, schema, &[], datum, now_ms);
        self.row(
            key,
            |rules| Ok(rules.prepare(schema)),
            if is_mended {
                Body::Buffered
            } else {
                Body::Plain(datum)
            },
            RecordSource::File(origin),
            None,
            now_ms,
        )
        .unwrap_or_else(Verdict::from)
    }

    /// The verdict on a record of a file. Without a `schema`, `bytes` are JSON text.
    pub fn process_in_file<'a>(
        &'a mut self,
        schema: Option<&Arc<Schema>>,
        bytes: &'a [u8],
        origin: Origin<'_>,
        now_ms: i64,
    ) -> Verdict<'a> {
        match schema {
            Some(schema) => self.process_datum(schema, bytes, origin, now_ms),
            None => self.process_text(bytes, origin, now_ms),
        }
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
}
