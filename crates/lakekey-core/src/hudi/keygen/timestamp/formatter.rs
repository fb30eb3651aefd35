//! Formats a timestamp field into the partition path.

use super::diagnose;
use super::input::TimestampInput;
use crate::hudi::keygen::error::KeyError;
use crate::hudi::keygen::field_formatter::{FieldFormatter, JavaValue};
use crate::java::date_pattern::Pattern;
use crate::java::zone::Zone;
use crate::table::Keys;
use crate::table::event_time::Window;
use crate::value::{Field, Value};

pub(crate) struct TimestampFormatter {
    pub input: TimestampInput,
    pub output: Pattern,
    /// The zone that numbers and logical timestamps are printed in.
    pub zone: Zone,
    /// Whether `zone` is the JVM's default. Joda-Time then prints the least and the greatest long
    /// in UTC.
    pub zone_is_default: bool,
    /// The path segment for a null or absent field. `None` if Hudi throws on one.
    pub null_segment: Option<String>,
}

/// A time as a record would hold it.
pub(crate) enum EncodedTime {
    Number(i64),
    Text(String),
}

impl TimestampFormatter {
    /// Encodes an instant in the configured unit, or in the first input format.
    pub(crate) fn write(&self, ms: i64) -> EncodedTime {
        match &self.input {
            TimestampInput::Number(unit) => EncodedTime::Number(match unit.to_ms(1) {
                0 => ms * (1_000_000 / unit.to_ms(1_000_000)),
                unit_ms => ms / unit_ms,
            }),
            TimestampInput::Text(input) => {
                let mut text = String::new();
                input.formats[0].0.print(&mut text, ms, &input.read_in);
                EncodedTime::Text(text)
            }
        }
    }

    /// Appends the field's time to the path, and notes whether it is plausible.
    #[inline]
    pub(crate) fn push(
        &self,
        name: &str,
        field: Field<'_>,
        window: Window,
        formatter: &FieldFormatter,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        let parsed;
        let (ms, zone, count) = match (formatter.java_value(name, field)?, &self.input) {
            (JavaValue::Null | JavaValue::Absent, _) => {
                let bad = diagnose::missing(name, field);
                let Some(segment) = &self.null_segment else {
                    return Err(bad.into());
                };
                out.partition_path.push_str(segment);
                out.bad_timestamp.get_or_insert(bad);
                return Ok(());
            }
            (JavaValue::Timestamp { ms }, _) => (ms, &self.zone, None),
            (JavaValue::Plain(Value::String(bytes)), TimestampInput::Text(input)) => {
                parsed = input
                    .parse(bytes)
                    .map_err(|error| diagnose::unparseable(name, bytes, error, input))?;
                (parsed.instant_ms, input.print_zone(&parsed), None)
            }
            (object, TimestampInput::Number(unit)) => {
                let count = count_of(object)
                    .ok_or_else(|| diagnose::wrong_type(name, field, &self.input, window))?;
                (unit.to_ms(count), &self.zone, Some((count, *unit)))
            }
            (_, TimestampInput::Text(_)) => {
                return Err(diagnose::wrong_type(name, field, &self.input, window).into());
            }
        };
        if self.zone_is_default && (ms == i64::MAX || ms == i64::MIN) {
            self.output.print(&mut out.partition_path, ms, &Zone::utc());
        } else {
            self.output.print(&mut out.partition_path, ms, zone);
        }
        if window.contains(ms) {
            out.event_time_ms.get_or_insert(ms);
        } else if out.bad_timestamp.is_none() {
            out.bad_timestamp = Some(diagnose::implausible(name, field, ms, count, window));
        }
        Ok(())
    }

    /// Whether `text` is the start of 1970, as an instant or on the clocks of its zone.
    pub(crate) fn is_epoch(&self, text: &[u8]) -> bool {
        let TimestampInput::Text(input) = &self.input else {
            return false;
        };
        let reads_as_zero = |zone: &Zone| {
            let mut results = input
                .formats
                .iter()
                .map(|(_, parser)| parser.parse(text, zone));
            results.any(|parsed| parsed.is_ok_and(|parsed| parsed.instant_ms == 0))
        };
        reads_as_zero(&input.read_in) || reads_as_zero(&Zone::utc())
    }

    pub(crate) fn describe(&self) -> String {
        let (input, zone) = match &self.input {
            TimestampInput::Number(unit) => (unit.as_str().to_owned(), self.zone.id()),
            TimestampInput::Text(input) => {
                let own = input.formats.iter().any(|(format, _)| format.uses("zZ"));
                let zone = input.print_in.as_ref().or((!own).then_some(&input.read_in));
                (
                    input.format_list(),
                    zone.map_or("its own zone".into(), Zone::id),
                )
            }
        };
        format!("{input} as {} in {zone}", self.output.canonical())
    }
}

/// Java's `longValue`. A date counts as its day number, whatever the configured unit.
#[inline]
fn count_of(object: JavaValue<'_>) -> Option<i64> {
    Some(match object {
        JavaValue::Plain(Value::Long(count)) | JavaValue::Date { days: count } => count,
        JavaValue::Plain(Value::Int(count)) => count.into(),
        JavaValue::Plain(Value::Float(count)) => count as i64,
        JavaValue::Plain(Value::Double(count)) => count as i64,
        JavaValue::Decimal(decimal) => decimal.long_value(),
        _ => return None,
    })
}
