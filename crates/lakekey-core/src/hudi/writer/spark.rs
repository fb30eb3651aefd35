//! How Spark converts a field: `from_avro` makes a row, which Hudi reads or turns back into Avro.

use super::context::{RowField, WriterContext, found};
use crate::avro::MAX_PRECISION;
use crate::hudi::keygen::error::{KeyError, KeyErrorKind, bad_value};
use crate::hudi::keygen::field_formatter::why_missing;
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::LOGICAL_TIMESTAMPS;
use crate::hudi::options::slots::Role;
use crate::java::number::Decimal;
use crate::value::{ColumnType, Field, Logical, Shape, Value};

/// 1582-10-15 and 1900-01-01. The JDK prints earlier dates and times with another calendar and
/// other zone rules.
const FIRST_DAY: i32 = -141_427;
const FIRST_MICROS: i64 = -2_208_988_800_000_000;
/// Up to this precision, Spark keeps a decimal in a long.
const LONG_PRECISION: u32 = 18;
const STRUCT: &str = ", which Spark makes a struct of member0, member1 and so on; lakekey has no \
    key for it, and Hudi mostly fails on it";

pub(crate) fn convert<'a>(
    context: &WriterContext,
    input: RowField<'_, 'a>,
) -> Result<Field<'a>, KeyError> {
    let field = from_avro(context, input)?;
    match context.reads_row(input.role) {
        true => by_row_writer(context, input, field),
        false => Ok(field),
    }
}

/// The field as an Avro record would hold it after a pass through a row.
fn from_avro<'a>(context: &WriterContext, input: RowField<'_, 'a>) -> Result<Field<'a>, KeyError> {
    let (value, logical) = match (input.column, input.field) {
        (ColumnType::Clashing, _) => return Err(input.unsupported(STRUCT)),
        (ColumnType::UnderMixed, _)
            if context.mode == KeyGenMode::SparkRows
                || !context.release.reads_under_spark_unions() =>
        {
            return Err(input.unsupported(STRUCT));
        }
        (ColumnType::Absent, Field::NullParent) => return Ok(Field::Absent { depth: 0 }),
        (ColumnType::Plain(Logical::LocalTimestampMillis | Logical::LocalTimestampMicros), _)
            if !context.release.takes_local_timestamps() =>
        {
            return Err(
                input.unsupported(", for which Spark has a type that this release of Hudi refuses")
            );
        }
        (ColumnType::Decimal { precision }, _) if precision > MAX_PRECISION => {
            return Err(input.unsupported(" of over 38 digits, for which Spark has no type"));
        }
        (_, Field::Found { value, logical, .. }) => (value, logical),
        (_, field) => return Ok(field),
    };
    convert_value(context, input, value, logical)
}

/// Converts a value whose column has a type that Spark supports.
fn convert_value<'a>(
    context: &WriterContext,
    input: RowField<'_, 'a>,
    value: Value<'a>,
    logical: Logical,
) -> Result<Field<'a>, KeyError> {
    let name = input.name;
    let is_printed = context.reads_row(input.role);
    let too_old = |first: &str| {
        bad_value(format!(
            "field {name:?} is before {first}, and lakekey does not follow the text that Spark makes of such a time here"
        ))
    };
    let (value, logical) = match (input.column, value, logical) {
        (_, Value::Null, _) => (value, Logical::None),
        (ColumnType::Mixed, ..) => return Err(input.unsupported(STRUCT)),
        (ColumnType::Widening, Value::Float(narrow), _) => {
            (Value::Double(narrow.into()), Logical::None)
        }
        (ColumnType::Widening, ..) => (value, Logical::None),
        (ColumnType::Decimal { precision }, Value::Bytes(bytes) | Value::Fixed(bytes), _) => {
            let bytes = decimal_bytes(name, bytes, precision)?;
            (Value::Bytes(bytes), logical)
        }
        (_, Value::Fixed(bytes), _) => (Value::Bytes(bytes), logical),
        (_, Value::Enum(symbol), _) => (Value::String(symbol.as_bytes()), logical),
        (_, Value::Int(..FIRST_DAY), Logical::Date) if is_printed => {
            return Err(too_old("1582-10-15"));
        }
        (_, Value::Long(ms), Logical::TimestampMillis | Logical::LocalTimestampMillis) => {
            let micros = ms.checked_mul(1000).ok_or_else(|| {
                bad_value(format!(
                    "field {name:?} is {ms}, which overflows Spark's microseconds"
                ))
            })?;
            match logical {
                Logical::TimestampMillis => (Value::Long(micros), Logical::TimestampMicros),
                _ => (Value::Long(micros), Logical::LocalTimestampMicros),
            }
        }
        _ => (value, logical),
    };
    match (value, logical) {
        (Value::Long(..FIRST_MICROS), Logical::TimestampMicros)
            if is_printed || context.has_java_timestamps =>
        {
            Err(too_old("1900"))
        }
        _ => Ok(found(value, logical)),
    }
}

