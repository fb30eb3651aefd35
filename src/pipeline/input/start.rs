//! `[input] start`: gives a new group its offsets before it is joined, and does so once.
//!
//! The chosen offsets are claimed in the contract topic, then committed, and then the claim is
//! marked as used. A crash between any two steps leaves the next run with the same offsets.

use super::checkpoint::Checkpoint;
use crate::config::{InputConfig, OnLostOffsets, Start};
use crate::error::Error;
use crate::kafka::{
    Cluster, Commits, GroupOffsets, KafkaError, Offsets, Partition, REQUEST_TIMEOUT, checkpoint,
};
use crate::store::claims::{Claim, ClaimLog};
use crate::store::contract::{Store, Writer};
use crate::store::starts::StartClaim;

/// What the setting comes to.
pub(crate) enum Beginning {
    /// The group has offsets of its own.
    Overtaken,
    /// It was used by an earlier run.
    Used,
    At(Offsets),
}

pub(crate) struct Starter<'a> {
    pub config: &'a InputConfig,
    pub cluster: &'a Cluster,
    /// `None` if the contract is switched off.
    pub store: Option<Store<'a>>,
}

impl Starter<'_> {
    /// Writes nothing.
    pub(crate) fn foresee(&self) -> Result<Beginning, KafkaError> {
        self.beginning(&self.group()?)
    }

    fn beginning(&self, group: &GroupOffsets) -> Result<Beginning, KafkaError> {
        let partitions = self.cluster.partitions_of(&self.config.topics)?;
        // In this order, since another instance claims first and commits afterwards.
        let committed = group.committed(&partitions)?;
        let log = self.store.as_ref().map(Store::read).transpose()?;
        Ok(match self.claim_in(log)? {
            Some(claim) => claim.pending().map_or(Beginning::Used, Beginning::At),
            None if committed.is_empty() => Beginning::At(self.choose(&partitions)?),
            None => Beginning::Overtaken,
        })
    }

    pub(in crate::pipeline) fn apply(&self) -> Result<(), KafkaError> {
        let (group, mut writer) = (self.group()?, None);
        match self.beginning(&group)? {
            Beginning::Used => return Ok(()),
            Beginning::Overtaken => {
                tracing::info!("the group has offsets, so [input] start does not apply");
            }
            Beginning::At(own) => {
                let in_force = self.record(Some(&own), &mut writer)?;
                let chosen = in_force.map_or(Some(own), |claim| claim.pending());
                chosen.map_or(Ok(()), |offsets| self.commit(&group, &offsets))?;
            }
        }
        self.record(None, &mut writer).map(drop)
    }

    fn group(&self) -> Result<GroupOffsets, KafkaError> {
        GroupOffsets::new(self.cluster, &self.config.group)
    }

    fn claim(&self, pending: Option<&Offsets>) -> StartClaim {
        StartClaim::new(&self.config.group, &self.config.start.to_string(), pending)
    }

    fn claim_in(&self, log: Option<ClaimLog<StartClaim>>) -> Result<Option<StartClaim>, Error> {
        log.map_or(Ok(None), |log| log.get(self.claim(None).subject()))
    }

    /// Returns the claim that is in force afterwards.
    fn record(
        &self,
        pending: Option<&Offsets>,
        writer: &mut Option<Writer>,
    ) -> Result<Option<StartClaim>, KafkaError> {
        let Some(store) = &self.store else {
            return Ok(None);
        };
        let log = store.claim(&[self.claim(pending)], writer)?;
        let unread = || KafkaError::transient("the start just recorded is not readable yet");
        self.claim_in(Some(log))?.ok_or_else(unread).map(Some)
    }

    fn commit(&self, group: &GroupOffsets, offsets: &Offsets) -> Result<(), KafkaError> {
        let partitions = Vec::from_iter(offsets.keys().cloned());
        let committed = group.committed(&partitions)?;
        let mut commits = Commits::new();
        for topic in &self.config.topics {
            let topic_id = self.cluster.topic_id(topic, REQUEST_TIMEOUT);
            let is_due = |p: &&Partition| *p.topic == **topic && !committed.contains_key(p);
            for partition in partitions.iter().filter(is_due) {
                let checkpoint = Checkpoint {
                    offset: offsets[partition],
                    topic_id: topic_id.clone(),
                    ..Checkpoint::default()
                };
                commits.insert(partition.clone(), checkpoint.write());
            }
        }
        if !commits.is_empty() {
            group.commit(&commits)?;
            // A commit can succeed for some of its partitions only.
            if group.committed(&partitions)?.len() < committed.len() + commits.len() {
                return Err(KafkaError::transient(
                    "the group's first offsets are not all stored",
                ));
            }
            tracing::info!(
                "the group starts at {}",
                checkpoint::format(offsets).join(" and ")
            );
        }
        Ok(())
    }

    fn choose(&self, partitions: &[Partition]) -> Result<Offsets, KafkaError> {
        let starts = self.cluster.starts(partitions, REQUEST_TIMEOUT)?;
        let ends = self.cluster.ends(partitions, REQUEST_TIMEOUT)?;
        match &self.config.start {
            Start::Earliest => Ok(starts),
            Start::Latest => Ok(ends),
            Start::Time(ms) if *ms > crate::time::now_ms() => Err(Error::Usage(format!(
                "[input] start is {}, in the future",
                self.config.start
            ))
            .into()),
            Start::Time(ms) => {
                // With no record since, a partition starts at the end that it had before we asked.
                let mut offsets = ends;
                offsets.extend(self.cluster.offsets_at(partitions, *ms, REQUEST_TIMEOUT)?);
                if self.config.on_lost_offsets == OnLostOffsets::Fail {
                    check_reach(&offsets, &starts)?;
                }
                Ok(offsets)
            }
            Start::Offsets(given) => Ok(within_log(given, &starts, &ends)?),
        }
    }
}

/// Only a record from before the time shows that none after it was deleted.
fn check_reach(offsets: &Offsets, starts: &Offsets) -> Result<(), Error> {
    match (starts.iter()).find(|(partition, start)| **start > 0 && offsets[partition] <= **start) {
        None => Ok(()),
        Some((partition, start)) => Err(Error::Failed(format!(
            "the time of [input] start may have left the log: {partition} has nothing older, and \
             its records before offset {start} are deleted. Give a later time or, to begin at the \
             oldest record left, set [input] on_lost_offsets = \"continue\""
        ))),
    }
}

/// As for Streamer, a partition that a checkpoint lacks was added later and is read whole.
fn within_log(given: &Offsets, starts: &Offsets, ends: &Offsets) -> Result<Offsets, Error> {
    if let Some(partition) = given
        .keys()
        .find(|partition| !starts.contains_key(partition))
    {
        return Err(Error::Usage(format!(
            "[input] start names {partition}, which does not exist"
        )));
    }
    let check = |(partition, start): (&Partition, &i64)| {
        let (offset, end) = (given.get(partition).copied().unwrap_or(0), ends[partition]);
        let fault = if offset < *start {
            format!(
                "which has left the log: the oldest offset is {start}, so records would be missed"
            )
        } else if offset > end {
            format!("past its end at {end}: the checkpoint is of another topic or cluster")
        } else {
            return Ok((partition.clone(), offset));
        };
        Err(Error::Failed(format!(
            "[input] start is at offset {offset} of {partition}, {fault}"
        )))
    };
    starts.iter().map(check).collect()
}
