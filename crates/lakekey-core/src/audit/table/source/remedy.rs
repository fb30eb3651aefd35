//! What to do about a row that is wrong.
//!
//! A remedy keeps one version of the row, unless the source has deleted it. So no remedy removes a
//! key's only row without putting another in its place.

use std::cmp::Ordering;

use serde::Serialize;

use super::event::SourceEvent;
use super::judge::{Judge, RowVerdict, Standing};
use crate::audit::table::copies::{StoredCopy, compare_packed};
use crate::table::merge::MergeRule;

/// Copies are named by their indexes in the verdict.
#[derive(Debug, PartialEq, Eq)]
pub struct Remedy {
    pub survivor: Survivor,
    /// The copies to delete.
    pub deletes: Vec<usize>,
    pub channel: Channel,
}

/// The version that the table is to hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Survivor {
    /// The source has deleted the row.
    None,
    /// This copy stays. If it is among the deletes, it is written again after them.
    Copy(usize),
    /// This copy is written with its mended values.
    Mended(usize),
    /// The event at this offset of this input is sent again.
    Event(usize, i64),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Events,
    /// The deletes must be committed before the survivor is written, which events cannot ensure.
    Spark(Obstacle),
    /// Nothing can be done.
    None(Obstacle),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    TwoInOneFolder,
    /// Under a global index, a delete would remove the copy that is to stay too.
    GlobalIndex,
    /// The stored row has a greater ordering value than the event.
    Outranked,
    /// No event can be made that the writer takes for the row's delete.
    NoDeleteEvent,
    /// The newest event is a dead letter.
    HeldBack,
    /// Copies in two folders tie, and the topic has no event to say which is right.
    Tie,
}

impl StoredCopy {
    /// Notes the event that the mend rules make of this row.
    pub fn mend(&mut self, event: &SourceEvent) {
        self.mended_path = event.path.clone().filter(|path| *path != self.path);
        // A position in a database's log is no column of the row, and is never mended.
        if self.mended_path.is_some() && compare_packed(&event.ordering, &self.ordering).is_some() {
            self.ordering.clone_from(&event.ordering);
        }
    }
}

impl Judge {
    /// `None` if the row is right, or must not be touched yet.
    pub fn remedy(&self, row: &RowVerdict<'_>) -> Option<Remedy> {
        let copies = row.copies;
        let appends = self.feed.rule == MergeRule::Append;
        match &row.standing {
            Standing::Pending => None,
            Standing::Alive { event, is_current } if appends => {
                let is_missing = !is_current.contains(&true);
                is_missing.then(|| self.restore(event, &[], &[]))
            }
            _ if appends => None,
            Standing::Deleted(_) => (!copies.is_empty()).then(|| Remedy {
                survivor: Survivor::None,
                deletes: (0..copies.len()).collect(),
                channel: Channel::Events,
            }),
            Standing::Alive { is_current, .. } if is_current[..] == [true] => None,
            Standing::Alive { event, is_current } => Some(self.restore(event, copies, is_current)),
            Standing::Unknown | Standing::Ahead => self.keep_the_winner(copies),
        }
    }

    fn restore(&self, event: &SourceEvent, copies: &[StoredCopy], is_current: &[bool]) -> Remedy {
        if event.held_for.is_some() {
            return impossible(Obstacle::HeldBack);
        }
        if let Some(current) = is_current.iter().position(|is| *is) {
            return self.make_room(Survivor::Copy(current), &copies[current].path, copies);
        }
        let survivor = Survivor::Event(event.input, event.offset);
        let path = event.path.as_deref().unwrap_or_default();
        let meets = |copy: &&StoredCopy| self.feed.is_global || copy.path == path;
        match copies
            .iter()
            .filter(meets)
            .any(|copy| self.outranks(copy, event))
        {
            true => replace_all(survivor, copies, Obstacle::Outranked),
            false => self.make_room(survivor, path, copies),
        }
    }

    /// The copy that wins by the table's merge rule stays.
    fn keep_the_winner(&self, copies: &[StoredCopy]) -> Option<Remedy> {
        let winner = (0..copies.len()).max_by(|a, b| self.rank(&copies[*a], &copies[*b]))?;
        let best = &copies[winner];
        let ties = |copy: &StoredCopy| copy.home() != best.home() && self.rank(copy, best).is_ge();
        let survivor = match best.mended_path {
            _ if copies.iter().any(ties) => return Some(impossible(Obstacle::Tie)),
            Some(_) => Survivor::Mended(winner),
            None if copies.len() == 1 => return None,
            None => Survivor::Copy(winner),
        };
        Some(self.make_room(survivor, best.home(), copies))
    }

    fn rank(&self, left: &StoredCopy, right: &StoredCopy) -> Ordering {
        let by_value = compare_packed(&left.ordering, &right.ordering).unwrap_or(Ordering::Equal);
        let by_commit = left.commit_time.cmp(&right.commit_time);
        match self.feed.rule {
            MergeRule::EventTime => by_value.then(by_commit),
            _ => by_commit.then(by_value),
        }
    }

    /// Leaves `survivor` as the only copy, under `path`.
    fn make_room(&self, survivor: Survivor, path: &str, copies: &[StoredCopy]) -> Remedy {
        let is_there = |index: &usize| copies[*index].path == path;
        let (there, elsewhere): (Vec<_>, Vec<_>) = (0..copies.len()).partition(is_there);
        let is_global = self.feed.is_global;
        if there.len() > 1 {
            return replace_all(survivor, copies, Obstacle::TwoInOneFolder);
        }
        let stays_in_1970 = self.keeps_paths && matches!(survivor, Survivor::Mended(_));
        if is_global && (copies.len() > 1 || stays_in_1970) {
            return replace_all(survivor, copies, Obstacle::GlobalIndex);
        }
        Remedy {
            survivor,
            // A global index finds the one copy by itself.
            deletes: if is_global { Vec::new() } else { elsewhere },
            channel: Channel::Events,
        }
    }
}

fn replace_all(survivor: Survivor, copies: &[StoredCopy], obstacle: Obstacle) -> Remedy {
    Remedy {
        survivor,
        deletes: (0..copies.len()).collect(),
        channel: Channel::Spark(obstacle),
    }
}

fn impossible(obstacle: Obstacle) -> Remedy {
    Remedy {
        survivor: Survivor::None,
        deletes: Vec::new(),
        channel: Channel::None(obstacle),
    }
}
