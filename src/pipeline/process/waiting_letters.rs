//! Counts the dead letters that wait for a replay, and tells when the oldest will expire.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Reason, dead_letter};

use crate::config::InputConfig;
use crate::kafka::{Admin, KafkaError, Offsets, REQUEST_TIMEOUT, Scan};
use crate::pipeline::replay::unreplayed::Unreplayed;
use crate::pipeline::state::{StateRecorder, remembered_offsets};
use crate::pipeline::stop::Stop;
use crate::telemetry::metrics::Metrics;
use crate::time::Throttle;

/// How often to count again while the topic is unchanged. A successful replay writes nothing to it.
const RECOUNT_PERIOD: Duration = Duration::from_secs(10);
/// Kafka's default, for a topic whose settings are hidden from us.
const DEFAULT_RETENTION_MS: i64 = 7 * 24 * 3600 * 1000;

pub(crate) struct WaitingLetters {
    pub admin: Arc<Admin>,
    pub topic: String,
    pub input: InputConfig,
    pub recorder: Option<Arc<StateRecorder>>,
    pub metrics: Metrics,
}

/// The waiting letters between two sets of offsets.
#[derive(Default)]
struct LetterCount {
    from: Offsets,
    to: Offsets,
    by_reason: BTreeMap<&'static str, i64>,
    oldest_ms: Option<i64>,
}

impl WaitingLetters {
    /// Counts every `period` until the pipeline stops. A failure here never stops the pipeline.
    pub(crate) fn run(&self, period: Duration, stop: &Stop) {
        let mut count = LetterCount::default();
        let mut counted_at = Instant::now();
        let mut warning = Throttle::default();
        let mut delay = period / 2;
        while stop.sleep(std::mem::replace(&mut delay, period)) {
            let is_due = !count.by_reason.is_empty() && counted_at.elapsed() > RECOUNT_PERIOD;
            match self.recount(&mut count, is_due, stop) {
                Ok(false) => {}
                Ok(true) => counted_at = Instant::now(),
                Err(error) => {
                    // The monitor reports an outage of the brokers.
                    if error.is_denied() && warning.admit(Instant::now()).is_some() {
                        tracing::warn!("cannot count the dead letters that wait: {error}");
                    }
                    delay = if error.is_denied() {
                        300 * period
                    } else {
                        period
                    };
                    count = LetterCount::default();
                }
            }
        }
    }

    /// Returns whether it has counted. Reads only new letters, unless the range has moved or
    /// shrunk.
    fn recount(
        &self,
        count: &mut LetterCount,
        is_due: bool,
        stop: &Stop,
    ) -> Result<bool, KafkaError> {
        let topics = std::slice::from_ref(&self.topic);
        let partitions = self.admin.partitions_of(topics)?;
        let ends = self.admin.ends(&partitions, REQUEST_TIMEOUT)?;
        let is_unused = count.to.is_empty() && ends.values().all(|end| *end == 0);
        if is_unused || (ends == count.to && !is_due) {
            return Ok(false);
        }
        let group = dead_letter::replay_group(&self.input.group);
        let log = self
            .recorder
            .as_ref()
            .map(|recorder| recorder.log())
            .unwrap_or_default();
        let remembered = remembered_offsets(&log, &self.admin, &group, topics)?;
        let mut scan = Scan::of_partitions(&self.admin, &partitions, &group)?;
        let unreplayed = Unreplayed::narrow(&mut scan, &self.input.topics, remembered)?;
        let has_shrunk = count.to.iter().any(|(p, to)| scan.ends().get(p) < Some(to));
        if *scan.starts() != count.from || has_shrunk {
            *count = LetterCount {
                from: scan.starts().clone(),
                ..LetterCount::default()
            };
        }
        for (partition, to) in &count.to {
            scan.skip_to(partition, *to);
        }
        count.to = scan.ends().clone();
        scan.for_each(|record| {
            if let Some(letter) = unreplayed.letter(&record) {
                count.add(&letter.reason, record.timestamp_ms());
            }
            if stop.is_requested() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        self.publish(count);
        Ok(true)
    }

    fn publish(&self, count: &LetterCount) {
        for reason in Reason::all().map(Reason::as_str) {
            let waiting = count.by_reason.get(reason).copied().unwrap_or(0);
            self.metrics
                .waiting_letters
                .with_label_values(&[reason])
                .set(waiting);
        }
        let expiry_ms = count.oldest_ms.and_then(|oldest_ms| {
            let configs = self.admin.topic_configs(&[&self.topic], REQUEST_TIMEOUT);
            let retention_ms = match configs.unwrap_or_default().get(&self.topic) {
                Some(config) => config.retention_ms?,
                None => DEFAULT_RETENTION_MS,
            };
            Some(oldest_ms.saturating_add(retention_ms))
        });
        self.metrics
            .letter_expiry
            .set(expiry_ms.map_or(0, |ms| ms / 1000));
    }
}

impl LetterCount {
    fn add(&mut self, reason: &str, timestamp_ms: Option<i64>) {
        let reason = Reason::named(reason);
        *self.by_reason.entry(reason.as_str()).or_default() += 1;
        // Nothing is lost with a letter that a newer event has superseded.
        if reason != Reason::Superseded {
            self.oldest_ms = self.oldest_ms.into_iter().chain(timestamp_ms).min();
        }
    }
}
