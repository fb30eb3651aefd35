//! How the settings expect a field's time to be written, and what else a bad one may mean.

use crate::avro::Schema;
use crate::avro::schema::Type;
use crate::convert::iso_instant_ms;
use crate::enrich::mend_rule::{CompiledRule, Remedy};
use crate::enrich::settings::EnrichSettings;
use crate::hudi::{Role, Table, TextInput, TimestampInput};
use crate::java::zone::Zone;
use crate::json::Json;
use crate::table::event_time::{Unit, Window};
use crate::value::{Value, steps_of};

const NANOS_PER_MS: i128 = 1_000_000;

/// A time, in nanoseconds since 1970.
#[derive(Clone, Copy)]
pub(crate) struct Instant {
    nanos: i128,
    /// Whether it was read from a date with no time of day.
    is_date: bool,
}

/// How one field holds its time.
#[derive(Clone, Copy)]
pub(crate) struct Spelling {
    /// `None` for text.
    unit: Option<Unit>,
    /// Whether text is in the table's input formats, and not in ISO 8601.
    has_table_formats: bool,
    /// Whether the schema or the settings say that the field is a time.
    pub is_declared: bool,
}

/// The settings by which times are judged.
#[derive(Clone, Copy)]
pub(crate) struct Clock<'a> {
    pub table: &'a Table,
    pub window: Window,
}

impl Spelling {
    /// `None` if the schema has no such field, or one that cannot hold a time. A number whose unit
    /// nothing declares is expected in that of the path, or else in milliseconds.
    pub(crate) fn of(
        table: &Table,
        settings: &EnrichSettings,
        schema: &Schema,
        row: &[String],
        name: &str,
    ) -> Option<Self> {
        let column = schema.column(&[row, &steps_of(name)].concat())?;
        let types = column.types();
        let is_text = types.iter().any(|kind| matches!(kind, Type::String));
        let is_number = types
            .iter()
            .any(|kind| matches!(kind, Type::Int(_) | Type::Long(_) | Type::Double));
        let is_in_path = table
            .fields()
            .iter()
            .any(|field| field.role == Role::Timestamp && field.name == name);
        let (of_path, has_formats) = match table.time_input() {
            Some(TimestampInput::Number(unit)) => (Some(*unit), false),
            input => (None, input.is_some()),
        };
        let stated = settings.time_fields.get(name).copied();
        let declared = column.time_type().map(Unit::from);
        let unit = declared
            .or(of_path.filter(|_| is_in_path))
            .or(stated)
            .or(of_path);
        (is_text || is_number).then_some(Self {
            unit: (is_number && !(is_text && has_formats))
                .then(|| unit.unwrap_or(Unit::Milliseconds)),
            has_table_formats: has_formats && (is_in_path || column.connect_name().is_none()),
            is_declared: is_in_path || stated.or(declared).is_some(),
        })
    }
}

fn nanos_in(unit: Unit) -> i128 {
    unit.to_ms(1_000_000).into()
}

impl Instant {
    fn at_ms(ms: i64) -> Self {
        Self {
            nanos: i128::from(ms) * NANOS_PER_MS,
            is_date: false,
        }
    }

    pub(crate) fn of_number(text: &str, unit: Unit) -> Option<Self> {
        let nanos = match text.parse::<i64>() {
            Ok(count) => i128::from(count) * nanos_in(unit),
            // A double holds today's seconds to the microsecond.
            Err(_) => {
                let micros = text.parse::<f64>().ok().filter(|n| n.is_finite())?
                    * (nanos_in(unit) as f64 / 1000.0);
                (micros.round() as i128).checked_mul(1000)?
            }
        };
        Some(Self {
            nanos,
            is_date: false,
        })
    }

    fn ms(self) -> Option<i64> {
        self.nanos.div_euclid(NANOS_PER_MS).try_into().ok()
    }
}

impl<'a> Clock<'a> {
    pub(crate) fn is_plausible(self, instant: &Instant) -> bool {
        instant.ms().is_some_and(|ms| self.window.contains(ms))
    }

