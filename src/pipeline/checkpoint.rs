//! What is stored with a committed offset, so that it outlasts a restart or a hand-over.
//!
//! The metadata is JSON, and every part of it is optional. An offset without lakekey's metadata,
//! such as one that another tool set, is a plain Kafka offset.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use miniz_oxide::{deflate, inflate};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::kafka::{Commit, TopicId};

const FORMAT: u32 = 1;
/// The default of the brokers' `offset.metadata.max.bytes`.
pub(crate) const MAX_METADATA_BYTES: usize = 4096;
/// Keeps foreign metadata from exhausting the memory. It is far more than the ledger holds.
const MAX_DECOMPRESSED: usize = 1 << 20;

/// A committed offset with its metadata.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Checkpoint {
    pub offset: i64,
    /// The id of the topic that the offset belongs to.
    pub topic_id: Option<TopicId>,
    /// Records past the offset that are finished, in rising order.
    pub finished_ahead: Vec<i64>,
    /// In a dead-letter topic, how far each source topic's letters are replayed.
    pub replayed: Option<Replayed>,
    /// The output that the records before the offset went to.
    pub output: Option<String>,
    /// What is added to an offset here to give a keyed row's offset field.
    pub offset_base: i64,
    /// A hash of the Kafka key of the record just before the offset, if that is a delete.
    pub deleted_key: Option<u64>,
    /// The id of the replay's pause that the partition's owner has obeyed. No record past the
    /// offset is then in flight.
    pub paused_for: Option<u32>,
    /// Set once the partition's keys have been tracked.
    pub state: Option<StateNote>,
}

/// What the state topic must have, so that it accounts for every record before an offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StateNote {
    /// The CRC-32 of the state topic's name.
    pub topic: u32,
    pub generation: u32,
    /// The sequence number of the partition's marker.
    pub sequence: u64,
    /// The input topic's partition count.
    pub partitions: u32,
    /// Whether a run without tracking has read the partition since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_lapsed: bool,
}

/// How far a dead-letter partition is replayed. Pipelines that share it each take only their own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Replayed {
    pub topics: BTreeMap<String, i64>,
    /// For every topic not listed.
    pub others: i64,
}

impl Replayed {
    /// The offset of the first letter from `topic` that is still to be replayed.
    pub(crate) fn until(&self, topic: &str) -> i64 {
        self.topics.get(topic).copied().unwrap_or(self.others)
    }

    /// Where a replay of `topics` has to start.
    pub(crate) fn start(&self, topics: &[String]) -> i64 {
        let offsets = topics.iter().map(|topic| self.until(topic));
        offsets.min().unwrap_or(self.others)
    }
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    lakekey: u32,
    /// Repeats the offset, because tools that copy a group's offsets may change them and keep the
    /// metadata.
    offset: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    topic_id: Option<TopicId>,
    /// Compressed lengths of runs from `offset` on: unfinished, finished, unfinished and so on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    finished: Option<String>,
    /// A compressed [`Replayed`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replayed: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    output: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    offset_base: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deleted_key: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paused_for: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<StateNote>,
}

impl Checkpoint {
    /// Fails if a later release wrote the metadata, in a format that may mean something else.
    pub(crate) fn read(commit: &Commit) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Versioned {
            lakekey: u64,
        }
        if let Ok(Versioned { lakekey }) = serde_json::from_str(&commit.metadata)
            && lakekey > FORMAT.into()
        {
            return Err(Error::Failed(format!(
                "the metadata of the group's offsets has format {lakekey}, and this release reads \
                 up to {FORMAT}; upgrade lakekey"
            )));
        }
        let offset = commit.offset;
        let metadata = serde_json::from_str::<Metadata>(&commit.metadata).ok();
        let Some(metadata) = metadata.filter(|metadata| metadata.offset == offset) else {
            return Ok(Self {
                offset,
                ..Self::default()
            });
        };
        let runs = metadata.finished.as_deref().and_then(decompress::<Vec<_>>);
        Ok(Self {
            offset,
            topic_id: metadata.topic_id,
            finished_ahead: from_runs(offset, &runs.unwrap_or_default()),
            replayed: metadata.replayed.as_deref().and_then(decompress),
            output: metadata.output,
            offset_base: metadata.offset_base.unwrap_or(0),
            deleted_key: metadata.deleted_key,
            paused_for: metadata.paused_for,
            state: metadata.state,
        })
    }

    /// How far each source topic is replayed, if this is a dead-letter partition's checkpoint.
    pub(crate) fn into_replayed(self) -> Replayed {
        self.replayed.unwrap_or(Replayed {
            topics: BTreeMap::new(),
            others: self.offset,
        })
    }

    /// Drops offsets from the end of `finished_ahead` until the metadata fits. [`Self::read`] shows
    /// which were kept.
    pub(crate) fn write(&self) -> Commit {
        let runs = to_runs(self.offset, &self.finished_ahead);
        let mut kept = &runs[..];
        loop {
            let metadata = json(&Metadata {
                lakekey: FORMAT,
                offset: self.offset,
                topic_id: self.topic_id.clone(),
                finished: (!kept.is_empty()).then(|| compress(&kept)),
                replayed: self.replayed.as_ref().map(compress),
                output: self.output.clone(),
                offset_base: Some(self.offset_base).filter(|base| *base != 0),
                deleted_key: self.deleted_key,
                paused_for: self.paused_for,
                state: self.state,
            });
            if metadata.len() <= MAX_METADATA_BYTES || kept.is_empty() {
                let offset = self.offset;
                return Commit { offset, metadata };
            }
            kept = &kept[..kept.len() / 2];
        }
    }
}

