//! Takes a record that has a value through the three steps: read, decide, and list the writes.

use super::columns::SchemaChanges;
use super::early_verdict::EarlyVerdict;
use super::findings::{FindingKind, SchemaFinding};
use super::prepared::Prepared;
use super::recent_deletes::{RecentDeletes, key_hash};
use super::state::{DecodeBuffers, Enricher, ReaderKey};
use crate::enrich::decide::decider::Assessment;
use crate::enrich::decide::kafka_key::TextKeys;
use crate::enrich::decide::storable::StoredRecord;
use crate::enrich::decide::{admission, writes};
use crate::enrich::message::{Message, SchemaPlace};
use crate::enrich::read::avro::AvroChange;
use crate::enrich::read::change::{Change, Event};
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::settings::Truncates;
use crate::enrich::verdict::{DropReason, KeyedBody, OutputRow, Stop, Verdict};
use crate::enrich::write::keyed_row::CutterBuffers;
use crate::framing::Body;
use crate::table::{Keys, Origin};

#[derive(Clone, Copy)]
pub(super) enum RecordSource<'a> {
    Kafka {
        message: &'a Message<'a>,
        place: SchemaPlace,
        topic_number: usize,
    },
    File(Origin<'a>),
}

impl Enricher {
    /// `prepare` compiles the record's schema, if the cache has nothing under `key`.
    pub(super) fn row<'a>(
        &'a mut self,
        key: ReaderKey,
        prepare: impl FnOnce(&Rules) -> Result<Prepared, EarlyVerdict>,
        body: Body<'a>,
        source: RecordSource<'_>,
        now_ms: i64,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        let rules = &self.rules;
        let findings = &mut self.findings;
        let prepare = || prepare(rules).inspect(|new| review(rules, key, new, findings));
        let prepared = self.readers.try_get_or_insert(key, prepare)?;
        let steps = Steps {
            rules,
            prepared,
            source,
        };
        let deletes = &mut self.deletes;
        let keys = &mut self.keys;

        let decoded = steps.read(body, &mut self.decode_buffers, deletes)?;
        let decided = steps.decide(&decoded, now_ms, keys, deletes, &mut self.text_keys)?;
        steps.list_writes(
            decided,
            keys,
            &mut self.cutter_buffers,
            &self.columns,
            findings,
        )
    }
}

/// What all three steps need. Each is always inlined, so that the split costs no calls.
struct Steps<'a, 's> {
    rules: &'a Rules,
    prepared: &'a Prepared,
    source: RecordSource<'s>,
}

/// The result of the read step.
struct Decoded<'a> {
    /// The datum in the writer schema.
    written: &'a [u8],
    /// The datum in the reader schema.
    resolved: &'a [u8],
    change: AvroChange<'a>,
}

/// The result of the decide step, beside the keys.
struct Decided<'a> {
    record: StoredRecord<'a>,
    assessment: Assessment,
}

