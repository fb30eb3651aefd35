//! Asks the brokers a few questions now and then. That shows an outage while the input is idle,
//! keeps lag true while the flow is paused, and notices topics that grow, go or are replaced.
//! Each topic is asked about by itself, so that one topic's trouble hides nothing of the others.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::input::{EndOffsets, TopicIds};
use super::lags::Lags;
use super::stop::Stop;
use super::topics::{Topics, too_few_partitions};
use crate::error::Error;
use crate::kafka::{Cluster, KafkaError, Partition};
use crate::telemetry::health::{Health, Reporter};

const WAIT: Duration = Duration::from_secs(2);

/// Watches the topics that are read.
pub(super) struct InputMonitor {
    pub cluster: Arc<Cluster>,
    pub topics: Vec<String>,
    pub topic_ids: Arc<TopicIds>,
    pub lags: Arc<Lags>,
    pub end_offsets: Option<Arc<EndOffsets>>,
}

/// Watches the topics that are written.
pub(super) struct OutputMonitor {
    pub cluster: Arc<Cluster>,
    pub topics: Arc<Topics>,
    /// The one output topic and its pinned count, unless there is a template.
    pub output: Option<(String, u32)>,
    pub dead_letter_topic: Option<String>,
    /// The topics that the previous look missed.
    pub missed: BTreeSet<String>,
}

/// Watches until the pipeline stops. An error ends the run.
pub(super) fn run(
    input: &InputMonitor,
    mut output: OutputMonitor,
    period: Duration,
    health: &Health,
    stop: &Stop,
) -> Result<(), Error> {
    // The workers' start comes first.
    let (mut pause, mut has_failed) = (period / 4, false);
    while stop.sleep(std::mem::replace(&mut pause, period)) {
        let mut first_error = None;
        for topic in input.topics.iter().take_while(|_| !stop.is_requested()) {
            match input.probe(topic) {
                Ok(()) => {}
                Err(KafkaError::Fatal(error)) => return Err(error),
                Err(error) => {
                    // Many topics must not put off the report.
                    if first_error.is_none() && has_failed {
                        health.report(Reporter::Monitor, Some(error.clone().into()));
                    }
                    first_error.get_or_insert(error);
                }
            }
        }
        let error = first_error.or(output.probe().err());
        // A single failure is usually a change of leader.
        let is_lasting = std::mem::replace(&mut has_failed, error.is_some());
        let outage = error.filter(|error| is_lasting || error.is_denied());
        health.report(Reporter::Monitor, outage.map(Into::into));
    }
    Ok(())
}

fn gone(role: &str, topic: &str) -> KafkaError {
    KafkaError::transient(format!("the {role} topic {topic} no longer exists"))
}

impl InputMonitor {
    fn probe(&self, topic: &str) -> Result<(), KafkaError> {
        let cluster = &self.cluster;
        let count = (cluster.partitions(topic, WAIT)?).ok_or_else(|| gone("input", topic))?;
        if let Some(id) = cluster.topic_id(topic, WAIT) {
            self.topic_ids.confirm(topic, &id)?;
        }
        let of_topic = |mut partitions: Vec<Partition>| {
            partitions.retain(|p| *p.topic == *topic && p.number < count as i32);
            partitions.sort_unstable();
            partitions.dedup();
            partitions
        };
        let mut wanted = self.lags.all();
        wanted.extend(self.end_offsets.iter().flat_map(|ends| ends.open()));
        let starts = cluster.starts(&of_topic(self.lags.unread()), WAIT)?;
        let ends = cluster.ends(&of_topic(wanted), WAIT)?;
        self.lags.measure(&starts, &ends);
        self.end_offsets.iter().for_each(|e| e.observe(&ends));
        Ok(())
    }
}

impl OutputMonitor {
    fn probe(&mut self) -> Result<(), KafkaError> {
        let missed_before = std::mem::take(&mut self.missed);
        let mut missed = BTreeSet::new();
        let ready = self.topics.ready();
        // A broker that has just started may not know a topic yet, so one miss is not believed.
        let mut check = |topic: &str, present: Option<u32>| {
            if present < ready.get(topic).copied() {
                match missed_before.contains(topic) {
                    true => self.topics.invalidate(topic),
                    false => drop(missed.insert(topic.to_owned())),
                }
            }
            present
        };
        let dead_letters = self.dead_letter_topic.iter().try_for_each(|topic| {
            let present = check(topic, self.cluster.partitions(topic, WAIT)?);
            present.map(drop).ok_or_else(|| gone("dead-letter", topic))
        });
        let output = match &self.output {
            Some((topic, pinned)) => self.cluster.partitions(topic, WAIT).and_then(|present| {
                let present = check(topic, present).ok_or_else(|| gone("output", topic))?;
                self.topics.observe(topic, *pinned, present);
                match present < *pinned {
                    true => Err(too_few_partitions(topic, present, *pinned)),
                    false => Ok(()),
                }
            }),
            // A template's topics may be deleted once their paths have gone quiet.
            None => self.cluster.topics(WAIT).map(|counts| {
                let is_named = |topic: &String| Some(topic) != self.dead_letter_topic.as_ref();
                for (topic, pinned) in ready.iter().filter(|(topic, _)| is_named(topic)) {
                    if let Some(present) = check(topic, counts.get(topic).copied()) {
                        self.topics.observe(topic, *pinned, present);
                    }
                }
            }),
        };
        self.missed = missed;
        output.and(dead_letters)
    }
}
