//! A schema seen as a table: its columns, their defaults, and which of them hold times.

use std::collections::VecDeque;

use super::schema::{Annotation, RecordField, Schema, Type, TypeId};
use crate::json::Json;

/// These limits keep the list of columns short for a recursive schema.
const MAX_COLUMNS: usize = 5_000;
const MAX_STEPS: usize = 6;

/// A field of a row, at any depth.
#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    schema: &'a Schema,
    pub(super) field: &'a RecordField,
}

/// How a column holds a date or a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TimeType {
    Days,
    Ticks { per_second: i64 },
}

impl Schema {
    /// The field that a dotted name leads to.
    pub(crate) fn column(&self, steps: &[String]) -> Option<Column<'_>> {
        let mut found = None::<&RecordField>;
        for step in steps {
            let parent = found.map_or(&self.root, |field| &field.type_id);
            found = Some(self.fields_in(*parent).find(|f| f.name == *step)?);
        }
        found.map(|field| Column {
            schema: self,
            field,
        })
    }

    /// Whether its type says that the column holds a date or a time.
    pub fn is_time_column(&self, steps: &[String]) -> bool {
        self.column(steps).is_some_and(|column| {
            let name = column.connect_name().unwrap_or_default();
            column.time_type().is_some() || name.ends_with("Timestamp") || name.ends_with("Date")
        })
    }

    /// The columns of the record at `row`, shallow ones first, each with its steps from there.
    pub(crate) fn columns(&self, row: &[String]) -> Vec<(Vec<String>, Column<'_>)> {
        self.record_at(row)
            .map_or_else(Vec::new, |record| self.columns_of(record))
    }

    /// The type of the record at `row`.
    pub(crate) fn record_at(&self, row: &[String]) -> Option<TypeId> {
        let id = match row {
            [] => &self.root,
            _ => &self.column(row)?.field.type_id,
        };
        let mut choices = self.choices(id).iter().copied();
        choices.find(|choice| matches!(self[*choice], Type::Record { .. }))
    }

    pub(crate) fn columns_of(&self, record: TypeId) -> Vec<(Vec<String>, Column<'_>)> {
        let mut parents = VecDeque::from([(Vec::new(), record)]);
        let mut columns = Vec::new();
        while let Some((prefix, parent)) = parents.pop_front() {
            for field in self.fields_in(parent).take(MAX_COLUMNS - columns.len()) {
                let steps = [&prefix[..], std::slice::from_ref(&field.name)].concat();
                if steps.len() < MAX_STEPS {
                    parents.push_back((steps.clone(), field.type_id));
                }
                let schema = self;
                columns.push((steps, Column { schema, field }));
            }
        }
        columns
    }
}

impl<'a> Column<'a> {
    pub(crate) fn type_id(self) -> TypeId {
        self.field.type_id
    }

    /// The types that the column may hold besides null.
    pub(crate) fn types(self) -> Vec<&'a Type> {
        self.schema.non_null_types(&self.field.type_id)
    }

    /// What the source database puts in the column when it is given no value.
    pub(crate) fn default(self) -> Option<&'a Json<'static>> {
        let of_connect = self.field.connect.as_ref().and_then(|c| c.default.as_ref());
        of_connect.or(self.field.default.as_ref())
    }

    /// Decided by the logical type, or else by `connect.name`, since Debezium's types have only
    /// that.
    pub(crate) fn time_type(self) -> Option<TimeType> {
        let mut choices = self.schema.choices(&self.field.type_id).iter();
        let logical = choices.find_map(|id| match self.schema[*id] {
            Type::Int(Annotation::Date) => Some(TimeType::Days),
            Type::Long(Annotation::Timestamp { per_second, .. }) => {
                Some(TimeType::Ticks { per_second })
            }
            _ => None,
        });
        logical.or_else(|| {
            let per_second = match self.connect_name()? {
                "io.debezium.time.Date" | "org.apache.kafka.connect.data.Date" => {
                    return Some(TimeType::Days);
                }
                "io.debezium.time.Timestamp" | "org.apache.kafka.connect.data.Timestamp" => 1_000,
                "io.debezium.time.MicroTimestamp" => 1_000_000,
                "io.debezium.time.NanoTimestamp" => 1_000_000_000,
                _ => return None,
            };
            Some(TimeType::Ticks { per_second })
        })
    }

    pub(crate) fn connect_name(self) -> Option<&'a str> {
        self.field.connect.as_ref()?.name.as_deref()
    }
}
