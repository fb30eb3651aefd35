//! The checks that ask the brokers: topics, their size limits, and the contract.

use std::collections::BTreeMap;
use std::time::Duration;

use lakekey_core::route::Template;
use lakekey_core::text::grouped;
use tokio::runtime::Handle;

use super::Checklist;
use crate::config::{MissingTopic, TopicsConfig};
use crate::error::Error;
use crate::kafka::{self, Cluster, Side, TopicConfig};
use crate::pipeline::missing_topic;
use crate::store::contract::{Store, Terms};

const WAIT: Duration = Duration::from_secs(5);

/// Returns the partition count that routing would use, if there is just one.
pub(super) fn check(
    list: &mut Checklist,
    config: &TopicsConfig,
    template: Option<&Template>,
    terms: Option<&Terms>,
    group: &str,
    runtime: &Handle,
) -> Option<u32> {
    let input = reach(list, &config.kafka, Side::Input, runtime);
    let is_one_connection = config.kafka.consumer.is_empty() && config.kafka.producer.is_empty();
    let separate = (!is_one_connection).then(|| reach(list, &config.kafka, Side::Output, runtime));
    let output = separate.as_ref().unwrap_or(&input);

    let mut input_limit = 0;
    if let Some(cluster) = &input {
        for topic in &config.inputs {
            let limit = inspect(list, cluster, "input", topic).and_then(|(_, found)| found);
            input_limit = input_limit.max(limit.map_or(0, |found| found.limit.max_message_bytes));
        }
    }
    let Some(cluster) = output else {
        list.skip("topics", "output, dead letters and contract: no brokers");
        return None;
    };
    let mut outputs = BTreeMap::new();
    match template {
        None => {
            let count = written(list, cluster, "output", &config.output.topic, input_limit);
            outputs.extend(count.map(|count| (config.output.topic.clone(), Some(count))));
        }
        Some(template) => {
            let existing = list
                .require("output", cluster.topics(WAIT))
                .unwrap_or_default();
            let is_reserved = |topic: &str| config.reserved_topics().any(|(name, _)| name == topic);
            outputs.extend(
                (existing.into_iter())
                    .filter(|(topic, _)| template.matches(topic) && !is_reserved(topic))
                    .map(|(topic, count)| (topic, Some(count))),
            );
            let detail = format!("{} topics match {}", outputs.len(), config.output.topic);
            if outputs.is_empty() && config.output.missing_topic != MissingTopic::Create {
                list.warn(
                    "output",
                    &format!("{detail}; create them, or set missing_topic = \"create\""),
                );
            } else {
                list.pass("output", &detail);
            }
            let names: Vec<_> = outputs.keys().map(String::as_str).collect();
            if !names.is_empty() {
                for (topic, found) in cluster.topic_configs(&names, WAIT).unwrap_or_default() {
                    judge_written(list, "output", &topic, found, input_limit);
                }
            }
            outputs.insert(config.output.topic.clone(), None);
        }
    }
    match &config.dead_letter {
        Some(dead_letter) => drop(written(
            list,
            cluster,
            "dead-letter",
            &dead_letter.topic,
            input_limit,
        )),
        None => list.warn(
            "dead-letter",
            "the first bad record will stop the run; add a [dead_letter] topic",
        ),
    }
    let store = (config.contract_topic.as_deref()).map(|topic| Store::new(cluster, topic, group));
    let pinned =
        terms.and_then(|terms| contracts(list, store, terms, &config.output.topic, &outputs));
    pinned.or(*outputs.get(&config.output.topic)?)
}

fn reach(
    list: &mut Checklist,
    kafka: &kafka::Settings,
    side: Side,
    runtime: &Handle,
) -> Option<Cluster> {
    let cluster = list.require("brokers", Cluster::connect(kafka, side, runtime))?;
    if let Err(error) = cluster.topics(WAIT) {
        let remedy = if error.is_denied() {
            "the credentials"
        } else {
            "bootstrap.servers and security.protocol"
        };
        list.fail(
            "brokers",
            Error::Failed(format!("{error}\ncheck {remedy} under [kafka]")),
        );
        return None;
    }
    let client = if side == Side::Input {
        "consumer"
    } else {
        "producer"
    };
    list.pass(
        "brokers",
        &format!("{} answers the {client}", kafka.brokers(side)),
    );
    Some(cluster)
}

