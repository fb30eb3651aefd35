//! Claims the contracts of a run's output topics, and stores them again if they are lost.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::contract::claims::{Claim, ClaimLog, Entry};
use crate::contract::{Contract, ContractStore, ContractWriter, Terms};
use crate::error::Error;
use crate::kafka::{Admin, KafkaError, Offsets, Partition, TopicId};
use crate::time::Throttle;

const WAIT: Duration = Duration::from_secs(2);

/// Changes whenever the contract topic is written, cut or replaced.
type Fingerprint = (Option<TopicId>, Offsets, Offsets);

pub(crate) struct OutputContracts {
    admin: Arc<Admin>,
    topic: String,
    group: String,
    terms: Terms,
    /// The contract topic as last read.
    log: ClaimLog,
    /// Entries to write along with the next claims, which spares a start a second write and read.
    queued: Vec<Entry>,
    /// The contracts that this run relies on, by topic.
    in_force: BTreeMap<String, Contract>,
    checked: Option<Fingerprint>,
    writer: Option<ContractWriter>,
    lost_warning: Throttle,
}

impl OutputContracts {
    pub fn open(
        admin: Arc<Admin>,
        topic: &str,
        group: &str,
        terms: Terms,
    ) -> Result<Self, KafkaError> {
        let log = ContractStore::new(&admin, topic, group).read()?;
        let named = terms.named(&log).into_iter();
        Ok(Self {
            in_force: named.map(|stored| (stored.topic.clone(), stored)).collect(),
            admin,
            topic: topic.into(),
            group: group.into(),
            terms,
            log,
            queued: Vec::new(),
            checked: None,
            writer: None,
            lost_warning: Throttle::default(),
        })
    }