fn to_runs(start: i64, offsets: &[i64]) -> Vec<i64> {
    let mut runs = Vec::new();
    let mut next = start;
    for run in offsets.chunk_by(|a, b| a + 1 == *b) {
        runs.extend([run[0] - next, run.len() as i64]);
        next = run[0] + run.len() as i64;
    }
    runs
}

fn from_runs(start: i64, runs: &[u32]) -> Vec<i64> {
    let mut next = start;
    let offsets = runs.chunks_exact(2).flat_map(|run| {
        let first = next.saturating_add(run[0].into());
        next = first.saturating_add(run[1].into());
        first..next
    });
    offsets.take(MAX_DECOMPRESSED).collect()
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("numbers, strings and maps by name always serialise")
}

/// JSON, deflated, in base64.
fn compress(value: &impl Serialize) -> String {
    BASE64_STANDARD_NO_PAD.encode(deflate::compress_to_vec(json(value).as_bytes(), 6))
}

fn decompress<T: DeserializeOwned>(text: &str) -> Option<T> {
    let deflated = BASE64_STANDARD_NO_PAD.decode(text).ok()?;
    let json = inflate::decompress_to_vec_with_limit(&deflated, MAX_DECOMPRESSED).ok()?;
    serde_json::from_slice(&json).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Checkpoint {
        Checkpoint {
            offset: 500,
            topic_id: Some(TopicId::from(1 << 64 | 2)),
            finished_ahead: vec![501, 502, 503, 900],
            replayed: Some(Replayed {
                topics: [("orders".into(), 500)].into(),
                others: 7,
            }),
            ..Checkpoint::default()
        }
    }

    fn read(offset: i64, metadata: &str) -> Checkpoint {
        let metadata = metadata.into();
        Checkpoint::read(&Commit { offset, metadata }).unwrap()
    }

    #[test]
    fn what_is_written_is_read() {
        let full = Checkpoint {
            output: Some("out".into()),
            offset_base: 1 << 60,
            deleted_key: Some(u64::MAX),
            paused_for: Some(3),
            state: Some(StateNote {
                topic: 7,
                generation: 1,
                sequence: 2,
                partitions: 12,
                has_lapsed: true,
            }),
            ..sample()
        };
        assert_eq!(Checkpoint::read(&full.write()), Ok(full));
    }

    #[test]
    fn a_newer_format_is_refused_whatever_its_members() {
        let metadata = r#"{"lakekey": 2, "offset": "elsewhere"}"#.into();
        let error = Checkpoint::read(&Commit {
            offset: 5,
            metadata,
        })
        .unwrap_err();
        assert!(error.to_string().contains("format 2"), "{error}");
    }

    #[test]
    fn the_first_format_opens() {
        let stored = include_str!("../../tests/fixtures/commit-metadata-1.json");
        assert_eq!(read(500, stored), sample());
    }

    #[test]
    fn an_offset_stands_alone_unless_the_metadata_is_ours_and_for_that_offset() {
        for metadata in ["", "{}", "another tool's note", &sample().write().metadata] {
            let checkpoint = read(40, metadata);
            assert_eq!(
                (&checkpoint.topic_id, &*checkpoint.finished_ahead),
                (&None, &[][..])
            );
            assert_eq!(checkpoint.into_replayed().until("orders"), 40);
        }
    }

    #[test]
    fn too_many_finished_records_are_cut_short_to_fit() {
        let mut random = fastrand::Rng::with_seed(1);
        let finished_ahead: Vec<_> = (501..100_000).filter(|_| random.bool()).collect();
        let checkpoint = Checkpoint {
            finished_ahead: finished_ahead.clone(),
            ..sample()
        };
        let commit = checkpoint.write();
        assert!(commit.metadata.len() <= MAX_METADATA_BYTES);
        let kept = Checkpoint::read(&commit).unwrap().finished_ahead;
        assert!(kept.len() > 1000 && kept.len() < finished_ahead.len());
        assert!(finished_ahead.starts_with(&kept));
    }
}
