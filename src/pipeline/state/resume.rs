//! Finds why a pipeline has stopped itself, and lets its next run go on.

use std::thread;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{ColumnHistory, dead_letter};

use super::blocker::{Blocker, BlockerKind};
use super::group::{GroupState, TopicState, commits_in};
use super::start::Starter;
use super::start_check::StartCheck;
use crate::config::{PipelineConfig, Start};
use crate::contract::ContractStore;
use crate::contract::claims::{Claim, ClaimLog, Entry};
use crate::contract::state::{self, Generations, LastStop, Permit, Reader};
use crate::error::Error;
use crate::halt::{Halt, HaltCause};
use crate::kafka::{Admin, Commits, KafkaError, REQUEST_TIMEOUT};
use crate::pipeline::checkpoint::Checkpoint;

/// An instance in a restart loop is in its group for a few seconds at a time.
const EMPTY_GROUP_WAIT: Duration = Duration::from_secs(15);

pub(crate) struct Resumption<'a> {
    pub config: &'a PipelineConfig,
    pub input: &'a Admin,
    pub output: &'a Admin,
}

/// One reason for a stop, worded for the operator.
pub(crate) struct StopReason {
    pub error: Error,
    pub cause: String,
    pub consequence: String,
}

/// A blocker, with all that lifting it needs.
struct FoundBlocker<'a> {
    blocker: Blocker,
    group: GroupState,
    admin: &'a Admin,
    log: ClaimLog,
}

impl<'a> Resumption<'a> {
    /// The first reason for which a run or a replay would stop. Writes nothing.
    pub(crate) fn reason(&self) -> Result<Option<StopReason>, KafkaError> {
        Ok(self.first()?.map(|found| reason(&found.blocker)))
    }

    /// Lifts the first reason for which a run or a replay would stop, and returns it.
    pub(crate) fn lift(&self) -> Result<Option<StopReason>, KafkaError> {
        let Some(mut found) = self.first()? else {
            return Ok(None);
        };
        let entries = self.prepare_lift(&mut found)?;
        if let Some(store) = self.store() {
            store.write(&entries, &mut None)?;
        }
        Ok(Some(reason(&found.blocker)))
    }

