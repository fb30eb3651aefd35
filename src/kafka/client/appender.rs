//! Writes to one topic outside any worker, and waits for the acknowledgements.

use std::time::{Duration, Instant};

use lakekey_core::enrich::OutputRecord;

use super::producer::Producer;
use crate::kafka::types::{DeliveryError, KafkaError, Produce, SendError, TopicHandle};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// After any error it must be dropped, since it is unknown which records were written.
pub(crate) struct Appender {
    producer: Producer,
    topic: String,
    /// Opened at the first write, when the topic is sure to exist.
    handle: Option<TopicHandle>,
    /// How long the brokers may go without acknowledging anything.
    timeout: Duration,
    unacknowledged: usize,
    last_progress: Instant,
}

impl Appender {
    pub(crate) fn new(producer: Producer, topic: &str, timeout: Duration) -> Self {
        Self {
            producer,
            topic: topic.into(),
            handle: None,
            timeout,
            unacknowledged: 0,
            last_progress: Instant::now(),
        }
    }

    /// Queues a record, and waits only if the queue is full.
    pub(crate) fn send(&mut self, record: &OutputRecord<'_>) -> Result<(), KafkaError> {
        let topic = match self.handle {
            Some(handle) => handle,
            None => *self.handle.insert(self.producer.open(&self.topic)?),
        };
        if self.unacknowledged == 0 {
            self.last_progress = Instant::now();
        }
        while let Err(error) = self.producer.send(topic, record, None, 0) {
            match error {
                SendError::QueueFull if self.unacknowledged > 0 => self.poll(POLL_INTERVAL)?,
                SendError::QueueFull => {
                    let why = "it is larger than the producer's queue".into();
                    return Err(self.explain(DeliveryError::Record(why)));
                }
                SendError::Failed(error) => return Err(self.explain(error)),
            }
        }
        self.unacknowledged += 1;
        Ok(())
    }

    /// Returns once every record is acknowledged. It fails at `deadline`, whatever the progress.
    pub(crate) fn flush(&mut self, deadline: Option<Instant>) -> Result<(), KafkaError> {
        self.producer.flush_now();
        while self.unacknowledged > 0 {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(self.explain(DeliveryError::Purged));
            }
            self.poll(POLL_INTERVAL)?;
        }
        Ok(())
    }

    /// Takes in the delivery reports, and waits up to `wait` for the first.
    pub(crate) fn poll(&mut self, wait: Duration) -> Result<(), KafkaError> {
        let mut failure = None;
        self.producer.poll(wait, |_, report| match report {
            Ok(_) => {
                self.unacknowledged -= 1;
                self.last_progress = Instant::now();
            }
            Err(report) => drop(failure.get_or_insert(report.error)),
        });
        if self.unacknowledged > 0 && self.last_progress.elapsed() > self.timeout {
            failure.get_or_insert(DeliveryError::Purged);
        }
        failure.map_or(Ok(()), |error| Err(self.explain(error)))
    }

    fn explain(&self, error: DeliveryError) -> KafkaError {
        let topic = &self.topic;
        match error {
            DeliveryError::Kafka(error) => error,
            DeliveryError::Record(why) | DeliveryError::Batch { message: why, .. } => {
                KafkaError::Denied(format!("the broker refused a record for {topic}: {why}"))
            }
            DeliveryError::UnknownPartition { .. } => KafkaError::transient(error.to_string()),
            DeliveryError::Purged => self.producer.recent_error().unwrap_or_else(|| {
                KafkaError::transient(format!(
                    "the brokers did not acknowledge a record for {topic}"
                ))
            }),
        }
    }
}
