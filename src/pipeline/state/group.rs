//! A consumer group's offsets, as the brokers have them and as copied to the contract topic.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::config::PipelineConfig;
use crate::contract::claims::{ClaimLog, Entry};
use crate::contract::state::{self, Progress};
use crate::error::Error;
use crate::kafka::{
    Admin, Commits, GroupOffsets, KafkaError, Offsets, Partition, REQUEST_TIMEOUT, TopicId,
};
use crate::pipeline::checkpoint::Checkpoint;

const ID_WAIT: Duration = Duration::from_secs(3);
/// A crashed instance's transaction can hold the offsets until its successor's producer ends it.
const TRANSACTION_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct GroupState {
    pub name: String,
    pub topics: Vec<TopicState>,
    client: GroupOffsets,
    /// False if an open transaction may still move the offsets.
    is_settled: bool,
}

pub(crate) struct TopicState {
    pub name: String,
    /// Brokers before Kafka 2.8 give none.
    pub id: Option<TopicId>,
    pub partitions: Vec<Partition>,
    pub commits: Commits,
}

impl GroupState {
    /// The topics must exist.
    pub fn read(admin: &Admin, group: &str, topics: &[String]) -> Result<Self, KafkaError> {
        let client = GroupOffsets::new(admin, group)?;
        let describe = |name: &String| {
            Ok(TopicState {
                name: name.clone(),
                partitions: admin.partitions_of(std::slice::from_ref(name))?,
                id: topic_id(admin, name),
                commits: Commits::new(),
            })
        };
        let mut state = Self {
            name: group.into(),
            topics: topics
                .iter()
                .map(describe)
                .collect::<Result<_, KafkaError>>()?,
            client,
            is_settled: true,
        };
        match state
            .client
            .committed_within(&state.partitions(), TRANSACTION_WAIT)
        {
            Err(KafkaError::Transient(_)) => {
                state.client = GroupOffsets::unsettled(admin, group)?;
                state.is_settled = false;
                state.refresh()?;
            }
            commits => state.set_commits(&commits?),
        }
        Ok(state)
    }

    /// Whether this is the group that replays the pipeline's dead letters, and not its own.
    pub fn is_for_replay(&self, config: &PipelineConfig) -> bool {
        self.name != config.input.group
    }

    pub fn partitions(&self) -> Vec<Partition> {
        self.topics
            .iter()
            .flat_map(|topic| topic.partitions.clone())
            .collect()
    }

    pub fn commits(&self) -> Commits {
        self.topics
            .iter()
            .flat_map(|topic| topic.commits.clone())
            .collect()
    }

    /// Reads the offsets again.
    pub fn refresh(&mut self) -> Result<(), KafkaError> {
        self.set_commits(&self.client.committed(&self.partitions())?);
        Ok(())
    }

    fn set_commits(&mut self, commits: &Commits) {
        for topic in &mut self.topics {
            topic.commits = commits.clone();
            topic
                .commits
                .retain(|partition, _| *partition.topic == topic.name);
        }
    }

    /// The brokers refuse the commit while the group has members.
    pub fn commit(&mut self, commits: &Commits) -> Result<(), KafkaError> {
        self.client.commit(commits)?;
        self.refresh()
    }

    /// Commits the start of each topic that the group has never read, so that stored progress
    /// always implies committed offsets. If the group has members, they commit instead.
    pub fn commit_log_starts(&mut self, admin: &Admin, log: &ClaimLog) -> Result<(), KafkaError> {
        let mut commits = Commits::new();
        for topic in self.topics.iter().filter(|topic| topic.commits.is_empty()) {
            if topic.remembered(log, &self.name)?.is_empty() {
                commits
                    .extend(topic.commits_at(&admin.starts(&topic.partitions, REQUEST_TIMEOUT)?));
            }
        }
        if self.is_settled && !commits.is_empty() && self.commit(&commits).is_err() {
            self.refresh()?;
        }
        Ok(())
    }

