//! The checks before the first record. They wait out an outage, and fail on anything else.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::assemble::Directories;
use super::input::{EndOffsets, Starter, TopicIds};
use super::monitor::{InputMonitor, OutputMonitor};
use super::superseded::{Search, Superseded};
use super::topics::{ContractKeeper, Resolver, ResolverParts, Topics};
use super::{Commons, Mode, Pipeline};
use crate::config::Start;
use crate::error::Error;
use crate::kafka::{Cluster, Delivery, KafkaError, Partition, REQUEST_TIMEOUT, Side};
use crate::registry::{KeyedSchemas, Registry};
use crate::store::contract::{Store, Terms};
use crate::telemetry::health::Reporter;
use crate::time::Backoff;

const WAIT: Duration = Duration::from_secs(3);
/// How long a worker waits for an output topic before its loop turns again.
const TOPIC_WAIT: Duration = Duration::from_millis(50);
/// A broker's default limit is a little above this.
const DEFAULT_BATCH_BYTES: usize = 1_000_000;

/// What the checks found out, in the parts that go on to use it.
pub(super) struct Prepared {
    pub registry: Registry,
    pub directories: Directories,
    /// What suits the output. It has no transactional id.
    pub delivery: Delivery,
    pub resolver: Resolver,
    pub input_monitor: InputMonitor,
    pub output_monitor: OutputMonitor,
}

/// `None` if a stop came first.
pub(super) fn prepare(pipeline: &Pipeline, commons: &Commons) -> Result<Option<Prepared>, Error> {
    let Pipeline {
        config,
        health,
        stop,
        ..
    } = pipeline;
    let registry = commons.registry(&config.registry)?;
    announce(pipeline, &registry);
    let output = commons.cluster(&config.kafka, Side::Output)?;
    let input = commons.cluster(&config.kafka, pipeline.input_side())?;
    let (mut backoff, started) = (Backoff::default(), Instant::now());
    let has_given_up = || (pipeline.mode.gives_up_after()).is_some_and(|t| started.elapsed() > t);
    loop {
        let outcome = attempt(pipeline, &registry, &input, &output).and_then(|mut prepared| {
            prepared.directories.superseded =
                superseded(pipeline, &registry, &output, commons)?.into();
            begin(pipeline, &input, &output)?;
            Ok(prepared)
        });
        match outcome {
            Ok(_) if stop.is_requested() => return Ok(None),
            Ok(prepared) => {
                health.report(Reporter::Monitor, None);
                let _ = pipeline.started.set(prepared.directories.clone());
                return Ok(Some(prepared));
            }
            Err(KafkaError::Fatal(error)) => return Err(error),
            Err(error) if has_given_up() => return Err(Error::Failed(format!("gave up: {error}"))),
            // A topic that was just created needs a moment to get its leaders.
            Err(KafkaError::Transient(_)) if started.elapsed() < WAIT => {}
            Err(error) => health.report(Reporter::Monitor, Some(error.into())),
        }
        if !stop.sleep(backoff.next_delay()) {
            return Ok(None);
        }
    }
}

/// It comes last, so that a run that is refused uses up no `start`.
fn begin(pipeline: &Pipeline, input: &Cluster, output: &Cluster) -> Result<(), KafkaError> {
    let (config, topic) = (&pipeline.config.input, &pipeline.config.contract_topic);
    if pipeline.mode.is_replay() || config.start == Start::Earliest {
        return Ok(());
    }
    let starter = Starter {
        config,
        cluster: input,
        store: topic
            .as_ref()
            .map(|topic| Store::new(output, topic, &config.group)),
    };
    starter.apply()
}

/// It comes after the end offsets are taken, so that it sees every letter that will be replayed.
fn superseded(
    pipeline: &Pipeline,
    registry: &Registry,
    output: &Cluster,
    commons: &Commons,
) -> Result<Superseded, KafkaError> {
    let is_wanted = pipeline.mode
        == Mode::Replay {
            includes_superseded: false,
        };
    let Some(topic) = pipeline.dead_letter_topic().filter(|_| is_wanted) else {
        return Ok(Superseded::default());
    };
    let search = Search {
        config: &pipeline.config,
        rules: &pipeline.rules,
        registry,
        input: &*commons.cluster(&pipeline.config.kafka, Side::Input)?,
        output,
    };
    search.run(&topic)
}

