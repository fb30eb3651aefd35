//! Checks the dates and times that go into a path unformatted, under any key generator.

use jiff::civil::Date;

use crate::avro::TimeType;
use crate::hudi::{WantedField, implausible_date};
use crate::table::Keys;
use crate::table::event_time::{Unit, Window};
use crate::value::{Field, Fields, Value};

/// A partition field that is a date or a time, or is text and so may be one.
pub(crate) struct DateWatch {
    pub slot: usize,
    /// `None` for text.
    pub unit: Option<Unit>,
}

impl From<TimeType> for Unit {
    fn from(kind: TimeType) -> Self {
        match kind {
            TimeType::Days => Self::Days,
            TimeType::Ticks { per_second: 1_000 } => Self::Milliseconds,
            TimeType::Ticks {
                per_second: 1_000_000,
            } => Self::Microseconds,
            TimeType::Ticks { .. } => Self::Nanoseconds,
        }
    }
}

impl DateWatch {
    #[inline]
    pub(crate) fn note(
        &self,
        row: &impl Fields,
        wanted: &[WantedField],
        window: Window,
        keys: &mut Keys,
    ) {
        let Field::Found { value, .. } = row.get(self.slot) else {
            return;
        };
        let ms = match (value, self.unit) {
            (Value::Int(count), Some(unit)) => Some(unit.to_ms(count.into())),
            (Value::Long(count), Some(unit)) => Some(unit.to_ms(count)),
            (Value::String(text), _) => match iso_date(text) {
                Some(date) => start_ms(date),
                None => return,
            },
            _ => return,
        };
        if ms.is_none_or(|ms| !window.contains(ms)) && keys.implausible_date.is_none() {
            keys.implausible_date = Some(implausible_date(&wanted[self.slot].name, ms, window));
        }
    }
}

/// The year, month and day of `2026-03-01` or `2026/03/01`, alone or before a time.
#[inline]
pub(crate) fn iso_date(text: &[u8]) -> Option<[i16; 3]> {
    let ([year @ .., first, m1, m2, second, d1, d2], [] | [b'T' | b' ' | b'Z', ..]) =
        text.split_first_chunk::<10>()?
    else {
        return None;
    };
    let number = |digits: &[u8]| {
        let add = |sum, digit: &u8| Some(sum * 10 + char::from(*digit).to_digit(10)? as i16);
        digits.iter().try_fold(0, add)
    };
    if first != second || !matches!(first, b'-' | b'/') {
        return None;
    }
    Some([number(year)?, number(&[*m1, *m2])?, number(&[*d1, *d2])?])
}

pub(crate) fn start_ms([year, month, day]: [i16; 3]) -> Option<i64> {
    let date = Date::new(year, month as i8, day as i8).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() * 1000)
}
