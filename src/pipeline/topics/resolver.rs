//! Finds out whether an output topic may be written, and the partition count it is pinned to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Reason, Rejection};

use super::catalogue::Catalogue;
use super::{Answer, ContractKeeper, Topics, rejection};
use crate::config::{MissingTopic, OutputConfig};
use crate::error::Error;
use crate::kafka::{Cluster, KafkaError, NewTopic, REQUEST_TIMEOUT};
use crate::pipeline::stop::Stop;
use crate::telemetry::metrics::Metrics;
use crate::time::{Backoff, Throttle};

/// The longest rest after a failed attempt.
const LONGEST_REST: Duration = Duration::from_secs(1);
/// Records go on without a size limit after this.
const LIMIT_WAIT: Duration = Duration::from_secs(1);
/// The shortest wait, which keeps the loop from spinning during a stop.
const IDLE: Duration = Duration::from_millis(50);

/// What a [`Resolver`] is given.
pub(in crate::pipeline) struct ResolverParts {
    pub cluster: Arc<Cluster>,
    pub topics: Arc<Topics>,
    pub output: OutputConfig,
    pub dead_letter_topic: Option<String>,
    /// `None` when the contract is switched off.
    pub contracts: Option<ContractKeeper>,
    pub metrics: Metrics,
}

pub(in crate::pipeline) struct Resolver {
    parts: ResolverParts,
    /// The topics that this run or an earlier one opened. They count towards the cap.
    pinned: BTreeMap<String, Option<u32>>,
    catalogue: Catalogue,
}

/// What the cluster has of a topic that records wait for.
enum Finding {
    /// With this many partitions.
    Present(u32),
    ToBeCreated,
    Rejected(Rejection),
}

impl Resolver {
    /// Settles the contract of the one output topic, which has `partitions`, or of the template.
    pub fn open(parts: ResolverParts, partitions: Option<u32>) -> Result<Self, KafkaError> {
        let mut resolver = Self {
            pinned: parts
                .contracts
                .iter()
                .flat_map(ContractKeeper::named)
                .collect(),
            catalogue: Catalogue::new(parts.cluster.clone(), parts.output.max_topics),
            parts,
        };
        for topic in resolver.pinned.clone().into_keys() {
            let present = resolver.listed(&topic)?;
            (resolver.parts.contracts.iter()).try_for_each(|c| c.admit(&topic, present))?;
        }
        let topic = resolver.parts.output.topic.clone();
        if let Some(present) = partitions {
            let pinned = resolver.pin(&[(&topic, present)])?[0];
            (resolver.parts.topics).resolve(&topic, Ok(Ok(pinned)), Instant::now());
            (resolver.parts.contracts.iter_mut()).for_each(ContractKeeper::rest);
        } else if let Some(contracts) = &mut resolver.parts.contracts {
            contracts.establish(&[(&topic, None)])?;
        }
        (resolver.parts.contracts.iter_mut()).for_each(ContractKeeper::mark_checked);
        Ok(resolver)
    }

    /// Answers the workers until they are gone, and looks at the contracts every `period`. An error
    /// ends the run.
    pub fn run(mut self, stop: &Stop, period: Duration) -> Result<(), Error> {
        let (mut backoff, mut warning) = (Backoff::default(), Throttle::default());
        // The workers' start comes first.
        let mut contracts_due = Instant::now() + period / 4;
        let mut has_checked_retention = false;
        while !self.parts.topics.is_closed() {
            let wait = contracts_due.saturating_duration_since(Instant::now());
            let wanted = self.parts.topics.wanted(wait.max(IDLE));
            self.describe(&self.parts.topics.wanted_limits());
            if !wanted.is_empty() {
                if self.answer(&wanted)? {
                    backoff.reset();
                } else if !stop.sleep(backoff.next_delay().min(LONGEST_REST)) {
                    std::thread::sleep(IDLE);
                }
            }
            let is_due = Instant::now() >= contracts_due && !stop.is_requested();
            if let Some(contracts) = self.parts.contracts.as_mut().filter(|_| is_due) {
                if !std::mem::replace(&mut has_checked_retention, true) {
                    (contracts.retention_warning()).inspect(|text| tracing::warn!("{text}"));
                }
                match contracts.keep() {
                    // The monitor reports an outage of the brokers.
                    Ok(()) | Err(KafkaError::Transient(_)) => {}
                    Err(error) => {
                        if warning.admit(Instant::now()).is_some() {
                            tracing::warn!("cannot keep the contract on record: {error}");
                        }
                    }
                }
            }
            if is_due {
                contracts_due = Instant::now() + period;
            }
        }
        Ok(())
    }

