//! Gives a made-up record a plausible time, in the unit or the format that the table expects.

use super::definition::{KeyGen, Table};
use crate::hudi::keygen::timestamp::formatter::EncodedTime;
use crate::hudi::options::slots::Role;
use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

/// 2026-03-01T09:30:00Z.
const EXAMPLE_MS: i64 = 1_772_357_400_000;

struct WithExampleTime<'a, F> {
    table: &'a Table,
    fields: &'a F,
    time: Option<EncodedTime>,
}

impl Table {
    /// `fields`, with a fixed instant in each timestamp field that has no logical type.
    pub(crate) fn with_example_time<'a>(&'a self, fields: &'a impl Fields) -> impl Fields {
        let time = match &self.keygen {
            KeyGen::BuiltIn { path, .. } => path.timestamps.as_ref().map(|t| t.write(EXAMPLE_MS)),
            KeyGen::Extension(_) => None,
        };
        WithExampleTime {
            table: self,
            fields,
            time,
        }
    }
}

impl<F: Fields> Fields for WithExampleTime<'_, F> {
    fn column_type(&self, slot: usize) -> ColumnType {
        self.fields.column_type(slot)
    }

    fn get(&self, slot: usize) -> Field<'_> {
        let field = self.fields.get(slot);
        let is_untyped_time = self.table.fields()[slot].role == Role::Timestamp
            && matches!(
                field,
                Field::Found {
                    logical: Logical::None,
                    ..
                }
            );
        let value = match self.time.as_ref().filter(|_| is_untyped_time) {
            Some(EncodedTime::Number(count)) => Value::Long(*count),
            Some(EncodedTime::Text(text)) => Value::String(text.as_bytes()),
            None => return field,
        };
        Field::Found {
            value,
            logical: Logical::None,
            shape: Shape::Plain,
        }
    }
}
