//! Lists the cluster's topics, and creates those that a template names.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::kafka::{Admin, Creation, KafkaError, NewTopic, REQUEST_TIMEOUT};

/// How long the list of topics is cached, so that a flood of records for missing topics costs one
/// request.
const LISTING_TTL: Duration = Duration::from_secs(1);
/// How long a refusal to create a topic is remembered.
const REFUSAL_TTL: Duration = Duration::from_secs(30);
/// How often, and how many times, the brokers are asked whether they know of new topics.
const VISIBILITY_PERIOD: Duration = Duration::from_millis(20);
const VISIBILITY_TRIES: usize = 25;

pub(super) struct ClusterTopics {
    admin: Arc<Admin>,
    /// This many refusals mean that creating is forbidden altogether.
    max_refusals: usize,
    listing: Option<(Instant, BTreeMap<String, u32>)>,
    refusals: BTreeMap<String, (Instant, String)>,
}

impl ClusterTopics {
    pub(super) fn new(admin: Arc<Admin>, max_refusals: usize) -> Self {
        Self {
            admin,
            max_refusals,
            listing: None,
            refusals: BTreeMap::new(),
        }
    }

    /// The topic's partition count, which is 0 for a moment after its creation.
    pub(super) fn partitions(&mut self, topic: &str) -> Result<Option<u32>, KafkaError> {
        let listing = match self.listing.take() {
            Some((at, topics)) if at.elapsed() < LISTING_TTL => (at, topics),
            _ => {
                let topics = self.admin.topics(REQUEST_TIMEOUT)?;
                (Instant::now(), topics)
            }
        };
        Ok(self.listing.insert(listing).1.get(topic).copied())
    }

    /// Why the cluster has recently refused to create this topic, or is expected to refuse.
    pub(super) fn refusal(&self, topic: &str) -> Option<&str> {
        let mut refusal = self.refusals.get(topic);
        if refusal.is_none() && self.refusals.len() >= self.max_refusals {
            refusal = self.refusals.values().next();
        }
        let (_, why) = refusal.filter(|(at, _)| at.elapsed() < REFUSAL_TTL)?;
        Some(why)
    }

    /// After a success, each topic has [`Self::partitions`] or a [`Self::refusal`].
    pub(super) fn create(&mut self, topics: &[NewTopic<'_>]) -> Result<(), KafkaError> {
        self.refusals
            .retain(|_, (at, _)| at.elapsed() < REFUSAL_TTL);
        let mut unseen = Vec::new();
        let mut outcome = Ok(());
        for (topic, creation) in self.admin.create(topics, REQUEST_TIMEOUT)? {
            match creation {
                Creation::Exists => unseen.push(topic),
                Creation::Refused(why) => {
                    self.refusals.insert(topic, (Instant::now(), why));
                }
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
