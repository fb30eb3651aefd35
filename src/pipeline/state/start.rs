//! `[input] start`: gives a new group its offsets before it is joined, and does so once.
//!
//! The chosen offsets are claimed in the contract topic, then committed, and then the claim is
//! marked as used. A crash between any two steps leaves the next run with the same offsets.

use crate::config::{InputConfig, OnLostOffsets, Start};
use crate::contract::claims::{Claim, ClaimLog};
use crate::contract::starts::StartClaim;
use crate::contract::{ContractStore, ContractWriter};
use crate::error::Error;
use crate::kafka::{
    Admin, Commits, GroupOffsets, KafkaError, Offsets, Partition, REQUEST_TIMEOUT, checkpoint,
};
use crate::pipeline::checkpoint::Checkpoint;

/// What `[input] start` means for the next run.
pub(crate) enum StartPosition {
    /// The group already has offsets, so the setting does not apply.
    HasOffsets,
    /// An earlier run has applied the setting.
    Used,
    At(Offsets),
}

pub(crate) struct Starter<'a> {
    pub config: &'a InputConfig,
    pub admin: &'a Admin,
    /// `None` if the contract is switched off.
    pub store: Option<ContractStore<'a>>,
}

impl Starter<'_> {
    /// Tells what [`Self::apply`] would do, and writes nothing.
    pub(crate) fn dry_run(&self) -> Result<StartPosition, KafkaError> {
        self.beginning(&self.group()?)
    }

    fn beginning(&self, group: &GroupOffsets) -> Result<StartPosition, KafkaError> {
        let partitions = self.admin.partitions_of(&self.config.topics)?;
        // Read the offsets before the claim, because another instance claims first and commits
        // afterwards.
        let committed = group.committed(&partitions)?;
        let log = self.store.as_ref().map(ContractStore::read).transpose()?;
        Ok(match self.claim_in(log)? {
            Some(claim) => claim
                .pending()
                .map_or(StartPosition::Used, StartPosition::At),
            None if committed.is_empty() => StartPosition::At(self.choose(&partitions)?),
            None => StartPosition::HasOffsets,
        })
    }

    pub(crate) fn apply(&self) -> Result<(), KafkaError> {
        let group = self.group()?;
        let mut writer = None;
        match self.beginning(&group)? {
            StartPosition::Used => return Ok(()),
            StartPosition::HasOffsets => {
                tracing::info!("the group has offsets, so [input] start does not apply");
            }
            StartPosition::At(own) => {
                let in_force = self.store_claim(Some(&own), &mut writer)?;
                let chosen = match in_force {
                    Some(claim) => claim.pending(),
                    None => Some(own),
                };
                if let Some(offsets) = chosen {
                    self.commit(&group, &offsets)?;
                }
            }
        }
        self.store_claim(None, &mut writer).map(drop)
    }

    fn group(&self) -> Result<GroupOffsets, KafkaError> {
        GroupOffsets::new(self.admin, &self.config.group)
    }

    pub(crate) fn claim(&self, pending: Option<&Offsets>) -> StartClaim {
        StartClaim::new(&self.config.group, &self.config.start.to_string(), pending)
    }

    fn claim_in(&self, log: Option<ClaimLog>) -> Result<Option<StartClaim>, Error> {
        log.map_or(Ok(None), |log| log.get(self.claim(None).subject()))
    }

    /// Stores a claim, and returns the one in force, which may be another instance's.
    fn store_claim(
        &self,
        pending: Option<&Offsets>,
        writer: &mut Option<ContractWriter>,
    ) -> Result<Option<StartClaim>, KafkaError> {
        let Some(store) = &self.store else {
            return Ok(None);
        };
        let log = store.claim(&[self.claim(pending).entry()], writer)?;
        let unread = || KafkaError::transient("the start just recorded is not readable yet");
        self.claim_in(Some(log))?.ok_or_else(unread).map(Some)
    }

    fn commit(&self, group: &GroupOffsets, offsets: &Offsets) -> Result<(), KafkaError> {
        let partitions = Vec::from_iter(offsets.keys().cloned());
        let committed = group.committed(&partitions)?;
        let mut commits = Commits::new();
        for topic in &self.config.topics {
            let topic_id = self.admin.topic_id(topic, REQUEST_TIMEOUT);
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

    /// The offsets that the setting stands for now.
    pub(crate) fn choose(&self, partitions: &[Partition]) -> Result<Offsets, KafkaError> {
        let starts = self.admin.starts(partitions, REQUEST_TIMEOUT)?;
        let ends = self.admin.ends(partitions, REQUEST_TIMEOUT)?;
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
                offsets.extend(self.admin.offsets_at(partitions, *ms, REQUEST_TIMEOUT)?);
                if self.config.on_lost_offsets == OnLostOffsets::Fail {
                    check_time_is_retained(&offsets, &starts)?;
                }
                Ok(offsets)
            }
            Start::Offsets(given) => Ok(within_log(given, &starts, &ends)?),
        }
    }
}

/// Fails if retention may have deleted records after the start time. Only a surviving record from
/// before that time rules this out.
fn check_time_is_retained(offsets: &Offsets, starts: &Offsets) -> Result<(), Error> {
    match starts
        .iter()
        .find(|(partition, start)| **start > 0 && offsets[partition] <= **start)
    {
        None => Ok(()),
        Some((partition, start)) => Err(Error::Failed(format!(
            "the time of [input] start may have left the log: {partition} has nothing older, and \
             its records before offset {start} are deleted. Give a later time or, to begin at the \
             oldest record left, set [input] on_lost_offsets = \"continue\""
        ))),
    }
}

/// Fails unless the given offsets are in the log. As in Hudi Streamer, a partition that the
/// checkpoint lacks counts as added later, and is read from offset 0.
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
        let offset = given.get(partition).copied().unwrap_or(0);
        let end = ends[partition];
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