fn announce(pipeline: &Pipeline, registry: &Registry) {
    let Pipeline { config, rules, .. } = pipeline;
    tracing::info!(
        brokers = %config.kafka.brokers(Side::Input),
        registry = %registry.describe(),
        input = %pipeline.input_topics().join(","),
        group = %pipeline.group(),
        output = %config.output.topic,
        dead_letter = %config.dead_letter.as_ref().map_or("none", |d| &d.topic),
        routing = %rules.router().routing.as_str(),
        spread = rules.router().spread,
        guarantee = %config.output.guarantee.as_str(),
        workers = config.workers,
        "lakekey {} is starting",
        env!("CARGO_PKG_VERSION"),
    );
    tracing::info!("keys: {}", rules.generator().describe());
    let of_cluster = (config.kafka).event_hubs_advice(config.contract_topic.as_deref());
    for warning in rules.warnings().into_iter().chain(of_cluster) {
        tracing::warn!("{warning}");
    }
    let unconfirmed = rules.generator().unconfirmed_by_table();
    if config.table.hudi.table.is_some() && !unconfirmed.is_empty() {
        tracing::info!(
            "the table agrees, but its file cannot confirm: {}",
            unconfirmed.join(", ")
        );
    }
    if config.contract_topic.is_none() {
        tracing::warn!(
            "the contract is off: nothing stops a change of settings or of the partition count \
             from changing keys or routes"
        );
        if config.input.start != Start::Earliest {
            tracing::warn!(
                "the contract is off, so [input] start applies again if the group's offsets expire"
            );
        }
    }
}