    /// Looks up the size limits of these topics. Their settings may be hidden from us.
    fn describe(&self, topics: &[impl AsRef<str>]) {
        let names: Vec<_> = topics.iter().map(AsRef::as_ref).collect();
        if names.is_empty() {
            return;
        }
        let configs = (self.parts.cluster.topic_configs(&names, LIMIT_WAIT)).unwrap_or_default();
        for topic in names {
            let limit = configs.get(topic).map(|config| config.limit);
            self.parts.topics.set_limit(topic, limit, Instant::now());
        }
    }

    /// Answers for these topics together, and returns whether all went well.
    fn answer(&mut self, wanted: &[String]) -> Result<bool, Error> {
        let mut answers: Vec<(&str, Answer)> = Vec::new();
        let mut writable = Vec::new();
        for (topic, finding) in self.find_or_create(wanted) {
            match finding {
                Ok(Finding::Present(count)) if self.is_for_dead_letters(topic) => {
                    answers.push((topic, Ok(Ok(count))));
                }
                Ok(Finding::Present(count)) => writable.push((topic, count)),
                Ok(Finding::Rejected(rejection)) => answers.push((topic, Ok(Err(rejection)))),
                Ok(Finding::ToBeCreated) => {
                    let why = format!("the new topic {topic} is not visible yet");
                    answers.push((topic, Err(KafkaError::transient(why))));
                }
                Err(error) => answers.push((topic, Err(error))),
            }
        }
        let names: Vec<_> = writable.iter().map(|(topic, _)| *topic).collect();
        let pinned = self.pin(&writable).inspect(|_| self.describe(&names));
        answers.extend(names.iter().enumerate().map(|(index, topic)| {
            let count = pinned.as_ref().map(|counts| Ok(counts[index]));
            (*topic, count.map_err(KafkaError::clone))
        }));
        let has_failed = answers.iter().any(|(_, answer)| answer.is_err());
        for (topic, answer) in answers {
            if let Err(KafkaError::Fatal(error)) = answer {
                return Err(error);
            }
            self.parts.topics.resolve(topic, answer, Instant::now());
        }
        Ok(!has_failed)
    }

