//! Polls the brokers. That reveals an outage while the input is idle, keeps the lag current while
//! the flow is paused, and finds topics that grow, vanish or are replaced. Each topic has its own
//! requests, so that one failing topic does not hide the state of the others.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::open_transactions::OpenTransactions;
use crate::error::Error;
use crate::kafka::{Admin, KafkaError, Partition};
use crate::pipeline::stop::Stop;
use crate::pipeline::topics::TopicDirectory;
use crate::pipeline::topics::checks::{self, TopicError, TopicRole};
use crate::pipeline::worker::input::{EndOffsets, TopicIds};
use crate::pipeline::worker::lags::Lags;
use crate::telemetry::health::{Health, Reporter};
use crate::telemetry::metrics::Metrics;

const WAIT: Duration = Duration::from_secs(2);
/// The settings of the written topics are read once in this many polls.
const POLLS_PER_DESCRIBE: u32 = 5;

/// Watches the topics that are read.
pub(crate) struct InputMonitor {
    pub admin: Arc<Admin>,
    pub topics: Vec<String>,
    pub topic_ids: Arc<TopicIds>,
    pub lags: Arc<Lags>,
    pub end_offsets: Option<Arc<EndOffsets>>,
    pub metrics: Metrics,
}

/// Watches the topics that are written.
pub(crate) struct OutputMonitor {
    pub admin: Arc<Admin>,
    pub topics: Arc<TopicDirectory>,
    /// The one output topic and its pinned count, unless there is a template.
    pub output: Option<(String, u32)>,
    pub dead_letter_topic: Option<String>,
    /// The topics that the previous poll found missing or smaller.
    pub missed: BTreeSet<String>,
}

/// Watches until the pipeline stops. An error ends the run.
pub(crate) fn run(
    input: &InputMonitor,
    mut output: OutputMonitor,
    period: Duration,
    health: &Health,
    stop: &Stop,
) -> Result<(), Error> {
    // The first poll is delayed, so that it does not slow the workers' start.
    let mut delay = period / 4;
    let mut has_failed = false;
    let mut polls = 0_u32;
    let mut transactions = OpenTransactions::default();
    while stop.sleep(std::mem::replace(&mut delay, period)) {
        polls = polls.wrapping_add(1);
        if polls.is_multiple_of(POLLS_PER_DESCRIBE) && !has_failed {
            output.refuse_compaction()?;
        }
        let mut first_error = None;
        for topic in input.topics.iter().take_while(|_| !stop.is_requested()) {
            match input.probe(topic, &mut transactions) {
                Ok(()) => {}
                Err(KafkaError::Fatal(error)) => return Err(error),
                Err(error) => {
                    // Report at once, because the remaining topics may each take as long to fail.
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

impl InputMonitor {
    fn probe(&self, topic: &str, transactions: &mut OpenTransactions) -> Result<(), KafkaError> {
        let admin = &self.admin;
        let count = checks::recheck_topic(admin, TopicRole::Input, topic, WAIT)?;
        if let Some(id) = admin.topic_id(topic, WAIT) {
            self.topic_ids.confirm(topic, &id)?;
        }
        let in_topic = |mut partitions: Vec<Partition>| {
            partitions.retain(|p| *p.topic == *topic && p.number < count as i32);
            partitions.sort_unstable();
            partitions.dedup();
            partitions
        };
        let mut wanted = self.lags.all();
        wanted.extend(self.end_offsets.iter().flat_map(|ends| ends.open()));
        let starts = admin.starts(&in_topic(self.lags.unread()), WAIT)?;
        let wanted = in_topic(wanted);
        // In this order, a record that arrives between the two answers seems held up by nothing.
        let written = admin.high_watermarks(&wanted, WAIT)?;
        let ends = admin.ends(&wanted, WAIT)?;
        self.lags.measure(&starts, &written);
        transactions.observe(topic, [&ends, &written], &self.metrics, Instant::now());
        self.end_offsets.iter().for_each(|e| e.observe(&ends));
        Ok(())
    }
}

impl OutputMonitor {
    fn refuse_compaction(&self) -> Result<(), Error> {
        let ready = self.topics.ready();
        let topics: Vec<_> = ready.keys().map(String::as_str).collect();
        let configs = checks::visible_configs(&self.admin, &topics, WAIT);
        Ok(checks::refuse_compacted(&configs)?)
    }

    fn probe(&mut self) -> Result<(), KafkaError> {
        let missed_before = std::mem::take(&mut self.missed);
        let mut missed = BTreeSet::new();
        let ready = self.topics.ready();
        // A broker that has just started may not know a topic yet, so only a second miss counts.
        let mut check = |topic: &str, present: Option<u32>| {
            if present < ready.get(topic).copied() {
                if missed_before.contains(topic) {
                    self.topics.invalidate(topic);
                } else {
                    missed.insert(topic.to_owned());
                }
            }
            present
        };
        let dead_letters = self.dead_letter_topic.iter().try_for_each(|topic| {
            let present = check(topic, self.admin.partitions(topic, WAIT)?);
            present.ok_or_else(|| TopicError::deleted(TopicRole::DeadLetter, topic))?;
            Ok(())
        });
        let output = match &self.output {
            Some((topic, pinned)) => self.admin.partitions(topic, WAIT).and_then(|present| {
                let present = check(topic, present)
                    .ok_or_else(|| TopicError::deleted(TopicRole::Output, topic))?;
                self.topics.observe(topic, *pinned, present);
                Ok(checks::require_partitions(topic, present, *pinned)?)
            }),
            // A template's topics may be deleted once their paths have gone quiet.
            None => self.admin.topics(WAIT).map(|counts| {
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
