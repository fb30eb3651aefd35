//! What each converter makes of a single JSON value, for each Avro type.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use num_bigint::BigInt;

use super::converter::{Converter, Dialect};
use super::numbers::{BigDecimal, is_integer, padded, wrapped};
use super::times;
use crate::avro::schema::{Annotation, Type};
use crate::avro::wire::{put_long, put_sized};
use crate::java::float::push_double;

#[derive(Clone, Copy)]
pub(super) enum Token<'a> {
    Boolean(bool),
    /// As it was written.
    Number(&'a str),
    Text(&'a str),
    /// The text of an array or an object.
    Nested(&'a [u8]),
}

/// How a value fares, if the writer does not fail on it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    /// The writer stores something else, as this phrase says. The datum has the same.
    Garbled(&'static str),
    /// Like `Garbled`, and other writers would store something else again.
    Disputed(&'static str),
    /// The datum has only a filler, so the value cannot be part of a key. The phrase is set if the
    /// writer garbles it.
    Unknown(Option<&'static str>),
}

/// Appends the value. `None` if the writer would fail on it or lose it.
pub(super) fn put(
    kind: &Type,
    token: Token<'_>,
    dialect: &Dialect,
    out: &mut Vec<u8>,
) -> Option<Fate> {
    let converter = dialect.converter;
    match (kind, token) {
        (Type::Boolean, Token::Boolean(flag)) => out.push(flag.into()),
        (Type::String, _) => return string(token, converter, out),
        (Type::Int(annotation), _) => return integer(token, *annotation, true, dialect, out),
        (Type::Long(annotation), _) => return integer(token, *annotation, false, dialect, out),
        (Type::Double, _) => out.extend(real::<f64>(token, converter)?.to_le_bytes()),
        // Jackson makes a double of a fraction first, unless it is told to keep the digits.
        (Type::Float, Token::Number(text)) if reads_doubles(converter) && !is_integer(text) => {
            out.extend((text.parse::<f64>().ok()? as f32).to_le_bytes());
        }
        (Type::Float, _) => out.extend(real::<f32>(token, converter)?.to_le_bytes()),
        (Type::Enum { symbols, .. }, Token::Text(text)) => {
            put_long(
                out,
                symbols.iter().position(|symbol| symbol == text)? as i64,
            );
        }
        (Type::Bytes(annotation), _) => {
            let (bytes, fate) = binary(token, *annotation, None, converter)?;
            put_sized(out, &bytes);
            return Some(fate);
        }
        (
            Type::Fixed {
                size, annotation, ..
            },
            _,
        ) => {
            let (bytes, fate) = binary(token, *annotation, Some(*size), converter)?;
            out.extend(bytes);
            return Some(fate);
        }
        _ => return None,
    }
    Some(Fate::Kept)
}

fn reads_doubles(converter: Converter) -> bool {
    matches!(converter, Converter::HudiUntyped | Converter::HudiTyped)
}

fn double_text(number: &str) -> Option<String> {
    let mut text = String::new();
    push_double(&mut text, number.parse().ok()?);
    Some(text)
}

fn string(token: Token<'_>, converter: Converter, out: &mut Vec<u8>) -> Option<Fate> {
    match token {
        Token::Text(text) => put_sized(out, text.as_bytes()),
        Token::Boolean(flag) => put_sized(out, if flag { b"true" } else { b"false" }),
        Token::Number("-0") => put_sized(out, b"0"),
        Token::Number(digits) if is_integer(digits) => put_sized(out, digits.as_bytes()),
        Token::Number(digits) => {
            let exact = BigDecimal::parse(digits)?.java_text();
            let rounded = double_text(digits)?;
            let stored = if converter == Converter::HudiExact {
                &exact
            } else {
                &rounded
            };
            put_sized(out, stored.as_bytes());
            if exact != rounded || exact != digits {
                return Some(Fate::Disputed(
                    "may spell a number with a fraction anew as text",
                ));
            }
        }
        Token::Nested(text) => {
            put_sized(out, text);
            let harm = "stores an array or an object as Java's own text, such as {a=1}";
            return Some(Fate::Unknown(reads_doubles(converter).then_some(harm)));
        }
    }
    Some(Fate::Kept)
}

fn real<T: std::str::FromStr>(token: Token<'_>, converter: Converter) -> Option<T> {
    match token {
        Token::Text(word @ ("NaN" | "Infinity" | "-Infinity")) => word.parse().ok(),
        // Neither an integer nor a `BigDecimal` has a negative zero.
        Token::Number(text)
            if (converter.is_hudi() && (is_integer(text) || !reads_doubles(converter))
                || converter == Converter::Spark && is_integer(text))
                && !text
                    .split(['e', 'E'])
                    .next()?
                    .contains(|c| matches!(c, '1'..='9')) =>
        {
            "0".parse().ok()
        }
        Token::Number(text) => text.parse().ok(),
        Token::Text(text) if converter != Converter::Spark => {
            let text = text.trim_matches(|c| c <= ' ');
            BigDecimal::parse(text).and_then(|_| text.parse().ok())
        }
        _ => None,
    }
}

fn integer(
    token: Token<'_>,
    annotation: Annotation,
    is_int: bool,
    dialect: &Dialect,
    out: &mut Vec<u8>,
) -> Option<Fate> {
    let converter = dialect.converter;
    let fits = |number: &i64| !is_int || i32::try_from(*number).is_ok();
    let exact = |text: &str| text.parse().ok().filter(fits);
    let (number, fate) = match (token, converter, annotation) {
        (Token::Number(_), Converter::Spark, Annotation::Date) => return None,
        (Token::Number(text), Converter::Spark, Annotation::Timestamp { per_second, local })
            if per_second <= 1_000_000 =>
        {
            let micros = exact(text).filter(|_| !local)?.checked_mul(1_000_000)?;
            let harm = "reads a timestamp's number as seconds, whatever its declared unit";
            (micros / (1_000_000 / per_second), Fate::Garbled(harm))
        }
        (Token::Number(text), ..) if exact(text).is_some() => (exact(text)?, Fate::Kept),
        (Token::Number(_), Converter::Spark, _) => return None,
        (Token::Number(text), ..) => cut_number(text, is_int, converter)?,
        (Token::Text(text), ..) if converter != Converter::Spark && exact(text).is_some() => {
            (exact(text)?, Fate::Kept)
        }
        (Token::Text(text), ..) if converter != Converter::HudiUntyped => {
            match times::count(text, annotation, dialect)? {
                // Spark keeps microseconds, whatever the declared unit.
                (count, false) if converter == Converter::Spark && is_millis(annotation) => {
                    (count, Fate::Unknown(None))
                }
                (count, _) => (count, Fate::Kept),
            }
        }
        _ => return None,
    };
    put_long(out, number);
    Some(fate)
}

fn is_millis(annotation: Annotation) -> bool {
    matches!(
        annotation,
        Annotation::Timestamp {
            per_second: 1_000,
            ..
        }
    )
}

/// Java's `intValue` or `longValue`, for a number that has a fraction or is too large.
fn cut_number(text: &str, is_int: bool, converter: Converter) -> Option<(i64, Fate)> {
    let (whole, is_whole) = BigDecimal::parse(text)?.at_scale(0);
    let through_double = converter != Converter::HudiExact && !is_integer(text);
    let number = match (through_double, is_int) {
        (true, true) => (text.parse::<f64>().ok()? as i32).into(),
        (true, false) => text.parse::<f64>().ok()? as i64,
        (false, true) => (wrapped(&whole) as i32).into(),
        (false, false) => wrapped(&whole),
    };
    match is_whole && whole == BigInt::from(number) {
        true => Some((number, Fate::Kept)),
        false => {
            let harm = "cuts off a number's fraction, and changes one that is too large";
            converter.is_hudi().then_some((number, Fate::Garbled(harm)))
        }
    }
}

/// The content of a `bytes`, or of a `fixed` of `size`.
fn binary(
    token: Token<'_>,
    annotation: Annotation,
    size: Option<usize>,
    converter: Converter,
) -> Option<(Vec<u8>, Fate)> {
    let has_size = |bytes: &Vec<u8>| size.is_none_or(|size| size == bytes.len());
    let bytes = match (token, annotation, size) {
        (Token::Nested(text), _, Some(_)) if converter.is_hudi() => {
            let numbers: Vec<i32> = serde_json::from_slice(text).ok()?;
            numbers.into_iter().map(|number| number as u8).collect()
        }
        (_, Annotation::Decimal { .. }, None) if converter == Converter::HudiUntyped => {
            let harm = "stores a decimal's text as its bytes, which gives another number";
            return Some((vec![0], Fate::Unknown(Some(harm))));
        }
        (_, Annotation::Decimal { precision, scale }, _) if converter != Converter::HudiUntyped => {
            let (unscaled, fate) = decimal(token, precision, scale, converter)?;
            let bytes = size.map_or(Some(unscaled.to_signed_bytes_be()), |n| {
                padded(&unscaled, n)
            });
            return Some((bytes?, fate));
        }
        (Token::Text(text), _, None) if converter.is_hudi() => text.into(),
        (Token::Text(text), ..) if !converter.is_hudi() => BASE64_STANDARD.decode(text).ok()?,
        _ => return None,
    };
    Some((Some(bytes).filter(has_size)?, Fate::Kept))
}

fn decimal(
    token: Token<'_>,
    precision: u32,
    scale: u32,
    converter: Converter,
) -> Option<(BigInt, Fate)> {
    let mut fate = Fate::Kept;
    let number = match token {
        Token::Text(text) => match (converter, base64_number(text, converter)) {
            (Converter::Connect | Converter::HudiExact, Some(unscaled)) => {
                if converter.is_hudi() && text.bytes().all(|byte| byte.is_ascii_digit()) {
                    fate = Fate::Disputed("reads a decimal of only digits in quotes as base64");
                }
                let scale = scale.into();
                BigDecimal { unscaled, scale }
            }
            _ => BigDecimal::parse(text)?,
        },
        Token::Number(text) if converter == Converter::HudiTyped => {
            let rounded = BigDecimal::parse(&double_text(text)?)?;
            if rounded.at_scale(scale) != BigDecimal::parse(text)?.at_scale(scale) {
                fate = Fate::Garbled("rounds a decimal's number to a double");
            }
            rounded
        }
        Token::Number(text) => BigDecimal::parse(text)?,
        Token::Boolean(_) | Token::Nested(_) => return None,
    };
    let digits_before = number.precision() - number.scale;
    if converter.is_hudi()
        && (number.scale > scale.into() || digits_before > (precision - scale).into())
    {
        return None;
    }
    // Spark would round, but a digit that is lost unseen is worse than a dead letter.
    let (unscaled, is_exact) = number.at_scale(scale);
    is_exact.then_some((unscaled, fate))
}

/// Connect always pads base64, and Java's decoder does not insist on it.
fn base64_number(text: &str, converter: Converter) -> Option<BigInt> {
    use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
    const AS_JAVA: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let bytes = match converter {
        _ if text.len() > 1_000 => return None,
        Converter::HudiExact => AS_JAVA.decode(text),
        Converter::Connect => BASE64_STANDARD.decode(text),
        _ => return None,
    };
    let bytes = bytes.ok().filter(|bytes| !bytes.is_empty())?;
    Some(BigInt::from_signed_bytes_be(&bytes))
}

/// The type as a message names it.
pub(super) fn describe(kind: &Type) -> String {
    match kind {
        Type::Int(Annotation::Date) => "a date".into(),
        Type::Long(Annotation::Timestamp { .. }) => "a timestamp".into(),
        Type::Bytes(Annotation::Decimal { precision, scale })
        | Type::Fixed {
            annotation: Annotation::Decimal { precision, scale },
            ..
        } => {
            format!("a decimal({precision}, {scale})")
        }
        Type::Bytes(_) => "bytes".into(),
        Type::Fixed { size, .. } => format!("{size} bytes"),
        Type::Enum { symbols, .. } => format!("one of {:?}", &symbols[..symbols.len().min(10)]),
        Type::Record { .. } => "a record".into(),
        Type::Int(_) | Type::Array(_) => format!("an {}", kind.name()),
        _ => format!("a {}", kind.name()),
    }
}
