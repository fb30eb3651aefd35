//! The checks that ask the brokers: topics, their size limits, and the contract.

use std::collections::BTreeMap;
use std::time::Duration;

use lakekey_core::route::Template;
use lakekey_core::text::grouped;
use tokio::runtime::Handle;

use super::creation;
use super::findings::{Checklist, Subject};
use crate::config::{MissingTopic, TopicsConfig};
use crate::contract::{Contract, ContractStore, Terms};
use crate::error::Error;
use crate::kafka::{self, Admin, NewTopic, Side, TopicConfig};
use crate::pipeline::InputShape;
use crate::pipeline::topic_checks::{TopicRole, refuse_compacted, require_topic, visible_configs};

const WAIT: Duration = Duration::from_secs(5);

impl From<TopicRole> for Subject {
    fn from(role: TopicRole) -> Self {
        match role {
            TopicRole::Input => Self::Input,
            TopicRole::Output => Self::Output,
            TopicRole::DeadLetter => Self::DeadLetter,
        }
    }
}

/// Returns the partition count that routing would use, if there is just one.
pub(super) fn check(
    list: &mut Checklist,
    config: &TopicsConfig,
    template: Option<&Template>,
    terms: Option<&Terms>,
    group: &str,
    runtime: &Handle,
) -> Option<u32> {
    let input = connect(list, &config.kafka, Side::Input, runtime);
    let is_one_connection = config.kafka.consumer.is_empty() && config.kafka.producer.is_empty();
    let separate =
        (!is_one_connection).then(|| connect(list, &config.kafka, Side::Output, runtime));
    let output = separate.as_ref().unwrap_or(&input);

    let mut input_limit = 0;
    if let Some(admin) = &input {
        for topic in &config.inputs {
            let limit =
                check_exists(list, admin, TopicRole::Input, topic).and_then(|(_, found)| found);
            input_limit = input_limit.max(limit.map_or(0, |found| found.limit.max_message_bytes));
        }
    }
    let Some(admin) = output else {
        list.skip(
            Subject::Topics,
            "output, dead letters and contract: no brokers",
        );
        return None;
    };
    let shape = input
        .as_ref()
        .and_then(|input| InputShape::read(input, &config.inputs).ok());
    let shape = shape.unwrap_or_default();
    let outputs = match template {
        Some(template) => template_topics(list, admin, config, template, input_limit),
        None => {
            let topic = &config.output.topic;
            let new = shape.output(topic, config.output.new_topic_partitions);
            let count = check_destination(list, admin, TopicRole::Output, &new, input_limit);
            BTreeMap::from_iter(count.map(|count| (topic.clone(), Some(count))))
        }
    };
    match &config.dead_letter {
        Some(dead_letter) => {
            check_destination(
                list,
                admin,
                TopicRole::DeadLetter,
                &shape.dead_letters(dead_letter),
                input_limit,
            );
        }
        None => list.warn(
            Subject::DeadLetter,
            "the first bad record will stop the run; add a [dead_letter] topic",
        ),
    }
    let store = config
        .contract_topic
        .as_deref()
        .map(|topic| ContractStore::new(admin, topic, group));
    let pinned =
        terms.and_then(|terms| check_contracts(list, store, terms, &config.output.topic, &outputs));
    pinned.or(*outputs.get(&config.output.topic)?)
}

/// Checks the existing topics that the template matches, and returns their partition counts. The
/// template itself is listed with no count, since it has a contract too.
fn template_topics(
    list: &mut Checklist,
    admin: &Admin,
    config: &TopicsConfig,
    template: &Template,
    input_limit: usize,
) -> BTreeMap<String, Option<u32>> {
    let existing = list
        .require(Subject::Output, admin.topics(WAIT))
        .unwrap_or_default();
    let is_reserved = |topic: &str| config.reserved_topics().any(|(name, _)| name == topic);
    let mut outputs = BTreeMap::from_iter(
        existing
            .into_iter()
            .filter(|(topic, _)| template.matches(topic) && !is_reserved(topic))
            .map(|(topic, count)| (topic, Some(count))),
    );
    let detail = format!("{} topics match {}", outputs.len(), config.output.topic);
    if outputs.is_empty() && config.output.missing_topic != MissingTopic::Create {
        list.warn(
            Subject::Output,
            &format!("{detail}; create them, or set missing_topic = \"create\""),
        );
    } else {
        list.pass(Subject::Output, &detail);
    }
    let names: Vec<_> = outputs.keys().map(String::as_str).collect();
    for (topic, found) in visible_configs(admin, &names, WAIT) {
        check_settings(list, TopicRole::Output, &topic, found, input_limit);
    }
    outputs.insert(config.output.topic.clone(), None);
    outputs
}

