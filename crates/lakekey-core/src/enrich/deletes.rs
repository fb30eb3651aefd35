//! Tells a delete that says where its row lies from one that holds only its key.

use std::sync::Arc;

use super::stand_in::{is_stand_in, is_unavailable};
use super::{Reason, Rejection, debezium};
use crate::avro::json::Json;
use crate::avro::{Plan, Schema, Scratch};
use crate::table::hudi::{Generator, Role};
use crate::value::{Field, Fields, Value};

pub(super) const FULL_ROW_ADVICE: &str = "have the database log whole rows (PostgreSQL: ALTER \
    TABLE ... REPLICA IDENTITY FULL; MySQL: binlog_row_image=FULL), or use a global index";

/// A partition field for which a delete has only a stand-in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Gap {
    slot: usize,
    /// Whether a row can hold that very value, and so be what the delete means.
    pub may_be_real: bool,
}

impl Gap {
    pub(super) fn rejection(self, generator: &Generator) -> Rejection {
        let field = &generator.fields()[self.slot].name;
        let message = format!(
            "the delete holds only a stand-in for the partition field \"{field}\", so it would \
             miss a row that lies elsewhere; {FULL_ROW_ADVICE}"
        );
        Rejection::new(Reason::IncompleteDelete, message)
    }
}

/// Reads every column of one schema's deletes.
pub(super) struct ImageReader {
    plan: Plan,
    columns: Vec<Watched>,
}

struct Watched {
    /// Its slot among the generator's fields, if it is a partition field.
    partition_slot: Option<usize>,
    /// Whether a real value here shows that the whole row was logged.
    is_evidence: bool,
    default: Option<Json<'static>>,
}

impl ImageReader {
    /// `row` leads to the row within a record.
    pub(super) fn new(generator: &Generator, schema: &Arc<Schema>, row: &[String]) -> Self {
        let wanted = generator.fields();
        let is_key = |steps: &[String]| {
            (wanted.iter()).any(|field| field.role == Role::Key && field.steps == steps)
        };
        let partition_fields = (wanted.iter().enumerate())
            .filter(|(_, field)| !is_key(&field.steps))
            // A column that comes from the envelope is no stand-in.
            .filter(|(_, field)| {
                debezium::locate(generator, schema, row, &field.steps).starts_with(row)
            })
            .map(|(slot, field)| (field.steps.clone(), Some(slot)));
        let others = (schema.columns(row).into_iter())
            .filter(|(steps, _)| wanted.iter().all(|field| field.steps != *steps))
            .map(|(steps, _)| (steps, None));
        let (paths, columns): (Vec<_>, _) = (partition_fields.chain(others))
            .map(|(steps, partition_slot)| {
                let path = [row, &steps].concat();
                let column = Watched {
                    partition_slot,
                    is_evidence: !is_about_the_change(generator, &steps),
                    default: schema.column(&path).and_then(|c| c.default()).cloned(),
                };
                (path, column)
            })
            .unzip();
        Self {
            plan: Plan::compile(schema, &paths),
            columns,
        }
    }

    /// What keeps the delete in `datum` from naming its path.
    pub(super) fn gap(
        &self,
        generator: &Generator,
        datum: &[u8],
        scratch: &mut Scratch,
    ) -> Option<Gap> {
        let row = self.plan.read(datum, scratch).ok()?;
        let (mut first, mut is_full) = (None, false);
        for (index, column) in self.columns.iter().enumerate() {
            let field = row.get(index);
            let is_epoch = matches!(field, Field::Found { value: Value::String(text), .. }
                if generator.is_epoch(text));
            let is_real = !is_epoch && !is_stand_in(field, column.default.as_ref());
            is_full |= is_real && column.is_evidence;
            if let Some(slot) = column.partition_slot.filter(|_| !is_real) {
                let may_be_real = !is_unavailable(field);
                if !may_be_real {
                    return Some(Gap { slot, may_be_real });
                }
                first.get_or_insert(Gap { slot, may_be_real });
            }
        }
        first.filter(|_| !is_full)
    }
}

/// A column that the feed fills in for every delete, whatever the database logged.
fn is_about_the_change(generator: &Generator, steps: &[String]) -> bool {
    let (name, top) = (steps.join("."), &steps[0]);
    top.starts_with('_')
        || top.eq_ignore_ascii_case("op")
        || generator.delete_markers().iter().any(|m| m.field == name)
        || generator.merge().ordering.iter().any(|f| f.name == name)
}
