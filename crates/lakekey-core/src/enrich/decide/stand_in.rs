//! Recognises stand-ins: the filler values that Debezium puts in a column that the database did not
//! log.

use super::dates::iso_date;
use crate::avro::placeholder::UNAVAILABLE;
use crate::json::Json;
use crate::value::{Field, Value};

/// Whether `field` is null, empty, zero, the start of 1970 or its column's default.
pub(crate) fn is_stand_in(field: Field<'_>, default: Option<&Json<'_>>) -> bool {
    let Field::Found { value, .. } = field else {
        return true;
    };
    is_zero(value) || is_unavailable(field) || default.is_some_and(|json| equals(value, json))
}

pub(crate) fn is_unavailable(field: Field<'_>) -> bool {
    matches!(field, Field::Found { value: Value::String(bytes) | Value::Bytes(bytes), .. }
        if bytes == UNAVAILABLE.as_bytes())
}

fn is_zero(value: Value<'_>) -> bool {
    match value {
        // A nested record proves nothing by itself, since its fields are checked as columns of
        // their own.
        Value::Null | Value::Record | Value::Array | Value::Map => true,
        Value::Boolean(flag) => !flag,
        Value::Int(number) => number == 0,
        Value::Long(number) => number == 0,
        Value::Float(number) => number == 0.0,
        Value::Double(number) => number == 0.0,
        Value::Bytes(bytes) | Value::Fixed(bytes) => is_zeros(bytes) || is_blank_geometry(bytes),
        Value::String(text) => {
            text.is_empty() || text == b"{}" || reads_zero(text) || is_epoch(text)
        }
        Value::Enum(_) => false,
    }
}

fn is_zeros(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}

/// The well-known binary form of the point (0, 0) or of an empty shape, in either byte order.
fn is_blank_geometry(wkb: &[u8]) -> bool {
    const HAS_SRID: u32 = 0x2000_0000;
    let Some(([order, kind @ ..], rest)) = wkb.split_first_chunk::<5>() else {
        return false;
    };
    let kind = match order {
        0 => u32::from_be_bytes(*kind),
        1 => u32::from_le_bytes(*kind),
        _ => return false,
    };
    let body = rest.get(if kind & HAS_SRID == 0 { 0 } else { 4 }..);
    matches!((kind & !HAS_SRID, body), (1, Some(point)) if point == [0; 16])
        || matches!((kind & !HAS_SRID, body), (2..=7, Some([0, 0, 0, 0])))
}

/// A decimal, a time of day, an interval or a UUID, as text, with no digit but 0.
fn reads_zero(text: &[u8]) -> bool {
    text.contains(&b'0') && text.iter().all(|byte| b"0.:+- PYMDTHSZ".contains(byte))
}

fn is_epoch(text: &[u8]) -> bool {
    let instant = || str::from_utf8(text).ok()?.parse::<jiff::Timestamp>().ok();
    match iso_date(text) {
        Some([1970, 1, 1]) if matches!(&text[10..], b"" | b"Z") || reads_zero(&text[10..]) => true,
        Some([1969 | 1970, ..]) => instant() == Some(jiff::Timestamp::UNIX_EPOCH),
        _ => false,
    }
}

fn equals(value: Value<'_>, default: &Json<'_>) -> bool {
    match (value, default) {
        (Value::Boolean(flag), Json::Boolean(default)) => flag == *default,
        (Value::Int(number), Json::Number(text)) => text.parse() == Ok(number),
        (Value::Long(number), Json::Number(text)) => text.parse() == Ok(number),
        (Value::Float(number), Json::Number(text)) => text.parse() == Ok(number),
        (Value::Double(number), Json::Number(text)) => text.parse() == Ok(number),
        (Value::String(bytes), Json::String(text)) => bytes == text.as_bytes(),
        (Value::Enum(symbol), Json::String(text)) => symbol == text,
        // In a default, Avro writes each byte as the character with that code.
        (Value::Bytes(bytes) | Value::Fixed(bytes), Json::String(text)) => {
            bytes.iter().copied().map(char::from).eq(text.chars())
        }
        _ => false,
    }
}
