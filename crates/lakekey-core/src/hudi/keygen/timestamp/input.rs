//! How a timestamp field is read: as a number in some unit, or as text in some formats.

use crate::hudi::options::names::{INPUT_FORMAT, SCALAR_UNIT, TIMESTAMP_TYPE};
use crate::java::date_pattern::{ParseError, Parsed, Parser, Pattern};
use crate::java::zone::Zone;
use crate::table::event_time::Unit;
use crate::value::Logical;

pub(crate) enum TimestampInput {
    Number(Unit),
    Text(TextInput),
}

pub(crate) struct TextInput {
    pub formats: Vec<(Pattern, Parser)>,
    /// The zone in which to read text that has no offset or zone of its own.
    pub read_in: Zone,
    /// `None` prints each time in the zone that it was read in.
    pub print_in: Option<Zone>,
    /// The first format, untrimmed. Hudi prints its substitute for a null with it.
    pub null_format: Pattern,
}

impl TimestampInput {
    pub(crate) fn unit(&self) -> Option<Unit> {
        match self {
            Self::Number(unit) => Some(*unit),
            Self::Text(_) => None,
        }
    }
}

impl TextInput {
    pub(crate) fn parse(&self, text: &[u8]) -> Result<Parsed, ParseError> {
        let mut results = self
            .formats
            .iter()
            .map(|(_, parser)| parser.parse(text, &self.read_in));
        results
            .find(|result| !matches!(result, Err(ParseError::NoMatch)))
            .unwrap_or(Err(ParseError::NoMatch))
    }

    pub(super) fn print_zone<'a>(&'a self, parsed: &'a Parsed) -> &'a Zone {
        self.print_in
            .as_ref()
            .or(parsed.zone.as_ref())
            .unwrap_or(&self.read_in)
    }

    /// The path segment for a null. Hudi prints the instant 1 ms in `zone`, and treats that text as
    /// the field's value.
    pub(crate) fn null_segment(&self, zone: &Zone, output: &Pattern) -> Option<String> {
        let mut substitute = String::new();
        self.null_format.print(&mut substitute, 1, zone);
        let parsed = self
            .parse(substitute.as_bytes())
            .ok()
            .filter(|_| self.null_format.can_print_in(zone))?;
        let mut segment = String::new();
        output.print(&mut segment, parsed.instant_ms, self.print_zone(&parsed));
        Some(segment)
    }

    /// What a null would give if every zone were UTC.
    pub(crate) fn null_segment_in_utc(&self, output: &Pattern) -> Option<String> {
        let in_utc = Self {
            formats: self.formats.clone(),
            read_in: Zone::utc(),
            print_in: None,
            null_format: self.formats[0].0.clone(),
        };
        in_utc.null_segment(&Zone::utc(), output)
    }

    /// The formats, joined by "or". That is unambiguous, since `o` and `r` are not pattern letters
    /// and so are quoted in a pattern.
    pub(super) fn format_list(&self) -> String {
        self.formats
            .iter()
            .map(|(format, _)| format.canonical())
            .collect::<Vec<_>>()
            .join(" or ")
    }
}

/// The value of `timestamp.type` that reads this unit.
pub(crate) fn setting_for(unit: Unit) -> String {
    match unit {
        Unit::Seconds => "UNIX_TIMESTAMP".into(),
        Unit::Milliseconds => "EPOCHMILLISECONDS".into(),
        Unit::Microseconds => "EPOCHMICROSECONDS (or SCALAR with the unit microseconds)".into(),
        _ => format!("SCALAR with the unit {}", unit.as_str()),
    }
}

/// The options that select the unit or the input format that `fits` names.
pub(crate) fn options_for(fits: &str) -> Vec<(&'static str, &str)> {
    match fits.parse().ok() {
        Some(Unit::Seconds) => vec![(TIMESTAMP_TYPE, "UNIX_TIMESTAMP")],
        Some(Unit::Milliseconds) => vec![(TIMESTAMP_TYPE, "EPOCHMILLISECONDS")],
        Some(_) => vec![(TIMESTAMP_TYPE, "SCALAR"), (SCALAR_UNIT, fits)],
        None => vec![(TIMESTAMP_TYPE, "DATE_STRING"), (INPUT_FORMAT, fits)],
    }
}

/// The unit that a schema declares, and that Hudi disregards.
pub(crate) fn unit_of(logical: Logical) -> Option<Unit> {
    match logical {
        Logical::Date => Some(Unit::Days),
        Logical::TimestampMillis | Logical::LocalTimestampMillis => Some(Unit::Milliseconds),
        Logical::TimestampMicros | Logical::LocalTimestampMicros => Some(Unit::Microseconds),
        Logical::None | Logical::Decimal { .. } => None,
    }
}
