//! Dates and times that are written as ISO text.

use std::sync::LazyLock;

use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use regex::Regex;

use super::converter::{Converter, Dialect};
use crate::avro::schema::Annotation;

const NANOS: i128 = 1_000_000_000;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const CLOCK: &str = r"\d\d:\d\d(:[0-5]\d(\.\d{1,9})?)?";

// jiff takes more of ISO 8601 than Java does, such as leap seconds and dates with no hyphens.
static DATE_TIME: LazyLock<Regex> = LazyLock::new(|| {
    let offset = r"Z|[+-](0\d|1[0-7])(:?[0-5]\d)?";
    let pattern = format!(r"(?-u)^\d{{4}}-\d\d-\d\d([T ]{CLOCK}({offset})?)?$");
    Regex::new(&pattern).expect("the pattern is valid")
});
static TIME_OF_DAY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?-u)^{CLOCK}$")).expect("the pattern is valid"));

struct IsoTime {
    /// Since 1970 on the text's own clock.
    local_nanos: i128,
    has_time: bool,
    offset_nanos: Option<i128>,
}

fn parse(text: &str) -> Option<IsoTime> {
    let pieces = Pieces::parse(text)
        .ok()
        .filter(|_| DATE_TIME.is_match(text))?;
    let time = pieces.time().unwrap_or(Time::midnight());
    let offset = pieces.to_numeric_offset();
    Some(IsoTime {
        local_nanos: pieces
            .date()
            .to_datetime(time)
            .duration_since(EPOCH)
            .as_nanos(),
        has_time: pieces.time().is_some(),
        offset_nanos: offset.map(|offset| i128::from(offset.seconds()) * NANOS),
    })
}

/// The instant of a date or a time, which is in UTC unless it has an offset.
pub(crate) fn iso_instant_ms(text: &str) -> Option<i64> {
    let time = parse(text)?;
    let nanos = time.local_nanos - time.offset_nanos.unwrap_or(0);
    nanos.div_euclid(1_000_000).try_into().ok()
}

/// The number that `text` stands for in a column, and whether the column's unit holds all of it.
pub(super) fn count(text: &str, annotation: Annotation, dialect: &Dialect) -> Option<(i64, bool)> {
    let converter = dialect.converter;
    let (nanos, per_second) = match annotation {
        Annotation::Date => {
            // Spark takes the date as it is written, and ignores a time after it.
            let date =
                parse(text).filter(|date| !date.has_time || converter == Converter::Spark)?;
            return Some((date.local_nanos.div_euclid(NANOS * 86_400) as i64, true));
        }
        // Spark has no type for a time of day, and reads only its number.
        Annotation::Time { per_second } if converter.is_hudi() && TIME_OF_DAY.is_match(text) => {
            let time = text.parse::<Time>().ok()?;
            (time.duration_since(Time::midnight()).as_nanos(), per_second)
        }
        Annotation::Timestamp { per_second, local } if per_second <= 1_000_000 => {
            (instant(text, local, dialect)?, per_second)
        }
        _ => return None,
    };
    let tick = NANOS / i128::from(per_second);
    let is_local = matches!(annotation, Annotation::Timestamp { local: true, .. });
    // Hudi's calls round some of these toward 1970, and one counts nanoseconds in a long.
    let count = match converter.is_hudi() {
        true if is_local => nanos / tick,
        true if per_second == 1_000_000 => i128::from(i64::try_from(nanos).ok()?) / tick,
        _ => nanos.div_euclid(tick),
    };
    Some((count.try_into().ok()?, nanos % tick == 0))
}

fn instant(text: &str, is_local: bool, dialect: &Dialect) -> Option<i128> {
    let time = parse(text)?;
    let is_hudi = dialect.converter.is_hudi();
    let has_whole_offset = text.ends_with('Z') || matches!(text.as_bytes(), [.., b':', _, _]);
    match time.offset_nanos {
        _ if is_hudi && !time.has_time => None,
        Some(_) if is_local || is_hudi && !has_whole_offset => None,
        Some(offset) => Some(time.local_nanos - offset),
        None if is_local || is_hudi => Some(time.local_nanos),
        None => {
            let ms = dialect
                .zone
                .instant_ms(time.local_nanos.div_euclid(1_000_000) as i64)?;
            Some(i128::from(ms) * 1_000_000 + time.local_nanos.rem_euclid(1_000_000))
        }
    }
}

/// The text of a date or a timestamp, for a converter that would misread its number.
pub(super) fn text_of(count: i64, annotation: Annotation, converter: Converter) -> Option<String> {
    let at = |nanos: i128| jiff::Timestamp::from_nanosecond(nanos).ok();
    match annotation {
        _ if converter != Converter::Spark => None,
        Annotation::Date => Some(
            at(i128::from(count) * 86_400 * NANOS)?
                .strftime("%F")
                .to_string(),
        ),
        Annotation::Timestamp { per_second, local } if per_second <= 1_000_000 => {
            let text = at(i128::from(count) * (NANOS / i128::from(per_second)))?.to_string();
            Some(text.trim_end_matches(|c| local && c == 'Z').into())
        }
        _ => None,
    }
}
