//! The fields that a generator reads, and the text that Hudi makes of their values.

use std::ops::{Deref, DerefMut};

use super::options::LOGICAL_TIMESTAMPS;
use super::{KeyError, KeyErrorKind, Setup};
use crate::java::number::{self, Decimal, MAX_DECIMAL_BYTES};
use crate::java::zone::JdkZone;
use crate::java::{calendar, float, text};
use crate::value::{Field, Logical, Shape, Value};

/// What a null, empty or absent partition value becomes.
pub(crate) const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Key,
    Partition,
    Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WantedField {
    /// As the options spell it.
    pub name: String,
    pub steps: Vec<String>,
    pub(crate) role: Role,
    /// An option by which Hudi Streamer may make this column, or change it.
    pub(super) made_by: Option<String>,
}

/// The wanted fields in slot order.
#[derive(Default)]
pub(super) struct Wanted(Vec<WantedField>);

/// A wanted field, as the part that asked for it knows it.
pub(super) struct Slot {
    pub index: usize,
    pub name: String,
}

impl Slot {
    /// The name without the trailing dots that Hudi's lookup ignores.
    pub(super) fn looked_up(&self) -> &str {
        self.name.trim_end_matches('.')
    }
}

impl Wanted {
    pub(super) fn add(&mut self, name: &str, role: Role) -> Slot {
        let steps = name
            .trim_end_matches('.')
            .split('.')
            .map(str::to_owned)
            .collect();
        self.0.push(WantedField {
            name: name.to_owned(),
            steps,
            role,
            made_by: None,
        });
        Slot {
            index: self.0.len() - 1,
            name: name.to_owned(),
        }
    }

    pub(super) fn names(&self, role: Role) -> Vec<&str> {
        self.iter()
            .filter(|field| field.role == role)
            .map(|field| field.name.as_str())
            .collect()
    }
}

impl Deref for Wanted {
    type Target = [WantedField];

    fn deref(&self) -> &[WantedField] {
        &self.0
    }
}

impl DerefMut for Wanted {
    fn deref_mut(&mut self) -> &mut [WantedField] {
        &mut self.0
    }
}

