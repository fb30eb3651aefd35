//! Appends claims to the contract topic.

use std::time::Instant;

use lakekey_core::enrich::OutputRecord;

use super::Claim;
use crate::error::Error;
use crate::kafka::{
    Delivery, DeliveryError, KafkaError, Produce, Producer, REQUEST_TIMEOUT, SendError, Settings,
    TopicHandle,
};

/// Worth keeping between claims, since a new producer waits half a second for its id.
pub(crate) struct Writer {
    producer: Producer,
    topic: String,
    /// Opened at the first write, when the topic is sure to exist.
    handle: Option<TopicHandle>,
}

impl Writer {
    pub(crate) fn new(settings: &Settings, topic: &str) -> Result<Self, Error> {
        let delivery = Delivery {
            transactional_id: None,
            max_batch_bytes: 16 * 1024,
            partitions: Some(1),
        };
        Ok(Self {
            producer: Producer::new(settings, delivery)?,
            topic: topic.into(),
            handle: None,
        })
    }

    /// Returns once all are acknowledged. After an error the writer is of no more use.
    pub(super) fn write(mut self, claims: &[impl Claim]) -> Result<Self, KafkaError> {
        let (deadline, mut unanswered) = (Instant::now() + REQUEST_TIMEOUT, 0);
        let topic = self
            .handle
            .map_or_else(|| self.producer.open(&self.topic), Ok)?;
        self.handle = Some(topic);
        for claim in claims {
            let key = claim.new_key();
            let value = serde_json::to_vec(claim).map_err(|e| Error::Failed(e.to_string()))?;
            let record = OutputRecord {
                key: Some(key.as_bytes()),
                value: Some(&value),
                ..OutputRecord::default()
            };
            while let Err(error) = self.producer.send(topic, &record, None, 0) {
                match error {
                    SendError::QueueFull => unanswered -= self.acknowledged(deadline)?,
                    SendError::Failed(error) => return Err(self.explain(error)),
                }
            }
            unanswered += 1;
        }
        self.producer.flush_now();
        while unanswered > 0 {
            unanswered -= self.acknowledged(deadline)?;
        }
        Ok(self)
    }

    /// Waits for some acknowledgements, and counts them.
    fn acknowledged(&mut self, deadline: Instant) -> Result<usize, KafkaError> {
        let wait = deadline.saturating_duration_since(Instant::now());
        let (mut count, mut failure) = (0, wait.is_zero().then_some(DeliveryError::Purged));
        self.producer.poll(wait, |_, report| match report {
            Ok(()) => count += 1,
            Err(report) => drop(failure.get_or_insert(report.error)),
        });
        failure.map_or(Ok(count), |error| Err(self.explain(error)))
    }

    fn explain(&self, error: DeliveryError) -> KafkaError {
        match error {
            DeliveryError::Kafka(error) => error,
            DeliveryError::Record(why) | DeliveryError::Batch { message: why, .. } => {
                KafkaError::Denied(format!("the broker refused the contract: {why}"))
            }
            DeliveryError::UnknownPartition { .. } => KafkaError::transient(error.to_string()),
            DeliveryError::Purged => (self.producer.recent_error()).unwrap_or_else(|| {
                KafkaError::transient("the brokers did not acknowledge the contract")
            }),
        }
    }
}
