//! What becomes of a field in Spark: `from_avro` makes a row, which Hudi reads or turns into Avro.

use super::Route;
use super::view::{Cell, View, found};
use crate::java::number::Decimal;
use crate::table::hudi::choice::Kind;
use crate::table::hudi::field::{bad_value, why_missing};
use crate::table::hudi::options::LOGICAL_TIMESTAMPS;
use crate::table::hudi::{KeyError, KeyErrorKind, Role};
use crate::value::{ColumnType, Field, Logical, Shape, Value};

/// 1582-10-15 and 1900-01-01. Spark will not choose between two calendars for what is earlier.
const FIRST_DAY: i32 = -141_427;
const FIRST_MICROS: i64 = -2_208_988_800_000_000;
pub(super) const MAX_PRECISION: u32 = 38;
/// Up to this precision, Spark keeps a decimal in a long.
const LONG_PRECISION: u32 = 18;

pub(super) fn see<'a>(view: &View, cell: Cell<'_, 'a>) -> Result<Field<'a>, KeyError> {
    let field = from_avro(view, cell)?;
    match view.reads_row(cell.role) {
        true => by_row_writer(view, cell, field),
        false => Ok(field),
    }
}

/// The field as an Avro record would hold it after a pass through a row.
fn from_avro<'a>(view: &View, cell: Cell<'_, 'a>) -> Result<Field<'a>, KeyError> {
    const STRUCT: &str = ", which Spark makes a struct of member0, member1 and so on; lakekey has no \
        key for it, and Hudi mostly fails on it";
    let name = cell.name;
    let (value, logical) = match (cell.column, cell.field) {
        (ColumnType::Clashing, _) => return Err(cell.refuse(STRUCT)),
        (ColumnType::UnderMixed, _)
            if view.route == Route::SparkRows || !view.release.reads_under_spark_unions() =>
        {
            return Err(cell.refuse(STRUCT));
        }
        (ColumnType::Absent, Field::NullParent) => return Ok(Field::Absent { depth: 0 }),
        (ColumnType::Plain(Logical::LocalTimestampMillis | Logical::LocalTimestampMicros), _)
            if !view.release.takes_local_timestamps() =>
        {
            return Err(
                cell.refuse(", for which Spark has a type that this release of Hudi refuses")
            );
        }
        (ColumnType::Decimal { precision }, _) if precision > MAX_PRECISION => {
            return Err(cell.refuse(" of over 38 digits, for which Spark has no type"));
        }
        (_, Field::Found { value, logical, .. }) => (value, logical),
        (_, field) => return Ok(field),
    };
    let too_old = |first: &str| {
        bad_value(format!(
            "field {name:?} is before {first}, which Spark's from_avro refuses by default"
        ))
    };
    let (value, logical) = match (cell.column, value, logical) {
        (_, Value::Null, _) => (value, Logical::None),
        (ColumnType::Mixed, ..) => return Err(cell.refuse(STRUCT)),
        (ColumnType::Widening, Value::Float(narrow), _) => {
            (Value::Double(narrow.into()), Logical::None)
        }
        (ColumnType::Widening, ..) => (value, Logical::None),
        (ColumnType::Decimal { precision }, Value::Bytes(bytes) | Value::Fixed(bytes), _) => {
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
            (Value::Bytes(bytes), logical)
        }
        (_, Value::Fixed(bytes), _) => (Value::Bytes(bytes), logical),
        (_, Value::Enum(symbol), _) => (Value::String(symbol.as_bytes()), logical),
        (_, Value::Int(..FIRST_DAY), Logical::Date) => return Err(too_old("1582-10-15")),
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
        (Value::Long(..FIRST_MICROS), Logical::TimestampMicros) => Err(too_old("1900")),
        _ => Ok(found(value, logical)),
    }
}

/// `field` is what `from_avro` made of the cell.
fn by_row_writer<'a>(
    view: &View,
    cell: Cell<'_, 'a>,
    field: Field<'a>,
) -> Result<Field<'a>, KeyError> {
    let (name, role) = (cell.name, cell.role);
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
            if view.kind == Kind::Nonpartitioned && view.key_fields() > 1 =>
        {
            let why =
                "and under the Nonpartitioned generator Spark's row writer needs every key field";
            Err(fail(
                KeyErrorKind::MissingKey,
                &format!("{}, {why}", why_missing(field)),
            ))
        }
        (Value::Bytes(_), Logical::None, _) => Err(cell.refuse(
            ", for which Spark's row writer prints an address in memory that differs each time",
        )),
        (Value::Bytes(_), _, Role::Timestamp) => {
            Err(cell.refuse(", which Spark's row writer does not take for a time"))
        }
        (_, Logical::TimestampMicros, Role::Timestamp) if !view.as_instants => {
            Err(cell.refuse(&format!(
                ", which Spark's row writer takes for a time only with {LOGICAL_TIMESTAMPS} on"
            )))
        }
        (Value::String(bytes), ..) if keeps_bytes(view, role) && str::from_utf8(bytes).is_err() => {
            let why = "is not UTF-8, and Spark's row writer would store its bytes as they are";
            Err(fail(KeyErrorKind::BadValue, why))
        }
        _ => Ok(found(value, logical)),
    }
}

/// Whether the row writer copies a string without decoding it.
fn keeps_bytes(view: &View, role: Role) -> bool {
    role == Role::Key || role == Role::Partition && !view.url_encode && view.kind != Kind::Custom
}

/// Streamer turns a transformer's rows into Avro by a target schema if it has one, and else by
/// Spark's types. Only what comes out the same both ways is certain.
pub(super) fn through_transformer<'a>(
    view: &View,
    cell: Cell<'_, 'a>,
) -> Result<Field<'a>, KeyError> {
    let Field::Found {
        value,
        logical,
        shape,
    } = cell.field
    else {
        return Ok(cell.field);
    };
    match (value, logical) {
        _ if shape != Shape::Plain || cell.column == ColumnType::UnderMixed => {}
        (Value::Fixed(_), Logical::None) | (_, Logical::LocalTimestampMillis) => {}
        (_, Logical::TimestampMillis) if !view.as_instants => {}
        _ => return Ok(cell.field),
    }
    Err(cell.refuse(
        ", whose text after Streamer's transformer depends on a target schema that lakekey does not see",
    ))
}
