//! Detects a delete that holds only its key, and so may fail to remove its row.

use super::stand_in::{is_stand_in, is_unavailable};
use crate::avro::Schema;
use crate::enrich::read::debezium::{self, FULL_ROW_ADVICE};
use crate::enrich::rejection::{Reason, Rejection};
use crate::hudi::{Derivation, Role, Table};
use crate::json::Json;
use crate::value::{Field, Fields, Value};

const TRACKING_ADVICE: &str =
    "[tracking] completes it if the key is known from an earlier event or from [hudi] table";

/// A field that a delete needs in order to remove its row, and for which it has only a stand-in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum IncompleteDelete {
    Path {
        field: String,
        /// Whether the value could also be the row's real one, such as 0 or an empty string.
        may_be_real: bool,
    },
    Ordering {
        field: String,
    },
}

impl IncompleteDelete {
    /// Whether the writer may yet remove the row, so that the delete is worth sending.
    pub(crate) fn may_succeed(&self) -> bool {
        !matches!(
            self,
            Self::Path {
                may_be_real: false,
                ..
            }
        )
    }

    pub(crate) fn rejection(&self) -> Rejection {
        let message = match self {
            Self::Path { field, .. } => format!(
                "the delete holds only a stand-in for the partition field \"{field}\", so it would \
                 miss a row that lies elsewhere; {TRACKING_ADVICE}, or {FULL_ROW_ADVICE}"
            ),
            Self::Ordering { field } => format!(
                "the delete holds only a stand-in for the ordering field \"{field}\", so it would \
                 lose to its own row; {TRACKING_ADVICE}, or {FULL_ROW_ADVICE}"
            ),
        };
        Rejection::new(Reason::IncompleteDelete, message)
    }
}

/// Looks at every column of one schema's deletes.
pub(crate) struct DeleteCheck {
    /// The steps from the root to each of `columns`.
    pub paths: Vec<Vec<String>>,
    columns: Vec<CheckedColumn>,
    /// Whether Debezium made the row from a database's log. Another producer may set any column.
    is_logged: bool,
}

struct CheckedColumn {
    name: String,
    is_partition: bool,
    is_ordering: bool,
    /// Whether a real value here shows that the whole row was logged.
    is_evidence: bool,
    default: Option<Json<'static>>,
}

impl DeleteCheck {
    /// `row` leads to the row within a record.
    pub(crate) fn new(table: &Table, schema: &Schema, row: &[String]) -> Self {
        let wanted = table.fields();
        let is_key = |steps: &[String]| {
            wanted
                .iter()
                .any(|field| field.role == Role::Key && field.steps == steps)
        };
        let partition_fields = wanted
            .iter()
            .filter(|field| !is_key(&field.steps))
            // A column that comes from the envelope is no stand-in.
            .filter(|field| debezium::locate(table, schema, row, &field.steps).starts_with(row))
            .map(|field| (field.steps.clone(), true));
        let others = schema
            .columns(row)
            .into_iter()
            .filter(|(steps, _)| wanted.iter().all(|field| field.steps != *steps))
            .map(|(steps, _)| (steps, false));
        let merge = table.merge();
        let (paths, columns): (Vec<_>, _) = partition_fields
            .chain(others)
            .map(|(steps, is_partition)| {
                let path = [row, &steps].concat();
                let name = steps.join(".");
                let mut ordering = merge.ordering.iter();
                let column = CheckedColumn {
                    is_partition,
                    is_ordering: merge.can_ignore_deletes()
                        && ordering.any(|f| f.name == name && f.derivation != Derivation::Always),
                    is_evidence: !is_always_filled(table, &steps),
                    default: default_of(schema, &path).cloned(),
                    name,
                };
                (path, column)
            })
            .unzip();
        Self {
            paths,
            columns,
            is_logged: schema.is_from_debezium(),
        }
    }

    /// What keeps a delete from removing its row. `row` holds the fields of [`Self::paths`].
    pub(crate) fn missing_field(
        &self,
        table: &Table,
        needs_path: bool,
        row: &dyn Fields,
    ) -> Option<IncompleteDelete> {
        let mut path = None;
        let mut ordering = None;
        let mut has_real_path = false;
        let mut has_other_values = false;
        for (index, column) in self.columns.iter().enumerate() {
            let field = row.get(index);
            let is_epoch = matches!(field, Field::Found { value: Value::String(text), .. }
                if table.is_epoch(text));
            let is_real = !is_epoch && !is_stand_in(field, column.default.as_ref());
            if is_real || (column.is_ordering && self.has_real_field(column, row)) {
                has_real_path |= column.is_evidence && column.is_partition;
                has_other_values |= column.is_evidence && !column.is_partition;
                continue;
            }
            if column.is_partition && needs_path {
                if is_unavailable(field) {
                    return Some(column.missing_path(false));
                }
                path.get_or_insert(column);
            }
            if column.is_ordering {
                // A producer that has no version for its delete writes 0, even beside real values.
                let is_made_up = !self.is_logged && is_stand_in(field, None);
                ordering.get_or_insert((column, is_made_up));
            }
        }
        if let Some(column) = path.filter(|_| !has_real_path && !has_other_values) {
            return Some(column.missing_path(true));
        }
        // A replica identity can include the partition fields, so real values there do not show
        // that the whole row was logged.
        let (column, _) = ordering.filter(|(_, is_made_up)| *is_made_up || !has_other_values)?;
        let field = column.name.clone();
        Some(IncompleteDelete::Ordering { field })
    }

    /// Whether some real value shows that the source gave the whole row.
    pub(crate) fn is_whole(&self, row: &dyn Fields) -> bool {
        self.columns.iter().enumerate().any(|(index, column)| {
            column.is_evidence
                && !(column.is_partition && self.is_logged)
                && !is_stand_in(row.get(index), column.default.as_ref())
        })
    }

    /// Whether `record` is a column of records, and one of its fields holds a real value.
    fn has_real_field(&self, record: &CheckedColumn, row: &dyn Fields) -> bool {
        self.columns.iter().enumerate().any(|(index, column)| {
            let rest = column.name.strip_prefix(&record.name);
            rest.is_some_and(|rest| rest.starts_with('.'))
                && !is_stand_in(row.get(index), column.default.as_ref())
        })
    }
}

impl CheckedColumn {
    fn missing_path(&self, may_be_real: bool) -> IncompleteDelete {
        let field = self.name.clone();
        IncompleteDelete::Path { field, may_be_real }
    }
}

/// The column's own default, or else its part of the default of the record that holds it.
fn default_of<'a>(schema: &'a Schema, path: &[String]) -> Option<&'a Json<'static>> {
    let (name, parent) = path.split_last()?;
    schema
        .column(path)?
        .default()
        .or_else(|| default_of(schema, parent)?.get(name))
}

/// A column that the feed fills in for every delete, whatever the database logged.
fn is_always_filled(table: &Table, steps: &[String]) -> bool {
    let name = steps.join(".");
    let top = &steps[0];
    top.starts_with('_')
        || top.eq_ignore_ascii_case("op")
        || name.ends_with(".srid")
        || table.delete_markers().iter().any(|m| m.field == name)
        || table.merge().ordering.iter().any(|f| f.name == name)
}
