//! The text that Hudi makes of a field's value.

use super::error::{KeyError, bad_value, unsupported};
use crate::hudi::options::names::LOGICAL_TIMESTAMPS;
use crate::hudi::options::setup::Setup;
use crate::java::number::{self, Decimal, MAX_DECIMAL_BYTES};
use crate::java::zone::JdkZone;
use crate::java::{calendar, float, text};
use crate::value::{Field, Logical, Shape, Value};

/// What a null, empty or absent partition value becomes.
pub(crate) const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The Java object that Hudi holds once it has applied a field's logical type.
#[derive(Clone, Copy)]
pub(crate) enum JavaValue<'a> {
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

/// Turns fields into Java values and text, by the rules of one release and one writer.
pub(crate) struct FieldFormatter {
    reads_two_type_unions: bool,
    /// The JVM's zone, if logical timestamps become `java.sql.Timestamp`s.
    pub timestamp_zone: Option<JdkZone>,
    /// Whether timestamps and decimals are Flink's own objects.
    for_flink: bool,
}

impl FieldFormatter {
    pub(crate) fn new(setup: &mut Setup<'_>) -> Self {
        let timestamp_zone = setup.flag(LOGICAL_TIMESTAMPS).then(|| {
            let usage = format!("with {LOGICAL_TIMESTAMPS} on, Hudi prints timestamp fields");
            JdkZone::new(setup.rely_on_jvm_zone(&usage))
        });
        Self {
            reads_two_type_unions: setup.release.reads_two_type_unions,
            timestamp_zone,
            for_flink: false,
        }
    }

    /// Formats the values of Spark's rows, as a JVM in `zone` does.
    pub(crate) fn for_spark_rows(zone: JdkZone) -> Self {
        Self {
            reads_two_type_unions: false,
            timestamp_zone: Some(zone),
            for_flink: false,
        }
    }

    pub(crate) fn for_flink_rows() -> Self {
        Self {
            reads_two_type_unions: false,
            timestamp_zone: None,
            for_flink: true,
        }
    }

    #[inline(always)]
    pub(super) fn java_value<'a>(
        &self,
        name: &str,
        field: Field<'a>,
    ) -> Result<JavaValue<'a>, KeyError> {
        match field {
            Field::Found {
                value: Value::Null, ..
            }
            | Field::NullParent => Ok(JavaValue::Null),
            Field::Found {
                value,
                logical: Logical::None,
                shape: Shape::Plain,
            } => Ok(JavaValue::Plain(value)),
            Field::Found {
                value,
                logical,
                shape,
            } => self.convert(name, value, logical, shape),
            Field::Absent { .. } | Field::NotARecord => Ok(JavaValue::Absent),
        }
    }

    fn convert<'a>(
        &self,
        name: &str,
        value: Value<'a>,
        logical: Logical,
        shape: Shape,
    ) -> Result<JavaValue<'a>, KeyError> {
        if shape == Shape::OtherUnion || (shape == Shape::Pair && !self.reads_two_type_unions) {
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
                self.push_object(name, JavaValue::Plain(value), &mut text)?;
                text.parse()
                    .ok()
                    .filter(|_| !matches!(value, Value::Bytes(_)))
                    .ok_or_else(mismatch)
            }
        };
        let as_instant = self.timestamp_zone.is_some();
        Ok(match (logical, value) {
            (Logical::Date, _) => JavaValue::Date { days: count()? },
            (Logical::TimestampMillis, _) if as_instant => JavaValue::Timestamp { ms: count()? },
            (Logical::TimestampMicros, _) if as_instant => JavaValue::Timestamp { ms: count()? / 1000 },
            (Logical::TimestampMillis, Value::Long(ms)) if self.for_flink => JavaValue::LocalTime { ms, micros: 0 },
            (Logical::TimestampMicros, Value::Long(count)) if self.for_flink => JavaValue::LocalTime {
                ms: count.div_euclid(1000),
                micros: count.rem_euclid(1000),
            },
            (Logical::Decimal { scale }, Value::Bytes(bytes) | Value::Fixed(bytes)) => {
                JavaValue::Decimal(Decimal::new(bytes, scale).ok_or_else(|| {
                    bad_value(format!(
                        "field {name:?} is a decimal of {} bytes; it must have 1 to {MAX_DECIMAL_BYTES}",
                        bytes.len()
                    ))
                })?)
            }
            (Logical::Decimal { .. }, _) => return Err(mismatch()),
            _ => JavaValue::Plain(value),
        })
    }

    /// Appends the field's text. Returns false if the field is null or absent.
    #[inline(always)]
    pub(crate) fn push(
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
        let object = self.java_value(name, field)?;
        self.push_object(name, object, out)?;
        Ok(!matches!(object, JavaValue::Null | JavaValue::Absent))
    }

    fn push_object(
        &self,
        name: &str,
        object: JavaValue<'_>,
        out: &mut String,
    ) -> Result<(), KeyError> {
        match object {
            JavaValue::Null | JavaValue::Absent | JavaValue::Plain(Value::Null) => {}
            JavaValue::Plain(Value::Boolean(value)) => {
                out.push_str(if value { "true" } else { "false" })
            }
            JavaValue::Plain(Value::Int(value)) => number::push_integer(out, value),
            JavaValue::Plain(Value::Long(value)) => number::push_integer(out, value),
            JavaValue::Plain(Value::Float(value)) => float::push_float(out, value),
            JavaValue::Plain(Value::Double(value)) => float::push_double(out, value),
            JavaValue::Plain(Value::String(bytes)) => text::push_utf8(out, bytes),
            JavaValue::Plain(Value::Enum(symbol)) => out.push_str(symbol),
            JavaValue::Plain(Value::Bytes(bytes)) => number::push_hex(out, bytes),
            JavaValue::Plain(Value::Fixed(bytes)) => number::push_byte_list(out, bytes),
            JavaValue::Plain(value @ (Value::Record | Value::Array | Value::Map)) => {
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
            JavaValue::Date { days } => {
                if !calendar::push_local_date(out, days) {
                    return Err(bad_value(format!("field {name:?} is no date: day {days}")));
                }
            }
            JavaValue::Timestamp { ms } => {
                if let Some(zone) = &self.timestamp_zone {
                    calendar::push_sql_timestamp(out, ms, zone);
                }
            }
            JavaValue::LocalTime { ms, micros } => calendar::push_local_date_time(out, ms, micros),
            JavaValue::Decimal(decimal) if self.for_flink => decimal.push_plain(out),
            JavaValue::Decimal(decimal) => decimal.push(out),
        }
        Ok(())
    }
}

/// Why a field has no value, as a phrase that follows its name in a message.
pub(crate) fn why_missing(field: Field<'_>) -> &'static str {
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
pub(crate) fn type_name(value: Value<'_>, logical: Logical) -> &'static str {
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