    fn store(&self) -> Option<ContractStore<'a>> {
        let topic = self.config.contract_topic.as_ref()?;
        Some(ContractStore::new(
            self.output,
            topic,
            &self.config.input.group,
        ))
    }

    fn start_check<'s>(&'s self, input: &'s Admin, log: &'s ClaimLog) -> StartCheck<'s> {
        StartCheck {
            config: self.config,
            input,
            output: self.output,
            log,
        }
    }

    fn first(&self) -> Result<Option<FoundBlocker<'a>>, KafkaError> {
        let input = &self.config.input;
        let log = self
            .store()
            .map(|store| store.read())
            .transpose()?
            .unwrap_or_default();
        let start_check = self.start_check(self.input, &log);
        let mut group = GroupState::read(self.input, &input.group, &input.topics)?;
        let mut admin = self.input;
        let mut blockers = start_check.blockers(&group)?;
        if blockers.is_empty() {
            blockers = start_check.blockers_ahead(&group)?;
        }
        if blockers.is_empty()
            && let Some(letters) = &self.config.dead_letter
            && self
                .output
                .partitions(&letters.topic, REQUEST_TIMEOUT)?
                .is_some()
        {
            let name = dead_letter::replay_group(&input.group);
            // A pipeline that never replays needs no right to that group.
            match GroupState::read(self.output, &name, std::slice::from_ref(&letters.topic)) {
                Err(error) if error.is_denied() => return Ok(None),
                replay_group => group = replay_group?,
            }
            admin = self.output;
            blockers = self.start_check(admin, &log).blockers(&group)?;
        }
        Ok(blockers.into_iter().next().map(|blocker| FoundBlocker {
            blocker,
            group,
            admin,
            log,
        }))
    }

    /// Sets the group's offsets if it has to, and returns what is to be stored.
    fn prepare_lift(&self, found: &mut FoundBlocker<'_>) -> Result<Vec<Entry>, KafkaError> {
        let FoundBlocker {
            blocker,
            group,
            admin,
            log,
        } = found;
        let topic = blocker.topic_in(group);
        let names = [&*group.name, &topic.name];
        let reader = || log.replace(&names, self.start_check(admin, log).reader(topic)?);
        let log_starts = || admin.starts(&topic.partitions, REQUEST_TIMEOUT);
        let (commits, mut entries) = match &blocker.kind {
            BlockerKind::Halt(halt) => return self.permit(halt, topic, log),
            BlockerKind::Collision { other, .. } => return self.retire(other, log),
            BlockerKind::ReusedKeys => {
                return Ok(vec![topic.progress_note(&group.name, Commits::new(), true)]);
            }
            BlockerKind::OffsetsExpired(Some(progress)) => {
                let commits = commits_in(&topic.name, Some(progress.clone()));
                return Ok(vec![topic.progress_note(&group.name, commits, true)]);
            }
            BlockerKind::OffsetsExpired(None) => (topic.commits_at(&log_starts()?), Vec::new()),
            BlockerKind::TopicReplaced => {
                // An offset with no id may have been read in the new topic, or set for it by hand.
                let checkpoints = topic.checkpoints()?;
                let is_old = |c: &Checkpoint| topic.replaces(c.topic_id.as_ref());
                let mut starts = log_starts()?;
                starts.retain(|partition, _| checkpoints.get(partition).is_none_or(is_old));
                (topic.commits_at(&starts), Vec::new())
            }
            BlockerKind::RecordsLost { starts, .. } => (topic.commits_at(starts), Vec::new()),
            BlockerKind::OtherOutput(_) => {
                let commits = topic.known_commits(log, &group.name)?;
                let offsets = commits.into_iter().map(|(p, commit)| (p, commit.offset));
                (topic.commits_at(&offsets.collect()), vec![reader()?])
            }
            BlockerKind::StartChanged { .. } => {
                let starter = Starter {
                    config: &self.config.input,
                    admin,
                    store: None,
                };
                let mut entries = vec![reader()?];
                if self.config.input.start != Start::Earliest {
                    entries.push(starter.claim(None).entry());
                }
                let offsets = starter.choose(&group.partitions())?;
                (topic.commits_at(&offsets), entries)
            }
        };
        await_empty(admin, &group.name)?;
        if !commits.is_empty() {
            group.commit(&commits)?;
        }
        let topic = blocker.topic_in(group);
        let commits = topic.known_commits(log, &group.name)?;
        entries.push(topic.progress_note(&group.name, commits, true));
        Ok(entries)
    }

    /// The entries that let the next run pass the record at which the last one stopped.
    fn permit(
        &self,
        halt: &Halt,
        topic: &TopicState,
        log: &ClaimLog,
    ) -> Result<Vec<Entry>, KafkaError> {
        let names = [&*self.config.input.group, &topic.name];
        let permit: Option<Permit> = log.state(&names)?;
        let mut permit = permit
            .filter(|p| !topic.replaces(p.topic_id.as_ref()))
            .unwrap_or_default();
        permit.topic_id.clone_from(&topic.id);
        let mut entries = vec![state::note(&names, LastStop::default())];
        match &halt.cause {
            HaltCause::BadRecord | HaltCause::Truncate => {
                permit.records.insert(halt.partition, halt.offset);
            }
            HaltCause::Breaker => {
                let ends = self
                    .input
                    .ends(&topic.partitions, REQUEST_TIMEOUT)?
                    .into_iter();
                permit.bad_records_before = ends.map(|(p, end)| (p.number, end)).collect();
            }
            HaltCause::Repartitioned | HaltCause::LostState => {
                // A running instance would go on changing the state that seeds the new generation.
                await_empty(self.input, &self.config.input.group)?;
                let names = [&*self.config.tracking.topic, &topic.name];
                let mut generations: Generations = log.state(&names)?.unwrap_or_default();
                generations.current += 1;
                if halt.cause == HaltCause::LostState {
                    generations.oldest = generations.current;
                }
                entries.push(state::note(&names, generations));
            }
            HaltCause::SchemaChange(accepted) => {
                let output = [&*self.config.output.topic];
                let mut columns = accepted.clone();
                columns.merge(&log.state::<ColumnHistory>(&output)?.unwrap_or_default());
                entries.push(state::note(&output, columns));
            }
        }
        entries.push(state::note(&names, permit));
        Ok(entries)
    }

    /// Marks another pipeline as gone, so that it collides with this one no more.
    fn retire(&self, other: &Reader, log: &ClaimLog) -> Result<Vec<Entry>, KafkaError> {
        if other.is_one_cluster {
            await_empty(self.output, &other.group)?;
        }
        let retired = Reader {
            is_retired: true,
            ..other.clone()
        };
        Ok(vec![log.replace(&[&other.group, &other.input], retired)?])
    }
}

fn reason(blocker: &Blocker) -> StopReason {
    StopReason {
        error: blocker.error(),
        cause: blocker.cause(),
        consequence: blocker.consequence(),
    }
}

fn await_empty(admin: &Admin, group: &str) -> Result<(), Error> {
    let deadline = Instant::now() + EMPTY_GROUP_WAIT;
    while admin.has_members(group) {
        if Instant::now() > deadline {
            return Err(Error::Failed(format!(
                "the group {group:?} is running, so nothing was changed; stop its instances, or \
                 wait until the sessions of killed ones have ended"
            )));
        }
        thread::sleep(Duration::from_millis(250));
    }
    Ok(())
}
