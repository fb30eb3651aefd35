//! A time zone with Joda-Time's rules, found by its Java id or its Joda id.

use super::history::History;
use crate::java::gregorian::{HOUR_MS, MINUTE_MS, SECOND_MS};
use crate::java::number::push_padded;

/// The JDK's three-letter ids, as Joda converts them. The conversion gives `EST` daylight saving.
const SHORT_IDS: &[(&str, &str)] = &[
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "CET"),
    ("EST", "America/New_York"),
    ("HST", "Pacific/Honolulu"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MET", "CET"),
    ("MIT", "Pacific/Apia"),
    ("MST", "America/Denver"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// Cheap to clone.
#[derive(Debug, Clone)]
pub struct Zone {
    /// `None` for a bare offset.
    id: Option<&'static str>,
    pub(super) rules: Rules,
}

#[derive(Debug, Clone)]
pub(super) enum Rules {
    Fixed(i64),
    Region(&'static History),
}

impl Zone {
    pub(crate) fn utc() -> Self {
        Self::fixed(0)
    }

    pub(crate) fn fixed(offset_ms: i64) -> Self {
        Self {
            id: (offset_ms == 0).then_some("UTC"),
            rules: Rules::Fixed(offset_ms),
        }
    }

    /// `DateTimeZone.forTimeZone(TimeZone.getTimeZone(id))`, or `None` where Java would silently
    /// fall back on GMT.
    pub fn from_java_id(id: &str) -> Option<Self> {
        match id.strip_prefix("GMT") {
            Some("") => return Some(Self::utc()),
            Some(offset) if offset.starts_with(['+', '-']) => return gmt_offset(offset),
            _ => {}
        }
        // The one id of the database that the JDK leaves out.
        if id == "ROC" {
            return None;
        }
        Self::from_joda_id(Self::short_id_meaning(id).unwrap_or(id))
    }

    /// `DateTimeZone.forID`, for named zones.
    pub(crate) fn from_joda_id(id: &str) -> Option<Self> {
        let history = History::of(id)?;
        let rules = if history.is_fixed() {
            Rules::Fixed(history.offset_ms(0))
        } else {
            Rules::Region(history)
        };
        Some(Self {
            id: Some(history.id),
            rules,
        })
    }

    pub(crate) fn joda_ids() -> impl Iterator<Item = &'static str> {
        History::ids()
    }

    /// The region that a three-letter id such as `BST` stands for.
    pub(crate) fn short_id_meaning(id: &str) -> Option<&'static str> {
        SHORT_IDS
            .iter()
            .find(|(short, _)| *short == id)
            .map(|(_, region)| *region)
    }

    /// The offset, if it never changes.
    pub(crate) fn fixed_offset_ms(&self) -> Option<i64> {
        match self.rules {
            Rules::Fixed(offset) => Some(offset),
            Rules::Region(_) => None,
        }
    }

    #[inline]
    pub(crate) fn offset_ms(&self, instant_ms: i64) -> i64 {
        match &self.rules {
            Rules::Fixed(offset) => *offset,
            Rules::Region(history) => history.offset_ms(instant_ms),
        }
    }

    /// The instant of a wall-clock time: the earlier in an overlap, and `None` in a gap.
    pub(crate) fn instant_ms(&self, local_ms: i64) -> Option<i64> {
        let offset = match &self.rules {
            Rules::Fixed(offset) => *offset,
            Rules::Region(history) => history.offset_of_local_ms(local_ms)?,
        };
        local_ms.checked_sub(offset)
    }

    /// Appends `DateTimeZone.getID`.
    pub(crate) fn push_id(&self, out: &mut String) {
        if let Some(id) = self.id {
            return out.push_str(id);
        }
        let offset = self.offset_ms(0);
        push_offset(out, offset, ":");
        let rest = offset.abs() % MINUTE_MS;
        if rest != 0 {
            out.push(':');
            push_padded(out, rest / SECOND_MS, 2);
        }
        if rest % SECOND_MS != 0 {
            out.push('.');
            push_padded(out, rest % SECOND_MS, 3);
        }
    }

    pub(crate) fn id(&self) -> String {
        let mut id = String::new();
        self.push_id(&mut id);
        id
    }

    /// Whether this is UTC or an offset with no name, whose id is also its name in any locale.
    pub(crate) fn is_nameless(&self) -> bool {
        matches!(self.id, None | Some("UTC" | "Etc/UTC"))
    }
}

/// Appends hours and minutes, such as `+05:30`.
pub(crate) fn push_offset(out: &mut String, offset_ms: i64, separator: &str) {
    out.push(if offset_ms < 0 { '-' } else { '+' });
    push_padded(out, offset_ms.abs() / HOUR_MS, 2);
    out.push_str(separator);
    push_padded(out, offset_ms.abs() / MINUTE_MS % 60, 2);
}

/// What may follow `GMT` in a custom id: `+8`, `+08`, `+800`, `+0800` or `+8:00`.
fn gmt_offset(text: &str) -> Option<Zone> {
    let (sign, digits) = text.split_at(1);
    let number = |digits: &str| {
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        digits.parse::<i64>().ok()
    };
    let (hours, minutes) = match digits.split_once(':') {
        Some((hours, minutes)) if hours.len() <= 2 && minutes.len() == 2 => {
            (number(hours)?, number(minutes)?)
        }
        Some(_) => return None,
        None if digits.len() <= 2 => (number(digits)?, 0),
        None => (number(digits)? / 100, number(digits)? % 100),
    };
    (hours < 24 && minutes < 60).then(|| {
        let offset = hours * HOUR_MS + minutes * MINUTE_MS;
        Zone::fixed(if sign == "-" { -offset } else { offset })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::java::gregorian::{DAY_MS, year_start};

    #[test]
    fn every_id_that_joda_knows_has_rules() {
        for id in Zone::joda_ids().chain(SHORT_IDS.iter().map(|(_, region)| *region)) {
            assert!(Zone::from_joda_id(id).is_some(), "{id}");
        }
    }

    #[test]
    fn ids_that_java_reads_as_gmt_are_unknown() {
        for id in [
            "UTC+8",
            "+08:00",
            "gmt+8",
            "GMT+8:0",
            "GMT+24",
            "GMT++8",
            "asia/tokyo",
            "ROC",
        ] {
            assert!(Zone::from_java_id(id).is_none(), "{id}");
        }
    }

    #[test]
    fn daylight_saving_goes_on_past_year_9999() {
        let zone = Zone::from_java_id("US/Eastern").unwrap();
        let january = year_start(58_132) * DAY_MS;
        assert_eq!(zone.id(), "America/New_York");
        assert_eq!(zone.offset_ms(january), -5 * HOUR_MS);
        assert_eq!(zone.offset_ms(january + 182 * DAY_MS), -4 * HOUR_MS);
    }
}
