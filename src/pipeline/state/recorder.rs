//! Keeps a run's state in the contract topic, and tells its workers what other runs have stored.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{ColumnHistory, dead_letter};
use parking_lot::Mutex;

use super::group::GroupState;
use super::replay_pause::ReplayPause;
use crate::config::PipelineConfig;
use crate::contract::ContractStore;
use crate::contract::claims::{ClaimLog, Entry};
use crate::contract::state::{self, LastStop, OffsetSources, Progress, Reader};
use crate::error::Error;
use crate::halt::Halt;
use crate::kafka::{Admin, KafkaError, REQUEST_TIMEOUT};
use crate::pipeline::worker::carryover::Carryover;

/// How often the copy of the offsets is renewed. It is needed only if a crash is followed by a week
/// without a run, and every write makes all pipelines read the topic again.
const PROGRESS_PERIOD: Duration = Duration::from_secs(6 * 3600);

pub(crate) struct StateRecorder {
    config: PipelineConfig,
    contract_topic: String,
    /// The group that this run joins. For a replay it is the replay group, and `topics` is the
    /// dead-letter topic.
    group: String,
    topics: Vec<String>,
    is_replay: bool,
    input: Arc<Admin>,
    output: Arc<Admin>,
    carryover: Carryover,
    stored_state: Mutex<StoredState>,
}

struct StoredState {
    /// The contract topic as last read.
    log: ClaimLog,
    /// The column history as last stored or read.
    columns: ColumnHistory,
    readers: Vec<Reader>,
    progress_due: Instant,
    has_seen_replay_group: bool,
}

impl StateRecorder {
    /// `log` must include the entries that this start has stored.
    pub fn new(
        config: &PipelineConfig,
        group: &GroupState,
        contract_topic: &str,
        [input, output]: [&Arc<Admin>; 2],
        carryover: &Carryover,
        log: &ClaimLog,
    ) -> Result<Self, Error> {
        let is_replay = group.is_for_replay(config);
        let mut readers = log.states::<Reader>();
        readers.retain(|r| r.group == group.name && config.input.topics.contains(&r.input));
        let recorder = Self {
            config: config.clone(),
            contract_topic: contract_topic.into(),
            group: group.name.clone(),
            topics: group
                .topics
                .iter()
                .map(|topic| topic.name.clone())
                .collect(),
            is_replay,
            input: input.clone(),
            output: output.clone(),
            carryover: carryover.clone(),
            stored_state: Mutex::new(StoredState {
                log: log.clone(),
                columns: log.state(&[&config.output.topic])?.unwrap_or_default(),
                readers,
                progress_due: Instant::now() + PROGRESS_PERIOD,
                has_seen_replay_group: is_replay,
            }),
        };
        recorder.pause().update(log)?;
        Ok(recorder)
    }

    /// The contract topic as last read.
    pub fn log(&self) -> ClaimLog {
        self.stored_state.lock().log.clone()
    }

