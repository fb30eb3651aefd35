//! The fields of a wall-clock time, read and set as Joda's ISO chronology does.

use crate::java::gregorian::{
    DAY_MS, Date, HOUR_MS, MINUTE_MS, SECOND_MS, week, week_year_start, weekday, year_start,
};

const MIN_YEAR: i64 = -292_275_054;
const MAX_YEAR: i64 = 292_278_993;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Era,
    Century,
    Year,
    YearOfEra,
    WeekYear,
    Month,
    Week,
    DayOfYear,
    Day,
    Weekday,
    HalfDay,
    Hour,
    ClockHour,
    HourOfHalfDay,
    ClockHourOfHalfDay,
    Minute,
    Second,
    Milli,
}

/// A wall-clock time.
#[derive(Clone, Copy)]
pub(super) struct LocalTime {
    pub(crate) days: i64,
    pub(crate) date: Date,
    /// Milliseconds since midnight.
    pub(crate) time: i64,
}

impl LocalTime {
    #[inline]
    pub(super) fn new(days: i64, time: i64) -> Self {
        Self {
            days,
            date: Date::from_days(days),
            time,
        }
    }

    fn with_date(self, year: i64, month: i64) -> Self {
        let date = Date {
            year,
            month,
            ..self.date
        };
        Self::new(
            Date {
                day: date.day.min(date.month_length()),
                ..date
            }
            .days(),
            self.time,
        )
    }
}

impl Field {
    /// The order in which parsed fields are applied. Fields of equal rank keep the pattern's order.
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::YearOfEra | Self::WeekYear => Self::Year as u8,
            Self::ClockHour => Self::Hour as u8,
            Self::ClockHourOfHalfDay => Self::HourOfHalfDay as u8,
            _ => self as u8,
        }
    }

    /// The value of the first name, and the long names. A short name is the first three letters.
    pub(super) fn names(self) -> (i64, &'static [&'static str]) {
        #[rustfmt::skip]
        const MONTHS: &[&str] = &[
            "January", "February", "March", "April", "May", "June",
            "July", "August", "September", "October", "November", "December",
        ];
        #[rustfmt::skip]
        const DAYS: &[&str] =
            &["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
        match self {
            Self::Era => (0, &["BC", "AD"]),
            Self::HalfDay => (0, &["AM", "PM"]),
            Self::Month => (1, MONTHS),
            Self::Weekday => (1, DAYS),
            _ => (0, &[]),
        }
    }

    #[inline]
    pub(super) fn get(self, at: &LocalTime) -> i64 {
        let year = at.date.year;
        match self {
            Self::Era => i64::from(year > 0),
            Self::Century => year.abs() / 100,
            Self::Year => year,
            Self::YearOfEra if year > 0 => year,
            Self::YearOfEra => 1 - year,
            Self::WeekYear => week(at.days).0,
            Self::Month => at.date.month,
            Self::Week => week(at.days).1,
            Self::DayOfYear => at.days - year_start(year) + 1,
            Self::Day => at.date.day,
            Self::Weekday => weekday(at.days),
            Self::HalfDay => at.time / (12 * HOUR_MS),
            Self::Hour => at.time / HOUR_MS,
            Self::ClockHour => (at.time / HOUR_MS + 23) % 24 + 1,
            Self::HourOfHalfDay => at.time / HOUR_MS % 12,
            Self::ClockHourOfHalfDay => (at.time / HOUR_MS + 11) % 12 + 1,
            Self::Minute => at.time / MINUTE_MS % 60,
            Self::Second => at.time / SECOND_MS % 60,
            Self::Milli => at.time % SECOND_MS,
        }
    }

    fn range(self, at: &LocalTime) -> (i64, i64) {
        let year = at.date.year;
        match self {
            Self::Era | Self::HalfDay => (0, 1),
            Self::Century => (0, MAX_YEAR / 100),
            Self::Year | Self::WeekYear => (MIN_YEAR, MAX_YEAR),
            Self::YearOfEra => (1, MAX_YEAR),
            Self::Month | Self::ClockHourOfHalfDay => (1, 12),
            Self::Week => (1, weeks_in(week(at.days).0)),
            Self::DayOfYear => (1, year_start(year + 1) - year_start(year)),
            Self::Day => (1, at.date.month_length()),
            Self::Weekday => (1, 7),
            Self::Hour => (0, 23),
            Self::ClockHour => (1, 24),
            Self::HourOfHalfDay => (0, 11),
            Self::Minute | Self::Second => (0, 59),
            Self::Milli => (0, 999),
        }
    }

    /// The length of one unit, for the fields whose units have a fixed length.
    fn unit_ms(self) -> i64 {
        match self {
            Self::Week => 7 * DAY_MS,
            Self::HalfDay => 12 * HOUR_MS,
            Self::Hour | Self::ClockHour | Self::HourOfHalfDay | Self::ClockHourOfHalfDay => {
                HOUR_MS
            }
            Self::Minute => MINUTE_MS,
            Self::Second => SECOND_MS,
            Self::Milli => 1,
            _ => DAY_MS,
        }
    }

    /// Changes this field alone. `None` if the value is out of its range.
    pub(super) fn set(self, at: LocalTime, value: i64) -> Option<LocalTime> {
        let (min, max) = self.range(&at);
        if !(min..=max).contains(&value) {
            return None;
        }
        let Date { year, month, .. } = at.date;
        Some(match self {
            Self::Era if value == self.get(&at) => at,
            Self::Era => at.with_date(-year, month),
            Self::Century if year < 0 => at.with_date(year % 100 - value * 100, month),
            Self::Century => at.with_date(year % 100 + value * 100, month),
            Self::YearOfEra if year <= 0 => at.with_date(1 - value, month),
            Self::Year | Self::YearOfEra => at.with_date(value, month),
            Self::Month => at.with_date(year, value),
            Self::WeekYear => {
                let weeks = week(at.days).1.min(weeks_in(value)) - 1;
                LocalTime::new(
                    week_year_start(value) + 7 * weeks + weekday(at.days) - 1,
                    at.time,
                )
            }
            _ => {
                let steps = match self {
                    Self::ClockHour | Self::ClockHourOfHalfDay => value % max - self.get(&at) % max,
                    _ => value - self.get(&at),
                };
                let time = at.time + steps * self.unit_ms();
                LocalTime::new(at.days + time.div_euclid(DAY_MS), time.rem_euclid(DAY_MS))
            }
        })
    }

    /// Puts every smaller field at its minimum.
    pub(super) fn floor(self, at: LocalTime) -> LocalTime {
        let year = at.date.year;
        let days = match self {
            Self::Era => year_start(if year > 0 { 1 } else { MIN_YEAR }),
            Self::Century => year_start(year - year % 100),
            Self::Year | Self::YearOfEra => year_start(year),
            Self::WeekYear => week_year_start(week(at.days).0),
            Self::Month => at.days - at.date.day + 1,
            Self::Week => at.days - weekday(at.days) + 1,
            _ => {
                return LocalTime {
                    time: at.time - at.time % self.unit_ms(),
                    ..at
                };
            }
        };
        LocalTime::new(days, 0)
    }
}

fn weeks_in(week_year: i64) -> i64 {
    (week_year_start(week_year + 1) - week_year_start(week_year)) / 7
}