/// The bytes of a decimal that Spark keeps.
fn decimal_bytes<'a>(name: &str, bytes: &'a [u8], precision: u32) -> Result<&'a [u8], KeyError> {
    let kept = if precision <= LONG_PRECISION {
        8
    } else {
        bytes.len()
    };
    let bytes = &bytes[bytes.len().saturating_sub(kept)..];
    if Decimal::new(bytes, 0).is_some_and(|decimal| !decimal.fits(precision)) {
        return Err(bad_value(format!(
            "field {name:?} has more than the {precision} digits of its type, which Spark's from_avro refuses"
        )));
    }
    Ok(bytes)
}

/// Applies the row writer's restrictions to `field`, the result of [`from_avro`].
fn by_row_writer<'a>(
    context: &WriterContext,
    input: RowField<'_, 'a>,
    field: Field<'a>,
) -> Result<Field<'a>, KeyError> {
    let name = input.name;
    let role = input.role;
    let fail = |kind, why: &str| KeyError {
        kind,
        message: format!("field {name:?} {why}"),
    };
    let (value, logical) = match field {
        Field::Found { value, logical, .. } => (value, logical),
        Field::NullParent => (Value::Null, Logical::None),
        Field::Absent { .. } | Field::NotARecord => {
            let kind = match role {
                Role::Key => KeyErrorKind::MissingKey,
                _ => KeyErrorKind::UnsupportedType,
            };
            return Err(fail(
                kind,
                &format!("{}, on which Spark's row writer fails", why_missing(field)),
            ));
        }
    };
    match (value, logical, role) {
        (Value::Null | Value::String(b""), _, Role::Key)
            if context.kind == KeyGeneratorType::Nonpartitioned && context.key_field_count > 1 =>
        {
            let why =
                "and under the Nonpartitioned generator Spark's row writer needs every key field";
            Err(fail(
                KeyErrorKind::MissingKey,
                &format!("{}, {why}", why_missing(field)),
            ))
        }
        (Value::Bytes(_), Logical::None, _) => Err(input.unsupported(
            ", for which Spark's row writer prints an address in memory that differs each time",
        )),
        (Value::Bytes(_), _, Role::Timestamp) => {
            Err(input.unsupported(", which Spark's row writer does not take for a time"))
        }
        (_, Logical::TimestampMicros, Role::Timestamp) if !context.has_java_timestamps => {
            Err(input.unsupported(&format!(
                ", which Spark's row writer takes for a time only with {LOGICAL_TIMESTAMPS} on"
            )))
        }
        (Value::String(bytes), ..)
            if keeps_bytes(context, role) && str::from_utf8(bytes).is_err() =>
        {
            let why = "is not UTF-8, and Spark's row writer would store its bytes as they are";
            Err(fail(KeyErrorKind::BadValue, why))
        }
        _ => Ok(found(value, logical)),
    }
}

/// Whether the row writer copies a string without decoding it.
fn keeps_bytes(context: &WriterContext, role: Role) -> bool {
    role == Role::Key
        || role == Role::Partition
            && !context.url_encode
            && context.kind != KeyGeneratorType::Custom
}

/// Streamer turns a transformer's rows into Avro by a target schema if it has one, and otherwise by
/// Spark's types. lakekey cannot tell which, so it accepts only fields that come out the same both
/// ways.
pub(super) fn through_transformer<'a>(
    context: &WriterContext,
    input: RowField<'_, 'a>,
) -> Result<Field<'a>, KeyError> {
    let Field::Found {
        value,
        logical,
        shape,
    } = input.field
    else {
        return Ok(input.field);
    };
    match (value, logical) {
        _ if shape != Shape::Plain || input.column == ColumnType::UnderMixed => {}
        (Value::Fixed(_), Logical::None) | (_, Logical::LocalTimestampMillis) => {}
        (_, Logical::TimestampMillis) if !context.has_java_timestamps => {}
        _ => return Ok(input.field),
    }
    Err(input.unsupported(
        ", whose text after Streamer's transformer depends on a target schema that lakekey does not see",
    ))
}
