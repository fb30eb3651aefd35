//! A time zone with the JDK's rules, which can be newer than Joda-Time's.

use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::history;
use super::joda::{Rules, Zone};
use crate::java::gregorian::{DAY_MS, SECOND_MS, year_start};

/// A zone as `java.util.TimeZone` has it. A JDK gets the current rules with each update, so these
/// come from the database that jiff bundles.
#[derive(Debug, Clone)]
pub(crate) struct JdkZone {
    pub(crate) joda: Zone,
    current: Option<TimeZone>,
}

impl JdkZone {
    pub(crate) fn new(joda: Zone) -> Self {
        let current = match joda.rules {
            Rules::Fixed(_) => None,
            Rules::Region(history) => TimeZoneDatabase::bundled().get(history.id).ok(),
        };
        Self { joda, current }
    }

    pub(crate) fn offset_ms(&self, instant_ms: i64) -> i64 {
        // Before 1900 the JDK applies today's standard time.
        if instant_ms < year_start(1900) * DAY_MS {
            let january = year_start(2100) * DAY_MS;
            return self
                .offset_ms(january)
                .min(self.offset_ms(january + 182 * DAY_MS));
        }
        let instant =
            Timestamp::from_second(history::within_table(instant_ms).div_euclid(SECOND_MS));
        match (&self.current, instant) {
            (Some(zone), Ok(instant)) => i64::from(zone.to_offset(instant).seconds()) * SECOND_MS,
            _ => self.joda.offset_ms(instant_ms),
        }
    }

    /// The instant of a wall-clock time, as `java.sql.Timestamp.valueOf` finds it: the later in an
    /// overlap, and by the old offset in a gap.
    pub(crate) fn instant_ms(&self, local_ms: i64) -> i64 {
        let old = self.offset_ms(local_ms.saturating_sub(DAY_MS));
        let new = self.offset_ms(local_ms.saturating_add(DAY_MS));
        let by_new = local_ms.saturating_sub(new);
        if self.offset_ms(by_new) == new {
            by_new
        } else {
            local_ms.saturating_sub(old)
        }
    }

    /// Whether Joda's rules are out of date on some day within a year of `now_ms`.
    pub(crate) fn differs_from_joda(&self, now_ms: i64) -> bool {
        let mut days = (-366..=366).map(|day| now_ms.saturating_add(day * DAY_MS));
        days.any(|ms| self.offset_ms(ms) != self.joda.offset_ms(ms))
    }
}