fn attempt(
    pipeline: &Pipeline,
    registry: &Registry,
    input: &Arc<Cluster>,
    output: &Arc<Cluster>,
) -> Result<Prepared, KafkaError> {
    let (config, dead_letter_topic) = (&pipeline.config, pipeline.dead_letter_topic());
    let topics = Arc::new(Topics::new(TOPIC_WAIT, &pipeline.metrics));
    let fixed = (pipeline.rules.settings().template.is_none()).then_some(&config.output.topic);
    let check_output = || {
        let partitions = (fixed.map(|topic| existing(output, "output", topic))).transpose()?;
        if let Some(topic) = &dead_letter_topic {
            let count = existing(output, "dead-letter", topic)?;
            topics.resolve(topic, Ok(Ok(count)), Instant::now());
        }
        let written = fixed.into_iter().chain(&dead_letter_topic);
        let written: Vec<_> = written.map(String::as_str).collect();
        Ok::<_, KafkaError>(Delivery {
            transactional_id: None,
            max_batch_bytes: inspect(output, &topics, &written),
            partitions,
        })
    };
    let read_contracts = |topic: &String| {
        let terms = Terms::new(&pipeline.rules, &config.output.topic);
        ContractKeeper::open(output.clone(), topic, &config.input.group, terms)
    };
    // An outage shows here, sooner than in the checks that follow.
    for topic in pipeline.input_topics().iter().take(1) {
        input.partitions(topic, WAIT)?;
    }
    // None of these writes anything, and each takes many round trips.
    let span = tracing::Span::current();
    let (input_monitor, delivery, contracts) = thread::scope(|scope| {
        let delivery = scope.spawn(|| span.in_scope(check_output));
        let contracts =
            scope.spawn(|| span.in_scope(|| config.contract_topic.as_ref().map(read_contracts)));
        (
            check_input(pipeline, input),
            join(delivery),
            join(contracts),
        )
    });
    let (input_monitor, delivery) = (input_monitor?, delivery?);
    let parts = ResolverParts {
        cluster: output.clone(),
        topics: topics.clone(),
        output: config.output.clone(),
        dead_letter_topic: dead_letter_topic.clone(),
        contracts: contracts.transpose()?,
        metrics: pipeline.metrics.clone(),
    };
    let resolver = Resolver::open(parts, delivery.partitions)?;
    Ok(Prepared {
        registry: registry.clone(),
        delivery,
        resolver,
        output_monitor: OutputMonitor {
            cluster: output.clone(),
            topics: topics.clone(),
            output: fixed.and_then(|topic| topics.ready().remove_entry(topic)),
            dead_letter_topic,
            missed: BTreeSet::new(),
        },
        directories: Directories {
            topics,
            topic_ids: input_monitor.topic_ids.clone(),
            lags: input_monitor.lags.clone(),
            end_offsets: input_monitor.end_offsets.clone(),
            keyed_schemas: (pipeline.rules.settings().keyed_form())
                .map(|form| KeyedSchemas::new(registry, form, &config.input.topics)),
            superseded: Arc::default(),
            findings: Arc::default(),
        },
        input_monitor,
    })
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    (thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn check_input(pipeline: &Pipeline, cluster: &Arc<Cluster>) -> Result<InputMonitor, KafkaError> {
    let role = match pipeline.mode {
        Mode::Replay { .. } => "dead-letter",
        Mode::Follow | Mode::UntilEnd => "input",
    };
    let brokers = cluster.settings().brokers(cluster.side());
    let (topics, topic_ids) = (
        pipeline.input_topics(),
        TopicIds::new(brokers, pipeline.group()),
    );
    let mut partitions = Vec::new();
    for topic in &topics {
        partitions.extend(Partition::all(topic, existing(cluster, role, topic)?));
        // Brokers before 2.8 give no id. The monitor goes on asking.
        if let Some(id) = (0..3).find_map(|_| cluster.topic_id(topic, WAIT)) {
            topic_ids.confirm(topic, &id)?;
        }
    }
    let end_offsets = match pipeline.mode {
        Mode::Follow => None,
        Mode::UntilEnd | Mode::Replay { .. } => Some(Arc::new(EndOffsets::new(
            cluster.starts(&partitions, REQUEST_TIMEOUT)?,
            cluster.ends(&partitions, REQUEST_TIMEOUT)?,
        ))),
    };
    Ok(InputMonitor {
        cluster: cluster.clone(),
        topics,
        topic_ids: Arc::new(topic_ids),
        lags: Arc::default(),
        end_offsets,
    })
}

/// The topic's partition count.
fn existing(cluster: &Cluster, role: &str, topic: &str) -> Result<u32, KafkaError> {
    // A topic created a moment ago may not have reached the broker that answers.
    for _ in 0..5 {
        if let Some(count) = cluster.partitions(topic, WAIT)? {
            return Ok(count);
        }
        thread::sleep(Duration::from_millis(200));
    }
    Err(Error::Failed(missing_topic(cluster, role, topic)).into())
}

/// Says what to create.
pub(crate) fn missing_topic(cluster: &Cluster, role: &str, topic: &str) -> String {
    let brokers = cluster.settings().brokers(cluster.side());
    let partitions = if role == "dead-letter" { 1 } else { 12 };
    format!(
        "the {role} topic {topic} does not exist; create it, for example with: kafka-topics.sh \
         --bootstrap-server {brokers} --create --topic {topic} --partitions {partitions}"
    )
}

/// The largest batch that all `topics` take. Their settings may be hidden from us, and then a
/// refused batch teaches the same.
fn inspect(cluster: &Cluster, directory: &Topics, topics: &[&str]) -> usize {
    let configs = (cluster.topic_configs(topics, Duration::from_secs(1))).unwrap_or_default();
    for topic in topics {
        let limit = configs.get(*topic).map(|config| config.limit);
        directory.set_limit(topic, limit, Instant::now());
    }
    let mut limit = DEFAULT_BATCH_BYTES;
    for (topic, config) in configs {
        // The client estimates a batch's size, so leave it a margin.
        let most = config.limit.max_message_bytes;
        limit = limit.min(most - most / 20);
        if config.is_compacted {
            tracing::warn!(
                "{topic} is compacted, so the broker will drop all but one record of each Kafka key"
            );
        }
    }
    limit.max(1)
}
