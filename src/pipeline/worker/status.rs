//! What a worker reports to the health checks and the metrics: its heartbeat, its lag and any
//! outage.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::input::Input;
use super::output::Output;
use super::schema_cache::SchemaCache;
use super::wait::WaitReason;
use crate::kafka::{Consume, KafkaError, Produce};
use crate::telemetry::health::{Health, Outage, Reporter};
use crate::telemetry::metrics::{Cause, Metrics};
use crate::time::Throttle;

const PERIOD: Duration = Duration::from_millis(100);
/// A delay shorter than this, such as a change of leader, is not an outage.
const GRACE: Duration = Duration::from_secs(3);
/// An error that has not come again for this long is over, even with no success to show it.
const FORGOTTEN_AFTER: Duration = Duration::from_secs(15);
/// Longer than the brokers' own delay before a new group's first assignment.
const SLOW_JOIN: Duration = Duration::from_secs(5);

/// An error that keeps coming.
struct RecurringError {
    error: KafkaError,
    since: Instant,
    latest: Instant,
}

pub(crate) struct Status {
    worker: usize,
    group: String,
    health: Arc<Health>,
    metrics: Metrics,
    /// When the worker was last seen in its group, or else began.
    joined_at: Instant,
    published_at: Instant,
    published_in_flight: usize,
    /// What the next record waits for, and since when.
    wait_reason: Option<(WaitReason, Instant)>,
    recurring: Option<RecurringError>,
    outage_since: Option<Instant>,
    retry_warning: Throttle,
    join_notice: Throttle,
}

impl Status {
    pub(crate) fn new(
        worker: usize,
        group: String,
        health: Arc<Health>,
        metrics: Metrics,
        now: Instant,
    ) -> Self {
        Self {
            worker,
            group,
            health,
            metrics,
            joined_at: now,
            published_at: now,
            published_in_flight: 0,
            wait_reason: None,
            recurring: None,
            outage_since: None,
            retry_warning: Throttle::default(),
            join_notice: Throttle::default(),
        }
    }

    pub(crate) fn set_wait_reason(&mut self, wait_reason: Option<WaitReason>, now: Instant) {
        let kind = |wait_reason: &WaitReason| std::mem::discriminant(wait_reason);
        if self.wait_reason.as_ref().map(|(old, _)| kind(old)) != wait_reason.as_ref().map(kind) {
            self.wait_reason = wait_reason.map(|wait_reason| (wait_reason, now));
        }
    }

    /// Notes an error that becomes an outage if it keeps coming.
    pub(crate) fn note_error(&mut self, error: KafkaError, now: Instant) {
        self.recurring = Some(RecurringError {
            error,
            since: self.recurring.as_ref().map_or(now, |known| known.since),
            latest: now,
        });
    }

    /// Like [`Self::note_error`], and also warns that the worker is retrying.
    pub(crate) fn note_retry(&mut self, error: KafkaError, now: Instant) {
        if self.retry_warning.admit(now).is_some() {
            let worker = self.worker;
            tracing::warn!(worker, "trying again from the last safe offset: {error}");
        }
        self.note_error(error, now);
    }

    pub(crate) fn clear_error(&mut self) {
        self.recurring = None;
    }

    /// The message of the pipeline's current outage, and how long there has been one.
    pub(crate) fn outage(&self, now: Instant) -> Option<(String, Duration)> {
        Some((
            self.health.outage()?,
            now - self.outage_since.unwrap_or(now),
        ))
    }

    pub(crate) fn is_due(&self, now: Instant) -> bool {
        now >= self.published_at + PERIOD
    }

    pub(crate) fn publish<P: Produce>(
        &mut self,
        input: &Input<P::Consumer>,
        output: &Output<P>,
        schemas: &dyn SchemaCache,
        restore: Option<Outage>,
        now: Instant,
    ) {
        self.published_at = now;
        if input.has_joined() {
            self.joined_at = now;
        }
        let in_flight = input.ledger.unanswered();
        let published = std::mem::replace(&mut self.published_in_flight, in_flight);
        self.metrics
            .in_flight
            .add(in_flight as i64 - published as i64);
        input.publish_lags();
        self.recurring
            .take_if(|known| now > known.latest + FORGOTTEN_AFTER);
        let outage = self
            .registry_outage(schemas, now)
            .or(restore)
            .or_else(|| Some(self.kafka_outage(input, output, now)?.into()));
        self.health.beat(self.worker, input.has_joined());
        self.health.report(Reporter::Worker(self.worker), outage);
        self.outage_since = self
            .health
            .outage()
            .map(|_| self.outage_since.unwrap_or(now));
        if self.outage_since.is_none()
            && now > self.joined_at + SLOW_JOIN
            && self.join_notice.admit(now).is_some()
        {
            tracing::info!(
                worker = self.worker,
                "waiting to join the group {}; a member that was killed keeps its partitions \
                 until its session.timeout.ms is over",
                self.group
            );
        }
    }

    fn registry_outage(&self, schemas: &dyn SchemaCache, now: Instant) -> Option<Outage> {
        let Some((WaitReason::Schema, since)) = self.wait_reason else {
            return None;
        };
        let is_slow = now > since + GRACE && !schemas.has_ids_in_grace();
        let slow = || is_slow.then(|| "the schema registry is slow to answer".into());
        Some(Outage {
            cause: Cause::Registry,
            message: schemas.outage().or_else(slow)?,
        })
    }

    fn kafka_outage<P: Produce>(
        &self,
        input: &Input<P::Consumer>,
        output: &Output<P>,
        now: Instant,
    ) -> Option<KafkaError> {
        let lasts = |since: Instant| now > since + GRACE;
        let consumer = &input.consumer;
        let producer = &output.producer;
        let recurring = self
            .recurring
            .as_ref()
            .filter(|known| lasts(known.since) || known.error.is_denied())
            .map(|known| known.error.clone());
        let awaited_topic = || match self.wait_reason {
            Some((WaitReason::Topic, since)) if lasts(since) => {
                Some(output.topic_error().unwrap_or(KafkaError::transient(
                    "the brokers are slow to describe an output topic",
                )))
            }
            _ => None,
        };
        let unanswered = || {
            input.ledger.oldest().filter(|r| lasts(r.read_at.instant))?;
            let slow = "the brokers are slow to acknowledge, or are throttling us";
            Some(
                producer
                    .recent_error()
                    .unwrap_or(KafkaError::transient(slow)),
            )
        };
        let cannot_join = || {
            let error = consumer.recent_error().filter(|_| lasts(self.joined_at))?;
            Some(error.cannot(format_args!("join the group {}", self.group)))
        };
        recurring
            .or_else(awaited_topic)
            .or_else(unanswered)
            .or_else(cannot_join)
            .or_else(|| consumer.recent_error().filter(KafkaError::is_denied))
            .or_else(|| producer.recent_error().filter(KafkaError::is_denied))
    }
}
