//! Rejects the records that would crash Hudi's writer, whichever column is the cause.

use std::sync::Arc;

use super::logged_delete::WideOrdering;
use super::schema_flaws::{
    Flaw, Stops, UNSTORABLE_ADVICE, column_flaws, ordering_flaws, unknown_marker,
};
use crate::avro::Schema;
use crate::enrich::policy::Unstorable;
use crate::enrich::read::form::Form;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::hudi::{Finding, Writer};

/// Checks that Hudi's writer can store the records of one schema.
#[derive(Default)]
pub(crate) struct Storable {
    flaws: Vec<Flaw>,
    wide_ordering: Vec<WideOrdering>,
    /// The schema that the writer decodes, if any of its values can be too large.
    schema: Option<Arc<Schema>>,
    /// Whether Hudi's writer gets other bytes than the read step saw, so that those must be checked
    /// too.
    needs_own_walk: bool,
    /// Whether to examine a record even if the read step found no value that is too large.
    checks_every_record: bool,
    /// Whether to examine a delete even if the read step found no value that is too large.
    checks_every_delete: bool,
    /// Whether the row is one side of an envelope.
    is_envelope: bool,
    /// Whether the writer decodes a delete too.
    decodes_deletes: bool,
    /// Whether the writer decodes both `before` and `after`.
    decodes_all: bool,
}

/// A record as the writer will decode it.
pub(crate) struct StoredRecord<'a> {
    /// The datum in the writer schema.
    pub written: &'a [u8],
    /// The datum in the reader schema.
    pub resolved: &'a [u8],
    pub is_delete: bool,
    /// Set if the table is a log of changes.
    pub operation: Option<u8>,
    pub is_before: bool,
    /// Whether the reader found a value that is too large for its logical type.
    pub has_overflow: bool,
}

impl Storable {
    /// `resolved` is the reader schema, or else `written` again. `marker_options` is set if the
    /// writer lacks those options to recognise a delete.
    pub(crate) fn new(
        rules: &Rules,
        written: &Arc<Schema>,
        resolved: &Arc<Schema>,
        form: Form,
        marker_options: Option<String>,
    ) -> Self {
        let settings = rules.settings();
        if settings.policy.unstorable == Unstorable::Forward || form == Form::Heartbeat {
            return Self::default();
        }
        let storage = rules.table().storage();
        let is_keyed = settings.keyed.is_some();
        // A keyed row keeps the bytes as they were written.
        let schema = if is_keyed { written } else { resolved };
        let row = form.row();
        let mut flaws = column_flaws(rules, schema, &row);
        flaws.extend(ordering_flaws(rules, schema, &row));
        // A keyed row marks its deletes in a column that every writer knows.
        if let Some(options) = marker_options.filter(|_| !is_keyed) {
            flaws.push(unknown_marker(&options));
        }
        let needs_own_walk = !Arc::ptr_eq(schema, resolved) && schema.has_bounds();
        let is_flink = rules.table().writer() == Writer::Flink;
        let wide_ordering: Vec<_> = rules
            .table()
            .merge()
            .ordering
            .iter()
            .filter(|_| storage.merges_on_read && !is_flink)
            .filter_map(|field| WideOrdering::new(resolved, &row, &field.name))
            .collect();
        let stops = |what| flaws.iter().any(|flaw| flaw.stops == what);
        let is_envelope = !row.is_empty();
        // Streamer's Debezium sources make rows of whole envelopes.
        let decodes_all = is_envelope && !is_keyed && !is_flink;
        Self {
            checks_every_record: needs_own_walk || stops(Stops::Everything),
            checks_every_delete: stops(Stops::Deletes) || !wide_ordering.is_empty(),
            wide_ordering,
            flaws,
            schema: schema.has_bounds().then(|| schema.clone()),
            needs_own_walk,
            is_envelope,
            decodes_deletes: storage.makes_rows || decodes_all,
            decodes_all,
        }
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.flaws.iter().map(|flaw| Finding {
            fatal: true,
            message: flaw.message.clone(),
        })
    }

    #[inline]
    pub(crate) fn admit(&self, record: &StoredRecord<'_>) -> Result<(), Rejection> {
        match record.has_overflow
            | self.checks_every_record
            | (record.is_delete & self.checks_every_delete)
        {
            true => self.examine(record),
            false => Ok(()),
        }
    }

    /// Fails if the schema itself makes the writer fail on an upsert, or on a delete if
    /// `is_delete`.
    pub(crate) fn admit_schema(&self, is_delete: bool) -> Result<(), Rejection> {
        let stops = |flaw: &&Flaw| {
            flaw.stops == Stops::Everything || is_delete && flaw.stops == Stops::Deletes
        };
        match self.flaws.iter().find(stops) {
            Some(flaw) => Err(Rejection::new(Reason::BadSchema, &flaw.message)),
            None => Ok(()),
        }
    }

    #[cold]
    fn examine(&self, record: &StoredRecord<'_>) -> Result<(), Rejection> {
        let StoredRecord {
            written,
            resolved,
            is_delete,
            is_before,
            ..
        } = *record;
        self.admit_schema(is_delete)?;
        let datum = if self.needs_own_walk {
            written
        } else {
            resolved
        };
        let side = if is_before { "before" } else { "after" };
        let under = (self.is_envelope && !self.decodes_all).then_some(side);
        let overflow = self
            .schema
            .as_ref()
            .filter(|_| !is_delete || self.decodes_deletes)
            .and_then(|schema| schema.find_out_of_bounds(datum, under));
        let mut wide = self.wide_ordering.iter().filter(|_| is_delete);
        match overflow.or_else(|| wide.find_map(|field| field.objection(resolved, is_before))) {
            Some(why) => Err(Rejection::new(
                Reason::BadValue,
                format!("{why}; {UNSTORABLE_ADVICE}"),
            )),
            None => Ok(()),
        }
    }
}