    /// The entries that store the group's progress in each topic. They keep the offsets that the
    /// brokers have forgotten.
    pub fn progress(&self, log: &ClaimLog, is_final: bool) -> Result<Vec<Entry>, Error> {
        let note = |topic: &TopicState| {
            let commits = topic.known_commits(log, &self.name)?;
            Ok(topic.progress_note(&self.name, commits, is_final && self.is_settled))
        };
        self.topics.iter().map(note).collect()
    }
}

impl TopicState {
    /// Whether `id` belongs to an earlier topic of this name. False if either id is unknown.
    pub fn replaces(&self, id: Option<&TopicId>) -> bool {
        self.id
            .as_ref()
            .zip(id)
            .is_some_and(|(own, other)| own != other)
    }

    pub fn checkpoints(&self) -> Result<BTreeMap<Partition, Checkpoint>, Error> {
        let read = |(partition, commit): (&Partition, _)| {
            Ok((partition.clone(), Checkpoint::read(commit)?))
        };
        self.commits.iter().map(read).collect()
    }

    /// The group's stored progress, unless it is that of an earlier topic.
    pub fn progress(&self, log: &ClaimLog, group: &str) -> Result<Option<Progress>, Error> {
        let progress: Option<Progress> = log.state(&[group, &self.name])?;
        Ok(progress.filter(|progress| !self.replaces(progress.topic_id.as_ref())))
    }

    /// The stored copy of the group's offsets.
    pub fn remembered(&self, log: &ClaimLog, group: &str) -> Result<Commits, Error> {
        Ok(commits_in(&self.name, self.progress(log, group)?))
    }

    /// The brokers' offsets, and the stored copy for the partitions where they have none.
    pub fn known_commits(&self, log: &ClaimLog, group: &str) -> Result<Commits, Error> {
        let mut commits = self.remembered(log, group)?;
        commits.extend(self.commits.clone());
        Ok(commits)
    }

    pub fn progress_note(&self, group: &str, commits: Commits, is_final: bool) -> Entry {
        let progress = Progress {
            topic_id: self.id.clone(),
            commits: commits
                .into_iter()
                .map(|(p, commit)| (p.number, commit))
                .collect(),
            is_final,
            noted_at: format!("{:.0}", jiff::Timestamp::now()),
        };
        state::note(&[group, &self.name], progress)
    }

    /// Builds commits at these offsets. Each keeps its base, so that the offsets in keyed rows go
    /// on rising, and its note on the state topic.
    pub fn commits_at(&self, offsets: &Offsets) -> Commits {
        let commit = |(partition, offset): (&Partition, &i64)| {
            let old = self
                .commits
                .get(partition)
                .and_then(|old| Checkpoint::read(old).ok());
            let checkpoint = Checkpoint {
                offset: *offset,
                topic_id: self.id.clone(),
                offset_base: old.as_ref().map_or(0, |old| old.offset_base),
                state: old.and_then(|old| old.state),
                ..Checkpoint::default()
            };
            (partition.clone(), checkpoint.write())
        };
        let own = offsets
            .iter()
            .filter(|(partition, _)| *partition.topic == self.name);
        own.map(commit).collect()
    }
}

fn topic_id(admin: &Admin, topic: &str) -> Option<TopicId> {
    (0..3).find_map(|_| admin.topic_id(topic, ID_WAIT))
}

pub(super) fn commits_in(topic: &str, progress: Option<Progress>) -> Commits {
    let commits = progress.into_iter().flat_map(|progress| progress.commits);
    commits
        .map(|(number, commit)| (Partition::new(topic, number), commit))
        .collect()
}

/// The stored copy of a group's offsets, for callers that need no [`GroupState`].
pub(crate) fn remembered_offsets(
    log: &ClaimLog,
    admin: &Admin,
    group: &str,
    topics: &[String],
) -> Result<Commits, Error> {
    let mut commits = Commits::new();
    for topic in topics {
        let progress: Option<Progress> = log.state(&[group, topic])?;
        let is_current = |progress: &Progress| {
            let ids = progress.topic_id.clone().zip(topic_id(admin, topic));
            ids.is_none_or(|(stored, present)| stored == present)
        };
        commits.extend(commits_in(topic, progress.filter(is_current)));
    }
    Ok(commits)
}
