//! Makes up a datum from a schema, for a worked example when there is no real record to show.

use super::schema::{Annotation, Schema, Type, TypeId};
use super::wire::{put_long, put_sized};

/// 2026-03-01 09:30:00 UTC.
const SECONDS: i64 = 1_772_357_400;
const DAY: i64 = 86_400;

const MAX_VALUES: usize = 100_000;
const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 100;

impl Schema {
    /// A plausible datum, with null only where a recursive type has to end. `None` if the schema
    /// has no value of a reasonable size.
    pub fn example(&self) -> Option<Vec<u8>> {
        let mut writer = ExampleWriter {
            schema: self,
            out: Vec::new(),
            open_records: Vec::new(),
            values: 0,
        };
        writer.value(self.root(), "value")?;
        Some(writer.out)
    }
}

struct ExampleWriter<'a> {
    schema: &'a Schema,
    out: Vec<u8>,
    /// The records that are being written.
    open_records: Vec<TypeId>,
    values: usize,
}

impl ExampleWriter<'_> {
    fn value(&mut self, id: TypeId, field: &str) -> Option<()> {
        self.values += 1;
        if self.values > MAX_VALUES
            || self.out.len() > MAX_BYTES
            || self.open_records.len() > MAX_DEPTH
        {
            return None;
        }
        let out = &mut self.out;
        match &self.schema[id] {
            Type::Null => {}
            Type::Boolean => out.push(1),
            Type::Int(Annotation::Date) => put_long(out, SECONDS / DAY),
            Type::Long(Annotation::Timestamp { per_second, .. }) => {
                put_long(out, SECONDS * per_second)
            }
            Type::Long(Annotation::None) if names_a_time(field) => put_long(out, SECONDS * 1_000),
            Type::Int(_) | Type::Long(_) => put_long(out, 42),
            Type::Float => out.extend(1.5_f32.to_le_bytes()),
            Type::Double => out.extend(1.5_f64.to_le_bytes()),
            Type::String => put_sized(out, text_for(field).as_bytes()),
            Type::Bytes(_) => put_sized(out, &[42]),
            Type::Fixed { size: 0, .. } => {}
            Type::Fixed { size, .. } if *size <= MAX_BYTES => {
                out.resize(out.len() + size - 1, 0);
                out.push(42);
            }
            Type::Enum { symbols, .. } if !symbols.is_empty() => put_long(out, 0),
            Type::Fixed { .. } | Type::Enum { .. } => return None,
            Type::Array(_) | Type::Map(_) => put_long(out, 0),
            Type::Record { fields, .. } => {
                self.open_records.push(id);
                fields
                    .iter()
                    .try_for_each(|field| self.value(field.type_id, &field.name))?;
                self.open_records.pop();
            }
            Type::Union(branches) => {
                self.values += branches.len();
                let (index, &branch) = branches.iter().enumerate().min_by_key(|&(_, branch)| {
                    (
                        self.open_records.contains(branch),
                        matches!(self.schema[*branch], Type::Null),
                    )
                })?;
                put_long(out, index as i64);
                self.value(branch, field)?;
            }
        }
        Some(())
    }
}

fn names_a_time(field: &str) -> bool {
    field == "ts"
        || ["_ts", "_ms", "_at", "At", "time", "Time", "stamp"]
            .iter()
            .any(|end| field.ends_with(end))
}

fn text_for(field: &str) -> String {
    match field {
        // Debezium's code for an insert.
        "op" => "c".to_owned(),
        _ if ["date", "Date", "day"]
            .iter()
            .any(|end| field.ends_with(end)) =>
        {
            "2026-03-01".to_owned()
        }
        _ if names_a_time(field) => "2026-03-01T09:30:00Z".to_owned(),
        _ => format!("{field}-1"),
    }
}
