//! The state that pipelines keep in the contract topic. It cannot be stored with a group's offsets,
//! because the brokers expire those.

use std::collections::BTreeMap;

use lakekey_core::enrich::ColumnHistory;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::claims::{Claim, ClaimLog, Entry, subject};
use crate::error::Error;
use crate::halt::Halt;
use crate::kafka::{Commit, TopicId};

/// One kind of state.
pub(crate) trait StoredState: Serialize + DeserializeOwned + Clone {
    /// The prefix of the subjects of this kind.
    const KIND: &str;
    /// Whether the first writer of a revision wins. Otherwise the last writer does.
    const FIRST_WRITER_WINS: bool = false;
}

/// A piece of state with the members that every record of the topic has.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StateRecord<T> {
    format: u32,
    subject: String,
    revision: u32,
    state: T,
}

impl<T: StoredState> Claim for StateRecord<T> {
    const NAME: &str = T::KIND;
    const FORMAT: u32 = 1;

    fn subject(&self) -> &str {
        &self.subject
    }

    fn revision(&self) -> u32 {
        self.revision
    }
}

impl ClaimLog {
    /// The state that is stored under these names.
    pub(crate) fn state<T: StoredState>(&self, names: &[&str]) -> Result<Option<T>, Error> {
        let stored = self.get::<StateRecord<T>>(&subject(T::KIND, names))?;
        Ok(stored.map(|stored| stored.state))
    }

    pub(crate) fn states<T: StoredState>(&self) -> Vec<T> {
        let prefix = subject(T::KIND, &[]);
        let all = self.readable::<StateRecord<T>>();
        let own = all.filter(|stored| stored.subject.starts_with(&prefix));
        own.map(|stored| stored.state).collect()
    }

    /// The record that replaces the stored state with `state`.
    pub(crate) fn replace<T: StoredState>(&self, names: &[&str], state: T) -> Result<Entry, Error> {
        let subject = subject(T::KIND, names);
        let mut revision = 0;
        if T::FIRST_WRITER_WINS {
            let current = self.get::<StateRecord<T>>(&subject)?;
            revision = current.map_or(0, |current| current.revision) + 1;
        }
        Ok(stored(subject, revision, state))
    }
}

/// The record for a kind of state whose last writer wins.
pub(crate) fn note<T: StoredState>(names: &[&str], state: T) -> Entry {
    stored(subject(T::KIND, names), 0, state)
}

fn stored<T: StoredState>(subject: String, revision: u32, state: T) -> Entry {
    let stored = StateRecord {
        format: StateRecord::<T>::FORMAT,
        subject,
        revision,
        state,
    };
    stored.entry()
}

/// Where a group sends the records of one input topic. Keyed by group and input topic.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reader {
    pub group: String,
    pub input: String,
    /// A topic, or the text of a template.
    pub output: String,
    pub dead_letter: Option<String>,
    /// Whether the input is on the same cluster as the output and the dead letters.
    pub is_one_cluster: bool,
    /// The latest `[input] start` that was stated for this topic.
    pub start: Option<String>,
    /// Set when `resume` is told that this pipeline has been retired.
    pub is_retired: bool,
}

impl StoredState for Reader {
    const KIND: &str = "reader";
    const FIRST_WRITER_WINS: bool = true;
}

/// A copy of a group's offsets in one topic. Keyed by group and topic.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub topic_id: Option<TopicId>,
    /// By partition.
    pub commits: BTreeMap<i32, Commit>,
    /// Whether the copy was taken after the group's last member had left.
    pub is_final: bool,
    pub noted_at: String,
}

impl StoredState for Progress {
    const KIND: &str = "progress";
}

/// The last time that a pipeline stopped at a record. Keyed by group and the record's topic.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LastStop {
    /// `None` once the stop is lifted.
    pub halt: Option<Halt>,
    pub topic_id: Option<TopicId>,
    /// A checksum of the settings at the time of the stop.
    pub settings: u32,
    pub is_of_replay: bool,
}

impl StoredState for LastStop {
    const KIND: &str = "stop";
}

/// What `resume` has allowed in one topic. Keyed by group and topic.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Permit {
    pub topic_id: Option<TopicId>,
    /// By partition, the offset of a record that does not stop the run.
    pub records: BTreeMap<i32, i64>,
    /// By partition, the offset below which the breaker does not count.
    pub bad_records_before: BTreeMap<i32, i64>,
}

impl StoredState for Permit {
    const KIND: &str = "permit";
}

/// Keyed by output.
impl StoredState for ColumnHistory {
    const KIND: &str = "columns";
}

/// The input topics whose offsets have filled the offset field of an output's keyed rows. Keyed by
/// output.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OffsetSources {
    /// By input topic.
    pub inputs: BTreeMap<String, OffsetSource>,
    /// Set permanently once offsets alone cannot order a key's events.
    pub follows_timestamps: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OffsetSource {
    pub group: String,
    pub topic_id: Option<TopicId>,
    pub partitions: u32,
    /// When the topic was found to have been deleted and created again, or 0 if it has not been.
    pub replaced_at_ms: i64,
}

impl StoredState for OffsetSources {
    const KIND: &str = "order";
    const FIRST_WRITER_WINS: bool = true;
}

/// Which of the state topic's records are those of one input. Keyed by state topic and input topic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Generations {
    /// `resume` raises it, so that every partition's state begins again.
    pub current: u32,
    /// What this generation and the later ones knew seeds the current one.
    pub oldest: u32,
}

impl StoredState for Generations {
    const KIND: &str = "generations";
}

/// A replay's request that a pipeline pause. Keyed by group and output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pause {
    pub id: u32,
    /// When the request expires, so that a replay that dies does not pause the pipeline for ever.
    pub until_ms: i64,
}

impl StoredState for Pause {
    const KIND: &str = "pause";
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::halt::HaltCause;

    #[test]
    fn the_first_format_of_each_kind_opens() {
        let mut log = ClaimLog::default();
        for line in include_str!("../../tests/fixtures/pipeline-state-1.jsonl").lines() {
            let record: serde_json::Value = serde_json::from_str(line).unwrap();
            let key = format!("{}/0/0", record["subject"].as_str().unwrap());
            log.enter(key.as_bytes(), Some(line.as_bytes()));
        }
        let names = &["team/a", "orders"];
        let reader: Reader = log.state(names).unwrap().unwrap();
        assert_eq!((&*reader.output, log.states::<Reader>().len()), ("out", 1));
        let progress: Progress = log.state(names).unwrap().unwrap();
        assert_eq!((progress.commits[&1].offset, progress.is_final), (98, true));
        let stop: LastStop = log.state(names).unwrap().unwrap();
        assert_eq!(stop.halt.unwrap().cause, HaltCause::Breaker);
        let permit: Permit = log.state(names).unwrap().unwrap();
        assert_eq!(
            (permit.records[&0], permit.bad_records_before[&1]),
            (7, 500)
        );
        let columns: ColumnHistory = log.state(&["out"]).unwrap().unwrap();
        assert!(!columns.is_empty());
        let sources: OffsetSources = log.state(&["out"]).unwrap().unwrap();
        assert_eq!(sources.inputs["orders"].partitions, 2);
        let pause: Pause = log.state(&["team/a", "out"]).unwrap().unwrap();
        assert_eq!(pause.id, 9);
        let generations: Generations = log.state(&["out.state", "orders"]).unwrap().unwrap();
        assert_eq!((generations.current, generations.oldest), (2, 1));
    }
}