/// The topic's partition count and, if we may see them, its settings.
fn inspect(
    list: &mut Checklist,
    cluster: &Cluster,
    role: &str,
    topic: &str,
) -> Option<(u32, Option<TopicConfig>)> {
    let count = list.require(role, cluster.partitions(topic, WAIT))?;
    let count = list.require(
        role,
        count.ok_or_else(|| Error::Failed(missing_topic(cluster, role, topic))),
    )?;
    let found = cluster
        .topic_configs(&[topic], WAIT)
        .ok()
        .and_then(|mut all| all.remove(topic));
    let limit = found.map_or("size limit not visible to us".into(), |found| {
        format!(
            "up to {} bytes a batch",
            grouped(found.limit.max_message_bytes as u64)
        )
    });
    list.pass(
        role,
        &format!(
            "{topic}: {count} partition{}, {limit}",
            if count == 1 { "" } else { "s" }
        ),
    );
    Some((count, found))
}

/// Checks a topic that we write, and returns its partition count.
fn written(
    list: &mut Checklist,
    cluster: &Cluster,
    role: &str,
    topic: &str,
    input_limit: usize,
) -> Option<u32> {
    let (count, found) = inspect(list, cluster, role, topic)?;
    if let Some(found) = found {
        judge_written(list, role, topic, found, input_limit);
    }
    Some(count)
}

fn judge_written(
    list: &mut Checklist,
    role: &str,
    topic: &str,
    found: TopicConfig,
    input_limit: usize,
) {
    if found.is_compacted {
        let harm = "the broker will keep one record of each Kafka key; set cleanup.policy=delete";
        list.warn(role, &format!("{topic} is compacted, so {harm}"));
    }
    if found.limit.max_message_bytes < input_limit {
        let harm = if role == "output" {
            "become dead letters"
        } else {
            "stop the run"
        };
        let remedy = format!("raise its max.message.bytes above {input_limit}");
        list.warn(
            role,
            &format!("{topic} takes less than the input, so large records will {harm}; {remedy}"),
        );
    }
}

/// Returns the count that the configured output topic is pinned to.
fn contracts(
    list: &mut Checklist,
    store: Option<Store<'_>>,
    terms: &Terms,
    configured: &str,
    outputs: &BTreeMap<String, Option<u32>>,
) -> Option<u32> {
    let Some(store) = store else {
        list.warn(
            "contract",
            "switched off, so nothing stops the settings from drifting",
        );
        return None;
    };
    let contracts = list.require("contract", store.read())?;
    if let Some(warning) = store.retention_warning() {
        list.warn("contract", &warning);
    }
    // A deleted topic's contract still binds.
    let named = terms.named(&contracts).into_iter();
    let mut all: BTreeMap<_, _> = named.map(|stored| (stored.topic, None)).collect();
    all.extend(outputs.clone());
    let mut pinned = None;
    for (topic, count) in &all {
        let is_configured = topic == configured;
        let Some(stored) = list.require("contract", contracts.get(topic))? else {
            if is_configured {
                list.pass(
                    "contract",
                    &format!("none yet for {topic}; the first run stores these settings"),
                );
            }
            continue;
        };
        if let Err(conflict) = stored.admit(&terms.contract(topic, *count)) {
            if is_configured || terms.names(&stored) {
                list.fail("contract", conflict);
            } else {
                let harm = "so records that the template sends there will become dead letters";
                list.warn(
                    "contract",
                    &format!("{topic} belongs to another output, {harm}"),
                );
            }
            continue;
        }
        if let Some((pinned, count)) = stored.partitions.zip(*count).filter(|(a, b)| a != b) {
            let remedy = "`lakekey contract replace` takes the others into use";
            list.warn(
                "contract",
                &format!("{topic} has {count} partitions, of which {pinned} are used; {remedy}"),
            );
        }
        if is_configured {
            list.pass(
                "contract",
                &format!("{topic} matches what was stored {}", stored.written_at),
            );
            pinned = stored.partitions;
        }
    }
    pinned
}
