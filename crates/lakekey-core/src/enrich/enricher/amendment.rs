//! Joins the deletes that lakekey has made with an event's own verdict.

use super::early_verdict::EarlyVerdict;
use super::made_row::MadeRow;
use super::prepared::Prepared;
use crate::enrich::verdict::{Addition, Decision, Outcome, Verdict, Write, Writes};

/// What is to be done with an event's own verdict.
pub(super) enum Amendment<'a> {
    Keep,
    /// These go before it.
    Precede(&'a [MadeRow], Addition),
    Replace(&'a [MadeRow]),
}

impl<'a> Amendment<'a> {
    #[inline]
    pub(super) fn apply(
        self,
        prepared: &'a Prepared,
        verdict: Result<Verdict<'a>, EarlyVerdict>,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        let (made, own, addition) = match self {
            Self::Keep => return verdict,
            Self::Precede(made, addition) => (made, verdict?.output(), addition),
            Self::Replace(made) => (made, None, Addition::CompletedDelete),
        };
        let rows: Vec<_> = made.iter().map(|m| m.row(prepared)).chain(own).collect();
        Ok(Verdict::Ready(Decision {
            outcome: Outcome::Forwarded,
            keys: rows.last().and_then(|row| row.keys()),
            writes: Writes::Any(rows.into_iter().map(Write::Output).collect()),
            addition: Some(addition),
        }))
    }
}