    /// Leaves out the topics that had better be asked about in a later round.
    fn find_or_create<'t>(
        &mut self,
        wanted: &'t [String],
    ) -> Vec<(&'t str, Result<Finding, KafkaError>)> {
        let (mut findings, mut newcomers) = (Vec::new(), 0);
        for topic in wanted {
            // Whether there is room for more depends on what becomes of these.
            if newcomers > 0 && self.pinned.len() + newcomers >= self.parts.output.max_topics {
                break;
            }
            let finding = self.find(topic);
            let is_taken_up = matches!(finding, Ok(Finding::Present(_) | Finding::ToBeCreated));
            newcomers += usize::from(is_taken_up && !self.pinned.contains_key(topic));
            findings.push((topic.as_str(), finding));
            // The others could each take as long to fail.
            if findings.last().is_some_and(|(_, finding)| finding.is_err()) {
                break;
            }
        }
        let is_missing = |finding: &Result<_, _>| matches!(finding, Ok(Finding::ToBeCreated));
        let requests: Vec<_> = (findings.iter())
            .filter(|(_, finding)| is_missing(finding))
            .map(|(name, _)| NewTopic {
                name,
                partitions: (self.pinned_count(name)).or(self.parts.output.new_topic_partitions),
                is_compacted: false,
            })
            .collect();
        if !requests.is_empty() {
            let created = self.catalogue.create(&requests);
            for (topic, finding) in findings.iter_mut().filter(|(_, f)| is_missing(f)) {
                *finding = created.clone().and_then(|()| self.find(topic));
            }
        }
        findings
    }

    fn is_for_dead_letters(&self, topic: &str) -> bool {
        self.parts.dead_letter_topic.as_deref() == Some(topic)
    }

    fn find(&mut self, topic: &str) -> Result<Finding, KafkaError> {
        if self.is_for_dead_letters(topic) {
            return self.existing("dead-letter", topic).map(Finding::Present);
        }
        if self.parts.output.topic != topic {
            return self.find_named(topic);
        }
        let present = self.existing("output", topic)?;
        match self.pinned_count(topic) {
            Some(pinned) if present < pinned => Err(too_few_partitions(topic, present, pinned)),
            _ => Ok(Finding::Present(present)),
        }
    }

    fn existing(&self, role: &str, topic: &str) -> Result<u32, KafkaError> {
        (self.parts.cluster.partitions(topic, REQUEST_TIMEOUT)?).ok_or_else(|| {
            KafkaError::transient(format!("the {role} topic {topic} no longer exists"))
        })
    }

    fn pinned_count(&self, topic: &str) -> Option<u32> {
        self.pinned.get(topic).copied().flatten()
    }

    /// For a topic that the template has named.
    fn find_named(&mut self, topic: &str) -> Result<Finding, KafkaError> {
        let reject = |reason, why: &str| Ok(Finding::Rejected(rejection(topic, reason, why)));
        let parts = &self.parts;
        if let Some(contracts) = &parts.contracts
            && contracts.is_taken(topic)?
        {
            let why = "whose contract belongs to another output, with other settings";
            return reject(Reason::MissingTopic, why);
        }
        let (cap, missing_topic) = (parts.output.max_topics, parts.output.missing_topic);
        if !self.pinned.contains_key(topic) && self.pinned.len() >= cap {
            return reject(
                Reason::TooManyTopics,
                &format!("one more than max_topics = {cap}"),
            );
        }
        let present = match (self.listed(topic)?, missing_topic) {
            (Some(count), _) => count,
            (None, MissingTopic::Create) => match self.catalogue.refusal(topic) {
                None => return Ok(Finding::ToBeCreated),
                Some(refusal) => return reject(Reason::MissingTopic, &format!("but we {refusal}")),
            },
            (None, MissingTopic::DeadLetter) => {
                let advice = "which does not exist, or is hidden from us; create it, or set \
                              missing_topic = \"create\"";
                return reject(Reason::MissingTopic, advice);
            }
        };
        if let Some(pinned) = self.pinned_count(topic).filter(|pinned| present < *pinned) {
            let why = format!("but {}", too_few_partitions(topic, present, pinned));
            return reject(Reason::MissingTopic, &why);
        }
        Ok(Finding::Present(present))
    }

    fn listed(&mut self, topic: &str) -> Result<Option<u32>, KafkaError> {
        match self.catalogue.partitions(topic)? {
            Some(0) => Err(KafkaError::transient(format!(
                "the topic {topic} has no partitions yet"
            ))),
            count => Ok(count),
        }
    }

    /// For each topic, the count that it was pinned to before, or else its present one.
    fn pin(&mut self, topics: &[(&str, u32)]) -> Result<Vec<u32>, KafkaError> {
        let counted = topics.iter().map(|(topic, count)| (*topic, Some(*count)));
        let pinned = match &mut self.parts.contracts {
            Some(contracts) => contracts.establish(&counted.collect::<Vec<_>>())?,
            None => (counted.map(|(topic, count)| self.pinned_count(topic).or(count))).collect(),
        };
        let take_up = |(&(topic, present), pinned): (&(&str, u32), Option<u32>)| {
            let pinned = (pinned.filter(|count| *count > 0)).ok_or_else(|| {
                Error::Failed(format!("the contract of {topic} pins no partition count"))
            })?;
            tracing::info!("writing to {topic}, routed over {pinned} partitions");
            self.parts.metrics.expect_output_partitions(pinned);
            self.parts.topics.observe(topic, pinned, present);
            self.pinned.insert(topic.into(), Some(pinned));
            Ok(pinned)
        };
        topics.iter().zip(pinned).map(take_up).collect()
    }
}

/// An output topic was created again, smaller.
pub(in crate::pipeline) fn too_few_partitions(
    topic: &str,
    present: u32,
    pinned: u32,
) -> KafkaError {
    KafkaError::transient(format!(
        "the output topic {topic} has {present} partitions, and routing is pinned to {pinned}; add \
         the missing ones, or run `lakekey contract replace` and restart"
    ))
}
