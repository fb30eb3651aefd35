//! The three steps for a record that has a value: read, decide, and list the writes.

use super::columns::SchemaChanges;
use super::early_verdict::EarlyVerdict;
use super::findings::SchemaFinding;
use super::key_reader::KeySource;
use super::made_row::RowMaker;
use super::prepared::Prepared;
use super::recent_deletes::{RecentDeletes, key_hash};
use super::state::DecodeBuffers;
use crate::convert::JsonTypes;
use crate::enrich::decide::decider::Assessment;
use crate::enrich::decide::kafka_key::TextKeys;
use crate::enrich::decide::storable::StoredRecord;
use crate::enrich::decide::{admission, writes};
use crate::enrich::message::{Message, SchemaPlace};
use crate::enrich::read::avro::AvroChange;
use crate::enrich::read::change::{Change, Event};
use crate::enrich::reading::Reading;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::settings::Truncates;
use crate::enrich::track::columns::Columns;
use crate::enrich::verdict::{DropReason, KeyedBody, OutputRow, Stop, Verdict};
use crate::enrich::write::keyed_row::CutterBuffers;
use crate::framing::Body;
use crate::table::{Keys, Origin};

#[derive(Clone, Copy)]
pub(super) enum RecordSource<'a> {
    Kafka {
        key: KeySource<'a>,
        place: SchemaPlace,
    },
    File(Origin<'a>),
}

/// What all three steps need. Each is always inlined, so that the split costs no calls.
pub(super) struct Steps<'a, 's> {
    pub rules: &'a Rules,
    pub prepared: &'a Prepared,
    pub source: RecordSource<'s>,
    pub reading: Option<&'a Reading>,
}

/// The result of the read step.
pub(super) enum Read<'a> {
    Row(Decoded<'a>),
    /// An envelope's datum, and the objection to it: it is a delete with no `before`.
    DeleteWithoutRow(&'a [u8], Rejection),
}

pub(super) struct Decoded<'a> {
    /// The datum in the writer schema.
    pub written: &'a [u8],
    /// The datum in the reader schema.
    resolved: &'a [u8],
    pub change: AvroChange<'a>,
}

/// The result of the decide step, beside the keys.
pub(super) struct Decided<'a> {
    record: StoredRecord<'a>,
    assessment: Assessment,
}

impl<'a> Steps<'a, '_> {
    #[inline(always)]
    pub(super) fn read(
        &self,
        body: Body<'a>,
        buffers: &'a mut DecodeBuffers,
        deletes: &mut RecentDeletes,
    ) -> Result<Read<'a>, EarlyVerdict> {
        if let Some(why) = &self.prepared.encrypted {
            return Err(Rejection::new(Reason::EncryptedField, why).into());
        }
        let written = body
            .datum(&mut buffers.decompressed)
            .map_err(|error| Rejection::new(Reason::BadFraming, error))?;
        let written = self.prepared.retype(written, &mut buffers.retyped)?;
        let resolved = self.prepared.resolve(written, &mut buffers.resolved)?;
        match self.prepared.reader.read(resolved, &mut buffers.fields) {
            Ok(Event::Row(change)) => Ok(Read::Row(Decoded {
                written,
                resolved,
                change,
            })),
            Ok(Event::Truncate) if self.rules.settings().truncates == Truncates::Stop => {
                Err(EarlyVerdict::Stop(Stop::Truncate))
            }
            Ok(Event::Truncate | Event::NoRow) => Err(EarlyVerdict::Dropped(DropReason::NoRow)),
            Err(rejection) if rejection.reason == Reason::IncompleteDelete => {
                // It is still followed by its tombstone.
                if let Some(message) = self.source.message()
                    && let Some(key) = message.key
                {
                    deletes.note_delete(key_hash(message.origin, key), message.origin.offset);
                }
                Ok(Read::DeleteWithoutRow(written, rejection))
            }
            Err(rejection) => Err(rejection.into()),
        }
    }

    /// Makes the deletes of the row with `record_key`, from the event `written`.
    #[inline(always)]
    pub(super) fn maker<'m>(&'m self, written: &'m [u8], record_key: &'m str) -> RowMaker<'m> {
        RowMaker {
            rules: self.rules,
            prepared: self.prepared,
            schema: self.source.place(),
            origin: self.source.origin(),
            record_key,
            event: Some(written),
            key_columns: Columns::default(),
            json: self.reading.and_then(|reading| {
                reading.json_text(self.source.message(), self.source.json_types())
            }),
        }
    }

    /// Fills `keys`, and notes what a later tombstone needs to know of this record.
    #[inline(always)]
    pub(super) fn decide(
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
        if let RecordSource::Kafka { key: source, .. } = self.source {
            let message = source.message;
            let row_key = message.key.unwrap_or(keys.record_key.as_bytes());
            if is_delete {
                deletes.note_delete(key_hash(origin, row_key), origin.offset);
            } else if assessment.is_ok() {
                deletes.note_row(origin, row_key);
                text_keys[source.topic_number].learn(message.key, &keys.record_key);
            }
        }
        let mut assessment = assessment?;
        let mut question = self.prepared.question.as_ref();
        if let Some(reading) = self.reading {
            keys.unknown_member = reading.has_unknown_member;
            question = question.or(reading.question.as_ref());
            let objection = || reading.objection.clone().map(Box::new);
            assessment.objection = assessment.objection.or_else(objection);
        }
        // A file's records are never sent, so the finding on their schema is enough.
        if let Some(question) = question
            && let RecordSource::Kafka { .. } = self.source
        {
            return Err(EarlyVerdict::Stop(Stop::UnnamedWriter(question.clone())));
        }
        let record = StoredRecord {
            written: decoded.written,
            resolved: decoded.resolved,
            is_delete,
            operation: decider.logged_operation(self.rules.table(), change),
            is_before: change.is_before(),
            has_overflow: change.has_overflow(),
        };
        Ok(Decided { record, assessment })
    }

    #[inline(always)]
    pub(super) fn list_writes(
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
            value: None,
            reading: self.reading,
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
            ..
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
    pub(super) fn origin(self) -> Origin<'a> {
        match self {
            Self::Kafka { key, .. } => key.message.origin,
            Self::File(origin) => origin,
        }
    }

    #[inline]
    pub(super) fn message(self) -> Option<&'a Message<'a>> {
        match self {
            Self::Kafka { key, .. } => Some(key.message),
            Self::File(_) => None,
        }
    }

    fn json_types(self) -> Option<&'a JsonTypes> {
        match self {
            Self::Kafka { key, .. } => key.json_types,
            Self::File(_) => None,
        }
    }

    #[inline]
    pub(super) fn place(self) -> Option<SchemaPlace> {
        match self {
            Self::Kafka { place, .. } => Some(place),
            Self::File(_) => None,
        }
    }
}
