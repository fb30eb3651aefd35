//! Prepares the replay of a tracked pipeline's dead letters.
//!
//! The state says which letters are superseded, so the input is read only for a letter that is older
//! than the state. A replay can die between a row and its state, and the pipeline would not send that
//! row again. So each letter's place is added to its key's state before any letter is sent.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use lakekey_core::enrich::superseded::LogPosition;
use lakekey_core::enrich::{Enricher, KeyState, KeyStates, OutputRecord, Reason, ReplayedLetter};

use super::search::Search;
use super::superseded::Superseded;
use crate::error::Error;
use crate::kafka::{Appender, Commits, Delivery, KafkaError, Partition, Producer, REQUEST_TIMEOUT};
use crate::pipeline::checkpoint::Checkpoint;
use crate::pipeline::stop::Stop;
use crate::pipeline::worker::tracked_inputs::TrackedInputs;
use crate::state::{Restore, RestoreStatus, Restored, Restorer, Scope, StoreError, Ticket};
use crate::time::now_ms;

/// The longest outage that a restore waits out.
const OUTAGE_LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct TrackedReplay<'a> {
    pub search: &'a Search<'a>,
    pub dead_letter_topic: &'a str,
    pub inputs: &'a TrackedInputs,
    pub restorer: &'a Restorer,
    pub pipeline_commits: Commits,
    pub is_forced: bool,
    pub stop: &'a Stop,
}

type States = BTreeMap<Partition, Restored>;

/// What the state says of the letters.
#[derive(Default)]
struct Survey {
    /// The input partitions of the letters that are tracked.
    tracked: BTreeSet<Partition>,
    /// Whether the state cannot tell if some letter is superseded.
    is_in_doubt: bool,
    superseded: Superseded,
    /// The states to store ahead, by input partition and record key.
    intents: BTreeMap<Partition, HashMap<String, Vec<u8>>>,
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
        self.restore(&tracked)?;
        pause()?;
        let states = self.restore(&tracked)?;
        let mut survey = self.survey(&states, &Superseded::default())?;
        if survey.is_in_doubt {
            let by_input = search_input()?;
            survey = self.survey(&states, &by_input)?;
            survey.superseded.0.extend(by_input.0);
        }
        self.store_intents(&states, &survey)?;
        Ok((states.into_keys().collect(), survey.superseded))
    }

    fn scope(&self, partition: &Partition) -> Scope {
        Scope {
            generation: self.inputs.inputs[&*partition.topic].generations.current,
            input: partition.clone(),
        }
    }

    /// Restores the partitions, and leaves out those whose state lacks delivered records.
    fn restore(&self, partitions: &BTreeSet<Partition>) -> Result<States, KafkaError> {
        let start = |partition: &Partition| {
            let ticket = Ticket::default();
            let scope = self.scope(partition);
            self.restorer.start(scope, Arc::downgrade(&ticket));
            ticket
        };
        let tickets = Vec::from_iter(partitions.iter().map(start));
        let mut states = States::new();
        for (partition, ticket) in partitions.iter().zip(tickets) {
            let restored = self.await_restore(&ticket)?;
            let commit = self.pipeline_commits.get(partition);
            let note = commit
                .map(Checkpoint::read)
                .transpose()?
                .and_then(|c| c.state);
            let note = self.inputs.inputs[&*partition.topic].own(note);
            let is_whole = restored
                .marker
                .as_ref()
                .zip(note)
                .is_some_and(|(marker, note)| {
                    marker.is_caught_up && !note.has_lapsed && marker.sequence >= note.sequence
                });
            if is_whole {
                states.insert(partition.clone(), restored);
            }
        }
        Ok(states)
    }

    fn await_restore(&self, ticket: &Ticket) -> Result<Restored, Error> {
        let mut stalled_since = None;
        loop {
            match std::mem::take(&mut *ticket.lock()) {
                RestoreStatus::Done(restored) => return Ok(restored),
                RestoreStatus::Failed(error) => return Err(error),
                RestoreStatus::Stalled(outage)
                    if stalled_since.get_or_insert_with(Instant::now).elapsed() > OUTAGE_LIMIT =>
                {
                    return Err(Error::Failed(format!("gave up: {}", outage.message)));
                }
                RestoreStatus::Running | RestoreStatus::Stalled(_) => {}
            }
            if !self.stop.sleep(Duration::from_millis(20)) {
                return Err(Error::Failed("stopped before any letter was sent".into()));
            }
        }
    }

    /// Judges each letter that `skipped` does not name.
    fn survey(&self, states: &States, skipped: &Superseded) -> Result<Survey, KafkaError> {
        let mut survey = Survey::default();
        let mut enricher = Enricher::new(self.search.rules.clone());
        let reader = self.search.reader("state");
        let lifetime_ms = self.inputs.forget_deleted_after.as_millis();
        let (unreplayed, scan) = self.search.letters(self.dead_letter_topic)?;
        unreplayed.for_each(scan, &reader, |letter, message| {
            let origin = letter.origin;
            if skipped.rejection(origin).is_some() {
                return Ok(());
            }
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

    fn store_intents(&self, states: &States, survey: &Survey) -> Result<(), KafkaError> {
        if survey.intents.values().all(HashMap::is_empty) {
            return Ok(());
        }
        let delivery = Delivery {
            max_batch_bytes: 100_000,
            ..Delivery::default()
        };
        let producer = Producer::new(self.search.output.settings(), delivery)?;
        let mut appender = Appender::new(producer, &self.inputs.state_topic, REQUEST_TIMEOUT);
        for (partition, restored) in states {
            let scope = self.scope(partition).name();
            for (key, state) in survey.intents.get(partition).into_iter().flatten() {
                appender.send(&OutputRecord {
                    partition: restored.state_partition,
                    key: Some(format!("{scope}/{key}").as_bytes()),
                    value: Some(state),
                    ..OutputRecord::default()
                })?;
            }
        }
        appender.flush(None)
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
