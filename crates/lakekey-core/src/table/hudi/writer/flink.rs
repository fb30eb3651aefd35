//! What becomes of a field in a Flink table whose columns have the types of the Avro schema.

use super::Route;
use super::spark::MAX_PRECISION;
use super::view::{Cell, View, found};
use crate::java::number::Decimal;
use crate::table::event_time::Unit;
use crate::table::hudi::field::bad_value;
use crate::table::hudi::options::CLASS;
use crate::table::hudi::{KeyError, KeyErrorKind, Role};
use crate::value::{ColumnType, Field, Logical, Value};

/// 1900-01-02, from when on the JDK's zones and calendars agree with lakekey's.
const FIRST_MS: i64 = -2_208_902_400_000;
/// With more places than this, `BigDecimal.toString` may use an exponent.
const PLAIN_SCALE: u32 = 6;

pub(super) fn see<'a>(view: &View, mut cell: Cell<'_, 'a>) -> Result<Field<'a>, KeyError> {
    let (value, logical) = in_table(cell)?;
    if cell.role == Role::Partition && view.factory.is_some() {
        match cell.column {
            column if view.chosen_path(column).is_some() => cell.role = Role::Timestamp,
            ColumnType::Plain(logical) if logical != Logical::None => {
                return Err(cell.refuse(&format!(
                    ", and Flink's table factory makes a path only of a DATE or a TIMESTAMP(3) for \
                     certain; set {CLASS}, in the writer too"
                )));
            }
            _ => {}
        }
    }
    match view.route {
        Route::FlinkRows => by_row_key_gen(view, cell, value, logical),
        Route::FlinkEither if !routes_agree(view, cell, value, logical) => Err(cell.refuse(
            ", of which Flink's Avro generators and its RowDataKeyGen make different text, and \
             lakekey does not know which of them this release runs for this write.operation",
        )),
        _ => Ok(found(value, logical)),
    }
}

fn in_table<'a>(cell: Cell<'_, 'a>) -> Result<(Value<'a>, Logical), KeyError> {
    const UNKNOWN: &str = ", so lakekey cannot tell what Flink's table holds in that column";
    match (cell.column, cell.field) {
        (ColumnType::Absent, _) if cell.role == Role::Key => Err(KeyError {
            kind: KeyErrorKind::MissingKey,
            ..cell.refuse(UNKNOWN)
        }),
        (ColumnType::Decimal { precision }, _) if precision > MAX_PRECISION => {
            Err(cell.refuse(" of over 38 digits, for which Flink has no type"))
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
                cell.name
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
        _ => Err(cell.refuse(UNKNOWN)),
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
    view: &View,
    cell: Cell<'_, 'a>,
    value: Value<'a>,
    logical: Logical,
) -> Result<Field<'a>, KeyError> {
    // As a local timestamp, a count keeps its unit and is printed as a number.
    let count = |ms| found(Value::Long(ms), Logical::LocalTimestampMillis);
    Ok(match (millis(value, logical), cell.role) {
        (Some(ms), Role::Timestamp) => count(ms),
        (Some(..FIRST_MS), Role::Key) if !view.as_instants => {
            return Err(bad_value(format!(
                "field {:?} is before 1900, and lakekey does not follow Flink's count for such a time",
                cell.name
            )));
        }
        (Some(ms), Role::Key) if !view.as_instants => count(view.jvm_zone.instant_ms(ms)),
        (_, role) => match (value, logical) {
            (_, Logical::LocalTimestampMillis) => found(value, Logical::TimestampMillis),
            (_, Logical::LocalTimestampMicros) => found(value, Logical::TimestampMicros),
            (_, Logical::Date) if role != Role::Timestamp => found(value, Logical::None),
            (Value::Bytes(_), Logical::None) => {
                return Err(cell.refuse(
                    ", for which Flink's RowDataKeyGen prints an address in memory that differs each time",
                ));
            }
            (_, Logical::Decimal { .. }) if role == Role::Timestamp => {
                return Err(cell.refuse(", which Flink's RowDataKeyGen does not take for a time"));
            }
            _ => found(value, logical),
        },
    })
}

fn routes_agree(view: &View, cell: Cell<'_, '_>, value: Value<'_>, logical: Logical) -> bool {
    let is_time = cell.role == Role::Timestamp;
    match (value, logical) {
        (Value::Bytes(_), Logical::None) => false,
        (_, Logical::None) => true,
        (_, Logical::Date) => is_time,
        (_, Logical::Decimal { scale }) => !is_time && scale <= PLAIN_SCALE,
        (_, Logical::TimestampMillis) if is_time => {
            !view.as_instants || view.unit.is_none_or(|unit| unit == Unit::Milliseconds)
        }
        (Value::Long(ms), Logical::TimestampMillis) => {
            let is_utc = view.jvm_zone.joda.fixed_offset_ms() == Some(0);
            cell.role == Role::Key && !view.as_instants && is_utc && ms >= FIRST_MS
        }
        _ => false,
    }
}
