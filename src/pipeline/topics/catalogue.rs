//! Which of a template's topics exist, and the creation of the others.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::kafka::{Cluster, Creation, KafkaError, NewTopic, REQUEST_TIMEOUT};

/// How long a list of the cluster's topics answers for them, so that a flood of records for
/// missing topics costs one request.
const LISTING_LIFE: Duration = Duration::from_secs(1);
/// How long a refusal to create a topic is remembered.
const REFUSAL_LIFE: Duration = Duration::from_secs(30);
/// How often, and how many times, the brokers are asked whether they know of new topics.
const VISIBILITY_PERIOD: Duration = Duration::from_millis(20);
const VISIBILITY_TRIES: usize = 25;

pub(super) struct Catalogue {
    cluster: Arc<Cluster>,
    /// This many refusals mean that creating is forbidden altogether.
    max_refusals: usize,
    listing: Option<(Instant, BTreeMap<String, u32>)>,
    refusals: BTreeMap<String, (Instant, String)>,
}

impl Catalogue {
    pub(super) fn new(cluster: Arc<Cluster>, max_refusals: usize) -> Self {
        Self {
            cluster,
            max_refusals,
            listing: None,
            refusals: BTreeMap::new(),
        }
    }

    /// The topic's partition count, which is 0 for a moment after its creation.
    pub(super) fn partitions(&mut self, topic: &str) -> Result<Option<u32>, KafkaError> {
        let listing = match self.listing.take() {
            Some((at, topics)) if at.elapsed() < LISTING_LIFE => (at, topics),
            _ => {
                let topics = self.cluster.topics(REQUEST_TIMEOUT)?;
                (Instant::now(), topics)
            }
        };
        Ok(self.listing.insert(listing).1.get(topic).copied())
    }

    /// Why the cluster has lately refused to create this topic, or would.
    pub(super) fn refusal(&self, topic: &str) -> Option<&str> {
        let is_hopeless = self.refusals.len() >= self.max_refusals;
        let refusal = (self.refusals.get(topic)).or(self.refusals.values().find(|_| is_hopeless));
        let (_, why) = refusal.filter(|(at, _)| at.elapsed() < REFUSAL_LIFE)?;
        Some(why)
    }

    /// Afterwards each topic has [`Self::partitions`] or a [`Self::refusal`], unless it fails.
    pub(super) fn create(&mut self, topics: &[NewTopic<'_>]) -> Result<(), KafkaError> {
        (self.refusals).retain(|_, (at, _)| at.elapsed() < REFUSAL_LIFE);
        let (mut unseen, mut outcome) = (Vec::new(), Ok(()));
        for (topic, creation) in self.cluster.create(topics, REQUEST_TIMEOUT)? {
            match creation {
                Creation::Exists => unseen.push(topic),
                Creation::Refused(why) => drop(self.refusals.insert(topic, (Instant::now(), why))),
                Creation::Failed(error) => outcome = Err(error),
            }
        }
        for _ in 0..VISIBILITY_TRIES {
            self.listing = None;
            while let Some(topic) = unseen.last()
                && self.partitions(topic)? > Some(0)
            {
                unseen.pop();
            }
            if unseen.is_empty() {
                break;
            }
            std::thread::sleep(VISIBILITY_PERIOD);
        }
        outcome
    }
}
