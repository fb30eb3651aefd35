//! Says why a timestamp is bad, and which setting would have fitted it.

use std::sync::LazyLock;

use super::common_formats::fitting_format;
use super::input::{TextInput, TimestampInput, setting_for, unit_of};
use crate::hudi::keygen::field_formatter::{type_name, why_missing};
use crate::java::date_pattern::{ParseError, Pattern};
use crate::java::zone::Zone;
use crate::table::event_time::{BadTimestamp, Reason, Unit, Window};
use crate::value::{Field, Value};

static MESSAGE_FORMAT: LazyLock<Option<Pattern>> =
    LazyLock::new(|| Pattern::compile("yyyy-MM-dd HH:mm z").ok());

#[cold]
pub(crate) fn missing(name: &str, field: Field<'_>) -> BadTimestamp {
    let null = matches!(field, Field::Found { .. } | Field::NullParent);
    BadTimestamp {
        reason: if null { Reason::Null } else { Reason::Missing },
        message: format!(
            "timestamp field {name:?} {}; Hudi files such a record under the start of 1970",
            why_missing(field)
        ),
        fits: None,
        advice: None,
    }
}

#[cold]
pub(super) fn unparseable(
    name: &str,
    text: &[u8],
    error: ParseError,
    input: &TextInput,
) -> BadTimestamp {
    let formats = input.format_list();
    let (cause, fits) = match error {
        ParseError::NoMatch => (format!("does not match {formats}"), fitting_format(text)),
        ParseError::OutOfRange => (
            format!("is no real date or time as {formats}"),
            fitting_format(text),
        ),
        ParseError::Gap => (
            "names a time that the clocks of its zone skipped".into(),
            None,
        ),
    };
    BadTimestamp {
        reason: Reason::Unparseable,
        message: format!(
            "timestamp field {name:?} is {}, which {cause}",
            excerpt(text)
        ),
        fits: fits.map(str::to_owned),
        advice: fits.map(|format| format!("the input format {format} would fit")),
    }
}

#[cold]
pub(super) fn wrong_type(
    name: &str,
    field: Field<'_>,
    input: &TimestampInput,
    window: Window,
) -> BadTimestamp {
    let Field::Found { value, logical, .. } = field else {
        return missing(name, field);
    };
    let unit = unit_of(logical).or_else(|| match value {
        Value::Int(count) => window.fitting_unit(count.into()),
        Value::Long(count) => window.fitting_unit(count),
        _ => None,
    });
    let format = if let Value::String(text) = value {
        fitting_format(text)
    } else {
        None
    };
    let advice = match (unit, format) {
        (Some(unit), _) => Some(format!("{} would fit", setting_for(unit))),
        (_, Some(format)) => Some(format!(
            "DATE_STRING with the input format {format} would fit"
        )),
        _ => None,
    };
    let expected = match input {
        TimestampInput::Number(unit) => format!("{} takes only numbers", setting_for(*unit)),
        TimestampInput::Text(_) => "DATE_STRING (like MIXED) takes only strings".into(),
    };
    BadTimestamp {
        reason: Reason::WrongType,
        message: format!(
            "timestamp field {name:?} is {}, but {expected}",
            type_name(value, logical)
        ),
        fits: unit.map(Unit::as_str).or(format).map(str::to_owned),
        advice,
    }
}

/// `count` is the number and the configured unit that gave `ms`, if it came from those.
#[cold]
pub(super) fn implausible(
    name: &str,
    field: Field<'_>,
    ms: i64,
    count: Option<(i64, Unit)>,
    window: Window,
) -> BadTimestamp {
    let (raw, declared) = match field {
        Field::Found {
            value: Value::Long(raw),
            logical,
            ..
        } => (Some(raw), unit_of(logical)),
        Field::Found { logical, .. } => (None, unit_of(logical)),
        _ => (None, None),
    };
    let subject = match count {
        Some((count, unit)) => format!(
            "timestamp field {name:?} is {count}, which in {} is {}",
            unit.as_str(),
            show(ms)
        ),
        None => format!("timestamp field {name:?} is {}", show(ms)),
    };
    let number = count.map(|(count, _)| count).or(raw);
    if let Some((number, unit)) =
        number.and_then(|number| Some((number, window.fitting_unit(number)?)))
    {
        let remedy = if count.is_some() && declared.is_none_or(|declared| declared == unit) {
            format!(
                "If all values are like this, the timestamp type should be {}",
                setting_for(unit)
            )
        } else {
            "The producer is not writing the unit that its schema declares".into()
        };
        return BadTimestamp {
            reason: Reason::WrongUnit,
            message: subject,
            advice: Some(format!(
                "in {} it would be {}. {remedy}",
                unit.as_str(),
                show(unit.to_ms(number))
            )),
            fits: Some(unit.as_str().into()),
        };
    }
    outside(&subject, ms, window)
}

/// Describes an implausible partition field that Hudi does not format. `ms` is `None` for text that
/// is no real date.
#[cold]
pub(crate) fn implausible_date(name: &str, ms: Option<i64>, window: Window) -> BadTimestamp {
    match ms {
        Some(ms) => outside(
            &format!("partition field {name:?} is {}", show(ms)),
            ms,
            window,
        ),
        None => BadTimestamp {
            reason: Reason::Unparseable,
            message: format!("partition field {name:?} is written as a date, but is no real one"),
            fits: None,
            advice: None,
        },
    }
}

/// Describes an implausible time that is not in the path. `count` is its number, if it has one.
#[cold]
pub(crate) fn implausible_time(
    field: &str,
    ms: i64,
    count: Option<i64>,
    window: Window,
) -> BadTimestamp {
    let subject = format!("{field} is {}", show(ms));
    match count.and_then(|count| Some((count, window.fitting_unit(count)?))) {
        Some((count, unit)) => BadTimestamp {
            reason: Reason::WrongUnit,
            message: format!(
                "{subject}, and its number {count} looks like {}",
                unit.as_str()
            ),
            fits: None,
            advice: None,
        },
        None => outside(&subject, ms, window),
    }
}

fn outside(subject: &str, ms: i64, window: Window) -> BadTimestamp {
    let (reason, limit) = if ms < window.earliest_ms {
        (
            Reason::TooOld,
            format!("before [timestamps] earliest, {}", show(window.earliest_ms)),
        )
    } else {
        (
            Reason::Future,
            "further ahead of the clock than [timestamps] max_ahead".into(),
        )
    };
    BadTimestamp {
        reason,
        message: format!("{subject}: {limit}"),
        fits: None,
        advice: None,
    }
}

fn show(ms: i64) -> String {
    let mut text = String::new();
    if let Some(format) = &*MESSAGE_FORMAT {
        format.print(&mut text, ms, &Zone::utc());
    }
    text
}

/// Shortens a value for a message, because messages go into Kafka headers.
fn excerpt(text: &[u8]) -> String {
    const LIMIT: usize = 64;
    let more = if text.len() > LIMIT { "..." } else { "" };
    format!(
        "{:?}{more}",
        String::from_utf8_lossy(&text[..text.len().min(LIMIT)])
    )
}
