//! Writes one value of a type: a given one, or the blank one that a delete by key needs.

use num_bigint::{BigInt, Sign};

use super::schema::{Annotation, Schema, Type, TypeId};
use super::wire::{put_long, put_sized};
use crate::value::{Logical, Value};

const MAX_BYTES: usize = 1 << 20;
const MAX_VALUES: usize = 100_000;
const MAX_DEPTH: usize = 100;

pub(super) struct ValueWriter<'a> {
    schema: &'a Schema,
    out: &'a mut Vec<u8>,
    /// The length that `out` may reach.
    limit: usize,
    values: usize,
}

impl<'a> ValueWriter<'a> {
    pub(super) fn new(schema: &'a Schema, out: &'a mut Vec<u8>) -> Self {
        Self {
            schema,
            limit: out.len() + MAX_BYTES,
            out,
            values: 0,
        }
    }

    /// Writes nothing if the type cannot hold the value. The value may come from another version of
    /// the schema, from a Kafka key's text or from a table's file, so it is converted if need be.
    pub(super) fn put_value(
        &mut self,
        id: TypeId,
        value: Value<'_>,
        logical: Logical,
    ) -> Option<()> {
        let out = &mut *self.out;
        match (&self.schema[id], value) {
            (Type::Union(branches), _) => {
                let length = out.len();
                return branches.iter().enumerate().find_map(|(index, branch)| {
                    put_long(self.out, index as i64);
                    let written = self.put_value(*branch, value, logical);
                    if written.is_none() {
                        self.out.truncate(length);
                    }
                    written
                });
            }
            (Type::Null, Value::Null) => {}
            (Type::Boolean, Value::Boolean(flag)) => out.push(flag.into()),
            (Type::Boolean, Value::String(text)) => out.push(parse::<bool>(text)?.into()),
            (Type::Int(_), _) => put_long(out, i32::try_from(whole(value)?).ok()?.into()),
            (kind @ Type::Long(_), _) => {
                put_long(out, in_unit(whole(value)?, logical, kind.logical())?);
            }
            (Type::Float, Value::Float(number)) => out.extend(number.to_le_bytes()),
            (Type::Double, Value::Float(number)) => out.extend(f64::from(number).to_le_bytes()),
            (Type::Double, Value::Double(number)) => out.extend(number.to_le_bytes()),
            (Type::String, Value::String(bytes)) => put_sized(out, bytes),
            (Type::String, Value::Enum(symbol)) => put_sized(out, symbol.as_bytes()),
            (Type::Enum { symbols, .. }, Value::String(text)) => {
                let index = symbols.iter().position(|known| known.as_bytes() == text)?;
                put_long(out, index as i64);
            }
            (Type::Enum { .. }, Value::Enum(symbol)) => {
                return self.put_value(id, Value::String(symbol.as_bytes()), logical);
            }
            (Type::Bytes(_), Value::Bytes(bytes)) => put_sized(out, bytes),
            (Type::Fixed { size, .. }, Value::Fixed(bytes)) if bytes.len() == *size => {
                out.extend_from_slice(bytes);
            }
            (Type::Bytes(_), _) => put_sized(out, &unscaled(value, logical)?.to_signed_bytes_be()),
            (Type::Fixed { size, .. }, _) if *size <= MAX_BYTES => {
                let number = unscaled(value, logical)?;
                let bytes = number.to_signed_bytes_be();
                let padding = if number.sign() == Sign::Minus {
                    0xff
                } else {
                    0
                };
                out.resize(out.len() + size.checked_sub(bytes.len())?, padding);
                out.extend(bytes);
            }
            _ => return None,
        }
        Some(())
    }

    /// Writes null if the type allows it, and otherwise zero or an empty value. `None` if the type
    /// has no such value of a reasonable size.
    pub(super) fn put_zero(&mut self, id: TypeId) -> Option<()> {
        self.put_zero_at(id, 0)
    }

    fn put_zero_at(&mut self, id: TypeId, depth: usize) -> Option<()> {
        self.values += 1;
        if self.values > MAX_VALUES || self.out.len() > self.limit || depth > MAX_DEPTH {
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
                    .try_for_each(|field| self.put_zero_at(field.type_id, depth + 1))?;
            }
            Type::Union(branches) => {
                let index = self.schema.null_branch(id).unwrap_or(0);
                put_long(out, index as i64);
                self.put_zero_at(*branches.get(index)?, depth + 1)?;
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

fn whole(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Int(number) => Some(number.into()),
        Value::Long(number) => Some(number),
        Value::String(text) => parse(text),
        _ => None,
    }
}

/// Spark stores a timestamp in microseconds, whatever unit its events have.
fn in_unit(count: i64, from: Logical, to: Logical) -> Option<i64> {
    match (from.ticks_per_ms(), to.ticks_per_ms()) {
        (Some(from), Some(to)) if from > to => Some(count / (from / to)),
        (Some(from), Some(to)) => count.checked_mul(to / from),
        _ => Some(count),
    }
}

fn unscaled(value: Value<'_>, logical: Logical) -> Option<BigInt> {
    match (value, logical) {
        (Value::Bytes(bytes) | Value::Fixed(bytes), Logical::Decimal { .. }) => {
            Some(BigInt::from_signed_bytes_be(bytes))
        }
        (Value::Int(_) | Value::Long(_), Logical::Decimal { .. }) => whole(value).map(BigInt::from),
        _ => None,
    }
}
