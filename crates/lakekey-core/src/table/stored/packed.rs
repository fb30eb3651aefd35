//! A row's fields as a few bytes, for holding many rows in memory or in a scratch file.
//!
//! Each field is a tag and then its value. The bytes never outlive the process.

use super::rows::found;
use crate::avro::wire;
use crate::value::{Field, Logical, Value};

/// The logical types without a parameter, in the order of their tags. A decimal's tag is next.
const LOGICAL: [Logical; 6] = [
    Logical::None,
    Logical::Date,
    Logical::TimestampMillis,
    Logical::TimestampMicros,
    Logical::LocalTimestampMillis,
    Logical::LocalTimestampMicros,
];

pub(crate) fn pack<'a>(fields: impl IntoIterator<Item = Field<'a>>, out: &mut Vec<u8>) {
    for field in fields {
        let (tag, number, bytes) = match field {
            Field::Absent { depth } => (0, Some(depth as i64), None),
            Field::NullParent => (1, None, None),
            Field::NotARecord => (2, None, None),
            Field::Found { value, .. } => match value {
                Value::Null => (3, None, None),
                Value::Record | Value::Array | Value::Map => (4, None, None),
                Value::Boolean(flag) => (5, Some(flag.into()), None),
                Value::Int(number) => (6, Some(number.into()), None),
                Value::Long(number) => (7, Some(number), None),
                Value::Float(number) => (8, Some(number.to_bits().into()), None),
                Value::Double(number) => (9, Some(number.to_bits() as i64), None),
                Value::String(bytes) => (10, None, Some(bytes)),
                Value::Enum(symbol) => (10, None, Some(symbol.as_bytes())),
                Value::Bytes(bytes) => (11, None, Some(bytes)),
                Value::Fixed(bytes) => (12, None, Some(bytes)),
            },
        };
        let logical = match field {
            Field::Found { logical, .. } => logical,
            _ => Logical::None,
        };
        let kind = LOGICAL.iter().position(|known| *known == logical);
        out.push((kind.unwrap_or(LOGICAL.len()) as u8) << 4 | tag);
        if let Logical::Decimal { scale } = logical {
            wire::put_long(out, scale.into());
        }
        number.inspect(|number| wire::put_long(out, *number));
        bytes.inspect(|bytes| wire::put_sized(out, bytes));
    }
}

pub(crate) fn unpack(mut bytes: &[u8]) -> impl Iterator<Item = Field<'_>> {
    std::iter::from_fn(move || next(&mut bytes))
}

fn next<'a>(bytes: &mut &'a [u8]) -> Option<Field<'a>> {
    let tag = *bytes.split_off_first()?;
    let logical = match LOGICAL.get(usize::from(tag >> 4)) {
        Some(logical) => *logical,
        None => Logical::Decimal {
            scale: take_long(bytes)? as u32,
        },
    };
    let value = match tag & 15 {
        0 => {
            let depth = take_long(bytes)? as usize;
            return Some(Field::Absent { depth });
        }
        1 => return Some(Field::NullParent),
        2 => return Some(Field::NotARecord),
        3 => Value::Null,
        4 => Value::Record,
        5 => Value::Boolean(take_long(bytes)? == 1),
        6 => Value::Int(take_long(bytes)? as i32),
        7 => Value::Long(take_long(bytes)?),
        8 => Value::Float(f32::from_bits(take_long(bytes)? as u32)),
        9 => Value::Double(f64::from_bits(take_long(bytes)? as u64)),
        10 => Value::String(take_sized(bytes)?),
        11 => Value::Bytes(take_sized(bytes)?),
        _ => Value::Fixed(take_sized(bytes)?),
    };
    Some(found(value, logical))
}

/// Removes an Avro `long` from the front of `bytes`.
pub(crate) fn take_long(bytes: &mut &[u8]) -> Option<i64> {
    let (number, rest) = wire::long(bytes).ok()?;
    *bytes = rest;
    Some(number)
}

/// Removes an Avro `string` or `bytes` from the front of `bytes`.
pub(crate) fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (value, rest) = wire::sized(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_field_comes_back() {
        let plain = |value| found(value, Logical::None);
        let fields = [
            Field::Absent { depth: 2 },
            Field::NullParent,
            Field::NotARecord,
            plain(Value::Null),
            plain(Value::Record),
            plain(Value::Boolean(true)),
            found(Value::Int(-3), Logical::Date),
            found(Value::Long(i64::MIN), Logical::LocalTimestampMicros),
            plain(Value::Float(-1.5)),
            plain(Value::Double(-1e300)),
            plain(Value::String(b"")),
            found(Value::Bytes(&[1, 2]), Logical::Decimal { scale: 300 }),
            plain(Value::Fixed(&[0])),
        ];
        let mut bytes = Vec::new();
        pack(fields, &mut bytes);
        assert_eq!(Vec::from_iter(unpack(&bytes)), fields);
    }
}
