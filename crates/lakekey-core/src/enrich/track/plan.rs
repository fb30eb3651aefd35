//! Decides what an event must do to the table, given what is remembered of its key.

use std::cmp::Ordering;

use super::columns::Columns;
use super::state::{KeyState, Kind, Place, ReplayedLetter};
use crate::table::merge::MergeRule;

/// An event of a tracked key.
pub(crate) struct KeyEvent<'a> {
    pub offset: i64,
    pub timestamp_ms: i64,
    pub now_ms: i64,
    /// `None` if a delete holds only stand-ins for them.
    pub ordering: Option<Columns<'a>>,
    /// Whether the writer compares exactly those values.
    pub is_comparable: bool,
    pub action: KeyAction<'a>,
    pub replayed: Option<ReplayedLetter>,
}

#[derive(Clone, Copy)]
pub(crate) enum KeyAction<'a> {
    Upsert {
        place: Place<'a>,
        /// Whether the source says that the row is new.
        is_insert: bool,
    },
    Delete {
        /// The path from which the event as it stands removes the row, if it can.
        path: Option<&'a str>,
        /// Whether its ordering values are the deleted row's own, and so do not date the delete.
        has_rows_ordering: bool,
    },
}

/// How a table merges and finds its rows.
#[derive(Clone, Copy)]
pub(crate) struct TableRules {
    pub rule: MergeRule,
    pub deletes_by_path: bool,
    /// Whether the ordering field is the input's offset.
    pub is_ordered_by_offset: bool,
}

pub(crate) enum Plan<'a> {
    Write(Writing<'a>),
    /// The table has something newer, which the event would only spoil.
    Drop,
    /// The event seems older than what the table has, but it may be the truth.
    Hold(String),
}

#[derive(Default)]
pub(crate) struct Writing<'a> {
    /// The deletes to make and to send first.
    pub deletes: Vec<Place<'a>>,
    /// The ordering values that those deletes take in place of the event's.
    pub borrowed: Option<Columns<'a>>,
    /// Whether the deletes take the place of the event's own verdict.
    pub replaces_event: bool,
    /// Whether the row leaves the path in which its present version is.
    pub is_move: bool,
    pub next: Option<KeyState<'a>>,
}