    fn formats(self, spelling: Spelling) -> Option<&'a TextInput> {
        match self.table.time_input()? {
            TimestampInput::Text(input) if spelling.has_table_formats => Some(input),
            _ => None,
        }
    }

    /// The time of a value that is good as it is.
    #[inline]
    pub(crate) fn good_time(self, spelling: Spelling, value: Value<'_>) -> Option<Instant> {
        let count = |count: i128, unit| Instant {
            nanos: count.saturating_mul(nanos_in(unit)),
            is_date: false,
        };
        let instant = match (value, spelling.unit) {
            (Value::Int(number), Some(unit)) => count(number.into(), unit),
            (Value::Long(number), Some(unit)) => count(number.into(), unit),
            (Value::Double(number), Some(unit)) => count(number as i128, unit),
            (Value::String(text), None) => Instant::at_ms(match self.formats(spelling) {
                Some(input) => input.parse(text).ok()?.instant_ms,
                None => iso_instant_ms(str::from_utf8(text).ok()?)?,
            }),
            _ => return None,
        };
        self.is_plausible(&instant).then_some(instant)
    }

    /// The one plausible time that the rule can read in a bad value. Text with no offset is read in
    /// the zone of the table's input formats, or else in UTC.
    pub(crate) fn reread(
        self,
        rule: &CompiledRule,
        spelling: Spelling,
        value: &Json<'_>,
    ) -> Option<(Instant, Remedy)> {
        let (Json::Number(text) | Json::String(text)) = value else {
            return None;
        };
        let utc = Zone::utc();
        let zone = self.formats(spelling).map_or(&utc, |input| &input.read_in);
        let in_units = rule
            .rule
            .units
            .iter()
            .filter_map(|unit| Some((Instant::of_number(text, *unit)?, Remedy::Units)));
        let in_formats = rule.formats.iter().filter_map(|(pattern, parser)| {
            let ms = parser.parse(text.as_bytes(), zone).ok()?.instant_ms;
            let is_date = !pattern.uses("HhKk");
            Some((
                Instant {
                    is_date,
                    ..Instant::at_ms(ms)
                },
                Remedy::Formats,
            ))
        });
        let mut readings = in_units
            .chain(in_formats)
            .filter(|(instant, _)| self.is_plausible(instant));
        let first = readings.next()?;
        readings
            .all(|(other, _)| other.nanos == first.0.nanos)
            .then_some(first)
    }

    /// The time as the field should have held it.
    pub(crate) fn spell(self, spelling: Spelling, instant: Instant) -> Option<Json<'static>> {
        if let Some(unit) = spelling.unit {
            let count = i64::try_from(instant.nanos.div_euclid(nanos_in(unit))).ok()?;
            return Some(Json::Number(count.to_string().into()));
        }
        let mut text = String::new();
        match (
            self.formats(spelling),
            jiff::Timestamp::from_nanosecond(instant.nanos).ok()?,
        ) {
            (Some(input), _) => input.formats[0]
                .0
                .print(&mut text, instant.ms()?, &input.read_in),
            (None, time) if instant.is_date => text = time.strftime("%F").to_string(),
            (None, time) => text = time.to_string(),
        }
        Some(Json::String(text.into()))
    }

    /// A rule's constant. For a time it may be ISO text, whatever the field holds.
    pub(crate) fn constant(
        self,
        spelling: Option<Spelling>,
        is_time: bool,
        text: &str,
    ) -> Json<'static> {
        let respelled = spelling.and_then(|spelling| {
            let is_as_expected = match self.formats(spelling) {
                _ if spelling.unit.is_some() => false,
                Some(input) => !is_time || input.parse(text.as_bytes()).is_ok(),
                None => true,
            };
            self.spell(
                spelling,
                Instant::at_ms(iso_instant_ms(text).filter(|_| !is_as_expected)?),
            )
        });
        respelled.unwrap_or_else(|| Json::String(text.to_owned().into()))
    }
}
