//! Counts the verdicts on a sample of one topic's records.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Arc;

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{
    Addition, Cure, Message, OutputRow, Reason, Rejection, SchemaFinding, Stop, Verdict,
};
use lakekey_core::text::{counted, grouped, printable};

const EXAMPLES: usize = 3;

/// Records that are dropped on purpose say nothing about the settings, and are not counted.
#[derive(Default)]
pub(super) struct RecordSample {
    pub delivered: u64,
    /// Record keys and paths.
    examples: Vec<(String, String)>,
    /// The count and the first rejection for each reason.
    pub rejected: BTreeMap<Reason, (u64, Rejection)>,
    /// How many bad timestamps each other unit or format would fix.
    pub fits: BTreeMap<String, u64>,
    /// The input partitions of each row, by its key and, unless the index is global, its path.
    pub row_partitions: BTreeMap<(String, String), BTreeSet<i32>>,
    /// The partitions of records that have no Kafka key.
    unkeyed: BTreeSet<i32>,
    pub truncates: u64,
    /// The rules that would cure some of the rejected records.
    pub cure: Option<Cure>,
    mended: u64,
    /// Whether a run would track the keys.
    pub is_tracked: bool,
    completed_deletes: u64,
    /// The schema of the newest row.
    pub schema: Option<Arc<Schema>>,
    /// What the user must say before a run can go past some record.
    pub question: Option<String>,
    /// Set if the ordering field holds times in several units.
    pub mixed_units: Option<String>,
    /// How the sample's schemas differ from each other and from those of earlier runs.
    pub schema_changes: Vec<SchemaFinding>,
}

impl RecordSample {
    pub(super) fn note(&mut self, message: &Message<'_>, verdict: &Verdict<'_>, is_global: bool) {
        // Any other stop is reported as a schema change.
        if matches!(verdict, Verdict::Stop(Stop::Truncate)) {
            self.truncates += 1;
        }
        if let Verdict::Stop(Stop::UnnamedWriter(question)) = verdict {
            self.question = Some(question.clone());
        }
        if verdict.addition() == Some(Addition::CompletedDelete) {
            self.delivered += 1;
            self.completed_deletes += 1;
        }
        if let Some(row) = verdict.forwarded() {
            if let OutputRow::Row { schema, .. } = row {
                self.schema = Some(schema.clone());
            }
            self.delivered += 1;
            self.mended += u64::from(!row.mends().is_empty());
            let partition = message.origin.partition;
            if message.key.is_none() {
                self.unkeyed.insert(partition);
            }
            if let Some(keys) = row.keys() {
                let path = if is_global { "" } else { &keys.partition_path };
                let row = (keys.record_key.clone(), path.to_owned());
                self.row_partitions
                    .entry(row)
                    .or_default()
                    .insert(partition);
            }
            if let Some(keys) = row.keys().filter(|_| self.examples.len() < EXAMPLES) {
                self.examples
                    .push((keys.record_key.clone(), keys.partition_path.clone()));
            }
        }
        if let Some(rejection) = verdict.rejection() {
            if let Some(fits) = &rejection.fits {
                *self.fits.entry(fits.clone()).or_default() += 1;
            }
            let first = || (0, rejection.clone());
            self.rejected
                .entry(rejection.reason)
                .or_insert_with(first)
                .0 += 1;
        }
    }

    pub(super) fn total(&self) -> u64 {
        self.delivered + self.rejected.values().map(|(count, _)| count).sum::<u64>()
    }

    pub(super) fn is_mostly_rejected(&self) -> bool {
        2 * self.delivered < self.total()
    }

    /// Says why one row's events may be in several partitions, where offsets cannot order them.
    pub(super) fn why_unordered(&self) -> Option<String> {
        for ((key, _), partitions) in &self.row_partitions {
            if partitions.len() > 1 {
                let key = printable(key, 80);
                return Some(format!("the key {key} is in the partitions {partitions:?}"));
            }
        }
        (self.unkeyed.len() > 1)
            .then(|| "records have no Kafka key, so any partition can get them".into())
    }

    pub(super) fn describe(&self, topic: &str) -> String {
        let delivered = grouped(self.delivered);
        let total = counted(self.total(), "record");
        let mut text = format!("{topic}: {delivered} of the newest {total} would be delivered");
        if self.mended > 0 {
            let _ = write!(text, ", {} of them mended", grouped(self.mended));
        }
        if self.completed_deletes > 0 {
            let deletes = counted(self.completed_deletes, "delete");
            let _ = write!(text, ", with {deletes} that tracking must complete");
        }
        for (key, path) in &self.examples {
            let _ = write!(
                text,
                "\n  key {}  path {}",
                printable(key, 80),
                printable(path, 120)
            );
        }
        for (reason, (count, first)) in &self.rejected {
            // The advice is left out, since it has not been tried on the other records.
            let count = grouped(*count);
            let message = printable(&first.message, 600);
            let _ = write!(text, "\n  {count} {}: {message}", reason.as_str());
        }
        text
    }
}
