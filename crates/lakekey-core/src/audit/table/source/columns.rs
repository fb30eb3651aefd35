//! The columns that events and stored rows are compared by, and how to read them from an event.

use std::collections::HashMap;
use std::sync::Arc;

use super::event::{EventKind, SourceEvent};
use crate::audit::table::copies::CopyColumns;
use crate::audit::table::digest;
use crate::avro::schema::Type;
use crate::avro::{Plan, Scratch};
use crate::enrich::{Observation, ObservedRow, Rules};
use crate::hudi::storage::snapshot::include;
use crate::hudi::{Derivation, Table, origins_in_envelope};
use crate::table::stored::ColumnName;
use crate::table::stored::packed::pack;
use crate::value::{Fields, steps_of};

/// A table with more columns is compared by its first ones.
const MAX_COLUMNS: usize = 1000;
/// Past this many, the plans are compiled anew.
const MAX_PLANS: usize = 1024;

#[derive(Default)]
pub struct SourceColumns {
    compared: Vec<ColumnName>,
    /// By the address of the schema, which its plan keeps alive, and by the name of the row.
    plans: HashMap<(usize, Option<&'static str>), Plan>,
    scratch: Scratch,
}

impl SourceColumns {
    /// Adds the columns of a row. All must be added before any row or event is encoded.
    pub fn include(&mut self, row: &ObservedRow<'_>, table: &Table) {
        let is_marker = |steps: &[String]| {
            let mut markers = table.delete_markers().iter();
            steps[0].starts_with("_hoodie_") || markers.any(|marker| marker.field == steps[0])
        };
        let is_scalar =
            |kind: &Type| !matches!(kind, Type::Record { .. } | Type::Array(_) | Type::Map(_));
        for (steps, column) in row.schema.columns(&prefix(row)) {
            if matches!(column.types()[..], [kind] if is_scalar(kind))
                && !is_marker(&steps)
                && self.compared.len() < MAX_COLUMNS
            {
                include(&mut self.compared, steps);
            }
        }
    }

    pub fn compared(&self) -> &[ColumnName] {
        &self.compared
    }

    pub fn of_table(&self, rules: &Rules, now_ms: i64) -> CopyColumns {
        CopyColumns::for_source(rules, &self.compared, now_ms)
    }

    /// All of an event but its place in the input.
    pub fn event(&mut self, rules: &Rules, seen: &Observation<'_>) -> SourceEvent {
        let mut event = SourceEvent {
            kind: match (seen.is_delete, seen.is_key_only) {
                (false, _) => EventKind::Upsert,
                (true, false) => EventKind::Delete,
                (true, true) => EventKind::KeyOnlyDelete,
            },
            path: seen.partition_path.map(str::to_owned),
            held_for: seen.held_for,
            is_mended: seen.is_mended,
            ..SourceEvent::default()
        };
        if let Some(row) = &seen.row {
            self.read(rules.table(), row, &mut event);
        }
        event
    }

    fn read(&mut self, table: &Table, row: &ObservedRow<'_>, event: &mut SourceEvent) {
        if self.plans.len() == MAX_PLANS {
            self.plans.clear();
        }
        let plan = self
            .plans
            .entry((Arc::as_ptr(row.schema).addr(), row.image));
        let plan = plan.or_insert_with(|| {
            let prefix = prefix(row);
            let compared = self
                .compared
                .iter()
                .map(|name| [&prefix[..], name].concat());
            let paths = compared.chain(ordering_paths(table, row));
            Plan::compile(row.schema, &Vec::from_iter(paths))
        });
        let Ok(fields) = plan.read(row.datum, &mut self.scratch) else {
            return;
        };
        let count = self.compared.len();
        if !event.is_delete() {
            let compared = (0..count).map(|slot| fields.get(slot));
            digest::put(compared, table.ignores_nulls(), &mut event.digest);
        }
        // Such a delete's own columns are stand-ins, but its position in the log is real.
        let is_in_row = |name: &str| origins_in_envelope(name).is_none();
        let ordering = &table.merge().ordering;
        if event.kind != EventKind::KeyOnlyDelete || !ordering.iter().any(|f| is_in_row(&f.name)) {
            let slots = count..count + ordering.len();
            pack(slots.map(|slot| fields.get(slot)), &mut event.ordering);
        }
    }
}

fn prefix(row: &ObservedRow<'_>) -> ColumnName {
    Vec::from_iter(row.image.map(str::to_owned))
}

/// Where an event has each of the table's ordering values. One that it lacks is absent there.
fn ordering_paths(table: &Table, row: &ObservedRow<'_>) -> Vec<ColumnName> {
    let fields = table.merge().ordering.iter();
    let paths = fields.map(|field| match field.derivation {
        Derivation::Always => vec![String::new()],
        _ => row.source_of(&steps_of(&field.name)),
    });
    paths.collect()
}
