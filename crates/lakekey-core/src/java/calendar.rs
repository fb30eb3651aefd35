//! Dates and timestamps as the JDK's calendar classes print them.

use super::gregorian::{DAY_MS, Date, HOUR_MS, MINUTE_MS, SECOND_MS};
use super::number::push_padded;
use super::zone::JdkZone;

/// Appends `LocalDate.ofEpochDay(days).toString()`, or returns false where that throws.
pub(crate) fn push_local_date(out: &mut String, days: i64) -> bool {
    if !(-365_243_219_162..=365_241_780_471).contains(&days) {
        return false;
    }
    let date = Date::from_days(days);
    if date.year > 9999 {
        out.push('+');
    }
    push_date(out, date);
    true
}

/// Appends `new java.sql.Timestamp(ms).toString()` of a JVM in `zone`.
pub(crate) fn push_sql_timestamp(out: &mut String, ms: i64, zone: &JdkZone) {
    /// 1582-10-15.
    const GREGORIAN_REFORM: i64 = -141_427;
    let time = ms.rem_euclid(DAY_MS) + zone.offset_ms(ms);
    let days = ms.div_euclid(DAY_MS) + time.div_euclid(DAY_MS);
    let time = time.rem_euclid(DAY_MS);
    let mut date = if days < GREGORIAN_REFORM {
        Date::julian(days)
    } else {
        Date::from_days(days)
    };
    if date.year < 1 {
        date.year = 1 - date.year;
    }
    push_date(out, date);
    for (separator, value, width) in [
        (' ', time / HOUR_MS, 2),
        (':', time / MINUTE_MS % 60, 2),
        (':', time / SECOND_MS % 60, 2),
        ('.', time % SECOND_MS, 3),
    ] {
        out.push(separator);
        push_padded(out, value, width);
    }
    for _ in 0..2 {
        if out.ends_with('0') {
            out.pop();
        }
    }
}

/// Appends `LocalDateTime.toString()` of a time `micros` past `ms`, which is counted as in UTC.
pub(crate) fn push_local_date_time(out: &mut String, ms: i64, micros: i64) {
    push_local_date(out, ms.div_euclid(DAY_MS));
    let time = ms.rem_euclid(DAY_MS);
    let parts = [
        ("T", time / HOUR_MS, 2),
        (":", time / MINUTE_MS % 60, 2),
        (":", time / SECOND_MS % 60, 2),
        (".", time % SECOND_MS, 3),
        ("", micros, 3),
    ];
    let last = parts.iter().rposition(|part| part.1 != 0).unwrap_or(0);
    for (separator, value, width) in &parts[..=last.max(1)] {
        out.push_str(separator);
        push_padded(out, *value, *width);
    }
}

fn push_date(out: &mut String, date: Date) {
    push_padded(out, date.year, 4);
    out.push('-');
    push_padded(out, date.month, 2);
    out.push('-');
    push_padded(out, date.day, 2);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::java::zone::Zone;

    #[test]
    fn sql_timestamps_are_julian_before_the_reform() {
        let mut out = String::new();
        push_sql_timestamp(
            &mut out,
            -141_427 * DAY_MS - 880,
            &JdkZone::new(Zone::utc()),
        );
        assert_eq!(out, "1582-10-04 23:59:59.12");
    }
}
