//! A row that lakekey makes: the delete for a path that a row leaves, one in place of an incomplete
//! delete, or a stored row that a repair has mended.

use super::prepared::Prepared;
use crate::avro::{Edit, ResolutionScratch};
use crate::enrich::decide::admission;
use crate::enrich::decide::storable::StoredRecord;
use crate::enrich::message::SchemaPlace;
use crate::enrich::read::avro::ReadBuffers;
use crate::enrich::read::change::{Change, Event};
use crate::enrich::reading::{JsonText, Reading};
use crate::enrich::rules::Rules;
use crate::enrich::track::columns::Columns;
use crate::enrich::track::state::Place;
use crate::enrich::verdict::{KeyedBody, MadeValue, OutputRow};
use crate::enrich::write::delete::{self, DeleteParts};
use crate::enrich::write::keyed_row::CutterBuffers;
use crate::framing::Frame;
use crate::table::event_time::Window;
use crate::table::{Keys, Origin};

const NO_MARKER: &str = "the rows have no column that marks a delete for the writer; write keyed \
    rows, or have the source add one (Debezium: delete.tombstone.handling.mode=rewrite)";

/// All that the deletes of one row have in common.
#[derive(Clone, Copy)]
pub(super) struct RowMaker<'a> {
    pub rules: &'a Rules,
    pub prepared: &'a Prepared,
    /// `None` for a record of a file.
    pub schema: Option<SchemaPlace>,
    pub origin: Origin<'a>,
    pub record_key: &'a str,
    /// An event for the row, in the writer schema. Without one, the other columns are blank.
    pub event: Option<&'a [u8]>,
    /// The key's values, if there is no event or it has no row.
    pub key_columns: Columns<'a>,
    /// Set if the input is JSON.
    pub json: Option<JsonText<'a>>,
}

pub(super) struct MadeRow {
    keys: Keys,
    is_delete: bool,
    body: Body,
    /// Set if the input is JSON.
    reading: Option<Box<Reading>>,
}

enum Body {
    Keyed {
        is_deleted: Option<bool>,
        row: Vec<u8>,
        input_schema: Option<SchemaPlace>,
    },
    Original(MadeValue),
}

