//! Finds out whether an output topic may be written, and the partition count it is pinned to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Reason, Rejection};

use super::checks::{self, TopicRole};
use super::cluster_topics::ClusterTopics;
use super::contracts::OutputContracts;
use super::directory::{Resolution, TopicDirectory, rejection};
use crate::config::{MissingTopic, OutputConfig};
use crate::contract::claims::ClaimLog;
use crate::error::Error;
use crate::kafka::{Admin, KafkaError, NewTopic, REQUEST_TIMEOUT};
use crate::pipeline::stop::Stop;
use crate::registry::OriginalSchemas;
use crate::telemetry::metrics::Metrics;
use crate::time::{Backoff, Throttle};

/// The longest delay after a failed attempt.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(1);
/// If the brokers take longer to give a size limit, records are sent without one.
const LIMIT_WAIT: Duration = Duration::from_secs(1);
/// The shortest wait, which keeps the loop from spinning during a stop.
const IDLE: Duration = Duration::from_millis(50);

/// What a [`Resolver`] is given.
pub(crate) struct ResolverParts {
    pub admin: Arc<Admin>,
    pub topics: Arc<TopicDirectory>,
    pub output: OutputConfig,
    pub dead_letter_topic: Option<String>,
    /// `None` when the contract is switched off.
    pub contracts: Option<OutputContracts>,
    /// Set if the output's subjects get the input's schemas.
    pub originals: Option<OriginalSchemas>,
    pub metrics: Metrics,
}

pub(crate) struct Resolver {
    parts: ResolverParts,
    /// The topics that this run or an earlier one opened. They count towards the cap.
    pinned: BTreeMap<String, Option<u32>>,
    cluster_topics: ClusterTopics,
    has_checked_retention: bool,
    contract_warning: Throttle,
}

/// Whether a topic that records wait for can be written.
enum Availability {
    /// The topic exists, with this many partitions.
    Present(u32),
    ToBeCreated,
    Rejected(Rejection),
}

impl Resolver {
    /// Claims the contract of the one output topic, which has `partitions`, or of the template.
    pub fn open(parts: ResolverParts, partitions: Option<u32>) -> Result<Self, KafkaError> {
        let mut resolver = Self {
            pinned: parts
                .contracts
                .iter()
                .flat_map(OutputContracts::named)
                .collect(),
            cluster_topics: ClusterTopics::new(parts.admin.clone(), parts.output.max_topics),
            has_checked_retention: false,
            contract_warning: Throttle::default(),
            parts,
        };
        for topic in resolver.pinned.clone().into_keys() {
            let present = resolver.listed(&topic)?;
            if let Some(contracts) = &resolver.parts.contracts {
                contracts.admit(&topic, present)?;
            }
        }
        let topic = resolver.parts.output.topic.clone();
        if let Some(present) = partitions {
            let pinned = resolver.pin(&[(&topic, present)])?[0];
            let topics = &resolver.parts.topics;
            topics.resolve(&topic, Resolution::Ready(pinned), Instant::now());
            if let Some(contracts) = &mut resolver.parts.contracts {
                contracts.close_writer();
            }
        } else if let Some(contracts) = &mut resolver.parts.contracts {
            contracts.establish(&[(&topic, None)])?;
        }
        Ok(resolver)
    }

    /// The contract topic as last read, unless the contract is switched off.
    pub fn log(&self) -> Option<&ClaimLog> {
        self.parts.contracts.as_ref().map(OutputContracts::log)
    }

    /// Answers the workers until they have ended. Every `period` it checks the contract topic, and
    /// passes its contents to `follow`. An error ends the run.
    pub fn run(
        mut self,
        stop: &Stop,
        period: Duration,
        follow: impl Fn(&ClaimLog) -> Result<(), KafkaError>,
    ) -> Result<(), Error> {
        let mut backoff = Backoff::default();
        // The first check is delayed, so that it does not slow the workers' start.
        let mut contracts_due = Instant::now() + period / 4;
        while !self.parts.topics.is_closed() {
            let wait = contracts_due.saturating_duration_since(Instant::now());
            let wanted = self.parts.topics.wanted(wait.max(IDLE));
            self.describe(&self.parts.topics.wanted_limits())?;
            if !wanted.is_empty() {
                if self.answer(&wanted)? {
                    backoff.reset();
                } else if !stop.sleep(backoff.next_delay().min(MAX_RETRY_DELAY)) {
                    std::thread::sleep(IDLE);
                }
            }
            if Instant::now() >= contracts_due && !stop.is_requested() {
                self.refresh_contracts(&follow);
                contracts_due = Instant::now() + period;
            }
        }
        Ok(())
    }