    pub fn pause(&self) -> ReplayPause<'_> {
        ReplayPause {
            config: &self.config,
            is_replay: self.is_replay,
            store: self.store(),
            known: &self.carryover.pause,
        }
    }

    fn store(&self) -> ContractStore<'_> {
        ContractStore::new(&self.output, &self.contract_topic, &self.group)
    }

    fn write(&self, entries: &[Entry]) -> Result<(), KafkaError> {
        if entries.is_empty() {
            return Ok(());
        }
        self.store().write(entries, &mut None)
    }

    /// Takes the contract topic's present contents, and stores whatever they lack.
    pub fn follow(&self, log: &ClaimLog) -> Result<(), KafkaError> {
        self.stored_state.lock().log.clone_from(log);
        self.pause().update(log)?;
        if self.is_replay {
            self.pause().renew()?;
        }
        let (mut entries, columns) = self.changes(log)?;
        let is_due = Instant::now() >= self.stored_state.lock().progress_due;
        if is_due || !self.has_progress(log)? {
            let group = GroupState::read(&self.input, &self.group, &self.topics)?;
            if !group.commits().is_empty() {
                entries.extend(group.progress(log, false)?);
            }
        }
        if !self.stored_state.lock().has_seen_replay_group {
            // An earlier release may have replayed without storing a copy of the offsets. Errors
            // are ignored, because the pipeline needs no right to the replay group.
            entries.extend(self.progress_of_replays(log).unwrap_or_default());
        }
        self.write(&entries)?;
        let mut stored_state = self.stored_state.lock();
        stored_state.columns = columns;
        stored_state.has_seen_replay_group = true;
        if is_due {
            stored_state.progress_due = Instant::now() + PROGRESS_PERIOD;
        }
        Ok(())
    }

    /// Whether the log shows the group as running, with offsets, in every topic.
    fn has_progress(&self, log: &ClaimLog) -> Result<bool, Error> {
        for topic in &self.topics {
            let progress: Option<Progress> = log.state(&[&self.group, topic])?;
            if progress.is_none_or(|progress| progress.is_final || progress.commits.is_empty()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn progress_of_replays(&self, log: &ClaimLog) -> Result<Vec<Entry>, KafkaError> {
        let group = dead_letter::replay_group(&self.group);
        let Some(topic) = self.config.dead_letter.as_ref().map(|d| d.topic.clone()) else {
            return Ok(Vec::new());
        };
        let topics = [topic];
        let ends = self
            .output
            .ends(&self.output.partitions_of(&topics)?, REQUEST_TIMEOUT)?;
        if ends.values().all(|end| *end == 0)
            || log.state::<Progress>(&[&group, &topics[0]])?.is_some()
        {
            return Ok(Vec::new());
        }
        let state = GroupState::read(&self.output, &group, &topics)?;
        if state.commits().is_empty() || self.output.has_members(&group) {
            return Ok(Vec::new());
        }
        Ok(state.progress(log, true)?)
    }

    /// The entries for what the workers have learnt or the log has lost, and the column history
    /// that is stored once they are written.
    fn changes(&self, log: &ClaimLog) -> Result<(Vec<Entry>, ColumnHistory), Error> {
        let output = [&*self.config.output.topic];
        let mut entries = Vec::new();
        for reader in &self.stored_state.lock().readers {
            let entry = log.replace(&[&reader.group, &reader.input], reader.clone())?;
            if !log.covers(&entry) {
                entries.push(entry);
            }
        }
        if let Some(order) = &self.carryover.order {
            let stored: Option<OffsetSources> = log.state(&output)?;
            match stored {
                Some(stored) if stored.follows_timestamps => {
                    order.follow_timestamps("another instance has raised them");
                }
                Some(_) if !order.follows_timestamps() => {}
                _ => {
                    let mut sources = stored.unwrap_or_else(|| order.sources());
                    sources.follows_timestamps = order.follows_timestamps();
                    entries.push(log.replace(&output, sources)?);
                }
            }
        }
        let stored: ColumnHistory = log.state(&output)?.unwrap_or_default();
        let mut columns = self.carryover.columns.lock();
        let is_new = *columns != self.stored_state.lock().columns || stored.is_empty();
        columns.merge(&stored);
        if is_new && *columns != stored {
            entries.push(state::note(&output, columns.clone()));
        }
        Ok((entries, columns.clone()))
    }

    /// Stores how the run has ended. Its workers must have left the group.
    pub fn finish(&self, halt: Option<&Halt>) -> Result<(), KafkaError> {
        let log = self.log();
        let (mut entries, _) = self.changes(&log)?;
        entries.extend(self.pause().release());
        // Ask for members before reading the offsets, because a member could still move them.
        let is_final = !self.input.has_members(&self.group);
        let group = GroupState::read(&self.input, &self.group, &self.topics);
        let topics = group.iter().flat_map(|group| &group.topics);
        if let Some(halt) = halt {
            let stop = LastStop {
                halt: Some(halt.clone()),
                topic_id: topics
                    .clone()
                    .find(|t| t.name == halt.topic)
                    .and_then(|t| t.id.clone()),
                settings: self.config.checksum(),
                is_of_replay: self.is_replay,
            };
            entries.push(state::note(&[&self.config.input.group, &halt.topic], stop));
        }
        // If a topic was replaced during this run, keep the old progress so that the next start
        // notices.
        let mut is_replaced = false;
        for topic in topics {
            let stored: Option<Progress> = log.state(&[&self.group, &topic.name])?;
            is_replaced |= stored.is_some_and(|stored| topic.replaces(stored.topic_id.as_ref()));
        }
        if !is_replaced && let Ok(group) = &group {
            entries.extend(group.progress(&log, is_final)?);
        }
        self.write(&entries)
    }
}
