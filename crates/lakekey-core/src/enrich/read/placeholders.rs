//! Finds the placeholder that Debezium writes for a large column that an update did not touch.

use num_bigint::BigInt;

use crate::avro::placeholder::{UNAVAILABLE, is_placeholder};
use crate::avro::schema::{Annotation, RecordField, Type, TypeId};
use crate::avro::{Schema, wire};
use crate::enrich::rejection::{Reason, Rejection};

pub(crate) const UNAVAILABLE_ADVICE: &str = "set REPLICA IDENTITY FULL on the source table, or \
    give the connector Debezium's ReselectColumnsPostProcessor";

/// A column that holds the placeholder.
pub(crate) struct Placeholder<'a> {
    pub column: &'a str,
    /// Whether it is plain text or bytes, as opposed to an array, a map or an encoding.
    pub is_plain: bool,
}

/// The columns that hold the placeholder. `row` is a value of the type `record`, and has already
/// been validated.
pub(crate) fn columns<'s>(
    schema: &'s Schema,
    record: TypeId,
    mut row: &[u8],
) -> Vec<Placeholder<'s>> {
    let mut found = Vec::new();
    for RecordField { name, type_id, .. } in schema.fields_in(record) {
        let mut walk = Walk {
            schema,
            is_found: false,
        };
        let Some(rest) = walk.value(*type_id, row) else {
            break;
        };
        if walk.is_found {
            let value = &row[..row.len() - rest.len()];
            let is_sized = |id: &TypeId| matches!(schema[*id], Type::String | Type::Bytes(_));
            found.push(Placeholder {
                column: name,
                is_plain: value.ends_with(UNAVAILABLE.as_bytes())
                    && schema.choices(type_id).iter().any(is_sized),
            });
        }
        row = rest;
    }
    found
}

impl Placeholder<'_> {
    pub(crate) fn rejection(&self) -> Rejection {
        let message = format!(
            "the database did not log the column {:?}, so the table would store Debezium's \
             placeholder over its value; {UNAVAILABLE_ADVICE}",
            self.column
        );
        Rejection::new(Reason::UnavailableValue, message)
    }
}

/// The placeholder as Debezium writes it in an array of numbers: one item for each of its bytes.
fn as_numbers(schema: &Schema, item: TypeId) -> Option<Vec<u8>> {
    let mut items = Vec::new();
    for byte in UNAVAILABLE.bytes() {
        put_number(schema, item, byte, &mut items)?;
    }
    Some(items)
}

fn put_number(schema: &Schema, id: TypeId, number: u8, out: &mut Vec<u8>) -> Option<()> {
    /// PostgreSQL's largest scale.
    const MAX_SCALE: u32 = 1000;
    match &schema[id] {
        Type::Int(_) | Type::Long(_) => wire::put_long(out, number.into()),
        Type::Float => out.extend(f32::from(number).to_le_bytes()),
        Type::Double => out.extend(f64::from(number).to_le_bytes()),
        Type::Bytes(Annotation::Decimal { scale, .. }) if *scale <= MAX_SCALE => {
            let unscaled = BigInt::from(number) * BigInt::from(10).pow(*scale);
            wire::put_sized(out, &unscaled.to_signed_bytes_be());
        }
        Type::Record { name, .. } if name.ends_with("VariableScaleDecimal") => {
            wire::put_long(out, 0);
            wire::put_sized(out, &[number]);
        }
        Type::Union(branches) => {
            let index = branches
                .iter()
                .position(|id| !matches!(schema[*id], Type::Null))?;
            wire::put_long(out, index as i64);
            put_number(schema, branches[index], number, out)?;
        }
        _ => return None,
    }
    Some(())
}

struct Walk<'a> {
    schema: &'a Schema,
    is_found: bool,
}

impl Walk<'_> {
    /// Returns the bytes after the value.
    fn value<'d>(&mut self, id: TypeId, bytes: &'d [u8]) -> Option<&'d [u8]> {
        let schema = self.schema;
        match &schema[id] {
            _ if schema.is_zero_sized(id) => Some(bytes),
            Type::Null => Some(bytes),
            Type::Boolean => bytes.get(1..),
            Type::Float => bytes.get(4..),
            Type::Double => bytes.get(8..),
            Type::Fixed { size, .. } => bytes.get(*size..),
            Type::Int(_) | Type::Long(_) | Type::Enum { .. } => Some(wire::long(bytes).ok()?.1),
            Type::String | Type::Bytes(_) => self.sized(bytes),
            Type::Record { fields, .. } => fields
                .iter()
                .try_fold(bytes, |rest, field| self.value(field.type_id, rest)),
            Type::Union(branches) => {
                let (index, rest) = wire::int(bytes).ok()?;
                self.value(*branches.get(index as usize)?, rest)
            }
            Type::Array(item) => {
                let (count, items) = wire::block_count(bytes).ok()?;
                self.is_found |= count as usize == UNAVAILABLE.len()
                    && as_numbers(schema, *item).is_some_and(|n| items.starts_with(&n));
                self.blocks(*item, false, bytes)
            }
            Type::Map(item) => self.blocks(*item, true, bytes),
        }
    }

    fn sized<'d>(&mut self, bytes: &'d [u8]) -> Option<&'d [u8]> {
        let (value, rest) = wire::sized(bytes).ok()?;
        self.is_found |= is_placeholder(value);
        Some(rest)
    }

    fn blocks<'d>(&mut self, item: TypeId, has_keys: bool, bytes: &'d [u8]) -> Option<&'d [u8]> {
        let takes_bytes = has_keys || !self.schema.is_zero_sized(item);
        let (mut count, mut rest) = wire::block_count(bytes).ok()?;
        while count > 0 {
            for _ in (0..count).take_while(|_| takes_bytes) {
                if has_keys {
                    rest = self.sized(rest)?;
                }
                rest = self.value(item, rest)?;
            }
            (count, rest) = wire::block_count(rest).ok()?;
        }
        Some(rest)
    }
}
