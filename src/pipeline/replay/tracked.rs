//! Prepares the replay of a tracked pipeline's dead letters.
//!
//! The state says which letters are superseded, so the input is read only for a letter that is older
//! than the state. A replay can die between a row and its state, and the pipeline would not send that
//! row again. So each letter's place is added to its key's state before any letter is sent.

use std::collections::{BTreeSet, HashMap};
use std::task::Poll;

use lakekey_core::enrich::superseded::LogPosition;
use lakekey_core::enrich::{Enricher, KeyState, KeyStates, Reason, ReplayedLetter};

use super::search::Search;
use super::states::{StateAccess, StateChanges, States};
use super::superseded::Superseded;
use crate::kafka::{KafkaError, Partition};
use crate::state::{Restored, StoreError};
use crate::time::now_ms;

pub(crate) struct TrackedReplay<'a> {
    pub search: &'a Search<'a>,
    pub dead_letter_topic: &'a str,
    pub access: StateAccess<'a>,
    pub is_forced: bool,
}

/// What the state says of the letters.
#[derive(Default)]
struct Survey {
    /// The input partitions of the letters that are tracked.
    tracked: BTreeSet<Partition>,
    /// Whether the state cannot tell if some letter is superseded.
    is_in_doubt: bool,
    superseded: Superseded,
    /// The states to store ahead.
    intents: StateChanges,
}

impl TrackedReplay<'_> {
    /// Returns the input partitions whose state the replay is to use, and the letters to skip.
    pub(crate) fn run(
        &self,
        pause: impl FnOnce() -> Result<(), KafkaError>,
        search_input: impl FnOnce() -> Result<Superseded, KafkaError>,
    ) -> Result<(BTreeSet<Partition>, Superseded), KafkaError> {
        let tracked = self.survey(&States::new(), &Superseded::default())?.tracked;
        if tracked.is_empty() {
            return Ok((tracked, search_input()?));
        }
        // Most of the state is read before the pause, to keep it short.
        self.access.restore(&tracked)?;
        pause()?;
        let states = self.access.restore(&tracked)?;
        let mut survey = self.survey(&states, &Superseded::default())?;
        if survey.is_in_doubt {
            let by_input = search_input()?;
            survey = self.survey(&states, &by_input)?;
            survey.superseded.0.extend(by_input.0);
        }
        self.access.store(&states, &survey.intents)?;
        Ok((states.into_keys().collect(), survey.superseded))
    }

    /// Judges each letter that `skipped` does not name.
    fn survey(&self, states: &States, skipped: &Superseded) -> Result<Survey, KafkaError> {
        let mut survey = Survey::default();
        let mut enricher = Enricher::new(self.search.rules.clone());
        let reader = self.search.reader("state");
        let lifetime_ms = self.access.inputs.forget_deleted_after.as_millis();
        let (unreplayed, scan) = self.search.letters(self.dead_letter_topic)?;
        unreplayed.for_each(scan, &reader, |letter, message| {
            let origin = letter.origin;
            let selection = self.search.selection;
            if skipped.rejection(origin).is_some() || selection.withheld(message).is_some() {
                return Ok(());
            }
            let message = &selection.edited(message);
            let partition = Partition::new(origin.topic, origin.partition);
            let restored = states.get(&partition);
            let held_at_ms = letter.held_at_ms.or(message.timestamp_ms).unwrap_or(0);
            let mut probe = Probe {
                restored,
                intents: survey.intents.entry(partition.clone()).or_default(),
                letter: ReplayedLetter {
                    held_at_ms,
                    is_forced: self.is_forced,
                },
                is_asked: false,
                own_offset: None,
                found: Vec::new(),
                failure: None,
            };
            let (has_output, reason) =
                reader.tracked_verdict(&mut enricher, &mut probe, message, |verdict| {
                    let reason = verdict.rejection().map(|rejection| rejection.reason);
                    (verdict.output().is_some(), reason)
                })?;
            if let Some(StoreError(why)) = probe.failure {
                return Err(KafkaError::Transient(why));
            }
            // A key with no state has had no event, unless its delete is forgotten already.
            let marker = restored.and_then(|restored| restored.marker.as_ref());
            let is_covered = marker.is_some_and(|marker| marker.since <= origin.offset + 1)
                && i128::from(now_ms() - held_at_ms) < lifetime_ms as i128;
            let is_known = probe.is_asked && (probe.own_offset.is_some() || is_covered);
            survey.is_in_doubt |= has_output && !is_known;
            if let Some(offset) = probe
                .own_offset
                .filter(|_| reason == Some(Reason::Superseded))
            {
                let letter = LogPosition::from(origin);
                let winner = LogPosition {
                    offset,
                    ..letter.clone()
                };
                survey.superseded.0.insert(letter, Some(winner));
            }
            if probe.is_asked {
                survey.tracked.insert(partition);
            }
            Ok(())
        })?;
        Ok(survey)
    }
}

/// Answers for one letter from the restored state, and notes what the letter would change.
struct Probe<'a> {
    restored: Option<&'a Restored>,
    intents: &'a mut HashMap<String, Vec<u8>>,
    letter: ReplayedLetter,
    is_asked: bool,
    /// The offset of the key's latest event, if the state has one.
    own_offset: Option<i64>,
    /// The key's own state, or else its seed's.
    found: Vec<u8>,
    failure: Option<StoreError>,
}

impl Probe<'_> {
    fn note(&mut self, outcome: Option<Result<bool, StoreError>>, state: &[u8]) -> Poll<bool> {
        let is_found = outcome
            .is_some_and(|outcome| outcome.map_err(|error| self.failure = Some(error)) == Ok(true));
        if is_found && self.found.is_empty() {
            self.found = state.into();
        }
        Poll::Ready(is_found)
    }
}

impl KeyStates for Probe<'_> {
    fn own(&mut self, key: &str, _: bool, state: &mut Vec<u8>) -> Poll<bool> {
        self.is_asked = true;
        let outcome = self.restored.map(|r| r.store.get(key.as_bytes(), state));
        let answer = self.note(outcome, state);
        let offset = KeyState::decode(&self.found).map(|state| state.offset);
        self.own_offset = offset.filter(|offset| *offset >= 0);
        answer
    }

    fn seeded(&mut self, key: &str, state: &mut Vec<u8>) -> Poll<bool> {
        let outcome = self.restored.map(|r| r.store.seeded(key.as_bytes(), state));
        self.note(outcome, state)
    }

    fn propose(&mut self, key: &str, next: &KeyState<'_>) {
        let present = self.intents.get(key).unwrap_or(&self.found);
        if let Some(intent) = next.intent(KeyState::decode(present))
            && self.restored.is_some()
        {
            let mut state = Vec::new();
            intent.encode(&mut state);
            self.intents.insert(key.into(), state);
        }
    }

    fn replayed(&self) -> Option<ReplayedLetter> {
        Some(self.letter)
    }
}
