//! Appends claims to the contract topic.

use std::time::Instant;

use lakekey_core::enrich::OutputRecord;

use super::claims::Entry;
use crate::error::Error;
use crate::kafka::{Appender, Delivery, KafkaError, KafkaSettings, Producer, REQUEST_TIMEOUT};

/// Callers keep the writer between claims, because a new producer waits half a second for its id.
pub(crate) struct ContractWriter(Appender);

impl ContractWriter {
    /// Writing a note twice is harmless, so a writer of only notes need not be idempotent.
    pub(crate) fn new(
        settings: &KafkaSettings,
        topic: &str,
        is_idempotent: bool,
    ) -> Result<Self, Error> {
        let delivery = Delivery {
            transactional_id: None,
            max_batch_bytes: 16 * 1024,
            partitions: Some(1),
            may_repeat: !is_idempotent,
        };
        let producer = Producer::new(settings, delivery)?;
        Ok(Self(Appender::new(producer, topic, REQUEST_TIMEOUT)))
    }

    /// Returns once all claims are acknowledged. An error consumes the writer.
    pub(super) fn write(mut self, claims: &[Entry]) -> Result<Self, KafkaError> {
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        for Entry { key, value, .. } in claims {
            self.0.send(&OutputRecord {
                key: Some(key.as_bytes()),
                value: Some(value),
                ..OutputRecord::default()
            })?;
        }
        self.0.flush(Some(deadline))?;
        Ok(self)
    }
}
