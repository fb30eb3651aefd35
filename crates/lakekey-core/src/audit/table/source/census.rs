//! Counts the rows that differ from their source, and names the cause of each.

use super::event::{EventKind, SourceEvent};
use super::judge::{Judge, RowVerdict, Standing};
use crate::audit::report::share;
use crate::audit::table::copies::{SliceNames, StoredCopy};
use crate::audit::table::duplicates::keep_least;
use crate::audit::table::report::{RowCause, SourceReport, WrongRow};
use crate::table::merge::MergeRule;
use crate::table::stored::ColumnName;

pub struct SourceCensus<'a> {
    pub judge: &'a Judge,
    pub slices: &'a SliceNames,
    /// The name of each input partition, such as `orders/0`.
    pub inputs: &'a [String],
    pub columns: &'a [ColumnName],
    pub report: SourceReport,
}

#[derive(Clone, Copy)]
enum Fault {
    Missing,
    Stale,
    Deleted,
}

impl SourceCensus<'_> {
    pub fn note(&mut self, key: &[u8], row: &RowVerdict<'_>) {
        let report = &mut self.report;
        let copies = row.copies.len() as u64;
        match &row.standing {
            Standing::Unknown => report.unjudged_rows += copies,
            Standing::Pending => {
                report.pending_keys += 1;
                report.unjudged_rows += copies;
            }
            Standing::Ahead => {
                report.keys_ahead_of_source += 1;
                report.unjudged_rows += copies;
            }
            Standing::Deleted(event) => {
                report.judged_keys += 1;
                report.judged_rows += copies;
                for copy in row.copies {
                    self.count(Fault::Deleted, key, Some(copy), event);
                }
            }
            Standing::Alive { event, is_current } => {
                report.judged_keys += 1;
                report.judged_rows += copies;
                // A table that only appends rightly keeps every version.
                let appends = self.judge.feed.rule == MergeRule::Append;
                if copies == 0 || appends && !is_current.contains(&true) {
                    self.count(Fault::Missing, key, None, event);
                }
                for (copy, is_current) in row.copies.iter().zip(is_current) {
                    if !is_current && !appends {
                        self.count(Fault::Stale, key, Some(copy), event);
                    }
                }
            }
        }
    }

    fn count(&mut self, fault: Fault, key: &[u8], copy: Option<&StoredCopy>, event: &SourceEvent) {
        let cause = self.cause(copy, event);
        let column = copy.and_then(|copy| self.judge.different_column(copy, event));
        let example = WrongRow {
            record_key: String::from_utf8_lossy(key).into(),
            partition_path: copy.map(|copy| copy.path.clone()).or(event.path.clone()),
            position: copy.map(|copy| self.slices.describe(copy)),
            event: format!("{}@{}", self.inputs[event.input], event.offset),
            cause,
            reason: event.held_for.map(|reason| reason.as_str()),
            column: column.map(|column| self.columns[column].join(".")),
        };
        let report = &mut self.report;
        *report.causes.entry(cause).or_default() += 1;
        let (count, examples) = match fault {
            Fault::Missing => (&mut report.missing_rows, &mut report.missing_rows_examples),
            Fault::Stale => (&mut report.stale_rows, &mut report.stale_rows_examples),
            Fault::Deleted => (
                &mut report.deleted_rows_present,
                &mut report.deleted_rows_present_examples,
            ),
        };
        *count += 1;
        keep_least(examples, example);
    }

    fn cause(&self, copy: Option<&StoredCopy>, event: &SourceEvent) -> RowCause {
        let is_elsewhere = copy.is_some_and(|copy| !self.judge.is_in_place(copy, event));
        match event.kind {
            EventKind::KeyOnlyDelete => RowCause::KeyOnlyDelete,
            _ if event.held_for.is_some() => RowCause::DeadLetter,
            _ if event.is_mended => RowCause::BadValue,
            _ if is_elsewhere => RowCause::Move,
            _ if copy.is_some_and(|copy| self.judge.outranks(copy, event)) => RowCause::Ordering,
            _ => RowCause::Unknown,
        }
    }

    pub fn finish(mut self) -> SourceReport {
        let report = &mut self.report;
        let rewritten = (0..self.columns.len()).filter(|column| self.judge.is_rewritten(*column));
        report.rewritten_columns = rewritten.map(|n| self.columns[n].join(".")).collect();
        report.judged_share = share(
            report.judged_rows,
            report.judged_rows + report.unjudged_rows,
        );
        report.has_unique_keys = self.judge.feed.has_unique_keys;
        self.report
    }
}
