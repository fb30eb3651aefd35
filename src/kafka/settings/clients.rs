//! The full configuration of each kind of client.

use lakekey_core::java;
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;

use super::fixed;
use super::user::{KafkaSettings, Side, uses_consumer_protocol};
use crate::kafka::auth::login;
use crate::kafka::types::Properties;

/// librdkafka's own `message.max.bytes`.
pub(crate) const DEFAULT_MESSAGE_BYTES: usize = 1_000_000;

/// How a producer delivers.
#[derive(Debug, Clone, Default)]
pub(crate) struct Delivery {
    pub transactional_id: Option<String>,
    /// The largest batch that the topics are known to take.
    pub max_batch_bytes: usize,
    /// How many partitions it writes, or `None` if there may be any number.
    pub partitions: Option<u32>,
    /// Whether a retry may write a duplicate. Allowing it saves the wait for a producer id.
    pub may_repeat: bool,
}

impl Delivery {
    /// Only five batches are in flight to a broker, so on a slow link the queue must fill each of
    /// them. A longer queue only adds cache misses.
    fn queue_length(&self) -> u32 {
        let batches = self.partitions.unwrap_or(u32::MAX).clamp(20, 100);
        1000 * batches
    }
}

impl KafkaSettings {
    /// The configuration of a client that neither consumes nor produces.
    pub(crate) fn connection(&self, side: Side) -> ClientConfig {
        let mut properties = self.with_defaults(side, "");
        fit_message_limit(&mut properties);
        properties.remove("group.instance.id");
        client_config(properties)
    }

    /// The configuration of a consumer. `member` is appended to `group.instance.id`, so that each
    /// worker has its own. It is `None` for a consumer that never joins the group.
    pub(crate) fn consumer(&self, side: Side, group: &str, member: Option<usize>) -> ClientConfig {
        let mut properties =
            self.with_defaults(side, include_str!("../tuning/consumer.properties"));
        fixed::apply(&mut properties, fixed::FOR_CONSUMER);
        properties.insert("group.id".into(), group.into());
        let is_classic = !uses_consumer_protocol(&properties);
        if is_classic {
            set_default(
                &mut properties,
                "partition.assignment.strategy",
                "cooperative-sticky",
            );
        }
        // Unlike Java's client, librdkafka would pass on a damaged batch.
        set_default(&mut properties, "check.crcs", "true");
        // A group sees a new partition only when its leader refreshes the metadata.
        set_default(
            &mut properties,
            "topic.metadata.refresh.interval.ms",
            "10000",
        );
        // A killed replay blocks the next one for a whole session, so keep its session short.
        if is_classic && side == Side::Output && !properties.contains_key("heartbeat.interval.ms") {
            set_default(&mut properties, "session.timeout.ms", "10000");
        }
        fit_message_limit(&mut properties);
        if let (Some(id), Some(member)) = (properties.remove("group.instance.id"), member) {
            properties.insert("group.instance.id".into(), format!("{id}-{member}"));
        }
        client_config(properties)
    }

    pub(crate) fn producer(&self, delivery: &Delivery) -> ClientConfig {
        let mut properties =
            self.with_defaults(Side::Output, include_str!("../tuning/producer.properties"));
        fixed::apply(&mut properties, fixed::FOR_PRODUCER);
        let wanted = properties
            .get("batch.size")
            .and_then(|size| size.parse().ok());
        let batch_size = delivery.max_batch_bytes.min(wanted.unwrap_or(usize::MAX));
        properties.insert("batch.size".into(), batch_size.to_string());
        let session = self.safe_session().as_millis();
        // librdkafka refuses a linger that outlasts `message.timeout.ms`.
        if let Some(linger) = properties.get_mut("linger.ms")
            && linger
                .parse()
                .is_ok_and(|ms: f64| ms > session as f64 / 2.0)
        {
            *linger = (session / 2).to_string();
        }
        // The broker limits the compressed size, but the client checks the uncompressed size.
        set_default(&mut properties, "message.max.bytes", 100_000_000);
        let queue_length = delivery.queue_length();
        set_default(
            &mut properties,
            "queue.buffering.max.messages",
            queue_length,
        );
        self.set_guarantee(&mut properties, delivery);
        client_config(properties)
    }

    fn set_guarantee(&self, properties: &mut Properties, delivery: &Delivery) {
        if delivery.may_repeat {
            properties.insert("enable.idempotence".into(), "false".into());
        }
        match &delivery.transactional_id {
            Some(id) => {
                set_default(properties, "transactional.id", id);
                let timeout = self.transaction_timeout().as_millis();
                set_default(properties, "transaction.timeout.ms", timeout);
                // Each transaction's first write is retried until the previous one has ended.
                set_default(properties, "retry.backoff.ms", 10);
            }
            None if delivery.may_repeat => set_default(properties, "max.in.flight", 1),
            None => {
                // After a refused batch, later records must not overtake it.
                set_default(properties, "enable.gapless.guarantee", true);
                // After the process was frozen, the client must not send records of partitions
                // that have moved. In an outage the worker gives up before this timeout.
                let session = self.safe_session().as_millis();
                set_default(properties, "message.timeout.ms", session);
            }
        }
    }

    fn with_defaults(&self, side: Side, tuning: &str) -> Properties {
        let mut properties = self.of(side);
        let shared = [
            ("client.id", "lakekey"),
            ("allow.auto.create.topics", "false"),
            ("socket.keepalive.enable", "true"),
            ("reconnect.backoff.max.ms", "3000"),
        ];
        let tuned = java::properties::parse(tuning).expect("the tuning files are well formed");
        let shared = shared.map(|(name, value)| (name.into(), value.into()));
        for (name, value) in tuned.into_iter().chain(shared) {
            properties.entry(name).or_insert(value);
        }
        login::complete(&mut properties);
        properties
    }
}

fn set_default(properties: &mut Properties, name: &str, value: impl ToString) {
    properties
        .entry(name.into())
        .or_insert_with(|| value.to_string());
}

/// librdkafka wants a consumer's `message.max.bytes` no higher than its `fetch.max.bytes`. It only
/// sizes a decompression buffer by it, and reads larger records anyway.
fn fit_message_limit(properties: &mut Properties) {
    let fetch_bytes = properties
        .get("fetch.max.bytes")
        .and_then(|n| n.parse().ok());
    let limit = DEFAULT_MESSAGE_BYTES.min(fetch_bytes.unwrap_or(usize::MAX));
    properties.insert("message.max.bytes".into(), limit.to_string());
}

pub(super) fn client_config(properties: Properties) -> ClientConfig {
    let is_debugging = properties.contains_key("debug");
    let mut config: ClientConfig = properties.into_iter().collect();
    config.set_log_level(if is_debugging {
        RDKafkaLogLevel::Debug
    } else {
        RDKafkaLogLevel::Warning
    });
    config
}
