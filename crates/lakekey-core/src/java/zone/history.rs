//! The offsets of each zone, as Joda-Time 2.12.5 has them.
//!
//! Hudi formats times by the rules inside the writer's Joda-Time jar, which are older than the
//! current database and keep more history. A fixed copy also means that no update of a dependency
//! can move a record to another path.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use crate::java::gregorian::{CYCLE_DAYS, DAY_MS, Date, SECOND_MS, weekday};

const CYCLE_MS: i64 = CYCLE_DAYS * DAY_MS;
/// Yearly rules are written out for a whole cycle of the calendar, after every irregular change.
const CYCLE_START_MS: i64 = CYCLE_MS / 2;
const LAST_YEAR: i64 = 2572;

/// The rest of an id's line, which is read when the zone is first used.
type Line = (&'static str, OnceLock<Option<History>>);

static LINES: LazyLock<BTreeMap<&str, Line>> = LazyLock::new(|| {
    let lines = include_str!("joda.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let entries = lines.filter_map(|line| line.split_once(' '));
    entries
        .map(|(id, rest)| (id, (rest, OnceLock::new())))
        .collect()
});

#[derive(Debug)]
pub(super) struct History {
    /// The id that Joda prints, also for an alias.
    pub id: &'static str,
    /// The start and the offset of each period. The first starts at the earliest instant.
    periods: Vec<(i64, i64)>,
}

impl History {
    pub(super) fn ids() -> impl Iterator<Item = &'static str> {
        LINES.keys().copied()
    }

    pub(super) fn of(id: &str) -> Option<&'static Self> {
        let (id, (line, history)) = LINES.get_key_value(id)?;
        match line.strip_prefix("= ") {
            Some(canonical) => Self::of(canonical),
            None => history.get_or_init(|| Self::read(id, line)).as_ref(),
        }
    }

    fn read(id: &'static str, line: &str) -> Option<Self> {
        let numbers = |text: &str, separator| -> Option<Vec<i64>> {
            text.split(separator)
                .map(|number| number.parse().ok())
                .collect()
        };
        let mut words = line.split(' ');
        let offsets = numbers(words.next()?, ',')?;
        let mut periods = vec![(i64::MIN, offsets[0] * SECOND_MS)];
        let mut rules = Vec::new();
        let mut at = 0;
        for word in words {
            let (when, letter) = word.split_at(word.len() - 1);
            let letter = letter.as_bytes()[0];
            let offset = offsets.get(usize::from(letter.to_ascii_lowercase() - b'a'))? * SECOND_MS;
            match numbers(when, '/')?[..] {
                [since] => {
                    at += since * SECOND_MS;
                    periods.push((at - i64::from(letter.is_ascii_uppercase()), offset));
                }
                [days, on, seconds] => rules.push((days, on, seconds, offset)),
                _ => return None,
            }
        }
        for year in Date::from_days(at / DAY_MS).year..=LAST_YEAR {
            for &(days, on, seconds, offset) in &rules {
                let earliest = Date {
                    year,
                    month: 3,
                    day: 1,
                }
                .days()
                    + days;
                let day = earliest + (on - weekday(earliest)).rem_euclid(7);
                let start = day * DAY_MS + seconds * SECOND_MS;
                if start > at {
                    periods.push((start, offset));
                }
            }
        }
        Some(Self { id, periods })
    }

    pub(super) fn is_fixed(&self) -> bool {
        self.periods.len() == 1
    }

    pub(super) fn offset_ms(&self, instant_ms: i64) -> i64 {
        self.periods[self.period_at(within_table(instant_ms))].1
    }

    /// The offset of a wall-clock time: the earlier instant's in an overlap, and `None` in a gap.
    pub(super) fn offset_of_local_ms(&self, local_ms: i64) -> Option<i64> {
        let local = within_table(local_ms).max(-CYCLE_MS);
        // No offset is as long as a day.
        (self.period_at(local - DAY_MS)..self.periods.len())
            .take_while(|&i| self.periods[i].0 <= local + DAY_MS)
            .find_map(|i| {
                let (start, offset) = self.periods[i];
                let end = self.periods.get(i + 1).map_or(i64::MAX, |next| next.0);
                (start..end).contains(&(local - offset)).then_some(offset)
            })
    }

    fn period_at(&self, ms: i64) -> usize {
        self.periods.partition_point(|(start, _)| *start <= ms) - 1
    }
}

/// Maps a time in the far future into the table, since the last rules repeat every 400 years.
pub(super) fn within_table(ms: i64) -> i64 {
    if ms < CYCLE_START_MS {
        ms
    } else {
        CYCLE_START_MS + (ms - CYCLE_START_MS) % CYCLE_MS
    }
}
