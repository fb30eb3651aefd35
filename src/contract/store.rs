//! Reads and writes the contract topic. Only its partition 0 is used, to give claims one order.

use std::ops::ControlFlow;
use std::time::Duration;

use super::claims::{ClaimLog, Entry};
use super::writer::ContractWriter;
use crate::error::Error;
use crate::kafka::{Admin, Creation, KafkaError, NewTopic, Partition, REQUEST_TIMEOUT, Scan};

/// The contract topic, on the output's cluster.
pub(crate) struct ContractStore<'a> {
    admin: &'a Admin,
    topic: &'a str,
    group: &'a str,
}

impl<'a> ContractStore<'a> {
    /// `group` is only the consumer's `group.id`. The consumer joins no group and commits nothing.
    pub(crate) fn new(admin: &'a Admin, topic: &'a str, group: &'a str) -> Self {
        Self {
            admin,
            topic,
            group,
        }
    }

    /// Reads all claims. A missing topic has none, and is not created.
    pub(crate) fn read(&self) -> Result<ClaimLog, KafkaError> {
        if !self.exists()? {
            return Ok(ClaimLog::default());
        }
        self.read_existing()
    }

    fn exists(&self) -> Result<bool, KafkaError> {
        let partitions = self.admin.partitions(self.topic, REQUEST_TIMEOUT);
        Ok(partitions.map_err(|error| self.explain(error))?.is_some())
    }

    fn read_existing(&self) -> Result<ClaimLog, KafkaError> {
        let mut known = ClaimLog::default();
        Scan::of_partitions(self.admin, &[Partition::new(self.topic, 0)], self.group)
            .and_then(|scan| {
                scan.for_each(|record| {
                    known.enter(record.key().unwrap_or_default(), record.value());
                    ControlFlow::<()>::Continue(())
                })
            })
            .map_err(|error| self.explain(error))?;
        Ok(known)
    }

    /// Writes claims and reads the topic back, to show which claims won.
    pub(crate) fn claim(
        &self,
        claims: &[Entry],
        writer: &mut Option<ContractWriter>,
    ) -> Result<ClaimLog, KafkaError> {
        self.write(claims, writer)?;
        self.read_existing()
    }

    /// Writes claims, and creates the topic if it is missing. `writer` keeps the producer between
    /// calls.
    pub(crate) fn write(
        &self,
        claims: &[Entry],
        writer: &mut Option<ContractWriter>,
    ) -> Result<(), KafkaError> {
        let needs_idempotence = claims.iter().any(|claim| !claim.is_note);
        let fresh = || ContractWriter::new(self.admin.settings(), self.topic, needs_idempotence);
        let kept = writer.take();
        let is_new = !self.exists()?;
        if is_new {
            self.create()?;
        }
        let own = kept.map_or_else(fresh, Ok)?;
        *writer = Some(own.write(claims).map_err(|error| self.explain(error))?);
        // The client remembers a topic as missing until it asks again.
        if is_new && !self.exists()? {
            return Err(KafkaError::transient(
                "the contract topic is not listed yet",
            ));
        }
        Ok(())
    }

    /// A warning, if the topic's retention would delete contracts.
    pub(crate) fn retention_warning(&self) -> Option<String> {
        let configs = self
            .admin
            .topic_configs(&[self.topic], Duration::from_secs(1))
            .ok()?;
        configs.get(self.topic)?.expires.then(|| {
            format!(
                "the broker will delete the contracts in {}; set its cleanup.policy=compact",
                self.topic
            )
        })
    }

    fn create(&self) -> Result<(), KafkaError> {
        let topic = NewTopic::compacted(self.topic, 1);
        match self
            .admin
            .create(&[topic], REQUEST_TIMEOUT)?
            .remove(self.topic)
        {
            Some(Creation::Refused(why)) => return Err(self.denied(&why).into()),
            Some(Creation::Failed(error)) => return Err(error),
            Some(Creation::Exists) | None => {}
        }
        tracing::info!("created the contract topic {}", self.topic);
        Ok(())
    }

    /// The brokers have already accepted the credentials, so a denial is about this topic.
    fn explain(&self, error: KafkaError) -> KafkaError {
        match error {
            KafkaError::Denied(why) => self.denied(&why).into(),
            other => other,
        }
    }

    fn denied(&self, why: &str) -> Error {
        Error::Failed(format!(
            "{why}. Have {} created with cleanup.policy=compact and the rights to read and write \
             it, or do without the protection against changed settings: [contract] enabled = false",
            self.topic
        ))
    }
}
