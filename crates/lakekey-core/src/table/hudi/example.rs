//! Gives a made-up record a sensible time, which only the timestamp settings can spell.

use super::timestamp::Written;
use super::{Engine, Generator, Role};
use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

/// 2026-03-01T09:30:00Z.
const EXAMPLE_MS: i64 = 1_772_357_400_000;

struct Example<'a, F> {
    generator: &'a Generator,
    fields: &'a F,
    time: Option<Written>,
}

impl Generator {
    /// `fields`, with a fixed instant in each timestamp field that has no logical type.
    pub(crate) fn with_example_time<'a>(&'a self, fields: &'a impl Fields) -> impl Fields {
        let time = match &self.engine {
            Engine::BuiltIn { path, .. } => path.timestamps.as_ref().map(|t| t.write(EXAMPLE_MS)),
            Engine::Extension(_) => None,
        };
        Example {
            generator: self,
            fields,
            time,
        }
    }
}

impl<F: Fields> Fields for Example<'_, F> {
    fn column_type(&self, slot: usize) -> ColumnType {
        self.fields.column_type(slot)
    }

    fn get(&self, slot: usize) -> Field<'_> {
        let field = self.fields.get(slot);
        let is_open = self.generator.fields()[slot].role == Role::Timestamp
            && matches!(
                field,
                Field::Found {
                    logical: Logical::None,
                    ..
                }
            );
        let value = match self.time.as_ref().filter(|_| is_open) {
            Some(Written::Number(count)) => Value::Long(*count),
            Some(Written::Text(text)) => Value::String(text.as_bytes()),
            None => return field,
        };
        Field::Found {
            value,
            logical: Logical::None,
            shape: Shape::Plain,
        }
    }
}
