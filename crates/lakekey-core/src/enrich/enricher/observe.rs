//! Looks again at a message that has had its verdict, for what the verdict leaves out.

use std::sync::Arc;
use std::task::Poll;

use super::early_verdict::EarlyVerdict;
use super::key_reader::KeySource;
use super::prepared::Prepared;
use super::state::{DecodeBuffers, Enricher, ReaderKey};
use crate::convert::JsonTypes;
use crate::enrich::message::{Message, SchemaPlace, Schemas};
use crate::enrich::observation::{Observation, Observed, ObservedRow};
use crate::enrich::read::change::{Change, Event};
use crate::enrich::read::form::Form;
use crate::enrich::rejection::Reason;
use crate::enrich::verdict::{Stop, Verdict};
use crate::framing::{Body, Part};
use crate::table::merge::Version;

/// Where the value of the latest message is.
pub(super) struct Located<'m> {
    pub key: ReaderKey,
    pub place: SchemaPlace,
    body: Body<'m>,
}

impl<'m> Located<'m> {
    /// The datum as the read step first saw it.
    pub(super) fn written(
        &self,
        prepared: &Prepared,
        inflated: &'m mut Vec<u8>,
        retyped: &'m mut Vec<u8>,
    ) -> Option<&'m [u8]> {
        prepared
            .retype(self.body.datum(inflated).ok()?, retyped)
            .ok()
    }
}

impl Enricher {
    /// `message` must be the one that was just processed.
    pub(super) fn locate<'m>(&mut self, message: &Message<'m>) -> Option<Located<'m>> {
        let framing = self.rules.settings().framing;
        let framed = framing
            .unframe(message.value?, message.headers, Part::Value)
            .ok();
        let (id, body) = match self.buffered.filter(|_| self.reading.is_current) {
            Some(ReaderKey::Value(id, _)) => (id, Body::Buffered),
            _ => (framed?.id, framed?.body),
        };
        let is_in_header = framed.is_some_and(|framed| framed.is_id_in_header);
        Some(Located {
            key: ReaderKey::Value(id, self.topics.of(message.origin.topic)),
            place: SchemaPlace { id, is_in_header },
            body,
        })
    }

    /// The types of the latest JSON values.
    pub(super) fn json_types(&self) -> Option<Arc<JsonTypes>> {
        let embedded = self.json.latest.as_ref().map(|(_, types)| types.clone());
        embedded.or_else(|| self.rules.json()?.types.clone())
    }

    /// The names of the fields of a message's Kafka key. `None` if it is mere text, or null.
    pub fn key_fields(
        &mut self,
        message: &Message<'_>,
        schemas: &dyn Schemas,
    ) -> Poll<Option<Vec<String>>> {
        let source = KeySource {
            message: &self.rules.settings().normalized(message),
            schemas,
            topic_number: self.topic_number(message.origin.topic),
            json_types: None,
        };
        match self.key_reader.field_names(&self.rules, source) {
            Err(EarlyVerdict::Pending) => Poll::Pending,
            names => Poll::Ready(names.ok().flatten()),
        }
    }

    /// The ordering values of a message that was just processed, if it holds a row.
    pub fn version(&mut self, message: &Message<'_>) -> Option<Version> {
        let located = self.locate(message)?;
        let prepared = self.readers.get(&located.key)?;
        let DecodeBuffers {
            decompressed,
            retyped,
            resolved,
            fields,
        } = &mut self.decode_buffers;
        let datum = prepared
            .resolve(located.written(prepared, decompressed, retyped)?, resolved)
            .ok()?;
        match prepared.reader.read(datum, fields).ok()? {
            Event::Row(change) => Some(prepared.decider.version(self.rules.table(), &change)),
            Event::Truncate | Event::NoRow => None,
        }
    }

    /// What a message says of its row, whether or not the settings would deliver it.
    pub fn observe<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        now_ms: i64,
    ) -> Poll<Observed<'a>> {
        self.keys.record_key.clear();
        let verdict = self.process(message, schemas, now_ms);
        let reason = verdict.rejection().map(|rejection| rejection.reason);
        let has_keys = matches!(verdict.hudi_answer(), Some(Ok(_)));
        match verdict {
            Verdict::Pending => return Poll::Pending,
            Verdict::Stop(Stop::Truncate) => return Poll::Ready(Observed::Truncate),
            _ if verdict.is_dropped() => return Poll::Ready(Observed::NoRow),
            _ => {}
        }
        let message = &self.rules.settings().normalized(message);
        match self.observation(message, schemas, reason, has_keys) {
            Ok(observation) => Poll::Ready(Observed::Event(observation)),
            Err(Some(EarlyVerdict::Pending)) => Poll::Pending,
            Err(_) => Poll::Ready(Observed::Unkeyed),
        }
    }

    fn observation<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        reason: Option<Reason>,
        has_keys: bool,
    ) -> Result<Observation<'a>, Option<EarlyVerdict>> {
        let json_types = self.json_types();
        let source = KeySource {
            message,
            schemas,
            topic_number: self.topic_number(message.origin.topic),
            json_types: json_types.as_deref(),
        };
        let located = message
            .value
            .map(|_| self.locate(message).ok_or(None))
            .transpose()?;
        let rules = &self.rules;
        let mut seen = Observation {
            record_key: "",
            partition_path: None,
            is_delete: true,
            is_key_only: true,
            held_for: None,
            is_mended: self
                .reading
                .current()
                .is_some_and(|own| !own.mends.is_empty()),
            is_of_change_feed: false,
            has_other_key: false,
            row: None,
        };
        let mut has_row = false;
        if let Some(located) = located {
            let prepared = self.readers.get(&located.key).ok_or(None)?;
            let DecodeBuffers {
                decompressed,
                retyped,
                resolved,
                fields,
            } = &mut self.decode_buffers;
            let written = located
                .written(prepared, decompressed, retyped)
                .ok_or(None)?;
            let datum = prepared.resolve(written, resolved).map_err(|_| None)?;
            let is_before = match prepared.reader.read(datum, fields) {
                Ok(Event::Row(change)) if !self.keys.record_key.is_empty() => {
                    has_row = true;
                    seen.is_delete = prepared.decider.is_delete(rules.table(), &change);
                    seen.is_key_only = seen.is_delete && reason.is_some();
                    seen.held_for = reason.filter(|_| !seen.is_delete);
                    let key = &self.keys.record_key;
                    seen.has_other_key = !self
                        .key_reader
                        .is_source_key(rules, source, prepared, key)?;
                    change.is_before()
                }
                Err(rejection) if rejection.reason == Reason::IncompleteDelete => true,
                _ => return Err(None),
            };
            let image = if is_before { "before" } else { "after" };
            seen.is_of_change_feed = prepared.decider.is_change_feed(rules.table());
            seen.row = Some(ObservedRow {
                schema: &prepared.reader.schema,
                datum,
                image: (prepared.reader.form == Form::Envelope).then_some(image),
            });
        }
        let has_path = match has_row {
            true => has_keys && !seen.is_key_only,
            false => {
                self.key_reader
                    .read(rules, source, &mut self.keys)?
                    .has_path
            }
        };
        seen.record_key = &self.keys.record_key;
        seen.partition_path = has_path.then_some(&self.keys.partition_path);
        Ok(seen)
    }
}
