//! Reads and writes the contract topic. Only its partition 0 is used, to give claims one order.

use std::ops::ControlFlow;
use std::time::Duration;

use super::{Claim, ClaimLog, Writer};
use crate::error::Error;
use crate::kafka::{Cluster, Creation, KafkaError, NewTopic, Partition, REQUEST_TIMEOUT, Scan};

/// The contract topic, on the output's cluster.
pub(crate) struct Store<'a> {
    cluster: &'a Cluster,
    topic: &'a str,
    group: &'a str,
}

impl<'a> Store<'a> {
    /// `group` names the reader, which joins no group and commits nothing.
    pub(crate) fn new(cluster: &'a Cluster, topic: &'a str, group: &'a str) -> Self {
        Self {
            cluster,
            topic,
            group,
        }
    }

    /// The claims on record. Writes nothing, so a missing topic gives none.
    pub(crate) fn read<T: Claim>(&self) -> Result<ClaimLog<T>, KafkaError> {
        if !self.exists()? {
            return Ok(ClaimLog::default());
        }
        self.read_existing()
    }

    fn exists(&self) -> Result<bool, KafkaError> {
        let partitions = self.cluster.partitions(self.topic, REQUEST_TIMEOUT);
        Ok(partitions.map_err(|error| self.explain(error))?.is_some())
    }

    fn read_existing<T: Claim>(&self) -> Result<ClaimLog<T>, KafkaError> {
        let mut known = ClaimLog::default();
        Scan::of_partitions(self.cluster, &[Partition::new(self.topic, 0)], self.group)
            .and_then(|scan| {
                scan.for_each(|record| {
                    known.enter(record.key().unwrap_or_default(), record.value());
                    ControlFlow::<()>::Continue(())
                })
            })
            .map_err(|error| self.explain(error))?;
        Ok(known)
    }

    /// Writes claims, creating the topic if need be, and reads back who won. `writer` is the
    /// one that an earlier call left, if any.
    pub(crate) fn claim<T: Claim>(
        &self,
        claims: &[T],
        writer: &mut Option<Writer>,
    ) -> Result<ClaimLog<T>, KafkaError> {
        let fresh = || Writer::new(self.cluster.settings(), self.topic);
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
        self.read_existing()
    }

    /// A warning, if the topic's retention would delete contracts.
    pub(crate) fn retention_warning(&self) -> Option<String> {
        let configs = self
            .cluster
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
        let topic = NewTopic {
            name: self.topic,
            partitions: Some(1),
            is_compacted: true,
        };
        match (self.cluster.create(&[topic], REQUEST_TIMEOUT)?).remove(self.topic) {
            Some(Creation::Refused(why)) => return Err(self.denied(&why).into()),
            Some(Creation::Failed(error)) => return Err(error),
            Some(Creation::Exists) | None => {}
        }
        tracing::info!("created the contract topic {}", self.topic);
        Ok(())
    }

    /// By now the brokers have accepted our credentials, so a refusal is about this topic.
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
