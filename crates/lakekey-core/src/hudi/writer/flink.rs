//! How Flink converts a field, in a table whose columns have the types of the Avro schema.

use super::context::{RowField, WriterContext, found};
use crate::avro::MAX_PRECISION;
use crate::hudi::keygen::error::{KeyError, KeyErrorKind, bad_value};
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::CLASS;
use crate::hudi::options::slots::Role;
use crate::java::number::Decimal;
use crate::table::event_time::Unit;
use crate::value::{ColumnType, Field, Logical, Value};

/// 1900-01-02. For earlier times, the JDK's zones and calendars differ from lakekey's.
const FIRST_MS: i64 = -2_208_902_400_000;
/// With more places than this, `BigDecimal.toString` may use an exponent.
const PLAIN_SCALE: u32 = 6;

pub(crate) fn convert<'a>(
    context: &WriterContext,
    mut input: RowField<'_, 'a>,
) -> Result<Field<'a>, KeyError> {
    let (value, logical) = in_table(input)?;
    if input.role == Role::Partition && context.factory.is_some() {
        match input.column {
            column if context.factory_path(column).is_some() => input.role = Role::Timestamp,
            ColumnType::Plain(logical) if logical != Logical::None => {
                return Err(input.unsupported(&format!(
                    ", and Flink's table factory makes a path only of a DATE or a TIMESTAMP(3) for \
                     certain; set {CLASS}, in the writer too"
                )));
            }
            _ => {}
        }
    }
    match context.mode {
        KeyGenMode::FlinkRows => by_row_key_gen(context, input, value, logical),
        KeyGenMode::FlinkEither if !modes_agree(context, input, value, logical) => Err(input
            .unsupported(
                ", of which Flink's Avro generators and its RowDataKeyGen make different text, and \
             lakekey does not know which of them this release runs for this write.operation",
            )),
        _ => Ok(found(value, logical)),
    }
}

fn in_table<'a>(input: RowField<'_, 'a>) -> Result<(Value<'a>, Logical), KeyError> {
    const UNKNOWN: &str = ", so lakekey cannot tell what Flink's table holds in that column";
    match (input.column, input.field) {
        (ColumnType::Absent, _) if input.role == Role::Key => Err(KeyError {
            kind: KeyErrorKind::MissingKey,
            ..input.unsupported(UNKNOWN)
        }),
        (ColumnType::Decimal { precision }, _) if precision > MAX_PRECISION => {
            Err(input.unsupported(" of over 38 digits, for which Flink has no type"))
        }
        (
            ColumnType::Decimal { precision },
            Field::Found {
                value: Value::Bytes(bytes) | Value::Fixed(bytes),
                ..
            },
        ) if Decimal::new(bytes, 0).is_some_and(|decimal| !decimal.fits(precision)) => {
            Err(bad_value(format!(
                "field {:?} has more than the {precision} digits of its type{UNKNOWN}",
                input.name
            )))
        }
        (
            ColumnType::Plain(_),
            Field::Found {
                value: Value::Fixed(bytes),
                ..
            },
        ) => Ok((Value::Bytes(bytes), Logical::None)),
        (
            ColumnType::Plain(_) | ColumnType::Decimal { .. },
            Field::Found { value, logical, .. },
        ) => Ok((value, logical)),
        _ => Err(input.unsupported(UNKNOWN)),
    }
}

/// A timestamp's count of milliseconds.
fn millis(value: Value<'_>, logical: Logical) -> Option<i64> {
    match (value, logical) {
        (Value::Long(ms), Logical::TimestampMillis | Logical::LocalTimestampMillis) => Some(ms),
        (Value::Long(micros), Logical::TimestampMicros | Logical::LocalTimestampMicros) => {
            Some(micros.div_euclid(1000))
        }
        _ => None,
    }
}

fn by_row_key_gen<'a>(
    context: &WriterContext,
    input: RowField<'_, 'a>,
    value: Value<'a>,
    logical: Logical,
) -> Result<Field<'a>, KeyError> {
    // As a local timestamp, a count keeps its unit and is printed as a number.
    let count = |ms| found(Value::Long(ms), Logical::LocalTimestampMillis);
    Ok(match (millis(value, logical), input.role) {
        (Some(ms), Role::Timestamp) => count(ms),
        (Some(..FIRST_MS), Role::Key) if !context.has_java_timestamps => {
            return Err(bad_value(format!(
                "field {:?} is before 1900, and lakekey does not follow Flink's count for such a time",
                input.name
            )));
        }
        (Some(ms), Role::Key) if !context.has_java_timestamps => {
            count(context.jvm_zone.instant_ms(ms))
        }
        (_, role) => match (value, logical) {
            (_, Logical::LocalTimestampMillis) => found(value, Logical::TimestampMillis),
            (_, Logical::LocalTimestampMicros) => found(value, Logical::TimestampMicros),
            (_, Logical::Date) if role != Role::Timestamp => found(value, Logical::None),
            (Value::Bytes(_), Logical::None) => {
                return Err(input.unsupported(
                    ", for which Flink's RowDataKeyGen prints an address in memory that differs each time",
                ));
            }
            (_, Logical::Decimal { .. }) if role == Role::Timestamp => {
                return Err(
                    input.unsupported(", which Flink's RowDataKeyGen does not take for a time")
                );
            }
            _ => found(value, logical),
        },
    })
}

fn modes_agree(
    context: &WriterContext,
    input: RowField<'_, '_>,
    value: Value<'_>,
    logical: Logical,
) -> bool {
    let is_time = input.role == Role::Timestamp;
    match (value, logical) {
        (Value::Bytes(_), Logical::None) => false,
        (_, Logical::None) => true,
        (_, Logical::Date) => is_time,
        (_, Logical::Decimal { scale }) => !is_time && scale <= PLAIN_SCALE,
        (_, Logical::TimestampMillis) if is_time => {
            !context.has_java_timestamps
                || context.unit.is_none_or(|unit| unit == Unit::Milliseconds)
        }
        (Value::Long(ms), Logical::TimestampMillis) => {
            let is_utc = context.jvm_zone.joda.fixed_offset_ms() == Some(0);
            input.role == Role::Key && !context.has_java_timestamps && is_utc && ms >= FIRST_MS
        }
        _ => false,
    }
}
