//! Follows a row from event to event: deletes it from the path that it leaves, and completes a
//! delete that does not say where it is.

use super::amendment::Amendment;
use super::early_verdict::EarlyVerdict;
use super::made_row::{MadeRow, RowMaker};
use super::tracked::{Prior, Tracked};
use crate::enrich::decide::admission;
use crate::enrich::decide::decider::Action;
use crate::enrich::decide::deletes::IncompleteDelete;
use crate::enrich::read::change::Change;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::track::columns::Columns;
use crate::enrich::track::plan::{KeyAction, KeyEvent, Plan, TableRules, Writing};
use crate::enrich::track::state::{KeyState, Place};
use crate::enrich::verdict::{Addition, DropReason};
use crate::table::Keys;
use crate::value::Fields;

/// The buffers that one thread reuses from record to record.
#[derive(Default)]
pub(super) struct FollowBuffers {
    own: Vec<u8>,
    seeded: Vec<u8>,
    place: Vec<u8>,
    ordering: Vec<u8>,
    earlier_place: Vec<u8>,
    earlier_keys: Keys,
}

/// One event of a row.
pub(super) struct Follower<'a, 'e> {
    pub maker: RowMaker<'e>,
    /// Keeps the deletes that a verdict borrows.
    pub made: &'a mut Vec<MadeRow>,
    pub buffers: &'e mut FollowBuffers,
    pub timestamp_ms: Option<i64>,
    pub now_ms: i64,
    /// Set if the row's key is tracked.
    pub tracked: Option<Tracked<'e>>,
}

impl<'a> Follower<'a, '_> {
    /// Follows a row that is forwarded under `path`.
    #[inline]
    pub(super) fn upsert(
        self,
        change: &impl Change,
        path: &str,
    ) -> Result<Amendment<'a>, EarlyVerdict> {
        let has_earlier = self.may_have_moved(change)
            && read_earlier(&self.maker, change, self.now_ms, self.buffers);
        if self.tracked.is_none() && !has_earlier {
            return Ok(Amendment::Keep);
        }
        let prepared = self.maker.prepared;
        let buffers = &mut *self.buffers;
        prepared.put_partition_fields(&change.row(), &mut buffers.place);
        buffers.ordering.clear();
        let ordering = &prepared.decider.ordering;
        ordering.put(&change.row(), change.envelope(), &mut buffers.ordering);
        let own = OwnFacts {
            path: Some(path),
            has_ordering: true,
            has_earlier,
            kind: EventKind::Upsert {
                is_insert: change.operation() == Some(b"c"),
            },
        };
        self.follow(own, || {
            let placeholders = change.placeholders();
            placeholders.first().map(|found| found.rejection())
        })
    }

    /// Follows a delete. `path` is set if the event as it stands is forwarded, and `change` unless
    /// only its Kafka key is known.
    #[cold]
    pub(super) fn delete(
        self,
        change: Option<&impl Change>,
        path: Option<&str>,
    ) -> Result<Amendment<'a>, EarlyVerdict> {
        if self.tracked.is_none() {
            return Ok(Amendment::Keep);
        }
        let RowMaker {
            rules, prepared, ..
        } = self.maker;
        let decider = &prepared.decider;
        self.buffers.ordering.clear();
        let mut has_ordering = match self.maker.event {
            // An envelope with no `before` still has its own position in the log.
            Some(_) => !decider.ordering.is_in_row(),
            None => decider.ordering.sources().next().is_none(),
        };
        if let Some(change) = change {
            has_ordering = !decider.lacks_ordering(rules, change, self.now_ms);
            let ordering = &decider.ordering;
            ordering.put(&change.row(), change.envelope(), &mut self.buffers.ordering);
        }
        let own = OwnFacts {
            path,
            has_ordering,
            has_earlier: false,
            kind: EventKind::Delete {
                has_rows_ordering: change.is_some_and(Change::is_before)
                    && decider.ordering.is_in_row(),
            },
        };
        self.follow(own, || None)
    }

    /// Whether an update's `before` may name another path than its `after`.
    #[inline]
    fn may_have_moved(&self, change: &impl Change) -> bool {
        let prepared = self.maker.prepared;
        let Some(earlier) = change.earlier().filter(|_| prepared.has_moves) else {
            return false;
        };
        let before = earlier.row();
        let after = change.row();
        let mut slots = prepared.partition_fields.iter();
        slots.any(|(slot, _)| before.get(*slot) != after.get(*slot))
    }

    /// `placeholder` gives the objection to moving a row that lacks one of its values.
    #[inline]
    fn follow(
        mut self,
        own: OwnFacts<'_>,
        placeholder: impl FnOnce() -> Option<Rejection>,
    ) -> Result<Amendment<'a>, EarlyVerdict> {
        let RowMaker {
            rules,
            prepared,
            record_key,
            origin,
            ..
        } = self.maker;
        let buffers = &mut *self.buffers;
        let mut prior = Prior::default();
        if let Some(tracked) = &mut self.tracked {
            prior = tracked.look_up(record_key, &mut buffers.own, &mut buffers.seeded)?;
        }
        if own.has_earlier {
            let earlier = Place {
                path: &buffers.earlier_keys.partition_path,
                columns: Columns(&buffers.earlier_place),
            };
            let unseen = || KeyState::unseen(Columns::default(), earlier);
            prior.state.get_or_insert_with(unseen);
        }
        let replayed = self.tracked.as_ref().and_then(|t| t.states.replayed());
        let action = match own.kind {
            EventKind::Upsert { is_insert } => KeyAction::Upsert {
                place: Place {
                    path: own.path.unwrap_or_default(),
                    columns: Columns(&buffers.place),
                },
                is_insert,
            },
            // A later row may have taken the key since this letter was held back.
            EventKind::Delete { .. } if replayed.is_some() && !prior.has_own => {
                return Ok(Amendment::Keep);
            }
            EventKind::Delete { has_rows_ordering } => KeyAction::Delete {
                path: own.path,
                has_rows_ordering,
            },
        };
        let event = KeyEvent {
            offset: origin.offset,
            timestamp_ms: match replayed {
                Some(letter) => letter.held_at_ms,
                None => self.timestamp_ms.unwrap_or(0).min(self.now_ms),
            },
            now_ms: self.now_ms,
            ordering: own.has_ordering.then_some(Columns(&buffers.ordering)),
            is_comparable: prepared.decider.ordering.is_complete,
            action,
            replayed,
        };
        let table = TableRules {
            rule: rules.table().merge().rule,
            deletes_by_path: prepared.has_moves,
            is_ordered_by_offset: replayed.is_some() && rules.offset_ordering().is_some(),
        };
        let writing = match event.plan(table, prior.state, prior.is_own) {
            Plan::Write(writing) => writing,
            Plan::Drop => return Err(EarlyVerdict::Dropped(DropReason::Superseded)),
            Plan::Hold(why) => return Err(Rejection::new(Reason::Superseded, why).into()),
        };
        self.made.clear();
        if !writing.deletes.is_empty() {
            if let Some(rejection) = writing.is_move.then(placeholder).flatten() {
                return Err(rejection.into());
            }
            *self.made = make_all(&self.maker, &writing, own.kind)?;
        }
        if let Some((tracked, next)) = self.tracked.as_mut().zip(writing.next.as_ref()) {
            tracked.states.propose(record_key, next);
        }
        Ok(match own.kind {
            _ if self.made.is_empty() => Amendment::Keep,
            _ if writing.replaces_event => Amendment::Replace(self.made),
            EventKind::Upsert { .. } => Amendment::Precede(self.made, Addition::Move),
            EventKind::Delete { .. } => Amendment::Precede(self.made, Addition::CompletedDelete),
        })
    }
}