    fn refresh_contracts(&mut self, follow: impl Fn(&ClaimLog) -> Result<(), KafkaError>) {
        let Some(contracts) = &mut self.parts.contracts else {
            return;
        };
        if !self.has_checked_retention {
            self.has_checked_retention = true;
            if let Some(warning) = contracts.retention_warning() {
                tracing::warn!("{warning}");
            }
        }
        let restored = contracts.restore_lost();
        match restored.and_then(|()| follow(contracts.log())) {
            // The monitor reports an outage of the brokers.
            Ok(()) | Err(KafkaError::Transient(_)) => {}
            Err(error) => {
                if self.contract_warning.admit(Instant::now()).is_some() {
                    tracing::warn!("cannot keep the contract on record: {error}");
                }
            }
        }
    }

    /// Looks up the size limits of these topics, and fails if one is compacted.
    fn describe(&self, topics: &[impl AsRef<str>]) -> Result<(), Error> {
        let names: Vec<_> = topics.iter().map(AsRef::as_ref).collect();
        let configs = checks::visible_configs(&self.parts.admin, &names, LIMIT_WAIT);
        checks::refuse_compacted(&configs)?;
        self.parts.topics.set_limits(&names, &configs);
        Ok(())
    }

    /// Resolves these topics together, and returns whether no attempt failed.
    fn answer(&mut self, wanted: &[String]) -> Result<bool, Error> {
        let mut answers = Vec::new();
        let mut writable = Vec::new();
        for (topic, availability) in self.find_or_create(wanted) {
            let answer = match availability {
                Ok(Availability::Present(count)) if self.is_for_dead_letters(topic) => {
                    Resolution::Ready(count)
                }
                Ok(Availability::Present(count)) => {
                    writable.push((topic, count));
                    continue;
                }
                Ok(Availability::Rejected(rejection)) => Resolution::Rejected(rejection),
                Ok(Availability::ToBeCreated) => {
                    let why = format!("the new topic {topic} is not visible yet");
                    Resolution::Failed(KafkaError::transient(why))
                }
                Err(error) => Resolution::Failed(error),
            };
            answers.push((topic, answer));
        }
        let names: Vec<_> = writable.iter().map(|(topic, _)| *topic).collect();
        self.describe(&names)?;
        let pinned = self.pin(&writable);
        for (index, topic) in names.into_iter().enumerate() {
            let answer = match &pinned {
                Ok(counts) => Resolution::Ready(counts[index]),
                Err(error) => Resolution::Failed(error.clone()),
            };
            answers.push((topic, answer));
        }
        let mut has_failed = false;
        for (topic, answer) in answers {
            if let Resolution::Failed(KafkaError::Fatal(error)) = answer {
                return Err(error);
            }
            has_failed |= matches!(answer, Resolution::Failed(_));
            self.parts.topics.resolve(topic, answer, Instant::now());
        }
        Ok(!has_failed)
    }

