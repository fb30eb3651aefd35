//! Writes a record in which only some columns have values, as a delete by key needs.

use super::schema::{Annotation, Schema, Type, TypeId};
use super::wire::{put_long, put_sized};
use crate::value::Value;

const MAX_BYTES: usize = 1 << 20;
const MAX_VALUES: usize = 100_000;
const MAX_DEPTH: usize = 100;

impl Schema {
    /// Appends a value of the type `record`. A column that is not `given` is null if it may be, and
    /// otherwise zero or empty. `None` if the type has no such value of a reasonable size.
    pub(crate) fn put_blank<'v>(
        &self,
        record: TypeId,
        given: impl Fn(&str) -> Option<Value<'v>>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let mut blank = BlankWriter {
            schema: self,
            out,
            values: 0,
        };
        for field in self.fields_in(record) {
            let value = given(&field.name);
            if value
                .and_then(|value| blank.put_value(field.type_id, value))
                .is_none()
            {
                blank.put_zero(field.type_id, 0)?;
            }
        }
        Some(())
    }
}

struct BlankWriter<'a> {
    schema: &'a Schema,
    out: &'a mut Vec<u8>,
    values: usize,
}

impl BlankWriter<'_> {
    /// Writes nothing if the type cannot hold the value.
    fn put_value(&mut self, id: TypeId, value: Value<'_>) -> Option<()> {
        let out = &mut *self.out;
        match (&self.schema[id], value) {
            (Type::Boolean, Value::Boolean(flag)) => out.push(flag.into()),
            (Type::Int(_) | Type::Long(_), Value::Int(number)) => put_long(out, number.into()),
            (Type::Long(_), Value::Long(number)) => put_long(out, number),
            (Type::String, Value::String(bytes)) | (Type::Bytes(_), Value::Bytes(bytes)) => {
                put_sized(out, bytes);
            }
            (Type::Int(_), Value::String(text)) => put_long(out, parse::<i32>(text)?.into()),
            (Type::Long(_), Value::String(text)) => put_long(out, parse(text)?),
            (Type::Union(branches), _) => {
                let length = out.len();
                return branches.iter().enumerate().find_map(|(index, branch)| {
                    put_long(self.out, index as i64);
                    let written = self.put_value(*branch, value);
                    if written.is_none() {
                        self.out.truncate(length);
                    }
                    written
                });
            }
            _ => return None,
        }
        Some(())
    }

    fn put_zero(&mut self, id: TypeId, depth: usize) -> Option<()> {
        self.values += 1;
        if self.values > MAX_VALUES || self.out.len() > MAX_BYTES || depth > MAX_DEPTH {
            return None;
        }
        let out = &mut *self.out;
        match &self.schema[id] {
            Type::Null => {}
            Type::Float => out.extend([0; 4]),
            Type::Double => out.extend([0; 8]),
            // Java's `BigInteger` refuses an empty array.
            Type::Bytes(Annotation::Decimal { .. }) => put_sized(out, &[0]),
            Type::Fixed { size, .. } if *size > MAX_BYTES => return None,
            Type::Fixed { size, .. } => out.resize(out.len() + size, 0),
            Type::Enum { symbols, .. } if symbols.is_empty() => return None,
            Type::Record { fields, .. } => {
                fields
                    .iter()
                    .try_for_each(|field| self.put_zero(field.type_id, depth + 1))?;
            }
            Type::Union(branches) => {
                let index = self.schema.null_branch(id).unwrap_or(0);
                put_long(out, index as i64);
                self.put_zero(*branches.get(index)?, depth + 1)?;
            }
            // False, 0, the first symbol, and no bytes or items are all written alike.
            _ => out.push(0),
        }
        Some(())
    }
}

fn parse<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}