/// What an event says of its row. The values themselves are in the buffers.
#[derive(Clone, Copy)]
struct OwnFacts<'a> {
    path: Option<&'a str>,
    has_ordering: bool,
    /// Whether its `before` names a path.
    has_earlier: bool,
    kind: EventKind,
}

#[derive(Clone, Copy)]
enum EventKind {
    Upsert { is_insert: bool },
    Delete { has_rows_ordering: bool },
}

/// Fills the buffers with the place that an update's `before` names. Returns whether it names one.
#[cold]
fn read_earlier(
    maker: &RowMaker<'_>,
    change: &impl Change,
    now_ms: i64,
    buffers: &mut FollowBuffers,
) -> bool {
    let Some(earlier) = change.earlier() else {
        return false;
    };
    let keys = &mut buffers.earlier_keys;
    let decider = &maker.prepared.decider;
    let assessed = decider.assess(maker.rules, &earlier, true, maker.origin, now_ms, keys);
    let has_path = assessed.is_ok_and(|assessment| match assessment.action {
        Action::IncompleteDelete(missing) => matches!(*missing, IncompleteDelete::Ordering { .. }),
        Action::Upsert | Action::Delete => true,
    });
    let place = &mut buffers.earlier_place;
    maker.prepared.put_partition_fields(&earlier.row(), place);
    // No row was delivered to a path that the checks refuse.
    let is_admitted = admission::admit_keys(maker.rules, keys).is_ok();
    has_path && is_admitted && keys.record_key == maker.record_key
}

#[cold]
fn make_all(
    maker: &RowMaker<'_>,
    writing: &Writing<'_>,
    kind: EventKind,
) -> Result<Vec<MadeRow>, Rejection> {
    let make = |place: &Place<'_>| {
        maker.delete(*place, writing.borrowed).map_err(|why| {
            let path = place.path;
            let (reason, what) = match kind {
                EventKind::Upsert { .. } => (Reason::IncompleteMove, "has left"),
                EventKind::Delete { .. } => (Reason::IncompleteDelete, "is in"),
            };
            let message = format!("the row {what} {path:?}, and no delete can be made: {why}");
            Rejection::new(reason, message)
        })
    };
    writing.deletes.iter().map(make).collect()
}
