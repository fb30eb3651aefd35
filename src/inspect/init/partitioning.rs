//! Proposes a new table's partition path: a time that does not change, at a grain that fills files.

use std::collections::HashMap;

use lakekey_core::enrich::Enricher;
use lakekey_core::json::Json;
use lakekey_core::text::grouped;

use super::draft::{ConfigDraft, UNPROVED, quoted};
use super::events::EventSample;
use super::options::set_option;
use super::topic::TopicSample;
use crate::time;

/// A partition should hold about this many bytes of rows as JSON, which make one fair Parquet file.
/// A table with less than two such has no partitions.
const PARTITION_BYTES: u64 = 128 << 20;
const DAY_MS: u64 = 86_400_000;
const GRAINS: [Grain; 3] = [
    Grain {
        name: "day",
        days: 1,
        pattern: "yyyy-MM-dd",
    },
    Grain {
        name: "month",
        days: 30,
        pattern: "yyyy-MM",
    },
    Grain {
        name: "year",
        days: 365,
        pattern: "yyyy",
    },
];
/// The ways in which a column may hold its time: Hudi's type, and the input formats for text.
const READINGS: [(&str, &str); 4] = [
    ("EPOCHMICROSECONDS", ""),
    ("EPOCHMILLISECONDS", ""),
    ("UNIX_TIMESTAMP", ""),
    ("DATE_STRING", "yyyy-MM-dd"),
];
/// Parts of the names of times that are set once, and of those that change.
const SET_ONCE: [&str; 6] = ["creat", "insert", "placed", "occurred", "event", "order"];
const CHANGING: [&str; 7] = ["updat", "modif", "chang", "last", "delet", "expir", "due"];

#[derive(Debug, Clone, Copy, PartialEq)]
struct Grain {
    name: &'static str,
    days: u64,
    pattern: &'static str,
}

pub(crate) struct Partitioning {
    pub column: String,
    pub grain: &'static str,
}

/// Leaves `draft` as it is if the table is small, or has no such time.
pub(super) fn describe(
    draft: &mut ConfigDraft,
    key: &[String],
    records: &TopicSample,
    sample: &EventSample,
) -> Option<Partitioning> {
    let bytes = table_bytes(sample);
    if bytes < 2 * PARTITION_BYTES {
        return None;
    }
    let mut columns = sample.columns();
    columns.retain(|column| {
        may_be_time(column, records) && (key.contains(column) || is_steady(column, sample))
    });
    columns.sort_by_key(|column| (!key.contains(column), !has_part(column, &SET_ONCE)));
    columns.into_iter().find_map(|column| {
        READINGS.into_iter().find_map(|reading| {
            let trial = with_path(draft, key, &column, reading, GRAINS[0], "");
            let grain = grain_for(bytes, span_ms(&trial, sample)?);
            let why = format!(
                "{UNPROVED} the topic holds about {} MiB of rows, and no sampled event changes this time.",
                grouped(bytes >> 20)
            );
            *draft = with_path(draft, key, &column, reading, grain, &why);
            Some(Partitioning { column: column.clone(), grain: grain.name })
        })
    })
}

/// Takes each record for a row, but for the share of the sample that repeats a key.
fn table_bytes(sample: &EventSample) -> u64 {
    let mut sizes = HashMap::new();
    for (number, (key, row, _)) in sample.rows().enumerate() {
        sizes.insert(key.ok_or(number), row.to_string().len() as u64);
    }
    sizes.values().sum::<u64>().saturating_mul(sample.records) / (sample.events.len() as u64).max(1)
}

fn has_part(column: &str, parts: &[&str]) -> bool {
    parts
        .iter()
        .any(|part| column.to_lowercase().contains(part))
}

fn may_be_time(column: &str, records: &TopicSample) -> bool {
    let steps = [&records.row[..], &[column.into()]].concat();
    records.schema.is_time_column(&steps)
        || column.ends_with("At")
        || has_part(column, &["_at", "time", "date"])
}

/// Whether every row has a value, and keeps it.
fn is_steady(column: &str, sample: &EventSample) -> bool {
    let mut known = HashMap::new();
    let is_kept = |(key, row, before): (Option<&[u8]>, Json<'_>, Option<Json<'_>>)| {
        let value = |row: &Json<'_>| {
            row.get(column)
                .filter(|value| **value != Json::Null)
                .map(Json::to_static)
        };
        let Some(own) = value(&row) else {
            return false;
        };
        let earlier = key.and_then(|key| known.insert(key.to_vec(), own.clone()));
        earlier
            .or(before.as_ref().and_then(value))
            .is_none_or(|earlier| earlier == own)
    };
    !has_part(column, &CHANGING) && sample.rows().all(is_kept)
}

fn with_path(
    draft: &ConfigDraft,
    key: &[String],
    column: &str,
    (kind, format): (&str, &str),
    grain: Grain,
    why: &str,
) -> ConfigDraft {
    let mut draft = draft.clone();
    let (generator, field) = match key {
        [_, _, ..] => ("CUSTOM", format!("{column}:TIMESTAMP")),
        _ => ("TIMESTAMP", column.into()),
    };
    set_option(&mut draft, "keygenerator.type", generator, "");
    set_option(&mut draft, "partitionpath.field", &field, why);
    let options = [
        ("timestamp.type", kind),
        ("input.dateformat", format),
        ("output.dateformat", grain.pattern),
        ("timezone", "UTC"),
    ];
    for (name, value) in options.into_iter().filter(|(_, value)| !value.is_empty()) {
        draft.set(
            "hudi.options",
            &format!("hoodie.keygen.timebased.{name}"),
            quoted(value),
            "",
        );
    }
    if !key.is_empty()
        || draft.load().is_ok_and(|file| {
            file.table()
                .enrich
                .keyed
                .as_ref()
                .is_some_and(|names| names.operation.is_some())
        })
    {
        draft.set(
            "timestamps",
            "on_bad",
            quoted("forward"),
            "The database is the truth, whatever time a row has.",
        );
    }
    draft
}

/// The time from the oldest row to the newest. `None` unless nearly all have a plausible one.
fn span_ms(trial: &ConfigDraft, sample: &EventSample) -> Option<u64> {
    let mut enricher = Enricher::new(trial.load().ok()?.table().rules().ok()?);
    let (mut times, mut count) = (Vec::new(), 0);
    for (_, content) in &sample.events {
        let verdict = content.verdict(&mut enricher, time::now_ms());
        if !verdict.is_dropped() && verdict.output().is_none_or(|row| !row.is_delete()) {
            count += 1;
            times.extend(
                verdict
                    .forwarded()
                    .and_then(|row| row.keys()?.event_time_ms),
            );
        }
    }
    let span = times.iter().max()?.abs_diff(*times.iter().min()?);
    (times.len() * 10 >= count * 9).then_some(span)
}

/// The finest grain whose partitions are large enough.
fn grain_for(bytes: u64, span_ms: u64) -> Grain {
    let days = span_ms / DAY_MS + 1;
    let is_full = |grain: &Grain| bytes / days.div_ceil(grain.days) >= PARTITION_BYTES;
    GRAINS.into_iter().find(is_full).unwrap_or(GRAINS[2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grain_is_the_finest_that_fills_a_file() {
        let grain = |gibibytes: u64, days: u64| grain_for(gibibytes << 30, days * DAY_MS).name;
        assert_eq!(
            [grain(100, 365), grain(10, 365), grain(1, 365)],
            ["day", "month", "year"]
        );
        assert_eq!([grain(1, 3), grain(1, 10_000)], ["day", "year"]);
    }
}