/// The Java object that Hudi holds once it has applied a field's logical type.
#[derive(Clone, Copy)]
pub(super) enum Object<'a> {
    Plain(Value<'a>),
    Date {
        days: i64,
    },
    Timestamp {
        ms: i64,
    },
    /// Flink's timestamp, which has no zone.
    LocalTime {
        ms: i64,
        micros: i64,
    },
    Decimal(Decimal<'a>),
    /// A null, or a field under one.
    Null,
    Absent,
}

/// Turns fields into objects and text by the rules of one release and one writer.
pub(super) struct FieldText {
    reads_pairs: bool,
    /// The JVM's zone, if logical timestamps become `java.sql.Timestamp`s.
    pub timestamp_zone: Option<JdkZone>,
    /// Whether timestamps and decimals are Flink's own objects.
    of_flink: bool,
}

impl FieldText {
    pub(super) fn new(setup: &mut Setup<'_>) -> Self {
        let timestamp_zone = setup.flag(LOGICAL_TIMESTAMPS).then(|| {
            let usage = format!("with {LOGICAL_TIMESTAMPS} on, Hudi prints timestamp fields");
            JdkZone::new(setup.rely_on_jvm_zone(&usage))
        });
        Self {
            reads_pairs: setup.release.reads_pairs,
            timestamp_zone,
            of_flink: false,
        }
    }

    /// For the values in Spark's rows, in a JVM in `zone`.
    pub(super) fn of_spark_rows(zone: JdkZone) -> Self {
        Self {
            reads_pairs: false,
            timestamp_zone: Some(zone),
            of_flink: false,
        }
    }

    pub(super) fn of_flink_rows() -> Self {
        Self {
            reads_pairs: false,
            timestamp_zone: None,
            of_flink: true,
        }
    }

    #[inline(always)]
    pub(super) fn object<'a>(&self, name: &str, field: Field<'a>) -> Result<Object<'a>, KeyError> {
        match field {
            Field::Found {
                value: Value::Null, ..
            }
            | Field::NullParent => Ok(Object::Null),
            Field::Found {
                value,
                logical: Logical::None,
                shape: Shape::Plain,
            } => Ok(Object::Plain(value)),
            Field::Found {
                value,
                logical,
                shape,
            } => self.convert(name, value, logical, shape),
            Field::Absent { .. } | Field::NotARecord => Ok(Object::Absent),
        }
    }

    fn convert<'a>(
        &self,
        name: &str,
        value: Value<'a>,
        logical: Logical,
        shape: Shape,
    ) -> Result<Object<'a>, KeyError> {
        if shape == Shape::OtherUnion || (shape == Shape::Pair && !self.reads_pairs) {
            return Err(unsupported(format!(
                "field {name:?} is a union that Hudi cannot read: it takes only null and one other type"
            )));
        }
        let mismatch = || {
            let found = type_name(value, Logical::None);
            bad_value(format!(
                "field {name:?} holds {found} that does not fit its logical type"
            ))
        };
        // In a union of two, Hudi applies the first branch's type to the text of either.
        let count = || match value {
            Value::Int(count) => Ok(i64::from(count)),
            Value::Long(count) => Ok(count),
            _ => {
                let mut text = String::new();
                self.push_object(name, Object::Plain(value), &mut text)?;
                text.parse()
                    .ok()
                    .filter(|_| !matches!(value, Value::Bytes(_)))
                    .ok_or_else(mismatch)
            }
        };
        let as_instant = self.timestamp_zone.is_some();
        Ok(match (logical, value) {
            (Logical::Date, _) => Object::Date { days: count()? },
            (Logical::TimestampMillis, _) if as_instant => Object::Timestamp { ms: count()? },
            (Logical::TimestampMicros, _) if as_instant => Object::Timestamp { ms: count()? / 1000 },
            (Logical::TimestampMillis, Value::Long(ms)) if self.of_flink => Object::LocalTime { ms, micros: 0 },
            (Logical::TimestampMicros, Value::Long(count)) if self.of_flink => Object::LocalTime {
                ms: count.div_euclid(1000),
                micros: count.rem_euclid(1000),
            },
            (Logical::Decimal { scale }, Value::Bytes(bytes) | Value::Fixed(bytes)) => {
                Object::Decimal(Decimal::new(bytes, scale).ok_or_else(|| {
                    bad_value(format!(
                        "field {name:?} is a decimal of {} bytes; it must have 1 to {MAX_DECIMAL_BYTES}",
                        bytes.len()
                    ))
                })?)
            }
            (Logical::Decimal { .. }, _) => return Err(mismatch()),
            _ => Object::Plain(value),
        })
    }

    /// Appends the field's text. Returns whether there was a value, which may have no text.
    #[inline(always)]
    pub(super) fn push(
        &self,
        name: &str,
        field: Field<'_>,
        out: &mut String,
    ) -> Result<bool, KeyError> {
        let Field::Found {
            value,
            logical: Logical::None,
            shape: Shape::Plain,
        } = field
        else {
            return self.push_any(name, field, out);
        };
        match value {
            Value::String(bytes) => text::push_utf8(out, bytes),
            Value::Long(value) => number::push_integer(out, value),
            _ => return self.push_any(name, field, out),
        }
        Ok(true)
    }

    fn push_any(&self, name: &str, field: Field<'_>, out: &mut String) -> Result<bool, KeyError> {
        let object = self.object(name, field)?;
        self.push_object(name, object, out)?;
        Ok(!matches!(object, Object::Null | Object::Absent))
    }

    fn push_object(
        &self,
        name: &str,
        object: Object<'_>,
        out: &mut String,
    ) -> Result<(), KeyError> {
        match object {
            Object::Null | Object::Absent | Object::Plain(Value::Null) => {}
            Object::Plain(Value::Boolean(value)) => {
                out.push_str(if value { "true" } else { "false" })
            }
            Object::Plain(Value::Int(value)) => number::push_integer(out, value),
            Object::Plain(Value::Long(value)) => number::push_integer(out, value),
            Object::Plain(Value::Float(value)) => float::push_float(out, value),
            Object::Plain(Value::Double(value)) => float::push_double(out, value),
            Object::Plain(Value::String(bytes)) => text::push_utf8(out, bytes),
            Object::Plain(Value::Enum(symbol)) => out.push_str(symbol),
            Object::Plain(Value::Bytes(bytes)) => number::push_hex(out, bytes),
            Object::Plain(Value::Fixed(bytes)) => number::push_byte_list(out, bytes),
            Object::Plain(value @ (Value::Record | Value::Array | Value::Map)) => {
                let advice = if value == Value::Record {
                    "a field inside it, with a dot"
                } else {
                    "a scalar field"
                };
                return Err(unsupported(format!(
                    "field {name:?} is {}: Hudi would use Java's debugging text for it, which \
                     depends on the writer's libraries. Name {advice}",
                    type_name(value, Logical::None)
                )));
            }
            Object::Date { days } => {
                if !calendar::push_local_date(out, days) {
                    return Err(bad_value(format!("field {name:?} is no date: day {days}")));
                }
            }
            Object::Timestamp { ms } => {
                if let Some(zone) = &self.timestamp_zone {
                    calendar::push_sql_timestamp(out, ms, zone);
                }
            }
            Object::LocalTime { ms, micros } => calendar::push_local_date_time(out, ms, micros),
            Object::Decimal(decimal) if self.of_flink => decimal.push_plain(out),
            Object::Decimal(decimal) => decimal.push(out),
        }
        Ok(())
    }
}