fn connect(
    list: &mut Checklist,
    kafka: &kafka::KafkaSettings,
    side: Side,
    runtime: &Handle,
) -> Option<Admin> {
    let admin = list.require(Subject::Brokers, Admin::connect(kafka, side, runtime))?;
    if let Err(error) = admin.topics(WAIT) {
        let remedy = if error.is_denied() {
            "the credentials"
        } else {
            "bootstrap.servers and security.protocol"
        };
        list.fail(
            Subject::Brokers,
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
        Subject::Brokers,
        &format!("{} answers the {client}", kafka.brokers(side)),
    );
    Some(admin)
}

/// The topic's partition count and, if the ACLs allow it, its settings.
fn check_exists(
    list: &mut Checklist,
    admin: &Admin,
    role: TopicRole,
    topic: &str,
) -> Option<(u32, Option<TopicConfig>)> {
    let count = list.require(role.into(), require_topic(admin, role, topic, WAIT))?;
    let found = visible_configs(admin, &[topic], WAIT).remove(topic);
    let limit = found.map_or("size limit not visible to us".into(), |found| {
        format!(
            "up to {} bytes a batch",
            grouped(found.limit.max_message_bytes as u64)
        )
    });
    list.pass(
        role.into(),
        &format!(
            "{topic}: {count} partition{}, {limit}",
            if count == 1 { "" } else { "s" }
        ),
    );
    Some((count, found))
}

/// Checks a topic that the pipeline writes, and returns its partition count.
fn check_destination(
    list: &mut Checklist,
    admin: &Admin,
    role: TopicRole,
    new: &NewTopic<'_>,
    input_limit: usize,
) -> Option<u32> {
    let topic = new.name;
    if admin.partitions(topic, WAIT) == Ok(None) {
        return new
            .partitions
            .filter(|_| creation::check(list, role.into(), admin, new));
    }
    let (count, found) = check_exists(list, admin, role, topic)?;
    if let Some(found) = found {
        check_settings(list, role, topic, found, input_limit);
    }
    Some(count)
}

fn check_settings(
    list: &mut Checklist,
    role: TopicRole,
    topic: &str,
    found: TopicConfig,
    input_limit: usize,
) {
    list.require(role.into(), refuse_compacted([(&topic.to_owned(), &found)]));
    if found.limit.max_message_bytes < input_limit {
        let harm = if role == TopicRole::Output {
            "become dead letters"
        } else {
            "be kept in parts"
        };
        let remedy = format!("raise its max.message.bytes above {input_limit}");
        list.warn(
            role.into(),
            &format!("{topic} takes less than the input, so large records will {harm}; {remedy}"),
        );
    }
}

/// Returns the count that the configured output topic is pinned to.
fn check_contracts(
    list: &mut Checklist,
    store: Option<ContractStore<'_>>,
    terms: &Terms,
    configured: &str,
    outputs: &BTreeMap<String, Option<u32>>,
) -> Option<u32> {
    let Some(store) = store else {
        list.warn(
            Subject::Contract,
            "switched off, so nothing stops the settings from drifting",
        );
        return None;
    };
    let contracts = list.require(Subject::Contract, store.read())?;
    if let Some(warning) = store.retention_warning() {
        list.warn(Subject::Contract, &warning);
    }
    // The contract of a deleted topic still applies.
    let named = terms.named(&contracts).into_iter();
    let mut all: BTreeMap<_, _> = named.map(|stored| (stored.topic, None)).collect();
    all.extend(outputs.clone());
    let mut pinned = None;
    for (topic, count) in &all {
        let is_configured = topic == configured;
        let Some(stored) = list.require(Subject::Contract, contracts.get::<Contract>(topic))?
        else {
            if is_configured {
                list.pass(
                    Subject::Contract,
                    &format!("none yet for {topic}; the first run stores these settings"),
                );
            }
            continue;
        };
        if let Err(conflict) = stored.admit(&terms.contract(topic, *count)) {
            if is_configured || terms.names(&stored) {
                list.fail(Subject::Contract, conflict);
            } else {
                let harm = "so records that the template sends there will become dead letters";
                list.warn(
                    Subject::Contract,
                    &format!("{topic} belongs to another output, {harm}"),
                );
            }
            continue;
        }
        if let Some(pinned) = stored.partitions
            && let Some(count) = *count
            && pinned != count
        {
            let remedy = "`lakekey contract replace` takes the others into use";
            list.warn(
                Subject::Contract,
                &format!("{topic} has {count} partitions, of which {pinned} are used; {remedy}"),
            );
        }
        if is_configured {
            list.pass(
                Subject::Contract,
                &format!("{topic} matches what was stored {}", stored.written_at),
            );
            pinned = stored.partitions;
        }
    }
    pinned
}
