//! Dead letters as a table or as JSON.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use lakekey_core::enrich::Content;
use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::json::Json;
use lakekey_core::text::{self, grouped, printable};
use serde_json::json;

use crate::kafka::{InputRecord, Record};

/// `row` is added as text, so that its numbers keep their digits.
pub(crate) fn to_json(
    letter: &DeadLetter<'_>,
    record: &Record<'_>,
    content: Option<&Content>,
) -> String {
    let source = letter.origin;
    let row = content.and_then(Content::row).unwrap_or(Json::Null);
    let rest = json!({
        "reason": letter.reason,
        "message": letter.message,
        "source": {"topic": source.topic, "partition": source.partition, "offset": source.offset},
        "partition": record.partition(),
        "offset": record.offset(),
        "time": time_of(record),
        "key": record.key().map(|key| BASE64_STANDARD.encode(key)),
        "value": record.value().map(|value| BASE64_STANDARD.encode(value)),
    })
    .to_string();
    format!("{},\"row\":{row}}}", &rest[..rest.len() - 1])
}

/// Counts all dead letters by reason, and lists the first ones.
pub(crate) struct DeadLetterTable {
    max_rows: u64,
    counts: BTreeMap<String, u64>,
    rows: Vec<[String; 5]>,
}

impl DeadLetterTable {
    pub(crate) fn new(max_rows: u64) -> Self {
        Self {
            max_rows,
            counts: BTreeMap::new(),
            rows: Vec::new(),
        }
    }

    /// `key` is called only for a letter that is shown.
    pub(crate) fn add(
        &mut self,
        letter: &DeadLetter<'_>,
        record: &Record<'_>,
        key: impl FnOnce() -> Option<String>,
    ) {
        *self
            .counts
            .entry(printable(&letter.reason, 40))
            .or_default() += 1;
        if (self.rows.len() as u64) < self.max_rows {
            let source = letter.origin;
            self.rows.push([
                format!("{}/{}@{}", source.topic, source.partition, source.offset),
                time_of(record).unwrap_or_default(),
                key().map_or("-".into(), |key| printable(&key, 40)),
                letter.reason.to_string(),
                letter.message.to_string(),
            ]);
        }
    }

    pub(crate) fn render(self, topic: &str) -> String {
        let Self { counts, rows, .. } = self;
        let total = counts.values().sum::<u64>();
        let shown = rows.len() as u64;
        if total == 0 {
            return format!("No dead letters to show in {topic}.\n");
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let mut report = format!("Dead letters in {topic}: {}\n\n", grouped(total));
        report += &text::table(
            ["reason", "count"],
            counts.into_iter().map(|(r, n)| [r, grouped(n)]),
        );
        if shown > 0 {
            report += "\n";
            report += &text::table(["source", "time", "key", "reason", "message"], rows);
        }
        if shown < total {
            report += &format!(
                "\n{} more; use --limit, --reason or --json.\n",
                grouped(total - shown)
            );
        }
        report
    }
}

fn time_of(record: &Record<'_>) -> Option<String> {
    Some(format!(
        "{:.0}",
        jiff::Timestamp::from_millisecond(record.timestamp_ms()?).ok()?
    ))
}
