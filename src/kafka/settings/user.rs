//! The properties that the user has set, and what follows from them.

use std::time::Duration;

use crate::kafka::auth::{Secrets, login, msk};
use crate::kafka::types::{Properties, has_value};

/// librdkafka's aliases, each with the name that lakekey uses.
const ALIASES: &[(&str, &str)] = &[
    ("auto.commit.enable", "enable.auto.commit"),
    ("compression.codec", "compression.type"),
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("fetch.message.max.bytes", "max.partition.fetch.bytes"),
    ("metadata.broker.list", "bootstrap.servers"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("request.required.acks", "acks"),
    ("sasl.mechanisms", "sasl.mechanism"),
];

/// The user's properties: `[kafka]`, `[input.kafka]` and `[output.kafka]`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct KafkaSettings {
    pub common: Properties,
    pub consumer: Properties,
    pub producer: Properties,
}

/// Which cluster a client talks to. The two sides may differ in credentials or in brokers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Input,
    /// Also holds the dead letters and the contract.
    Output,
}

impl KafkaSettings {
    /// The properties of one side, under their canonical names.
    pub(crate) fn of(&self, side: Side) -> Properties {
        let overrides = match side {
            Side::Input => &self.consumer,
            Side::Output => &self.producer,
        };
        let all = self.common.iter().chain(overrides);
        all.map(|(name, value)| (canonical_name(name).into(), value.clone()))
            .collect()
    }

    /// Lengthens fetch waits, to keep many idle consumers cheap. A fetch still returns as soon as
    /// there is a record.
    pub(crate) fn with_long_polls(&self) -> Self {
        let mut settings = self.clone();
        settings
            .common
            .entry("fetch.wait.max.ms".into())
            .or_insert("1000".into());
        settings
    }

    pub(crate) fn brokers(&self, side: Side) -> String {
        self.of(side)
            .remove("bootstrap.servers")
            .unwrap_or_default()
    }

    /// The region to sign for, if that side's clients log in by AWS IAM.
    pub(crate) fn msk_region(&self, side: Side) -> Result<Option<String>, String> {
        let is_msk = login::uses_msk_iam(&self.of(side));
        is_msk.then(|| msk::region(&self.brokers(side))).transpose()
    }

    /// By default no longer than the session, so that a dead instance's transaction has ended by
    /// the time its partitions move.
    pub(crate) fn transaction_timeout(&self) -> Duration {
        let number = |side, name| self.of(side).get(name)?.parse::<u64>().ok();
        let session = number(Side::Input, "session.timeout.ms").unwrap_or(45_000);
        let default = session.clamp(10_000, 30_000);
        Duration::from_millis(number(Side::Output, "transaction.timeout.ms").unwrap_or(default))
    }

    /// How long a silent member can be sure that it still owns its partitions.
    pub(crate) fn safe_session(&self) -> Duration {
        let number = |name| self.of(Side::Input).get(name)?.parse::<u64>().ok();
        let session = number("session.timeout.ms").unwrap_or(45_000);
        // Kafka 4's brokers ask for a heartbeat every 5 seconds.
        let heartbeat = number("heartbeat.interval.ms").unwrap_or(5_000);
        Duration::from_millis(session.saturating_sub(heartbeat).max(session / 2))
    }

    /// The values that must never be shown.
    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::among(
            [&self.common, &self.consumer, &self.producer]
                .into_iter()
                .flatten(),
        )
    }
}

fn canonical_name(name: &str) -> &str {
    // librdkafka takes any topic-level property with this prefix too. The prefix is part of the
    // name in `topic.metadata.*` and `topic.blacklist`.
    let name = match name.strip_prefix("topic.") {
        Some(rest) if !rest.starts_with(['m', 'b']) => rest,
        _ => name,
    };
    let alias = ALIASES.iter().find(|(alias, _)| *alias == name);
    alias.map_or(name, |(_, canonical)| canonical)
}

pub(super) fn uses_consumer_protocol(properties: &Properties) -> bool {
    has_value(properties, "group.protocol", "consumer")
}
