//! JSON spellings of Avro's scalar and logical types.
//!
//! A spelling is accepted when it can mean only one value. An error says what was expected.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use num_bigint::{BigInt, Sign};

use crate::avro::schema::{Annotation, Type};
use crate::avro::wire::{put_long, put_sized};
use crate::json::Json;

/// Keeps `1e999999999` from being multiplied out. Databases stop at 1,000 digits or fewer.
const MAX_DIGITS: usize = 1_000;
const NANOS: i128 = 1_000_000_000;

/// How to read a string that could be the digits of a decimal or its bytes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DecimalText {
    /// The bytes, as in Avro's JSON encoding.
    Avro,
    /// The digits if the string is a numeral, and otherwise the bytes.
    Likeliest,
    /// Refuse a string that could be either.
    Unambiguous,
}

pub(super) fn encode(
    kind: &Type,
    json: &Json<'_>,
    decimal_text: DecimalText,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    // Exporters quote numbers to keep JavaScript from rounding them.
    let number = match json {
        Json::Number(text) | Json::String(text) => &**text,
        _ => "",
    };
    match kind {
        Type::Null if *json == Json::Null => {}
        Type::Boolean => out.push(match (json, number) {
            (Json::Boolean(value), _) => u8::from(*value),
            (_, "true" | "false") => u8::from(number == "true"),
            _ => return Err("true or false".to_owned()),
        }),
        Type::Int(annotation) => {
            let value = integer(number, *annotation).filter(|&value| i32::try_from(value).is_ok());
            put_long(
                out,
                value.ok_or_else(|| expected_integer("an int", *annotation))?,
            );
        }
        Type::Long(annotation) => {
            put_long(
                out,
                integer(number, *annotation)
                    .ok_or_else(|| expected_integer("a long", *annotation))?,
            );
        }
        Type::Float => out.extend(number.parse::<f32>().map_err(|_| "a float")?.to_le_bytes()),
        Type::Double => out.extend(number.parse::<f64>().map_err(|_| "a double")?.to_le_bytes()),
        Type::String => put_sized(out, json.as_str().ok_or("a string")?.as_bytes()),
        Type::Bytes(annotation) => put_sized(out, &binary(json, *annotation, None, decimal_text)?),
        Type::Fixed {
            size, annotation, ..
        } => out.extend(binary(json, *annotation, Some(*size), decimal_text)?),
        Type::Enum { symbols, .. } => match symbols
            .iter()
            .position(|symbol| json.as_str() == Some(symbol))
        {
            Some(index) => put_long(out, index as i64),
            None => {
                return Err(format!(
                    "one of the symbols {:?}",
                    &symbols[..symbols.len().min(10)]
                ));
            }
        },
        Type::Array(_) => return Err("an array".to_owned()),
        Type::Record { .. } | Type::Map(_) => return Err("an object".to_owned()),
        Type::Null | Type::Union(_) => return Err(kind.name().to_owned()),
    }
    Ok(())
}

fn expected_integer(base: &str, annotation: Annotation) -> String {
    let text = match annotation {
        Annotation::Date => "a date such as \"2026-03-01\"",
        Annotation::Time { .. } => "a time such as \"09:30:00\"",
        Annotation::Timestamp { local: true, .. } => {
            "a time with no offset, such as \"2026-03-01T09:30:00\""
        }
        Annotation::Timestamp { .. } => "a time with an offset, such as \"2026-03-01T09:30:00Z\"",
        Annotation::None | Annotation::Decimal { .. } => {
            return format!("{base}, with all its digits");
        }
    };
    format!("{base}, or {text}")
}

fn integer(text: &str, annotation: Annotation) -> Option<i64> {
    text.parse()
        .ok()
        .or_else(|| time(text, annotation))
        .or_else(|| {
            // `7.0` is 7, but past 2^53 such a form has been through a double and lost digits.
            i64::try_from(unscaled(text, 0)?)
                .ok()
                .filter(|value| value.unsigned_abs() <= 1 << 53)
        })
}

fn time(text: &str, annotation: Annotation) -> Option<i64> {
    let epoch = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
    let (nanos, per_second) = match annotation {
        Annotation::Date => {
            // With a time of day, the date would depend on a zone.
            Pieces::parse(text)
                .ok()
                .filter(|pieces| pieces.time().is_none())?;
            return Some(
                text.parse::<Date>()
                    .ok()?
                    .duration_since(epoch.date())
                    .as_hours()
                    / 24,
            );
        }
        Annotation::Time { per_second } => (
            text.parse::<Time>()
                .ok()?
                .duration_since(Time::midnight())
                .as_nanos(),
            per_second,
        ),
        Annotation::Timestamp {
            per_second,
            local: true,
        } => {
            Pieces::parse(text)
                .ok()
                .filter(|pieces| pieces.offset().is_none())?;
            (
                text.parse::<DateTime>()
                    .ok()?
                    .duration_since(epoch)
                    .as_nanos(),
                per_second,
            )
        }
        Annotation::Timestamp {
            per_second,
            local: false,
        } => (text.parse::<Timestamp>().ok()?.as_nanosecond(), per_second),
        Annotation::None | Annotation::Decimal { .. } => return None,
    };
    nanos
        .div_euclid(NANOS / i128::from(per_second))
        .try_into()
        .ok()
}