    fn store(&self) -> ContractStore<'_> {
        ContractStore::new(&self.admin, &self.topic, &self.group)
    }

    pub fn log(&self) -> &ClaimLog {
        &self.log
    }

    /// Queues entries for the next [`Self::establish`] to store.
    pub fn queue(&mut self, entries: &[Entry]) {
        self.queued.extend_from_slice(entries);
    }

    pub(super) fn retention_warning(&self) -> Option<String> {
        self.store().retention_warning()
    }

    /// The topics that the template has named in earlier runs, with their pinned counts.
    pub(super) fn named(&self) -> Vec<(String, Option<u32>)> {
        let named = self.terms.named(&self.log).into_iter();
        named
            .map(|stored| (stored.topic, stored.partitions))
            .collect()
    }

    /// Fails if a stored contract forbids these settings for a topic of this many partitions.
    pub fn admit(&self, topic: &str, partitions: Option<u32>) -> Result<(), Error> {
        let stored = self.log.get::<Contract>(topic)?;
        stored.map_or(Ok(()), |c| c.admit(&self.terms.contract(topic, partitions)))
    }

    /// Whether another output, with other settings, has the contract of `topic`.
    pub(super) fn is_taken(&self, topic: &str) -> Result<bool, Error> {
        let is_foreign = self.log.get(topic)?.is_some_and(|c| !self.terms.names(&c));
        Ok(is_foreign && self.admit(topic, None).is_err())
    }

    /// Stores a contract for each of these topics that has none. Takes their present partition
    /// counts, and returns the pinned ones. Fails if a stored contract forbids the settings.
    pub(super) fn establish(
        &mut self,
        topics: &[(&str, Option<u32>)],
    ) -> Result<Vec<Option<u32>>, KafkaError> {
        let contract = |(topic, partitions): &(&str, _)| self.terms.contract(topic, *partitions);
        let wanted: Vec<_> = topics.iter().map(contract).collect();
        let mut claims = Vec::new();
        for contract in &wanted {
            if self.log.get::<Contract>(&contract.topic)?.is_none() {
                claims.push(contract.clone());
            }
        }
        self.store_claims(&claims)?;
        let put_in_force = |wanted: Contract| {
            let topic = wanted.topic.clone();
            let contract = self.log.get::<Contract>(&topic)?.ok_or_else(|| {
                KafkaError::transient("the contract just written is not readable yet")
            })?;
            contract.admit(&wanted)?;
            let pinned = contract.partitions;
            self.in_force.insert(topic, contract);
            Ok(pinned)
        };
        wanted.into_iter().map(put_in_force).collect()
    }

    /// Writes the claims and the queued entries, and reads the topic back.
    fn store_claims(&mut self, claims: &[Contract]) -> Result<(), KafkaError> {
        let mut entries: Vec<_> = claims.iter().map(Claim::entry).collect();
        entries.append(&mut self.queued);
        if entries.is_empty() {
            return Ok(());
        }
        if self.writer.is_none() && entries.iter().any(|entry| !entry.is_note) {
            let settings = self.admin.settings();
            self.writer = Some(ContractWriter::new(settings, &self.topic, true)?);
        }
        let store = ContractStore::new(&self.admin, &self.topic, &self.group);
        self.warn_of_earlier_records(&store, claims)?;
        self.log = if self.writer.is_some() {
            store.claim(&entries, &mut self.writer)?
        } else {
            // The producer that is opened for notes alone must not be kept for later claims.
            store.claim(&entries, &mut None)?
        };
        Ok(())
    }

    /// Runs before the claim, because a claim may be stored even if its attempt fails.
    fn warn_of_earlier_records(
        &self,
        store: &ContractStore,
        claims: &[Contract],
    ) -> Result<(), KafkaError> {
        let filled = self.with_records(claims);
        if filled.is_empty() {
            return Ok(());
        }
        // Another instance may have stored a contract since our last look, and written under it.
        let log = store.read()?;
        for topic in filled {
            if log.get::<Contract>(&topic)?.is_none() {
                tracing::warn!(
                    "{topic} already has records, but had no contract in {}. If they were written \
                     with other settings, their keys and paths differ from the ones to come",
                    self.topic
                );
            }
        }
        Ok(())
    }

    /// The topics that hold records. Only a warning depends on this, so errors are ignored.
    fn with_records(&self, contracts: &[Contract]) -> BTreeSet<String> {
        let partitions: Vec<_> = contracts
            .iter()
            .flat_map(|c| Partition::all(&c.topic, c.partitions.unwrap_or(0)))
            .collect();
        let mut ends = self.admin.ends(&partitions, WAIT).unwrap_or_default();
        ends.retain(|_, end| *end > 0);
        let written: Vec<_> = ends.keys().cloned().collect();
        let starts = self.admin.starts(&written, WAIT).unwrap_or_default();
        starts
            .into_iter()
            .filter(|(partition, start)| ends.get(partition) != Some(start))
            .map(|(partition, _)| partition.topic.to_string())
            .collect()
    }

    /// Closes the producer, when no more claims are expected.
    pub(super) fn close_writer(&mut self) {
        self.writer = None;
    }

    /// Stores again the contracts that are no longer on record, and warns of any that changed.
    pub(super) fn restore_lost(&mut self) -> Result<(), KafkaError> {
        let fingerprint = self.fingerprint()?;
        if fingerprint.is_some() && fingerprint == self.checked {
            return Ok(());
        }
        self.log = self.store().read()?;
        let mut lost = Vec::new();
        for (topic, ours) in &mut self.in_force {
            match self.log.get::<Contract>(topic)? {
                None => lost.push(ours.clone()),
                Some(stored) if stored == *ours => {}
                Some(stored) => {
                    if !stored.changes(ours).is_empty() {
                        tracing::warn!(
                            "the contract of {topic} was replaced, and this run still writes by \
                             the old one; restart it with the new settings"
                        );
                    }
                    *ours = stored;
                }
            }
        }
        if !lost.is_empty() {
            if self.lost_warning.admit(Instant::now()).is_some() {
                let topics: Vec<_> = lost.iter().map(|contract| &*contract.topic).collect();
                let topics = topics.join(", ");
                let store = &self.topic;
                tracing::warn!("the contract of {topics} is gone from {store}; storing it again");
            }
            // The contract topic may have been created again, which the producer would not know.
            self.writer = None;
            self.log = self
                .store()
                .claim(&Vec::from_iter(lost.iter().map(Claim::entry)), &mut None)?;
        }
        self.checked = fingerprint;
        Ok(())
    }

    /// `None` if there is no contract topic.
    fn fingerprint(&self) -> Result<Option<Fingerprint>, KafkaError> {
        let admin = &self.admin;
        let first = [Partition::new(&self.topic, 0)];
        if admin.partitions(&self.topic, WAIT)?.is_none() {
            return Ok(None);
        }
        let id = admin.topic_id(&self.topic, WAIT);
        Ok(Some((
            id,
            admin.starts(&first, WAIT)?,
            admin.ends(&first, WAIT)?,
        )))
    }
}
