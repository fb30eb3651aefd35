//! Makes an event of a row that only the table still has.

use std::task::Poll;

use super::made_row::RowMaker;
use super::observe::Located;
use super::prepared::Prepared;
use super::state::{Enricher, ReaderKey};
use crate::enrich::mend::splice;
use crate::enrich::message::{Message, Schemas};
use crate::enrich::observation::{Observation, ObservedRow};
use crate::enrich::read::form::Form;
use crate::enrich::track::columns::Columns;
use crate::enrich::track::state::Place;
use crate::enrich::verdict::{OutputRow, Verdict};
use crate::enrich::write::stored_row;
use crate::json::Json;

/// A row of the table, spelled for Spark.
pub struct StoredRow<'a> {
    pub record_key: &'a str,
    pub partition_path: &'a str,
    pub columns: &'a Json<'a>,
}

/// What the event is to do to the row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restatement {
    Delete,
    /// Writes it again, with the corrections of the mend rules. It fails if no rule applies.
    Mend,
}

impl Enricher {
    /// The event is in the schema and the format of `template`, which is any event of the input.
    pub fn restate<'a>(
        &'a mut self,
        template: &Message<'_>,
        schemas: &dyn Schemas,
        stored: &StoredRow<'a>,
        restatement: Restatement,
        now_ms: i64,
    ) -> Poll<Result<(OutputRow<'a>, Observation<'a>), String>> {
        if matches!(self.process(template, schemas, now_ms), Verdict::Pending) {
            return Poll::Pending;
        }
        Poll::Ready(match self.locate(template) {
            Some(located) => self.restate_in(template, &located, stored, restatement, now_ms),
            None => Err(NO_SCHEMA.into()),
        })
    }

    fn restate_in<'a>(
        &'a mut self,
        template: &Message<'_>,
        located: &Located<'_>,
        stored: &StoredRow<'a>,
        restatement: Restatement,
        now_ms: i64,
    ) -> Result<(OutputRow<'a>, Observation<'a>), String> {
        let prepared = self.readers.peek(&located.key).ok_or(NO_SCHEMA)?;
        let buffers = &mut self.decode_buffers;
        let written = located.written(prepared, &mut buffers.decompressed, &mut buffers.retyped);
        let schema = prepared.writer.clone();
        let form = prepared.reader.form;
        let mut datum = stored_row::as_event(&schema, form, written, stored.columns)?;
        let is_delete = restatement == Restatement::Delete;
        if !is_delete {
            // The row has its SQL types already, so it needs a mender for those.
            let key = ReaderKey::File(std::sync::Arc::as_ptr(&schema).addr());
            let edits = self.edits(key, &schema, &datum, &|_| None, now_ms);
            let mended = splice::in_avro(&schema, &datum, &edits).filter(|_| !edits.is_empty());
            datum = mended.ok_or("no rule mends it")?;
        }
        let json_types = self.json_types();
        let prepared: &Prepared = self.readers.peek(&located.key).ok_or(NO_SCHEMA)?;
        let reading = self.reading.current();
        let maker = RowMaker {
            rules: &self.rules,
            prepared,
            schema: Some(located.place),
            origin: template.origin,
            record_key: stored.record_key,
            event: Some(&datum),
            key_columns: Columns::default(),
            json: reading.and_then(|own| own.json_text(Some(template), json_types.as_deref())),
        };
        let place = Place {
            path: stored.partition_path,
            columns: Columns::default(),
        };
        self.made = vec![match is_delete {
            true => maker.delete(place, None)?,
            false => maker.upsert(&datum, now_ms)?,
        }];
        self.decode_buffers.retyped = datum;
        let row = self.made[0].row(prepared);
        let observation = Observation {
            record_key: stored.record_key,
            partition_path: row.keys().map(|keys| &*keys.partition_path),
            is_delete,
            is_key_only: false,
            held_for: None,
            is_mended: !is_delete,
            is_of_change_feed: false,
            has_other_key: false,
            row: Some(ObservedRow {
                schema: &prepared.writer,
                datum: &self.decode_buffers.retyped,
                image: (form == Form::Envelope).then_some("after"),
            }),
        };
        Ok((row, observation))
    }
}

const NO_SCHEMA: &str = "the input has no schema in which to write it";
