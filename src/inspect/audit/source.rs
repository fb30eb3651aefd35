//! Compares the configured table with its input topics.
//!
//! The table's timeline is read before the topics' ends, so every stored row's event is in sight.

use std::time::Duration;

use indicatif::ProgressBar;
use lakekey_core::audit::table::report::{Duplicates, SourceReport, TableReport};
use lakekey_core::audit::table::source::{
    Feed, InputProgress, Judge, KeyHistory, SourceCensus, SourceColumns, WriterLag,
};
use lakekey_core::audit::table::{SliceNames, TableAudit};
use lakekey_core::enrich::{Enricher, Observed};
use lakekey_core::hudi::timeline;
use tokio::runtime::Handle;

use super::input::SourceInput;
use super::spill::Spill;
use super::table::{StoredRows, open_any_table, rules_for_table};
use crate::config::ConfigFile;
use crate::error::Error;
use crate::kafka::{GroupOffsets, Offsets, checkpoint};
use crate::lake::TableFiles;
use crate::time;

/// The columns to compare are those of about this many of the newest records.
const SAMPLE: i64 = 1000;

pub(crate) const NO_TABLE: &str = "this needs the table's base path: set `table` in [hudi]";

pub(crate) struct SourceAudit<'a> {
    pub config: &'a ConfigFile,
    /// Whether the user says that a key names one row in the whole table.
    pub has_unique_keys: bool,
    /// How long an event may take to reach the table.
    pub lag: Duration,
    /// Makes the progress bar of one step, from what that counts.
    pub progress: fn(&str) -> ProgressBar,
    pub runtime: &'a Handle,
}

/// A finished comparison, with all that a repair needs to go on.
pub(crate) struct Comparison {
    pub report: TableReport,
    pub table: TableFiles,
    pub slices: SliceNames,
    pub input: SourceInput,
    pub columns: SourceColumns,
    pub judge: Judge,
    /// Where the input ended when it was read.
    pub ends: Offsets,
}

/// What the input showed, beyond its events.
#[derive(Default)]
struct InputSummary {
    report: SourceReport,
    is_change_feed: bool,
    has_other_keys: bool,
    newest_event_ms: i64,
    truncated_ms: Option<i64>,
}