    /// Stops at `max_topics` or at an error, and leaves the other topics for a later round.
    fn find_or_create<'t>(
        &mut self,
        wanted: &'t [String],
    ) -> Vec<(&'t str, Result<Availability, KafkaError>)> {
        let mut found = Vec::new();
        let mut new_topics = 0;
        for topic in wanted {
            // Whether more topics fit under the cap depends on whether the new ones can be used.
            if new_topics > 0 && self.pinned.len() + new_topics >= self.parts.output.max_topics {
                break;
            }
            let availability = self.find(topic);
            let is_usable = matches!(
                availability,
                Ok(Availability::Present(_) | Availability::ToBeCreated)
            );
            new_topics += usize::from(is_usable && !self.pinned.contains_key(topic));
            found.push((topic.as_str(), availability));
            // Each further topic could take as long to fail.
            if found
                .last()
                .is_some_and(|(_, availability)| availability.is_err())
            {
                break;
            }
        }
        let is_missing =
            |availability: &Result<_, _>| matches!(availability, Ok(Availability::ToBeCreated));
        let requests: Vec<_> = found
            .iter()
            .filter(|(_, availability)| is_missing(availability))
            .map(|(name, _)| {
                let pinned = self.pinned_count(name);
                NewTopic::log(name, pinned.or(self.parts.output.new_topic_partitions))
            })
            .collect();
        if !requests.is_empty() {
            let created = self.cluster_topics.create(&requests);
            for (topic, availability) in found.iter_mut().filter(|(_, f)| is_missing(f)) {
                *availability = created.clone().and_then(|()| self.find(topic));
            }
        }
        found
    }

    fn is_for_dead_letters(&self, topic: &str) -> bool {
        self.parts.dead_letter_topic.as_deref() == Some(topic)
    }

    fn find(&mut self, topic: &str) -> Result<Availability, KafkaError> {
        let role = if self.is_for_dead_letters(topic) {
            TopicRole::DeadLetter
        } else if self.parts.output.topic == topic {
            TopicRole::Output
        } else {
            return self.find_named(topic);
        };
        let present = checks::recheck_topic(&self.parts.admin, role, topic, REQUEST_TIMEOUT)?;
        if role == TopicRole::Output
            && let Some(pinned) = self.pinned_count(topic)
        {
            checks::require_partitions(topic, present, pinned)?;
        }
        Ok(Availability::Present(present))
    }

    fn pinned_count(&self, topic: &str) -> Option<u32> {
        self.pinned.get(topic).copied().flatten()
    }

    /// Finds a topic that the template has named.
    fn find_named(&mut self, topic: &str) -> Result<Availability, KafkaError> {
        let reject = |reason, why: &str| Ok(Availability::Rejected(rejection(topic, reason, why)));
        let parts = &self.parts;
        if let Some(contracts) = &parts.contracts
            && contracts.is_taken(topic)?
        {
            let why = "whose contract belongs to another output, with other settings";
            return reject(Reason::MissingTopic, why);
        }
        let cap = parts.output.max_topics;
        let missing_topic = parts.output.missing_topic;
        if !self.pinned.contains_key(topic) && self.pinned.len() >= cap {
            return reject(
                Reason::TooManyTopics,
                &format!("one more than max_topics = {cap}"),
            );
        }
        let present = match (self.listed(topic)?, missing_topic) {
            (Some(count), _) => count,
            (None, MissingTopic::Create) => match self.cluster_topics.refusal(topic) {
                None => return Ok(Availability::ToBeCreated),
                Some(refusal) => return reject(Reason::MissingTopic, &format!("but we {refusal}")),
            },
            (None, MissingTopic::DeadLetter) => {
                let advice = "which does not exist, or is hidden from us; create it, or set \
                              missing_topic = \"create\"";
                return reject(Reason::MissingTopic, advice);
            }
        };
        if let Some(pinned) = self.pinned_count(topic)
            && let Err(error) = checks::require_partitions(topic, present, pinned)
        {
            return reject(Reason::MissingTopic, &format!("but {error}"));
        }
        Ok(Availability::Present(present))
    }

    fn listed(&mut self, topic: &str) -> Result<Option<u32>, KafkaError> {
        match self.cluster_topics.partitions(topic)? {
            Some(0) => Err(KafkaError::transient(format!(
                "the topic {topic} has no partitions yet"
            ))),
            count => Ok(count),
        }
    }

    /// Pins each topic to its present partition count, unless it is pinned already. Returns the
    /// pinned counts.
    fn pin(&mut self, topics: &[(&str, u32)]) -> Result<Vec<u32>, KafkaError> {
        let counted = topics.iter().map(|(topic, count)| (*topic, Some(*count)));
        let pinned = match &mut self.parts.contracts {
            Some(contracts) => contracts.establish(&counted.collect::<Vec<_>>())?,
            None => counted
                .map(|(topic, count)| self.pinned_count(topic).or(count))
                .collect(),
        };
        if let Some(originals) = &self.parts.originals {
            originals.add_topics(&Vec::from_iter(topics.iter().map(|(topic, _)| *topic)));
        }
        let start_using = |(&(topic, present), pinned): (&(&str, u32), Option<u32>)| {
            let pinned = pinned.filter(|count| *count > 0).ok_or_else(|| {
                Error::Failed(format!("the contract of {topic} pins no partition count"))
            })?;
            tracing::info!("writing to {topic}, routed over {pinned} partitions");
            self.parts.metrics.expect_output_partitions(pinned);
            self.parts.topics.observe(topic, pinned, present);
            self.pinned.insert(topic.into(), Some(pinned));
            Ok(pinned)
        };
        topics.iter().zip(pinned).map(start_using).collect()
    }
}
