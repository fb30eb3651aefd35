//! Lists the writes for a change that has a key and a path.

use super::decider::Action;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::verdict::{Decision, Outcome, OutputRow, Verdict, Write, Writes};

/// `admitted` is the result of the checks on the row.
#[inline]
pub(crate) fn list(
    row: OutputRow<'_>,
    action: Action,
    admitted: Result<(), Rejection>,
) -> Verdict<'_> {
    match (action, admitted) {
        (Action::Upsert | Action::Delete, Ok(())) => row.into(),
        (action, admitted) => Verdict::Ready(with_dead_letter(row, action, admitted.err())),
    }
}

#[cold]
fn with_dead_letter(
    row: OutputRow<'_>,
    action: Action,
    objection: Option<Rejection>,
) -> Decision<'_> {
    let keys = row.keys();
    let mut writes = Vec::new();
    let has_no_ordering = objection
        .as_ref()
        .is_some_and(|rejection| rejection.reason == Reason::NullOrdering);
    let rejection = match action {
        Action::IncompleteDelete(delete) if !has_no_ordering => {
            // What looks like a stand-in may be the row's real value, so the writer gets to try.
            if delete.may_succeed() && objection.is_none() {
                writes.push(Write::Output(row));
            }
            Some(Rejection {
                bad_timestamp: keys.and_then(|keys| Some(keys.bad_timestamp.as_ref()?.reason)),
                ..delete.rejection()
            })
        }
        _ => objection,
    };
    writes.extend(rejection.map(Write::DeadLetter));
    Decision {
        outcome: Outcome::Rejected,
        keys,
        writes: Writes::Any(writes),
        addition: None,
    }
}