impl SourceAudit<'_> {
    /// Calls `visit` with each key once it has been counted.
    pub(crate) fn run(
        &self,
        mut visit: impl FnMut(&Judge, &[u8], &mut KeyHistory),
    ) -> Result<Comparison, Error> {
        let config = self.config.table();
        let rules = rules_for_table(config)?;
        let table = open_any_table(config)?.ok_or_else(|| Error::Usage(NO_TABLE.into()))?;
        let input = SourceInput::connect(self.config, rules.clone(), self.runtime)?;
        let mut columns = sample_columns(&input)?;

        let audit = TableAudit::new(rules.clone(), config.hudi.clone(), time::now_ms());
        let kept = columns.of_table(&rules, time::now_ms());
        let mut rows = StoredRows::read(&table, &audit, &kept, None, &(self.progress)("files"))?;
        let (seen, ends) = self.read_input(&input, &mut columns, &mut rows.spill)?;

        let feed = Feed::new(
            &rules,
            seen.is_change_feed,
            seen.has_other_keys,
            self.has_unique_keys,
        );
        let lag = self.writer_lag(&input, &table, &seen);
        let mut judge = Judge::new(feed, lag, audit.keeps_paths(), columns.compared().len());
        let fold = |history: &mut KeyHistory, entry: &[u8]| history.add(entry, feed);
        let learn = |_: &[u8], history: &mut KeyHistory| judge.learn(history);
        let progress = (self.progress)("shares of the keys, first pass");
        rows.spill.for_each_key(fold, learn, &progress)?;
        drop(progress);

        let names = input
            .partitions
            .iter()
            .map(|p| format!("{}/{}", p.topic, p.number));
        let mut census = SourceCensus {
            judge: &judge,
            slices: &rows.slices,
            inputs: &Vec::from_iter(names),
            columns: columns.compared(),
            report: seen.report,
        };
        let mut duplicates = Duplicates::default();
        let count = |key: &[u8], history: &mut KeyHistory| {
            duplicates.note(key, &mut history.copies, &rows.slices);
            for row in judge.judge(history) {
                census.note(key, &row);
            }
            visit(&judge, key, history);
        };
        let progress = (self.progress)("shares of the keys, second pass");
        rows.spill.for_each_key(fold, count, &progress)?;
        Ok(Comparison {
            report: audit.finish(rows.coverage, duplicates, Some(census.finish())),
            slices: rows.slices,
            table,
            input,
            columns,
            judge,
            ends,
        })
    }

    fn read_input(
        &self,
        input: &SourceInput,
        columns: &mut SourceColumns,
        spill: &mut Spill,
    ) -> Result<(InputSummary, Offsets), Error> {
        let scan = input.scan(&input.partitions)?;
        let ends = scan.ends().clone();
        let mut seen = InputSummary::default();
        let mut enricher = Enricher::new(input.rules.clone());
        let mut entry = Vec::new();
        input.messages(scan, &(self.progress)("records"), |message| {
            let timestamp_ms = message.timestamp_ms.unwrap_or(0);
            seen.report.source_records += 1;
            input.observe(&mut enricher, message, |observed| match observed {
                Observed::NoRow => {}
                Observed::Unkeyed => seen.report.unkeyed_records += 1,
                Observed::Truncate => seen.truncated_ms = seen.truncated_ms.max(Some(timestamp_ms)),
                Observed::Event(observation) => {
                    seen.is_change_feed |= observation.is_of_change_feed;
                    seen.has_other_keys |= observation.has_other_key;
                    seen.newest_event_ms = seen.newest_event_ms.max(timestamp_ms);
                    let mut event = columns.event(&input.rules, &observation);
                    event.input = input.index_of(message).unwrap_or(0);
                    event.offset = message.origin.offset;
                    event.timestamp_ms = timestamp_ms;
                    entry.clear();
                    event.encode(&mut entry);
                    spill.push(observation.record_key.as_bytes(), &entry);
                }
            })
        })?;
        Ok((seen, ends))
    }

    fn writer_lag(
        &self,
        input: &SourceInput,
        table: &TableFiles,
        seen: &InputSummary,
    ) -> WriterLag {
        let checkpoint = table
            .checkpoint()
            .and_then(checkpoint::parse)
            .unwrap_or_default();
        // The group is only one sign of lag, and whoever audits may have no right to it.
        let group = GroupOffsets::new(&input.admin, &input.group);
        let commits = group.and_then(|group| group.committed(&input.partitions));
        let commits = commits.unwrap_or_default();
        let progress = |partition| InputProgress {
            checkpoint: checkpoint.get(partition).copied(),
            committed: commits.get(partition).map(|commit| commit.offset),
            written: None,
        };
        let instant_ms = |instant| timeline::instant_ms(instant, &self.config.table().hudi);
        WriterLag {
            inputs: input.partitions.iter().map(progress).collect(),
            last_write_ms: table.last_write().and_then(instant_ms).unwrap_or(0),
            newest_event_ms: seen.newest_event_ms,
            allowance_ms: self.lag.as_millis().try_into().unwrap_or(i64::MAX),
            truncated_ms: seen.truncated_ms,
            now_ms: time::now_ms(),
        }
    }
}

fn sample_columns(input: &SourceInput) -> Result<SourceColumns, Error> {
    let mut scan = input.scan(&input.partitions)?;
    scan.keep_newest(SAMPLE);
    let mut columns = SourceColumns::default();
    let mut enricher = Enricher::new(input.rules.clone());
    input.messages(scan, &ProgressBar::hidden(), |message| {
        input.observe(&mut enricher, message, |observed| {
            if let Observed::Event(event) = observed {
                event
                    .row
                    .inspect(|row| columns.include(row, input.rules.table()));
            }
        })
    })?;
    Ok(columns)
}
