//! A row as four bytes for each column, so that an event and a stored row can be compared long after
//! both were read.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use num_bigint::BigInt;

use crate::avro::placeholder::is_placeholder;
use crate::value::{Field, Logical, Value};

/// The top three bits of a cell, whose other bits are a hash. A writer may convert a column, such as
/// text to a timestamp, so values of two kinds are not compared.
#[derive(Clone, Copy)]
enum Kind {
    /// The column is absent, is an array or a map, or holds Debezium's placeholder.
    Unknown,
    Null,
    Whole,
    Time,
    Real,
    Decimal,
    Bytes,
}

const HASH_BITS: u32 = 29;

/// `nulls_are_unknown` is for a table whose merge keeps the stored value in place of a null.
pub(super) fn put<'a>(
    fields: impl Iterator<Item = Field<'a>>,
    nulls_are_unknown: bool,
    out: &mut Vec<u8>,
) {
    for field in fields {
        let cell = match field {
            Field::NullParent
            | Field::Found {
                value: Value::Null, ..
            } if !nulls_are_unknown => cell(Kind::Null, ()),
            Field::Found { value, logical, .. } => cell_of(value, logical),
            _ => cell(Kind::Unknown, ()),
        };
        out.extend(cell.to_le_bytes());
    }
}

fn cell_of(value: Value<'_>, logical: Logical) -> u32 {
    match (value, logical) {
        (Value::Long(millis), Logical::TimestampMillis | Logical::LocalTimestampMillis) => {
            cell(Kind::Time, millis.wrapping_mul(1000))
        }
        (Value::Long(micros), Logical::TimestampMicros | Logical::LocalTimestampMicros) => {
            cell(Kind::Time, micros)
        }
        (Value::Boolean(flag), _) => cell(Kind::Whole, i64::from(flag)),
        (Value::Int(number), _) => cell(Kind::Whole, i64::from(number)),
        (Value::Long(number), _) => cell(Kind::Whole, number),
        (Value::Float(number), _) => real(number.into()),
        (Value::Double(number), _) => real(number),
        (Value::Bytes(bytes) | Value::Fixed(bytes), Logical::Decimal { scale }) => {
            // Both sides are brought to the largest scale that a table can have.
            let factor = BigInt::from(10).pow(38u32.saturating_sub(scale));
            cell(Kind::Decimal, BigInt::from_signed_bytes_be(bytes) * factor)
        }
        (Value::String(bytes) | Value::Bytes(bytes), _) if is_placeholder(bytes) => {
            cell(Kind::Unknown, ())
        }
        // Java replaces what is not UTF-8.
        (Value::String(bytes), _) => cell(Kind::Bytes, String::from_utf8_lossy(bytes).as_bytes()),
        (Value::Bytes(bytes) | Value::Fixed(bytes), _) => cell(Kind::Bytes, bytes),
        (Value::Enum(symbol), _) => cell(Kind::Bytes, symbol.as_bytes()),
        (Value::Null | Value::Record | Value::Array | Value::Map, _) => cell(Kind::Unknown, ()),
    }
}

/// Java has one NaN, and Spark makes -0.0 positive.
fn real(number: f64) -> u32 {
    let number = if number.is_nan() { f64::NAN } else { number };
    cell(Kind::Real, (number + 0.0).to_bits())
}

fn cell(kind: Kind, value: impl Hash) -> u32 {
    let hash = FixedState::default().hash_one(value) >> (64 - HASH_BITS);
    (kind as u32) << HASH_BITS | hash as u32
}

/// What two digests say of one column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Agreement {
    Equal,
    Different,
    /// They cannot be compared, or both are null.
    Silent,
}

pub(super) fn compare(left: &[u8], right: &[u8]) -> impl Iterator<Item = Agreement> {
    const UNKNOWN: u32 = Kind::Unknown as u32;
    const NULL: u32 = Kind::Null as u32;

    let cells = left.as_chunks().0.iter().zip(right.as_chunks().0);
    cells.map(|(left, right)| {
        let [left, right] = [left, right].map(|bytes| u32::from_le_bytes(*bytes));
        match (left >> HASH_BITS, right >> HASH_BITS) {
            (UNKNOWN, _) | (_, UNKNOWN) | (NULL, NULL) => Agreement::Silent,
            (NULL, _) | (_, NULL) => Agreement::Different,
            (one, other) if one != other => Agreement::Silent,
            _ if left == right => Agreement::Equal,
            _ => Agreement::Different,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::Agreement::{Different, Equal, Silent};
    use super::*;
    use crate::table::stored::found;

    #[test]
    fn a_value_equals_itself_in_the_type_that_spark_stores_it_in() {
        let plain = |value| found(value, Logical::None);
        let decimal = |bytes, scale| found(Value::Bytes(bytes), Logical::Decimal { scale });
        let millis = found(Value::Long(5), Logical::TimestampMillis);
        let micros = |count| found(Value::Long(count), Logical::TimestampMicros);
        let placeholder = plain(Value::String(b"__debezium_unavailable_value"));
        for (event, stored, expected) in [
            (plain(Value::Int(7)), plain(Value::Long(7)), Equal),
            (plain(Value::Enum("a")), plain(Value::String(b"a")), Equal),
            (plain(Value::Float(-0.0)), plain(Value::Double(0.0)), Equal),
            (decimal(&[5], 1), decimal(&[0, 0, 50], 2), Equal),
            (decimal(&[5], 1), decimal(&[5], 2), Different),
            (millis, micros(5000), Equal),
            (millis, micros(5), Different),
            (Field::NullParent, plain(Value::Int(0)), Different),
            (plain(Value::String(b"2026")), micros(5), Silent),
            (Field::Absent { depth: 0 }, plain(Value::Int(0)), Silent),
            (placeholder, plain(Value::String(b"text")), Silent),
        ] {
            let [left, right] = [event, stored].map(|field| {
                let mut digest = Vec::new();
                put([field].into_iter(), false, &mut digest);
                digest
            });
            assert_eq!(compare(&left, &right).next(), Some(expected), "{event:?}");
        }
    }
}
