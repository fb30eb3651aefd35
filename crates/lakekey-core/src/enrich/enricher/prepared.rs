//! Everything that is compiled once for each writer schema.

use std::cell::Cell;
use std::sync::Arc;

use super::encrypted;
use super::schema_cache::Compiled;
use crate::avro::{Resolution, ResolutionScratch, Retyping, Schema};
use crate::enrich::decide::decider::Decider;
use crate::enrich::decide::storable::{Storable, StoredRecord};
use crate::enrich::evolution::RowColumns;
use crate::enrich::message::SchemaPlace;
use crate::enrich::read::avro::AvroReader;
use crate::enrich::read::debezium;
use crate::enrich::read::form::Form;
use crate::enrich::read::projection::Projection;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::settings::{ColumnTypes, Unwrap};
use crate::enrich::track::{Tracking, columns};
use crate::enrich::verdict::KeyedBody;
use crate::enrich::write::keyed_row::{CutterBuffers, RowCutter};
use crate::hudi::{DeclaredField, Role};
use crate::value::Fields;

pub(crate) struct Prepared {
    /// The schema of what [`Self::retype`] gives.
    pub writer: Arc<Schema>,
    retyping: Option<Retyping>,
    /// Reads what [`Self::resolve`] gives.
    pub reader: AvroReader,
    pub decider: Decider,
    pub resolution: Option<Resolution>,
    /// Set if the output holds keyed rows.
    pub cutter: Option<Result<RowCutter, String>>,
    /// Set if a field of the key or the path is ciphertext.
    pub encrypted: Option<String>,
    /// Set if Hudi's writers would give different keys, so that the user must name one.
    pub question: Option<String>,
    pub storable: Storable,
    /// When to check again that the reader schema is still the newest.
    pub recheck_at_ms: i64,
    /// Whether the schema has been compared with the table's columns, which happens at its first
    /// delivered row.
    pub is_admitted: Cell<bool>,
    /// Whether that first row carried its schema id in a header.
    pub is_id_in_header: Cell<bool>,
    /// Whether a row can leave a path in which the writer would not look for it.
    pub has_moves: bool,
    /// Whether the records are tracked, if their Kafka keys allow it.
    pub may_track: bool,
    /// Whether their Kafka keys have the record key's fields, once a key has shown that.
    pub has_source_key: Cell<Option<bool>>,
    /// The slot and the dotted name of each field of the path.
    pub partition_fields: Vec<(usize, String)>,
}

impl Prepared {
    /// For values that were written with `writer`, and are read with `reader` if there is one.
    pub(crate) fn for_values(
        rules: &Rules,
        writer: &Arc<Schema>,
        reader: Option<&Arc<Schema>>,
    ) -> Self {
        let settings = rules.settings();
        let has_rows = settings.unwrap != Unwrap::Debezium || !debezium::is_heartbeat(writer);
        let reader = reader.filter(|_| has_rows);
        let retyping = retyping(rules, writer, settings.unwrap);
        let writer = &retyping.as_ref().map_or(writer, |own| &own.target).clone();
        let schema = reader.unwrap_or(writer);
        let plain = Self::new(rules, writer, schema, settings.unwrap);
        Self {
            question: question(rules, &plain.reader),
            storable: Storable::new(
                rules,
                writer,
                schema,
                plain.reader.form,
                plain.decider.unconfigured_marker(rules.table()),
            ),
            resolution: reader.map(|reader| Resolution::new(writer, reader)),
            cutter: settings
                .keyed_form()
                .filter(|_| has_rows)
                .map(|form| RowCutter::new(&form, writer)),
            has_moves: rules.need().has_moves,
            may_track: rules.may_track()
                && (settings.tracking == Tracking::On
                    || plain.decider.is_change_feed(rules.table())),
            recheck_at_ms: if reader.is_some() { i64::MIN } else { i64::MAX },
            retyping,
            ..plain
        }
    }

    pub(crate) fn for_kafka_keys(rules: &Rules, writer: &Arc<Schema>) -> Self {
        let retyping = retyping(rules, writer, Unwrap::None);
        let writer = &retyping.as_ref().map_or(writer, |own| &own.target).clone();
        Self {
            retyping,
            ..Self::new(rules, writer, writer, Unwrap::None)
        }
    }