impl<'a> KeyEvent<'a> {
    /// `prior` is the key's state. `is_own` says that this partition's events have made it.
    #[inline]
    pub(crate) fn plan(
        &self,
        table: TableRules,
        prior: Option<KeyState<'a>>,
        is_own: bool,
    ) -> Plan<'a> {
        let Some(prior) = prior else {
            return self.forward(Some(self.first_state()));
        };
        let rank = self.rank(table.rule, &prior);
        if let Some(letter) = self.replayed
            && self.is_superseded(letter, &prior, rank)
        {
            if !letter.is_forced {
                return Plan::Hold(format!(
                    "the event at offset {} is for the same row and wins over it; `lakekey dlq \
                     replay --include-superseded` sends it even so",
                    prior.offset
                ));
            }
            let loses = rank.is_gt() || table.is_ordered_by_offset;
            if loses && prior.kind == Kind::Live && table.rule == MergeRule::EventTime {
                return self.forward(self.first_state().intent(Some(prior)));
            }
        }
        let is_forced = self.replayed.is_some_and(|letter| letter.is_forced);
        let is_late = rank.is_gt() && table.rule == MergeRule::EventTime && !is_forced;
        match self.action {
            KeyAction::Upsert { place, is_insert } => {
                let is_new_row = is_insert && prior.kind != Kind::Live;
                match is_late && !is_new_row {
                    true => self.late(table, &prior, Some(place.path), is_own),
                    false => self.upsert(table, &prior, place, rank),
                }
            }
            KeyAction::Delete {
                path,
                has_rows_ordering,
            } if is_late && !has_rows_ordering => self.late(table, &prior, path, is_own),
            KeyAction::Delete { path, .. } => self.delete(table, &prior, path, rank, is_own),
        }
    }

    /// `Greater` if the stored version wins over this event by its ordering values.
    #[inline]
    fn rank(&self, rule: MergeRule, prior: &KeyState<'_>) -> Ordering {
        match self.ordering {
            Some(own) if self.is_comparable && own.names().eq(prior.ordering.names()) => {
                rule.compare(&prior.ordering.version(), &own.version())
            }
            _ => Ordering::Equal,
        }
    }

    /// Offsets start again in a topic that was created again, so the time of an event counts too.
    /// A delete may have borrowed its ordering values, so there only the position counts.
    fn is_superseded(&self, letter: ReplayedLetter, prior: &KeyState<'_>, rank: Ordering) -> bool {
        let is_later = prior.offset > self.offset || prior.timestamp_ms > letter.held_at_ms;
        let is_delete = matches!(self.action, KeyAction::Delete { .. });
        match rank {
            Ordering::Greater if is_delete => is_later,
            Ordering::Greater => is_later || prior.kind == Kind::Live,
            Ordering::Equal => is_later,
            Ordering::Less => is_later && (is_delete || prior.kind != Kind::Live),
        }
    }

    /// An event whose ordering values are below those of its key's latest one.
    fn late(
        &self,
        table: TableRules,
        prior: &KeyState<'a>,
        path: Option<&str>,
        is_own: bool,
    ) -> Plan<'a> {
        let is_live = prior.kind == Kind::Live;
        let meets_row = path.is_some() && (!table.deletes_by_path || prior.paths().next() == path);
        let is_delete = matches!(self.action, KeyAction::Delete { .. });
        let is_repeat = self.offset <= prior.offset;
        if is_live && meets_row {
            // The writer ignores it by itself.
            self.forward(None)
        } else if is_own && (is_live || is_delete || is_repeat) {
            Plan::Drop
        } else {
            let what = if is_live { "stored row" } else { "delete" };
            Plan::Hold(format!(
                "its ordering value is below that of the key's {what}, and the writer would not \
                 compare the two; `lakekey dlq replay --include-superseded` sends it even so"
            ))
        }
    }

    #[inline]
    fn upsert(
        &self,
        table: TableRules,
        prior: &KeyState<'a>,
        place: Place<'a>,
        rank: Ordering,
    ) -> Plan<'a> {
        let is_left = |old: &Place<'_>| table.deletes_by_path && old.path != place.path;
        let mut next = self.first_state();
        // If the stored version may stay, later deletes have to win over it.
        let borrowed = (rank.is_gt() && prior.kind == Kind::Live).then_some(prior.ordering);
        next.ordering = borrowed.unwrap_or(next.ordering);
        Plan::Write(Writing {
            deletes: prior.places.iter().copied().filter(is_left).collect(),
            borrowed,
            replaces_event: false,
            is_move: prior.kind == Kind::Live && prior.places.first().is_some_and(is_left),
            next: Some(next),
        })
    }

    fn delete(
        &self,
        table: TableRules,
        prior: &KeyState<'a>,
        path: Option<&str>,
        rank: Ordering,
        is_own: bool,
    ) -> Plan<'a> {
        let borrowed = (self.ordering.is_none() || rank.is_gt()).then_some(prior.ordering);
        let is_whole = path.is_some() && borrowed.is_none();
        let next = KeyState {
            kind: Kind::Deleted { at_ms: self.now_ms },
            ordering: borrowed.or(self.ordering).unwrap_or_default(),
            // A repeated delete may borrow from a later event. Those between are repeats too.
            offset: match is_own && borrowed.is_some() {
                true => self.offset.max(prior.offset),
                false => self.offset,
            },
            ..self.first_state()
        };
        let mut deletes = prior.places.clone();
        if deletes.is_empty() {
            return match prior.kind {
                Kind::Deleted { .. } if !is_whole => Plan::Drop,
                _ => self.forward(Some(self.first_state())),
            };
        }
        let is_own_path = |old: &Place<'_>| !table.deletes_by_path || Some(old.path) == path;
        let is_sent = is_whole && deletes.iter().any(is_own_path);
        deletes.retain(|old| !(is_sent && is_own_path(old)));
        if !table.deletes_by_path {
            deletes.truncate(1);
        }
        Plan::Write(Writing {
            deletes,
            borrowed,
            replaces_event: !is_sent,
            is_move: false,
            next: Some(next),
        })
    }

    /// Leaves the event's own verdict as it is.
    fn forward(&self, next: Option<KeyState<'a>>) -> Plan<'a> {
        Plan::Write(Writing {
            next,
            ..Writing::default()
        })
    }

    /// The state after this event, if nothing is known of its key.
    #[inline]
    fn first_state(&self) -> KeyState<'a> {
        let at_ms = self.now_ms;
        let (kind, place) = match self.action {
            KeyAction::Upsert { place, .. } => (Kind::Live, Some(place)),
            KeyAction::Delete { path: None, .. } => (Kind::DeleteHeld { at_ms }, None),
            KeyAction::Delete { .. } => (Kind::Deleted { at_ms }, None),
        };
        KeyState {
            kind,
            offset: self.offset,
            timestamp_ms: self.timestamp_ms,
            ordering: self.ordering.unwrap_or_default(),
            places: place.into_iter().collect(),
        }
    }
}