/// Why a field has no value, to follow its name in a message.
pub(super) fn why_missing(field: Field<'_>) -> &'static str {
    match field {
        Field::Found {
            value: Value::Null, ..
        } => "is null",
        Field::Found { .. } => "is empty",
        Field::Absent { .. } => "is not in the record's schema",
        Field::NullParent => "lies under a null",
        Field::NotARecord => "lies under a value that is not a record",
    }
}

/// The Avro type with its article.
pub(super) fn type_name(value: Value<'_>, logical: Logical) -> &'static str {
    match (logical, value) {
        (Logical::Date, _) => "a date",
        (Logical::TimestampMillis, _) => "a timestamp-millis long",
        (Logical::TimestampMicros, _) => "a timestamp-micros long",
        (Logical::LocalTimestampMillis, _) => "a local-timestamp-millis long",
        (Logical::LocalTimestampMicros, _) => "a local-timestamp-micros long",
        (Logical::Decimal { .. }, _) => "a decimal",
        (_, Value::Null) => "a null",
        (_, Value::Boolean(_)) => "a boolean",
        (_, Value::Int(_)) => "an int",
        (_, Value::Long(_)) => "a long",
        (_, Value::Float(_)) => "a float",
        (_, Value::Double(_)) => "a double",
        (_, Value::String(_)) => "a string",
        (_, Value::Enum(_)) => "an enum",
        (_, Value::Bytes(_)) => "a bytes value",
        (_, Value::Fixed(_)) => "a fixed",
        (_, Value::Record) => "a record",
        (_, Value::Array) => "an array",
        (_, Value::Map) => "a map",
    }
}

pub(super) fn unsupported(message: String) -> KeyError {
    KeyError {
        kind: KeyErrorKind::UnsupportedType,
        message,
    }
}

pub(super) fn bad_value(message: String) -> KeyError {
    KeyError {
        kind: KeyErrorKind::BadValue,
        message,
    }
}
