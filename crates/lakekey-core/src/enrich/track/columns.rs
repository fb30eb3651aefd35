//! The values of a few named columns, in the form in which a key's state stores them.

use crate::avro::{Edit, NewValue, wire};
use crate::table::merge::{Scalar, Version};
use crate::value::{Field, Logical, Value};

/// Encoded pairs of a name and a value, end to end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Columns<'a>(pub &'a [u8]);

const NULL: u8 = 0;
const BOOLEAN: u8 = 1;
const LONG: u8 = 2;
const FLOAT: u8 = 3;
const DOUBLE: u8 = 4;
const STRING: u8 = 5;
const BYTES: u8 = 6;
const FIXED: u8 = 7;
/// A tag's high four bits are an index into this list. A decimal's scale is its column's.
const MEANINGS: [Logical; 4] = [
    Logical::None,
    Logical::Decimal { scale: 0 },
    Logical::TimestampMillis,
    Logical::TimestampMicros,
];

/// Appends a column. One that is absent or holds no scalar is left out.
#[inline]
pub(crate) fn put(out: &mut Vec<u8>, name: &str, field: Field<'_>) {
    let (value, logical) = match field {
        Field::Found { value, logical, .. } => (value, logical),
        Field::NullParent => (Value::Null, Logical::None),
        Field::Absent { .. } | Field::NotARecord => return,
    };
    let meaning = match logical {
        _ if value == Value::Null => 0,
        Logical::None | Logical::Date => 0,
        Logical::Decimal { .. } => 1,
        Logical::TimestampMillis | Logical::LocalTimestampMillis => 2,
        Logical::TimestampMicros | Logical::LocalTimestampMicros => 3,
    };
    let mut head = |kind: u8| {
        wire::put_sized(out, name.as_bytes());
        out.push(meaning << 4 | kind);
    };
    match value {
        Value::Null => head(NULL),
        Value::Boolean(flag) => {
            head(BOOLEAN);
            out.push(flag.into());
        }
        Value::Int(number) => {
            head(LONG);
            wire::put_long(out, number.into());
        }
        Value::Long(number) => {
            head(LONG);
            wire::put_long(out, number);
        }
        Value::Float(number) => {
            head(FLOAT);
            out.extend(number.to_le_bytes());
        }
        Value::Double(number) => {
            head(DOUBLE);
            out.extend(number.to_le_bytes());
        }
        Value::Enum(symbol) => {
            head(STRING);
            wire::put_sized(out, symbol.as_bytes());
        }
        Value::String(bytes) | Value::Bytes(bytes) | Value::Fixed(bytes) => {
            head(match value {
                Value::String(_) => STRING,
                Value::Bytes(_) => BYTES,
                _ => FIXED,
            });
            wire::put_sized(out, bytes);
        }
        Value::Record | Value::Array | Value::Map => {}
    }
}

impl<'a> Columns<'a> {
    pub(crate) fn edits(self) -> impl Iterator<Item = Edit<'a>> {
        self.map(|(name, value, logical)| (name, NewValue::Scalar(value, logical)))
    }

    pub(crate) fn names(self) -> impl Iterator<Item = &'a str> {
        self.map(|(name, ..)| name)
    }

    /// Takes the columns as a row's ordering values.
    pub(crate) fn version(self) -> Version {
        let scalars = self.map(|(_, value, logical)| scalar(value, logical));
        Version {
            ordering: scalars
                .collect::<Option<_>>()
                .filter(|_| !self.0.is_empty()),
        }
    }
}

impl<'a> Iterator for Columns<'a> {
    type Item = (&'a str, Value<'a>, Logical);

    fn next(&mut self) -> Option<Self::Item> {
        let (name, rest) = wire::sized(self.0).ok()?;
        let (tag, rest) = rest.split_first()?;
        let sized = |make: fn(&'a [u8]) -> Value<'a>| {
            let (bytes, rest) = wire::sized(rest).ok()?;
            Some((make(bytes), rest))
        };
        let (value, rest) = match tag & 0xf {
            NULL => (Value::Null, rest),
            BOOLEAN => (Value::Boolean(*rest.first()? == 1), &rest[1..]),
            LONG => wire::long(rest).ok().map(|(n, r)| (Value::Long(n), r))?,
            FLOAT => {
                let (bytes, rest) = rest.split_first_chunk()?;
                (Value::Float(f32::from_le_bytes(*bytes)), rest)
            }
            DOUBLE => {
                let (bytes, rest) = rest.split_first_chunk()?;
                (Value::Double(f64::from_le_bytes(*bytes)), rest)
            }
            STRING => sized(Value::String)?,
            BYTES => sized(Value::Bytes)?,
            FIXED => sized(Value::Fixed)?,
            _ => return None,
        };
        let logical = *MEANINGS.get(usize::from(tag >> 4))?;
        self.0 = rest;
        Some((str::from_utf8(name).ok()?, value, logical))
    }
}

/// A value as the writer compares it. Timestamps are in microseconds, as a table stores them.
pub(crate) fn scalar(value: Value<'_>, logical: Logical) -> Option<Scalar> {
    let whole = |number: i64| {
        let factor = logical.ticks_per_ms().map_or(1, |ticks| 1000 / ticks);
        Scalar::Whole((i128::from(number) * i128::from(factor)).into())
    };
    Some(match (value, logical) {
        (Value::Boolean(flag), _) => whole(flag.into()),
        (Value::Int(number), _) => whole(number.into()),
        (Value::Long(number), _) => whole(number),
        (Value::Float(number), _) => Scalar::Real(number.into()),
        (Value::Double(number), _) => Scalar::Real(number),
        (Value::Bytes(bytes) | Value::Fixed(bytes), Logical::Decimal { .. }) => {
            Scalar::Whole(num_bigint::BigInt::from_signed_bytes_be(bytes))
        }
        (Value::String(bytes) | Value::Bytes(bytes) | Value::Fixed(bytes), _) => {
            Scalar::Text(bytes.into())
        }
        (Value::Enum(symbol), _) => Scalar::Text(symbol.into()),
        (Value::Null | Value::Record | Value::Array | Value::Map, _) => return None,
    })
}
