//! Event times: their units, their plausible range, and why one is bad.

use std::ffi::CStr;
use std::fmt;

use serde::Deserialize;
use strum::{EnumString, IntoStaticStr, VariantArray};

/// The header that gives the [`Reason`] on a record that is forwarded in spite of it.
pub const BAD_TIMESTAMP_HEADER: &CStr = c"lakekey.bad_timestamp";

/// Why a timestamp is bad. The set is closed, since each member is a metric label.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// The time is null.
    Null,
    /// The time's field is not in the record's schema.
    Missing,
    /// The time is text that no input format matches.
    Unparseable,
    /// The time has a type that the timestamp settings cannot take.
    WrongType,
    /// The time is implausible, but would be plausible in another unit.
    WrongUnit,
    /// The time is before `[timestamps] earliest`.
    TooOld,
    /// The time is further than `max_ahead` beyond the clock.
    Future,
}

impl Reason {
    pub const ALL: [Self; 7] = [
        Self::Null,
        Self::Missing,
        Self::Unparseable,
        Self::WrongType,
        Self::WrongUnit,
        Self::TooOld,
        Self::Future,
    ];

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// The plausible event times, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) earliest_ms: i64,
    pub(crate) latest_ms: i64,
}

impl Window {
    /// No time is implausible in this window.
    pub const ALL_TIME: Self = Self {
        earliest_ms: i64::MIN,
        latest_ms: i64::MAX,
    };

    #[inline]
    pub(crate) fn contains(self, ms: i64) -> bool {
        (self.earliest_ms..=self.latest_ms).contains(&ms)
    }

    /// The unit in which `count` would be plausible. Minutes and hours are not tried: few
    /// producers use them, and they would explain away too much noise.
    pub(crate) fn fitting_unit(self, count: i64) -> Option<Unit> {
        [
            Unit::Seconds,
            Unit::Milliseconds,
            Unit::Microseconds,
            Unit::Nanoseconds,
            Unit::Days,
        ]
        .into_iter()
        .find(|unit| self.contains(unit.to_ms(count)))
    }
}

/// A bad timestamp. `Display` prints the message, followed by the advice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BadTimestamp {
    pub reason: Reason,
    pub message: String,
    /// The name of the unit, or the input format, that would read the value as a plausible time.
    pub fits: Option<String>,
    /// `fits` as a sentence, which names the setting to change.
    pub advice: Option<String>,
}

impl fmt::Display for BadTimestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.advice {
            Some(advice) => write!(f, "{}; {advice}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// The unit of a numeric time since 1970.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Unit {
    Nanoseconds,
    Microseconds,
    Milliseconds,
    Seconds,
    Minutes,
    Hours,
    Days,
}

impl Unit {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Truncates toward zero and saturates, as Java's `TimeUnit` does.
    #[inline]
    pub(crate) fn to_ms(self, count: i64) -> i64 {
        match self {
            Self::Nanoseconds => count / 1_000_000,
            Self::Microseconds => count / 1000,
            Self::Milliseconds => count,
            Self::Seconds => count.saturating_mul(1000),
            Self::Minutes => count.saturating_mul(60_000),
            Self::Hours => count.saturating_mul(3_600_000),
            Self::Days => count.saturating_mul(86_400_000),
        }
    }
}