impl RowMaker<'_> {
    /// The delete for one place, or why there can be none. `ordering` replaces the event's values.
    #[cold]
    pub(super) fn delete(
        &self,
        place: Place<'_>,
        ordering: Option<Columns<'_>>,
    ) -> Result<MadeRow, String> {
        let Self {
            rules, prepared, ..
        } = *self;
        let table = rules.table();
        let is_keyed = rules.settings().keyed.is_some();
        let is_log =
            (rules.settings().keyed.as_ref()).is_some_and(|names| names.operation.is_some());
        if is_log || !prepared.can_write_deletes(rules) {
            return Err(NO_MARKER.into());
        }
        let mut keys = Keys::default();
        let placed = table.place(self.record_key, place.path, &mut keys);
        placed.map_err(|error| error.message)?;
        admission::admit_keys(rules, &keys).map_err(|rejection| rejection.message)?;
        // The writer of keyed rows goes by the path's column, and needs no partition field.
        let datum = self
            .datum(place.columns, ordering)
            .or_else(|| is_keyed.then(|| self.datum(Columns::default(), ordering))?)
            .ok_or("its schema cannot hold the stored row's partition or ordering values")?;
        self.finish(&datum, keys, true)
    }

    /// The upsert that `datum` is, unless the settings would hold it back or its key is another.
    pub(super) fn upsert(&self, datum: &[u8], now_ms: i64) -> Result<MadeRow, String> {
        let Self {
            rules, prepared, ..
        } = *self;
        let mut scratch = ResolutionScratch::default();
        let mut buffers = ReadBuffers::default();
        let resolved = prepared.resolve(datum, &mut scratch)?;
        let Event::Row(change) = prepared.reader.read(resolved, &mut buffers)? else {
            return Err("its schema holds no row".into());
        };
        let mut keys = Keys::default();
        let assessment =
            prepared
                .decider
                .assess(rules, &change, false, self.origin, now_ms, &mut keys)?;
        admission::admit_keys(rules, &keys)?;
        if assessment.objection.is_some()
            || keys.bad_time().is_some()
            || keys.record_key != self.record_key
        {
            return Err("its values are still bad, or give another key".into());
        }
        self.finish(datum, keys, false)
    }

    fn finish(&self, datum: &[u8], keys: Keys, is_delete: bool) -> Result<MadeRow, String> {
        let reading = self.json.map(|json| Reading::of_made_json(json.converter));
        Ok(MadeRow {
            body: self.body(datum, &keys, is_delete)?,
            reading: reading.map(Box::new),
            keys,
            is_delete,
        })
    }

    fn datum(&self, columns: Columns<'_>, ordering: Option<Columns<'_>>) -> Option<Vec<u8>> {
        let sources = || self.prepared.decider.ordering.sources();
        let is_ordering = |name: &str| sources().any(|(source, _)| source == name);
        let mut parts = DeleteParts {
            event: self.event,
            in_row: self.key_columns.edits().collect(),
            in_envelope: Vec::new(),
        };
        for (source, is_in_row) in sources().filter(|_| ordering.is_some()) {
            let edit = ordering?.edits().find(|(name, _)| *name == source)?;
            match is_in_row {
                true => parts.in_row.push(edit),
                false => parts.in_envelope.push(edit),
            }
        }
        // A field can give both the path and the order. A keyed row needs it only for the order.
        let is_keyed = self.rules.settings().keyed.is_some();
        let is_needed = |(name, _): &Edit<'_>| !(is_keyed && is_ordering(name));
        parts.in_row.splice(..0, columns.edits().filter(is_needed));
        let reader = &self.prepared.reader;
        parts.encode(self.rules.table(), &self.prepared.writer, reader.form)
    }

    /// Reads the datum back, and checks that the writer will file it under `keys`.
    fn body(&self, datum: &[u8], keys: &Keys, is_delete: bool) -> Result<Body, String> {
        let Self {
            rules, prepared, ..
        } = *self;
        let mut scratch = ResolutionScratch::default();
        let resolved = prepared.resolve(datum, &mut scratch)?;
        let mut buffers = ReadBuffers::default();
        let Event::Row(change) = prepared.reader.read(resolved, &mut buffers)? else {
            return Err("its schema holds no row".into());
        };
        let record = StoredRecord {
            written: datum,
            resolved,
            is_delete,
            operation: None,
            is_before: change.is_before(),
            has_overflow: change.has_overflow(),
        };
        prepared.storable.admit(&record)?;
        let row = &change.row();
        let mut found = Keys::default();
        let ordering = &prepared.decider.ordering;
        ordering.check(row, change.envelope(), &mut found)?;
        if let Some(body) = prepared.keyed_body(&record, None, &mut CutterBuffers::default())? {
            return Ok(Body::Keyed {
                is_deleted: body.is_deleted,
                row: body.row.into(),
                input_schema: self.schema,
            });
        }
        let table = rules.table();
        let generated = table.generate(row, self.origin, Window::ALL_TIME, &mut found);
        generated.map_err(|error| error.message)?;
        if found.record_key != keys.record_key
            || table.deletes_by_path() && found.partition_path != keys.partition_path
        {
            return Err(format!(
                "the stored values give the key {:?} and the path {:?}",
                found.record_key, found.partition_path
            ));
        }
        if let Some(json) = self.json {
            let sources = ordering.sources().filter(|(_, is_in_row)| !is_in_row);
            let in_envelope = sources.map(|(name, _)| name);
            let form = prepared.reader.form;
            let bytes = delete::as_json(json, &prepared.writer, form, datum, in_envelope);
            return Ok(Body::Original(MadeValue {
                bytes: bytes.ok_or("it cannot be written as JSON")?,
                frame: Frame::default(),
            }));
        }
        let framing = rules.settings().framing;
        let frame = self.schema.map(|at| framing.frame(at.id, at.is_in_header));
        let frame = frame.unwrap_or_default();
        let bytes = [frame.prefix(), datum].concat();
        Ok(Body::Original(MadeValue { bytes, frame }))
    }
}

impl MadeRow {
    pub(super) fn row<'a>(&'a self, prepared: &'a Prepared) -> OutputRow<'a> {
        let (body, value) = match &self.body {
            Body::Original(value) => (None, Some(value)),
            Body::Keyed {
                is_deleted,
                row,
                input_schema,
            } => {
                let body = KeyedBody {
                    is_deleted: *is_deleted,
                    row,
                    operation: None,
                    is_before: None,
                    input_schema: *input_schema,
                };
                (Some(body), None)
            }
        };
        OutputRow::Row {
            keys: &self.keys,
            schema: &prepared.reader.schema,
            datum: &[],
            is_delete: self.is_delete,
            body,
            value,
            reading: self.reading.as_deref(),
        }
    }
}
