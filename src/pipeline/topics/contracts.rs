//! Establishes the contracts that a run writes under, and keeps them on record while it lasts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::kafka::{Cluster, KafkaError, Offsets, Partition, TopicId};
use crate::store::contract::{Contract, Contracts, Store, Terms, Writer};
use crate::time::Throttle;

const WAIT: Duration = Duration::from_secs(2);

/// Changes whenever the contract topic is written, cut or replaced.
type Fingerprint = (Option<TopicId>, Offsets, Offsets);

pub(in crate::pipeline) struct ContractKeeper {
    cluster: Arc<Cluster>,
    topic: String,
    group: String,
    terms: Terms,
    /// As last read.
    on_record: Contracts,
    /// The contracts that this run relies on, by topic.
    in_force: BTreeMap<String, Contract>,
    checked: Option<Fingerprint>,
    writer: Option<Writer>,
    lost_warning: Throttle,
}

impl ContractKeeper {
    pub fn open(
        cluster: Arc<Cluster>,
        topic: &str,
        group: &str,
        terms: Terms,
    ) -> Result<Self, KafkaError> {
        let on_record = Store::new(&cluster, topic, group).read()?;
        let named = terms.named(&on_record).into_iter();
        Ok(Self {
            in_force: named.map(|stored| (stored.topic.clone(), stored)).collect(),
            cluster,
            topic: topic.into(),
            group: group.into(),
            terms,
            on_record,
            checked: None,
            writer: None,
            lost_warning: Throttle::default(),
        })
    }

    fn store(&self) -> Store<'_> {
        Store::new(&self.cluster, &self.topic, &self.group)
    }

    pub(super) fn retention_warning(&self) -> Option<String> {
        self.store().retention_warning()
    }

    /// The topics that the template has named in earlier runs, with their pinned counts.
    pub(super) fn named(&self) -> Vec<(String, Option<u32>)> {
        let named = self.terms.named(&self.on_record).into_iter();
        named
            .map(|stored| (stored.topic, stored.partitions))
            .collect()
    }

    /// Fails if a stored contract forbids these settings for a topic of this many partitions.
    pub(super) fn admit(&self, topic: &str, partitions: Option<u32>) -> Result<(), Error> {
        let stored = self.on_record.get(topic)?;
        stored.map_or(Ok(()), |c| c.admit(&self.terms.contract(topic, partitions)))
    }

    /// Whether another output, with other settings, has the contract of `topic`.
    pub(super) fn is_taken(&self, topic: &str) -> Result<bool, Error> {
        let is_foreign = (self.on_record.get(topic)?).is_some_and(|c| !self.terms.names(&c));
        Ok(is_foreign && self.admit(topic, None).is_err())
    }

    /// Stores a contract for each of these topics, with its partition count, that has none.
    /// Returns the counts that are pinned, and fails if a stored contract forbids our settings.
    pub(super) fn establish(
        &mut self,
        topics: &[(&str, Option<u32>)],
    ) -> Result<Vec<Option<u32>>, KafkaError> {
        let contract = |(topic, partitions): &(&str, _)| self.terms.contract(topic, *partitions);
        let wanted: Vec<_> = topics.iter().map(contract).collect();
        let mut claims = Vec::new();
        for contract in &wanted {
            if self.on_record.get(&contract.topic)?.is_none() {
                claims.push(contract.clone());
            }
        }
        if !claims.is_empty() {
            if self.writer.is_none() {
                self.writer = Some(Writer::new(self.cluster.settings(), &self.topic)?);
            }
            let store = Store::new(&self.cluster, &self.topic, &self.group);
            self.warn_of_earlier_records(&store, &claims)?;
            self.on_record = store.claim(&claims, &mut self.writer)?;
        }
        let put_in_force = |wanted: Contract| {
            let topic = wanted.topic.clone();
            let contract = (self.on_record.get(&topic)?).ok_or_else(|| {
                KafkaError::transient("the contract just written is not readable yet")
            })?;
            contract.admit(&wanted)?;
            let pinned = contract.partitions;
            self.in_force.insert(topic, contract);
            Ok(pinned)
        };
        wanted.into_iter().map(put_in_force).collect()
    }

    /// Comes before the claim, which may be stored even if the attempt fails.
    fn warn_of_earlier_records(
        &self,
        store: &Store,
        claims: &[Contract],
    ) -> Result<(), KafkaError> {
        let filled = self.with_records(claims);
        if filled.is_empty() {
            return Ok(());
        }
        // Another instance may have stored a contract since our last look, and written under it.
        let on_record: Contracts = store.read()?;
        for topic in filled {
            if on_record.get(&topic)?.is_none() {
                tracing::warn!(
                    "{topic} already has records, but had no contract in {}. If they were written \
                     with other settings, their keys and paths differ from the ones to come",
                    self.topic
                );
            }
        }
        Ok(())
    }

    /// Those of the topics that hold records. Only a warning hangs on this, so no answer is none.
    fn with_records(&self, contracts: &[Contract]) -> BTreeSet<String> {
        let partitions: Vec<_> = (contracts.iter())
            .flat_map(|c| Partition::all(&c.topic, c.partitions.unwrap_or(0)))
            .collect();
        let mut ends = self.cluster.ends(&partitions, WAIT).unwrap_or_default();
        ends.retain(|_, end| *end > 0);
        let written: Vec<_> = ends.keys().cloned().collect();
        let starts = self.cluster.starts(&written, WAIT).unwrap_or_default();
        (starts.into_iter())
            .filter(|(partition, start)| ends.get(partition) != Some(start))
            .map(|(partition, _)| partition.topic.to_string())
            .collect()
    }

    /// Closes the producer, when no more claims are expected.
    pub(super) fn rest(&mut self) {
        self.writer = None;
    }

    /// Notes the present state of the contract topic, so that [`Self::keep`] need not read it
    /// again until it changes.
    pub(super) fn mark_checked(&mut self) {
        self.checked = self.fingerprint().ok().flatten();
    }

    /// Stores again the contracts that are no longer on record, and warns of any that changed.
    pub(super) fn keep(&mut self) -> Result<(), KafkaError> {
        let fingerprint = self.fingerprint()?;
        if fingerprint.is_some() && fingerprint == self.checked {
            return Ok(());
        }
        self.on_record = self.store().read()?;
        let mut lost = Vec::new();
        for (topic, ours) in &mut self.in_force {
            match self.on_record.get(topic)? {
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
                let (topics, store) = (topics.join(", "), &self.topic);
                tracing::warn!("the contract of {topics} is gone from {store}; storing it again");
            }
            // The topic may be another than the writer knew.
            self.writer = None;
            self.on_record = self.store().claim(&lost, &mut None)?;
        }
        self.checked = fingerprint;
        Ok(())
    }

    /// `None` if there is no contract topic.
    fn fingerprint(&self) -> Result<Option<Fingerprint>, KafkaError> {
        let (cluster, first) = (&self.cluster, [Partition::new(&self.topic, 0)]);
        if cluster.partitions(&self.topic, WAIT)?.is_none() {
            return Ok(None);
        }
        let id = cluster.topic_id(&self.topic, WAIT);
        Ok(Some((
            id,
            cluster.starts(&first, WAIT)?,
            cluster.ends(&first, WAIT)?,
        )))
    }
}
