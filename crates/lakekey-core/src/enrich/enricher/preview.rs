//! Verdicts for a command that keeps no state, and is to say what a run would do.

use std::task::Poll;

use super::state::Enricher;
use crate::enrich::message::{Message, Schemas};
use crate::enrich::rejection::Reason;
use crate::enrich::track::{KeyState, KeyStates, ReplayedLetter};
use crate::enrich::verdict::{Addition, Decision, Outcome, Verdict, Writes};

/// Knows no key, and notes whether it was asked about one.
#[derive(Default)]
struct NoStates {
    is_asked: bool,
}

impl KeyStates for NoStates {
    fn own(&mut self, _: &str, _: bool, _: &mut Vec<u8>) -> Poll<bool> {
        self.is_asked = true;
        Poll::Ready(false)
    }

    fn seeded(&mut self, _: &str, _: &mut Vec<u8>) -> Poll<bool> {
        Poll::Ready(false)
    }

    fn propose(&mut self, _: &str, _: &KeyState<'_>) {}

    fn replayed(&self) -> Option<ReplayedLetter> {
        None
    }
}

impl Enricher {
    /// Like [`Self::process`], but a delete that tracking would complete is forwarded with no
    /// writes. Sets `is_tracked` if a run would track the record.
    pub fn preview<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        now_ms: i64,
        is_tracked: &mut bool,
    ) -> Verdict<'a> {
        let mut states = NoStates::default();
        let verdict = self.process_with(Some(&mut states), message, schemas, now_ms);
        *is_tracked |= states.is_asked;
        let reason = verdict.rejection().map(|rejection| rejection.reason);
        match reason {
            Some(Reason::IncompleteDelete | Reason::Tombstone) if states.is_asked => {
                Verdict::Ready(Decision {
                    outcome: Outcome::Forwarded,
                    keys: None,
                    writes: Writes::Any(Vec::new()),
                    addition: Some(Addition::CompletedDelete),
                })
            }
            _ => verdict,
        }
    }
}