impl<'a> Steps<'a, '_> {
    #[inline(always)]
    fn read(
        &self,
        body: Body<'a>,
        buffers: &'a mut DecodeBuffers,
        deletes: &mut RecentDeletes,
    ) -> Result<Decoded<'a>, EarlyVerdict> {
        if let Some(why) = &self.prepared.encrypted {
            return Err(Rejection::new(Reason::EncryptedField, why).into());
        }
        let written = body
            .datum(&mut buffers.decompressed)
            .map_err(|error| Rejection::new(Reason::BadFraming, error))?;
        let resolved = self.prepared.resolve(written, &mut buffers.resolved)?;
        match self.prepared.reader.read(resolved, &mut buffers.fields) {
            Ok(Event::Row(change)) => Ok(Decoded {
                written,
                resolved,
                change,
            }),
            Ok(Event::Truncate) if self.rules.settings().truncates == Truncates::Stop => {
                Err(EarlyVerdict::Stop(Stop::Truncate))
            }
            Ok(Event::Truncate | Event::NoRow) => Err(EarlyVerdict::Dropped(DropReason::NoRow)),
            Err(rejection) => {
                // A delete with no `before` is still followed by its tombstone.
                if rejection.reason == Reason::IncompleteDelete
                    && let RecordSource::Kafka { message, .. } = self.source
                    && let Some(key) = message.key
                {
                    deletes.note_delete(key_hash(message.origin, key), message.origin.offset);
                }
                Err(rejection.into())
            }
        }
    }

    /// Fills `keys`, and notes what a later tombstone needs to know of this record.
    #[inline(always)]
    fn decide(
        &self,
        decoded: &Decoded<'a>,
        now_ms: i64,
        keys: &mut Keys,
        deletes: &mut RecentDeletes,
        text_keys: &mut [TextKeys],
    ) -> Result<Decided<'a>, EarlyVerdict> {
        let change = &decoded.change;
        let origin = self.source.origin();
        let decider = &self.prepared.decider;
        let is_delete = decider.is_delete(self.rules.table(), change);
        let assessment = decider.assess(self.rules, change, is_delete, origin, now_ms, keys);
        if let RecordSource::Kafka {
            message,
            topic_number,
            ..
        } = self.source
        {
            let row_key = message.key.unwrap_or(keys.record_key.as_bytes());
            if is_delete {
                deletes.note_delete(key_hash(origin, row_key), origin.offset);
            } else if assessment.is_ok() {
                deletes.note_row(origin, row_key);
                text_keys[topic_number].learn(message.key, &keys.record_key);
            }
        }
        let assessment = assessment?;
        // A file's records are never sent, so the finding on their schema is enough.
        if let Some(question) = &self.prepared.question
            && let RecordSource::Kafka { .. } = self.source
        {
            return Err(EarlyVerdict::Stop(Stop::UnnamedWriter(question.clone())));
        }
        let record = StoredRecord {
            written: decoded.written,
            resolved: decoded.resolved,
            is_delete,
            is_before: change.is_before(),
            has_overflow: change.has_overflow(),
        };
        Ok(Decided { record, assessment })
    }

    #[inline(always)]
    fn list_writes(
        &self,
        Decided { record, assessment }: Decided<'a>,
        keys: &'a Keys,
        buffers: &'a mut CutterBuffers,
        columns: &SchemaChanges,
        findings: &mut Vec<SchemaFinding>,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        let prepared = self.prepared;
        let (body, admitted) = match self.admit(&record, keys, assessment.objection, buffers) {
            Ok(body) => (body, Ok(())),
            Err(rejection) => (None, Err(rejection)),
        };
        if !prepared.is_admitted.get() && admitted.is_ok() && assessment.action.reaches_output() {
            let place = self.source.place();
            let is_in_header = place.is_some_and(|place| place.is_in_header);
            prepared.is_id_in_header.set(is_in_header);
            columns.admit(self.rules, prepared, place.map(|place| place.id), findings)?;
        }
        let row = OutputRow::Row {
            keys,
            schema: &prepared.reader.schema,
            datum: record.resolved,
            is_delete: record.is_delete,
            body,
        };
        Ok(writes::list(row, assessment.action, admitted))
    }

    /// Runs the checks on a row, and returns its keyed body if the output holds keyed rows. The
    /// first check that fails gives the dead letter its reason.
    #[inline(always)]
    fn admit(
        &self,
        record: &StoredRecord<'a>,
        keys: &Keys,
        objection: Option<Box<Rejection>>,
        buffers: &'a mut CutterBuffers,
    ) -> Result<Option<KeyedBody<'a>>, Rejection> {
        let Self {
            rules,
            prepared,
            source,
        } = *self;
        let body = prepared.keyed_body(record, source.place(), buffers)?;
        if body.is_some() {
            admission::admit_keyed_path(rules, keys)?;
        }
        if !record.is_delete {
            let arrays = prepared.decider.nullable_arrays.as_deref();
            rules.settings().policy.admit_values(keys, arrays)?;
        }
        admission::admit_keys(rules, keys)?;
        if let Some(rejection) = objection {
            return Err(*rejection);
        }
        prepared.storable.admit(record)?;
        Ok(body)
    }
}

impl<'a> RecordSource<'a> {
    #[inline]
    fn origin(self) -> Origin<'a> {
        match self {
            Self::Kafka { message, .. } => message.origin,
            Self::File(origin) => origin,
        }
    }

    #[inline]
    fn place(self) -> Option<SchemaPlace> {
        match self {
            Self::Kafka { place, .. } => Some(place),
            Self::File(_) => None,
        }
    }
}

#[cold]
fn review(rules: &Rules, key: ReaderKey, prepared: &Prepared, findings: &mut Vec<SchemaFinding>) {
    let id = match key {
        ReaderKey::Key(..) => return,
        ReaderKey::Value(id, _) => Some(id),
        ReaderKey::File(_) => None,
    };
    let messages = prepared.review(rules).into_iter().map(|f| f.message);
    findings.extend(messages.map(|message| SchemaFinding {
        id,
        message,
        kind: FindingKind::Types,
    }));
}