    /// The parts that values and Kafka keys both need.
    fn new(rules: &Rules, writer: &Arc<Schema>, schema: &Arc<Schema>, unwrap: Unwrap) -> Self {
        let table = rules.table();
        let form = Form::of(schema, unwrap);
        let mut projection = Projection::of(table);
        let mut decider = Decider::new(rules, schema, form, &mut projection);
        let reader = AvroReader::new(table, schema, form, projection);
        decider.watch_dates(table, |slot| reader.declared(slot));
        Self {
            writer: writer.clone(),
            retyping: None,
            encrypted: encrypted::objection(rules, writer, &reader),
            reader,
            decider,
            resolution: None,
            cutter: None,
            question: None,
            storable: Storable::default(),
            recheck_at_ms: i64::MAX,
            is_admitted: Cell::default(),
            is_id_in_header: Cell::default(),
            has_moves: false,
            may_track: false,
            has_source_key: Cell::default(),
            partition_fields: (table.fields().iter().enumerate())
                .filter(|(_, field)| field.role != Role::Key)
                .map(|(slot, field)| (slot, field.steps.join(".")))
                .collect(),
        }
    }

    /// Gives the row's columns their SQL types, if the settings ask for those.
    #[inline(always)]
    pub(crate) fn retype<'a>(
        &self,
        datum: &'a [u8],
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8], Rejection> {
        let Some(retyping) = &self.retyping else {
            return Ok(datum);
        };
        match retyping.apply(datum, buffer) {
            Ok(()) => Ok(buffer),
            Err(Some(why)) => Err(Rejection::new(Reason::BadValue, why)),
            Err(None) => Err(Rejection::new(
                Reason::DecodeError,
                "the record is cut short, or does not fit its schema",
            )),
        }
    }

    /// Converts a datum to the reader schema, if there is one.
    #[inline]
    pub(crate) fn resolve<'a>(
        &self,
        datum: &'a [u8],
        buffers: &'a mut ResolutionScratch,
    ) -> Result<&'a [u8], Rejection> {
        match &self.resolution {
            None => Ok(datum),
            Some(resolution) => resolution
                .apply(datum, buffers)
                .map_err(|error| Rejection::new(Reason::DecodeError, error)),
        }
    }

    /// The part of a keyed row that is copied from the input. `None` if the output holds the
    /// original values.
    #[inline(always)]
    pub(crate) fn keyed_body<'a>(
        &self,
        record: &StoredRecord<'a>,
        input_schema: Option<SchemaPlace>,
        buffers: &'a mut CutterBuffers,
    ) -> Result<Option<KeyedBody<'a>>, Rejection> {
        let cutter = match &self.cutter {
            None => return Ok(None),
            Some(Err(why)) => return Err(Rejection::new(Reason::BadSchema, why)),
            Some(Ok(cutter)) => cutter,
        };
        let Some(body) = cutter.cut(record.written, record.is_before, record.is_delete, buffers)
        else {
            let why = "only the reader schema finds a row in the event, so it gives no keyed row";
            return Err(Rejection::new(Reason::BadSchema, why));
        };
        Ok(Some(KeyedBody {
            input_schema,
            operation: record.operation,
            ..body
        }))
    }

    /// Whether the output has a way to tell the writer that a row of this schema is deleted.
    pub(crate) fn can_write_deletes(&self, rules: &Rules) -> bool {
        rules.settings().keyed.is_some()
            || self.reader.form == Form::Envelope
            || self.decider.has_known_marker(rules.table())
    }

    /// Replaces `out` with the values of the partition fields, as a key's state keeps them.
    #[inline]
    pub(crate) fn put_partition_fields(&self, row: &impl Fields, out: &mut Vec<u8>) {
        out.clear();
        for (slot, name) in &self.partition_fields {
            columns::put(out, name, row.get(*slot));
        }
    }

    /// The columns of the writer schema. A reader schema does not change what the output holds.
    pub(crate) fn row_columns(&self, rules: &Rules) -> Option<RowColumns> {
        RowColumns::new(rules, &self.writer, &self.reader.form.row())
    }
}

fn retyping(rules: &Rules, schema: &Arc<Schema>, unwrap: Unwrap) -> Option<Retyping> {
    (rules.settings().types == ColumnTypes::Sql).then_some(())?;
    let row = schema.record_at(&Form::of(schema, unwrap).row())?;
    let keys = rules
        .table()
        .fields()
        .iter()
        .filter(|field| field.role == Role::Key);
    Retyping::new(schema, row, keys.map(|field| field.name.clone()).collect())
}

/// What to ask the user, if the keys of this schema depend on a writer that is not named.
fn question(rules: &Rules, reader: &AvroReader) -> Option<String> {
    let other_writers = rules
        .other_writers
        .as_ref()
        .filter(|_| reader.form != Form::Heartbeat)?;
    let declared = (0..rules.table().fields().len()).map(|slot| DeclaredField {
        column: reader.column_type(slot),
        types: reader.declared(slot),
    });
    other_writers.question(rules.table(), &declared.collect::<Vec<_>>())
}

impl Compiled for Prepared {
    fn schema(&self) -> &Schema {
        &self.writer
    }
}