/// A number times 10^`scale`, if that is whole.
fn unscaled(text: &str, scale: u32) -> Option<BigInt> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let shift = i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale) - fraction.len() as i64;
    let mut digits = whole
        .strip_prefix('-')
        .unwrap_or(whole)
        .bytes()
        .chain(fraction.bytes());
    if text.len().max(shift.unsigned_abs() as usize) > MAX_DIGITS
        || !digits.all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let digits: BigInt = format!("{whole}{fraction}").parse().ok()?;
    let power = BigInt::from(10).pow(shift.unsigned_abs() as u32);
    if shift >= 0 {
        Some(digits * power)
    } else {
        (&digits % &power == BigInt::ZERO).then(|| digits / power)
    }
}

/// The content of a `bytes`, or of a `fixed` of `size`.
fn binary(
    json: &Json<'_>,
    annotation: Annotation,
    size: Option<usize>,
    decimal_text: DecimalText,
) -> Result<Vec<u8>, String> {
    let raw = raw_bytes(json).filter(|bytes| size.is_none_or(|size| size == bytes.len()));
    let Annotation::Decimal { scale, .. } = annotation else {
        let count = size.map(|size| format!("{size} ")).unwrap_or_default();
        return raw.ok_or(format!(
            "{count}bytes, as a string with a character from U+0000 to U+00FF for each"
        ));
    };
    let digits = match (json, raw) {
        (Json::String(text), _)
            if decimal_text == DecimalText::Unambiguous && is_formatted_or_missing(text) =>
        {
            ""
        }
        (Json::String(text), Some(raw))
            if decimal_text == DecimalText::Avro || !is_numeral(text) =>
        {
            return Ok(raw);
        }
        // One small number in a few hundred has bytes that spell digits. Longer runs, or ones with a
        // point, are too rare to be an accident.
        (Json::String(text), Some(_))
            if decimal_text == DecimalText::Unambiguous
                && text.len() < 5
                && !text.contains('.') =>
        {
            return Err(
                "a decimal, and this could be its digits or its bytes; write it as a JSON number"
                    .to_owned(),
            );
        }
        (Json::Array(_), Some(raw)) => return Ok(raw),
        (Json::String(text) | Json::Number(text), _) => &**text,
        _ => "",
    };
    decimal(digits, scale, size).ok_or(format!(
        "a plain decimal number that fits its size, with at most {scale} digits after the point"
    ))
}

/// Whether text is a number as people and exporters write one.
fn is_numeral(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_digit() || b"-+.eE".contains(&byte))
        && matches!(Json::parse(text), Ok(Json::Number(_)))
}

/// Whether text is a formatted or missing number, such as `1,234.50`, `$12.5` or `n/a`. Reading it
/// as bytes would silently give a wrong key.
fn is_formatted_or_missing(text: &str) -> bool {
    let is_formatted = text.len() > 3
        && !is_numeral(text)
        && text
            .chars()
            .all(|c| c.is_ascii_digit() || " ,.'_+-()%$£¥".contains(c));
    is_formatted
        || ["", "n/a", "nan", "null", "none", "infinity"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
}

fn decimal(digits: &str, scale: u32, size: Option<usize>) -> Option<Vec<u8>> {
    let value = unscaled(digits, scale)?;
    let bytes = value.to_signed_bytes_be();
    let padding = size
        .unwrap_or(bytes.len())
        .checked_sub(bytes.len())
        .filter(|&count| count <= MAX_DIGITS)?;
    let sign = if value.sign() == Sign::Minus { 0xff } else { 0 };
    Some([vec![sign; padding], bytes].concat())
}

/// Avro's string of one character a byte, or the list of numbers that Java and Node.js print.
fn raw_bytes(json: &Json<'_>) -> Option<Vec<u8>> {
    let byte = |item: &Json<'_>| match item {
        Json::Number(text) => text
            .parse::<u8>()
            .ok()
            .or(text.parse::<i8>().ok().map(i8::cast_unsigned)),
        _ => None,
    };
    match json {
        Json::String(text) => text
            .chars()
            .map(|character| u8::try_from(character).ok())
            .collect(),
        Json::Array(items) => items.iter().map(byte).collect(),
        _ => None,
    }
}
