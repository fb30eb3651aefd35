//! Holds the stored copies of a row against its newest event.

use std::cmp::Ordering;

use super::event::SourceEvent;
use super::history::{Feed, KeyHistory};
use super::lag::WriterLag;
use crate::audit::table::copies::{StoredCopy, compare_packed};
use crate::audit::table::digest::{self, Agreement};
use crate::table::merge::MergeRule;

/// A column is taken to be rewritten by the writer if it differs in at least this many rows that
/// have their event's ordering value, and agrees in none.
const MIN_REWRITTEN: u64 = 20;

pub struct Judge {
    pub feed: Feed,
    lag: WriterLag,
    /// Whether the index leaves an updated row in its first path.
    pub(super) keeps_paths: bool,
    columns: Vec<ColumnEvidence>,
}

#[derive(Default, Clone)]
struct ColumnEvidence {
    equal: u64,
    different: u64,
}

/// How one row of the source stands in the table.
pub struct RowVerdict<'a> {
    pub copies: &'a [StoredCopy],
    pub standing: Standing<'a>,
}

pub enum Standing<'a> {
    /// The topic no longer holds an event for it.
    Unknown,
    /// The writer has not come to its newest event.
    Pending,
    /// The table has a version that is newer than any event, so something else has written it.
    Ahead,
    Deleted(&'a SourceEvent),
    Alive {
        event: &'a SourceEvent,
        /// For each copy, whether it is the event's row.
        is_current: Vec<bool>,
    },
}

impl Judge {
    /// `columns` is the number of compared columns.
    pub fn new(feed: Feed, lag: WriterLag, keeps_paths: bool, columns: usize) -> Self {
        Self {
            feed,
            lag,
            keeps_paths,
            columns: vec![ColumnEvidence::default(); columns],
        }
    }

    /// The first pass, which must see every key before any is judged.
    pub fn learn(&mut self, history: &mut KeyHistory) {
        for (copies, event) in history.rows(self.feed) {
            let Some(event) = event.filter(|event| !event.digest.is_empty()) else {
                continue;
            };
            for copy in copies {
                let agreements = || digest::compare(&event.digest, &copy.digest);
                let order = compare_packed(&copy.ordering, &event.ordering);
                if agreements().all(|a| a != Agreement::Different) && order != Some(Ordering::Less)
                {
                    self.lag.note_written(event);
                }
                if order == Some(Ordering::Equal) && !event.is_mended {
                    for (column, agreement) in self.columns.iter_mut().zip(agreements()) {
                        column.equal += u64::from(agreement == Agreement::Equal);
                        column.different += u64::from(agreement == Agreement::Different);
                    }
                }
            }
        }
    }

    /// The second pass.
    pub fn judge<'a>(&self, history: &'a mut KeyHistory) -> Vec<RowVerdict<'a>> {
        let greatest = history.greatest.clone();
        // A value in the wrong unit can be greater than any that was sent rightly.
        let is_clean = !history.had_bad_value;
        let is_foreign = |copy: &StoredCopy| {
            is_clean && compare_packed(&copy.ordering, &greatest) == Some(Ordering::Greater)
        };
        let verdict = |(copies, event): (&'a [StoredCopy], Option<&'a SourceEvent>)| {
            let standing = match event.filter(|event| !self.lag.is_truncated(event)) {
                None => Standing::Unknown,
                Some(event) if self.lag.is_pending(event) => Standing::Pending,
                Some(event) if event.is_delete() => {
                    // A change feed's delete is final, whatever ordering value it holds.
                    let may_lose = !self.feed.is_change_feed || self.feed.is_ordered_by_log;
                    match may_lose && !event.ordering.is_empty() && copies.iter().any(is_foreign) {
                        true => Standing::Ahead,
                        false => Standing::Deleted(event),
                    }
                }
                Some(event) => {
                    let is_current = copies.iter().map(|copy| self.is_current(copy, event));
                    let is_current: Vec<_> = is_current.collect();
                    match !is_current.contains(&true) && copies.iter().any(is_foreign) {
                        true => Standing::Ahead,
                        false => Standing::Alive { event, is_current },
                    }
                }
            };
            RowVerdict { copies, standing }
        };
        history.rows(self.feed).into_iter().map(verdict).collect()
    }

    fn is_current(&self, copy: &StoredCopy, event: &SourceEvent) -> bool {
        !event.digest.is_empty()
            && self.is_in_place(copy, event)
            && self.different_column(copy, event).is_none()
            && compare_packed(&copy.ordering, &event.ordering) != Some(Ordering::Less)
    }

    pub(super) fn is_in_place(&self, copy: &StoredCopy, event: &SourceEvent) -> bool {
        self.keeps_paths || event.path.as_ref().is_none_or(|path| *path == copy.path)
    }

    /// Whether the writer would keep `copy` if it were sent `event`.
    pub(super) fn outranks(&self, copy: &StoredCopy, event: &SourceEvent) -> bool {
        self.feed.rule == MergeRule::EventTime
            && compare_packed(&copy.ordering, &event.ordering) == Some(Ordering::Greater)
    }

    pub(super) fn different_column(&self, copy: &StoredCopy, event: &SourceEvent) -> Option<usize> {
        let mut agreements = digest::compare(&event.digest, &copy.digest).enumerate();
        let found = agreements.find(|(n, a)| *a == Agreement::Different && !self.is_rewritten(*n));
        found.map(|(column, _)| column)
    }

    pub(super) fn is_rewritten(&self, column: usize) -> bool {
        let ColumnEvidence { equal, different } = self.columns[column];
        equal == 0 && different >= MIN_REWRITTEN
    }
}
