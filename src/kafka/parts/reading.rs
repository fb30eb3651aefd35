//! Reassembles a dead letter from the parts that precede its head.

use std::collections::BTreeMap;
use std::ffi::CStr;

use lakekey_core::enrich::Headers;

use super::headers::{PART, PARTS};
use crate::kafka::ffi::{Record, RecordContents};
use crate::kafka::range_reader::RangeReader;
use crate::kafka::settings::{KafkaSettings, Side};
use crate::kafka::types::{InputRecord, KafkaError, Partition};
use crate::kafka::wire_record::WireRecord;

/// Other writers' records can lie between the parts, so the search goes back in growing steps.
const INITIAL_SLACK: i64 = 64;
const GROWTH: i64 = 16;

/// Parses a header of the form `ID/NUMBER`.
fn parse_label<'a>(record: &'a Record<'_>, name: &CStr) -> Option<(&'a str, usize)> {
    let (id, number) = str::from_utf8(record.last(name)?).ok()?.split_once('/')?;
    Some((id, number.parse::<u32>().ok()? as usize))
}

pub(crate) fn is_head(record: &Record<'_>) -> bool {
    record.value() == Some(&[]) && record.key().is_none() && parse_label(record, PARTS).is_some()
}

/// Reassembles the letter of this head. Returns `None` if retention has deleted some of its parts.
#[cold]
pub(crate) fn restore(
    head: &Record<'_>,
    settings: &KafkaSettings,
    group: &str,
) -> Result<Option<RecordContents>, KafkaError> {
    let Some((id, count)) = parse_label(head, PARTS) else {
        return Ok(None);
    };
    let partition = Partition::new(&head.topic(), head.partition());
    let mut parts = BTreeMap::new();
    let mut end = head.offset();
    let mut distance = count as i64 + INITIAL_SLACK;
    while parts.len() < count && end > 0 {
        let start = (end - distance).max(0);
        let mut reader = RangeReader::new(settings, Side::Output, group)?;
        reader.starts.insert(partition.clone(), start);
        reader.ends.insert(partition.clone(), end);
        reader.for_each(|record| {
            if let Some((letter, number)) = parse_label(&record, PART)
                && letter == id
                && number < count
            {
                parts.insert(number, record.value().unwrap_or_default().to_vec());
            }
        })?;
        end = start;
        distance = distance.saturating_mul(GROWTH);
    }
    let is_complete = parts.len() == count;
    let whole = WireRecord::from_bytes(parts.into_values().flatten().collect());
    let contents = whole.fields().filter(|_| is_complete);
    if contents.is_none() {
        tracing::warn!(
            "the dead letter at offset {} of {partition} has lost some of its parts, as to the \
             topic's retention, so its key and its value are unknown",
            head.offset()
        );
    }
    Ok(contents.map(|(key, value, headers)| RecordContents::new(key, value, &headers)))
}
