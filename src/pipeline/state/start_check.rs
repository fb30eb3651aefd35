//! Checks a pipeline's settings and its consumer group against what earlier runs have stored.

use lakekey_core::hudi::SurrogateKey;

use super::blocker::{Blocker, BlockerKind};
use super::group::{GroupState, TopicState};
use crate::config::flow::{Flow, is_same_output};
use crate::config::{OnLostOffsets, PipelineConfig, Start};
use crate::contract::Contract;
use crate::contract::claims::ClaimLog;
use crate::contract::starts::StartClaim;
use crate::contract::state::{LastStop, Progress, Reader};
use crate::error::Error;
use crate::halt::{Halt, HaltCause};
use crate::kafka::{Admin, KafkaError, Offsets, Partition, REQUEST_TIMEOUT, Side};

/// The check writes nothing. With the contract switched off, `log` is empty.
#[derive(Clone, Copy)]
pub(crate) struct StartCheck<'a> {
    pub config: &'a PipelineConfig,
    /// The cluster that has the group being checked.
    pub input: &'a Admin,
    pub output: &'a Admin,
    pub log: &'a ClaimLog,
}

impl StartCheck<'_> {
    /// Fails if something keeps this group from running.
    pub fn admit(&self, group: &mut GroupState) -> Result<(), KafkaError> {
        // An instance that starts at the same time commits its offsets before it stores its
        // progress, so the offsets may have appeared since they were read.
        if !self.blockers(group)?.is_empty() {
            group.refresh()?;
        }
        match self.blockers(group)?.first() {
            Some(blocker) => Err(blocker.error().into()),
            None => Ok(()),
        }
    }

    /// What stops a run before it reads anything.
    pub(super) fn blockers(&self, group: &GroupState) -> Result<Vec<Blocker>, KafkaError> {
        let is_replay = group.is_for_replay(self.config);
        let mut blockers = Vec::new();
        for topic in &group.topics {
            let mut kinds = Vec::from_iter(self.check_offsets(group, topic, is_replay)?);
            if !is_replay {
                kinds.extend(self.other_output(topic)?);
                kinds.extend(self.changed_start(topic)?);
                kinds.extend(self.lasting_halt(topic)?.map(BlockerKind::Halt));
            }
            blockers.extend(kinds.into_iter().map(|kind| blocker(topic, kind)));
        }
        if !is_replay {
            blockers.extend(self.collision().map(|kind| blocker(&group.topics[0], kind)));
        }
        Ok(blockers)
    }

    /// What a run would stop at after it has begun to read.
    pub(super) fn blockers_ahead(&self, group: &GroupState) -> Result<Vec<Blocker>, KafkaError> {
        let mut blockers = Vec::new();
        for topic in &group.topics {
            let commits = topic.known_commits(self.log, &group.name)?;
            let offset = |partition: &Partition| commits.get(partition).map_or(0, |c| c.offset);
            if let Some(stop) = self.last_stop(topic)?
                && let Some(halt) = stop.halt
            {
                let partition = Partition::new(&topic.name, halt.partition);
                let is_ahead = stop.is_of_replay || offset(&partition) <= halt.offset;
                let would_recur = match halt.cause {
                    HaltCause::Breaker | HaltCause::Repartitioned => false,
                    HaltCause::SchemaChange(_) => true,
                    HaltCause::BadRecord | HaltCause::Truncate | HaltCause::LostState => {
                        stop.settings == self.config.checksum()
                    }
                };
                if is_ahead && would_recur {
                    blockers.push(blocker(topic, BlockerKind::Halt(halt)));
                }
            }
            if commits.is_empty() || self.config.input.on_lost_offsets == OnLostOffsets::Continue {
                continue;
            }
            let mut starts = self.input.starts(&topic.partitions, REQUEST_TIMEOUT)?;
            starts.retain(|partition, start| offset(partition) < *start);
            let count = starts
                .iter()
                .map(|(p, start)| (start - offset(p)) as u64)
                .sum();
            if count > 0 {
                blockers.push(blocker(topic, BlockerKind::RecordsLost { starts, count }));
            }
        }
        Ok(blockers)
    }

    /// Checks that the offsets exist and belong to the present topic.
    fn check_offsets(
        &self,
        group: &GroupState,
        topic: &TopicState,
        is_replay: bool,
    ) -> Result<Option<BlockerKind>, KafkaError> {
        if topic
            .checkpoints()?
            .values()
            .any(|c| topic.replaces(c.topic_id.as_ref()))
        {
            return Ok(Some(BlockerKind::TopicReplaced));
        }
        let progress: Option<Progress> = self.log.state(&[&group.name, &topic.name])?;
        if progress
            .as_ref()
            .is_some_and(|p| topic.replaces(p.topic_id.as_ref()))
        {
            let has_offsets_in_keys = self.config.table.hudi.surrogate_key != SurrogateKey::None;
            return Ok((has_offsets_in_keys && !is_replay).then_some(BlockerKind::ReusedKeys));
        }
        if !topic.commits.is_empty() {
            return Ok(None);
        }
        Ok(
            match progress.filter(|progress| !progress.commits.is_empty()) {
                Some(progress) if progress.is_final => None,
                Some(progress) => Some(BlockerKind::OffsetsExpired(Some(progress))),
                None if is_replay || !self.has_run_before(group)? => None,
                None => Some(BlockerKind::OffsetsExpired(None)),
            },
        )
    }

    /// Whether there are signs of a run that has left no copy of its offsets.
    fn has_run_before(&self, group: &GroupState) -> Result<bool, KafkaError> {
        for topic in &group.topics {
            if !topic.commits.is_empty() || !topic.remembered(self.log, &group.name)?.is_empty() {
                return Ok(false);
            }
        }
        let start = &self.config.input.start;
        let output = &self.config.output.topic;
        if *start != Start::Earliest {
            let own = |claim: &StartClaim| claim.start == start.to_string();
            return Ok(self.used_starts().iter().any(own));
        }
        // A contract and output records, but no stored reader, show a run of an earlier release.
        let mut readers = self.log.states::<Reader>().into_iter();
        if readers.any(|reader| reader.output == *output)
            || self.log.get::<Contract>(output)?.is_none()
        {
            return Ok(false);
        }
        Ok(self.output_ends()?.values().any(|end| *end > 0))
    }

    /// The end of each partition of the topics that the output has a contract for.
    pub(super) fn output_ends(&self) -> Result<Offsets, KafkaError> {
        let output = &self.config.output.topic;
        let template = self.config.table.enrich.template.as_ref();
        let named = self
            .log
            .readable::<Contract>()
            .filter(|c| c.is_named_by(template));
        let mut topics: Vec<_> = named.map(|contract| contract.topic).collect();
        if template.is_none() {
            topics.push(output.clone());
        }
        let mut partitions = Vec::new();
        for topic in topics {
            let count = self.output.partitions(&topic, REQUEST_TIMEOUT)?;
            partitions.extend(Partition::all(&topic, count.unwrap_or(0)));
        }
        self.output.ends(&partitions, REQUEST_TIMEOUT)
    }

    fn used_starts(&self) -> Vec<StartClaim> {
        let claims = self.log.readable::<StartClaim>();
        claims
            .filter(|c| c.group == self.config.input.group && c.pending().is_none())
            .collect()
    }

    fn stored_reader(&self, topic: &TopicState) -> Result<Option<Reader>, Error> {
        self.log.state(&[&self.config.input.group, &topic.name])
    }

    /// The claim that this pipeline reads `topic`.
    pub(super) fn reader(&self, topic: &TopicState) -> Result<Reader, Error> {
        let PipelineConfig { input, kafka, .. } = self.config;
        let stated = input
            .is_start_stated
            .then(|| input.start.of_topic(&topic.name));
        Ok(Reader {
            group: input.group.clone(),
            input: topic.name.clone(),
            output: self.config.output.topic.clone(),
            dead_letter: self.config.dead_letter.as_ref().map(|d| d.topic.clone()),
            is_one_cluster: kafka.brokers(Side::Input) == kafka.brokers(Side::Output),
            start: stated.or(self.stored_reader(topic)?.and_then(|reader| reader.start)),
            is_retired: false,
        })
    }

    fn other_output(&self, topic: &TopicState) -> Result<Option<BlockerKind>, Error> {
        // A group whose last run ended without reading anything is free for another output.
        let progress = topic.progress(self.log, &self.config.input.group)?;
        let is_unread = |progress: Progress| {
            let mut commits = progress.commits.values().chain(topic.commits.values());
            progress.is_final && commits.all(|commit| commit.offset == 0)
        };
        if progress.is_some_and(is_unread) {
            return Ok(None);
        }
        let in_checkpoints = topic.checkpoints()?.into_values().filter_map(|c| c.output);
        let mut outputs =
            in_checkpoints.chain(self.stored_reader(topic)?.map(|reader| reader.output));
        let other = outputs.find(|output| !is_same_output(output, &self.config.output.topic));
        Ok(other.map(BlockerKind::OtherOutput))
    }

    fn changed_start(&self, topic: &TopicState) -> Result<Option<BlockerKind>, Error> {
        let input = &self.config.input;
        let has_begun =
            !topic.commits.is_empty() || !topic.remembered(self.log, &input.group)?.is_empty();
        let new = input.start.of_topic(&topic.name);
        let old = match self.stored_reader(topic)?.and_then(|reader| reader.start) {
            Some(old) => Some(old).filter(|old| *old != new),
            None => {
                let mut used: Vec<_> = self.used_starts().into_iter().map(|c| c.start).collect();
                if used.contains(&input.start.to_string()) {
                    None
                } else {
                    used.pop()
                }
            }
        };
        let old = old.filter(|_| input.is_start_stated && has_begun);
        Ok(old.map(|old| BlockerKind::StartChanged { old, new }))
    }

    pub(super) fn last_stop(&self, topic: &TopicState) -> Result<Option<LastStop>, Error> {
        let stop: Option<LastStop> = self.log.state(&[&self.config.input.group, &topic.name])?;
        Ok(stop.filter(|stop| !topic.replaces(stop.topic_id.as_ref())))
    }

    fn lasting_halt(&self, topic: &TopicState) -> Result<Option<Halt>, Error> {
        let stop = self
            .last_stop(topic)?
            .filter(|stop| stop.settings == self.config.checksum());
        Ok(stop
            .and_then(|stop| stop.halt)
            .filter(|halt| halt.cause.is_lasting()))
    }

    /// Another pipeline, known from the contract topic, whose topics clash with this one's.
    pub(super) fn collision(&self) -> Option<BlockerKind> {
        let PipelineConfig { input, .. } = self.config;
        let mut readers = self.log.states::<Reader>();
        readers.retain(|r| {
            !(r.is_retired || (r.group == input.group && input.topics.contains(&r.input)))
        });
        let own = Flow::of("this pipeline".into(), self.config);
        let flow = |reader: &Reader| Flow {
            name: format!("the group {}", reader.group),
            input_cluster: if reader.is_one_cluster {
                own.output_cluster.clone()
            } else {
                String::new()
            },
            inputs: vec![reader.input.clone()],
            output_cluster: own.output_cluster.clone(),
            output: reader.output.clone(),
            dead_letter: reader.dead_letter.clone(),
        };
        let (index, why) = own.collision(&Vec::from_iter(readers.iter().map(flow)))?;
        let other = readers.swap_remove(index);
        Some(BlockerKind::Collision { other, why })
    }
}

fn blocker(topic: &TopicState, kind: BlockerKind) -> Blocker {
    let topic = topic.name.clone();
    Blocker { topic, kind }
}
