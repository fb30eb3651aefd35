//! librdkafka properties: the user's, our defaults under them, and what the guarantees fix.

use std::collections::BTreeMap;
use std::time::Duration;

use lakekey_core::{java, text};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use super::msk;
use super::security::{self, Secrets};

pub(super) type Properties = BTreeMap<String, String>;

/// A property that a guarantee rests on: the values that keep it (ours first), and the reason.
struct Fixed(&'static str, &'static [&'static str], &'static str);

const OWN_COMMITS: &str = "an offset may be committed only once its record is acknowledged";

const FIXED_FOR_CONSUMER: &[Fixed] = &[
    Fixed("enable.auto.commit", &["false"], OWN_COMMITS),
    Fixed("enable.auto.offset.store", &["false"], OWN_COMMITS),
    Fixed(
        "isolation.level",
        &["read_committed"],
        "aborted input would be forwarded",
    ),
    Fixed(
        "auto.offset.reset",
        &["earliest", "smallest", "beginning"],
        "records would be skipped; to begin a new group elsewhere, set `start` in [input]",
    ),
    Fixed(
        "enable.partition.eof",
        &["true"],
        "lakekey needs to know when it has caught up",
    ),
    Fixed("group.id", &[], "the group is set by `group` in [input]"),
];

const FIXED_FOR_PRODUCER: &[Fixed] = &[
    Fixed(
        "acks",
        &["all", "-1"],
        "an acknowledged record could be lost",
    ),
    Fixed(
        "enable.idempotence",
        &["true"],
        "retries would repeat and reorder records",
    ),
    Fixed("delivery.report.only.error", &["false"], OWN_COMMITS),
    Fixed(
        "enable.gapless.guarantee",
        &[],
        "lakekey sets it to suit the guarantee",
    ),
    Fixed(
        "transactional.id",
        &[],
        "each producer needs its own; set `guarantee` and `instance_id` in [output] instead",
    ),
];

/// Under Kafka 4's consumer protocol, the broker has settings of its own for these.
const OF_CLASSIC_GROUPS: [&str; 3] = [
    "session.timeout.ms",
    "heartbeat.interval.ms",
    "partition.assignment.strategy",
];

/// Second names of properties, with the name used here.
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

/// librdkafka's own `message.max.bytes`.
const DEFAULT_MESSAGE_BYTES: usize = 1_000_000;

/// Offered when a name is unknown. librdkafka cannot list its own.
const COMMON_NAMES: &str = "batch.size bootstrap.servers client.id client.rack compression.type \
    fetch.max.bytes group.instance.id heartbeat.interval.ms linger.ms max.poll.interval.ms \
    message.max.bytes sasl.mechanism sasl.password sasl.username security.protocol \
    session.timeout.ms ssl.ca.location ssl.certificate.location ssl.key.location ssl.key.password";

/// The user's properties: `[kafka]`, `[input.kafka]` and `[output.kafka]`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings {
    pub common: Properties,
    pub consumer: Properties,
    pub producer: Properties,
}

/// Which end of the pipe a client talks to. The two may differ in credentials or even in cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Input,
    /// Also holds the dead letters and the contract.
    Output,
}

/// How a producer delivers.
#[derive(Debug, Clone, Default)]
pub(crate) struct Delivery {
    pub transactional_id: Option<String>,
    /// The largest batch that the topics are known to take.
    pub max_batch_bytes: usize,
    /// How many partitions it writes, or `None` if there may be any number.
    pub partitions: Option<u32>,
}

impl Delivery {
    /// A broker gets five batches in a round trip, so over a long one each has to be full. But a
    /// queue longer than that only costs cache misses.
    fn queue_length(&self) -> u32 {
        let batches = self.partitions.unwrap_or(u32::MAX).clamp(20, 100);
        1000 * batches
    }
}

impl Settings {
    pub(super) fn of(&self, side: Side) -> Properties {
        let overrides = match side {
            Side::Input => &self.consumer,
            Side::Output => &self.producer,
        };
        let canonical = |name: &str| {
            // librdkafka takes any topic-level property with this prefix too.
            let bare = name
                .strip_prefix("topic.")
                .filter(|rest| !rest.starts_with(['m', 'b']));
            let name = bare.unwrap_or(name);
            ALIASES
                .iter()
                .find(|(alias, _)| *alias == name)
                .map_or(name, |a| a.1)
                .to_owned()
        };
        self.common
            .iter()
            .chain(overrides)
            .map(|(n, v)| (canonical(n), v.clone()))
            .collect()
    }

    /// For one of many consumers. A fetch still returns as soon as there is a record.
    pub(crate) fn with_long_polls(&self) -> Self {
        let mut settings = self.clone();
        (settings.common.entry("fetch.wait.max.ms".into())).or_insert("1000".into());
        settings
    }

    pub(crate) fn brokers(&self, side: Side) -> String {
        self.of(side)
            .remove("bootstrap.servers")
            .unwrap_or_default()
    }

    /// Refuses what librdkafka does not know, and what would void a guarantee.
    pub(crate) fn validate(&self, exactly_once: bool) -> Result<(), String> {
        for (side, fixed) in [
            (Side::Input, FIXED_FOR_CONSUMER),
            (Side::Output, FIXED_FOR_PRODUCER),
        ] {
            let properties = self.of(side);
            if self.brokers(side).is_empty() {
                return Err("\"bootstrap.servers\" in [kafka] is required".into());
            }
            for Fixed(name, allowed, reason) in fixed {
                let Some(value) = properties.get(*name) else {
                    continue;
                };
                if !allowed
                    .iter()
                    .any(|allowed| allowed.eq_ignore_ascii_case(value))
                {
                    return Err(format!(
                        "remove the Kafka property {name} = {value:?}: {reason}"
                    ));
                }
            }
            if has_new_protocol(&properties)
                && let Some(name) = OF_CLASSIC_GROUPS
                    .iter()
                    .find(|n| properties.contains_key(**n))
            {
                return Err(format!(
                    "remove the Kafka property {name}: with group.protocol = \"consumer\" the \
                     broker decides it"
                ));
            }
            security::check(&properties)?;
            self.msk_region(side)?;
            client_config(properties)
                .create_native_config()
                .map_err(|e| self.explain(&e))?;
        }
        if exactly_once && self.brokers(Side::Input) != self.brokers(Side::Output) {
            return Err(
                "exactly-once needs the input and the output on one cluster, but their \
                        bootstrap.servers differ"
                    .into(),
            );
        }
        Ok(())
    }

    /// The region to sign for, if that side's clients log in by AWS IAM.
    pub(super) fn msk_region(&self, side: Side) -> Result<Option<String>, String> {
        let is_msk = security::uses_msk_iam(&self.of(side));
        is_msk.then(|| msk::region(&self.brokers(side))).transpose()
    }

    /// For a client that only asks questions.
    pub(super) fn connection(&self, side: Side) -> ClientConfig {
        let mut properties = self.with_defaults(side, "");
        fit_message_limit(&mut properties);
        properties.remove("group.instance.id");
        client_config(properties)
    }

    /// For a consumer. `member` tells the workers of one static member apart; a consumer without
    /// one never joins the group.
    pub(super) fn consumer(&self, side: Side, group: &str, member: Option<usize>) -> ClientConfig {
        let mut properties = self.with_defaults(side, include_str!("tuning/consumer.properties"));
        fix(&mut properties, FIXED_FOR_CONSUMER);
        properties.insert("group.id".into(), group.into());
        let is_classic = !has_new_protocol(&properties);
        if is_classic {
            (properties.entry("partition.assignment.strategy".into()))
                .or_insert("cooperative-sticky".into());
        }
        // Unlike Java's client, librdkafka would pass on a damaged batch.
        (properties.entry("check.crcs".into())).or_insert("true".into());
        // A group sees a new partition only when its leader refreshes the metadata.
        (properties.entry("topic.metadata.refresh.interval.ms".into())).or_insert("10000".into());
        // A replay that was killed keeps its partitions from the next one for a whole session.
        if is_classic && side == Side::Output && !properties.contains_key("heartbeat.interval.ms") {
            (properties.entry("session.timeout.ms".into())).or_insert("10000".into());
        }
        fit_message_limit(&mut properties);
        if let (Some(id), Some(member)) = (properties.remove("group.instance.id"), member) {
            properties.insert("group.instance.id".into(), format!("{id}-{member}"));
        }
        client_config(properties)
    }

    pub(super) fn producer(&self, delivery: &Delivery) -> ClientConfig {
        let mut properties =
            self.with_defaults(Side::Output, include_str!("tuning/producer.properties"));
        fix(&mut properties, FIXED_FOR_PRODUCER);
        let wanted = properties
            .get("batch.size")
            .and_then(|size| size.parse().ok());
        let batch_size = delivery.max_batch_bytes.min(wanted.unwrap_or(usize::MAX));
        properties.insert("batch.size".into(), batch_size.to_string());
        let mut default = |name: &str, value: String| {
            properties.entry(name.into()).or_insert(value);
        };
        // A record's size counts after compression, and the client would judge it before.
        default("message.max.bytes", "100000000".into());
        default(
            "queue.buffering.max.messages",
            delivery.queue_length().to_string(),
        );
        match &delivery.transactional_id {
            Some(id) => {
                default("transactional.id", id.clone());
                default(
                    "transaction.timeout.ms",
                    self.transaction_timeout().as_millis().to_string(),
                );
                // The first write of each transaction waits out the end of the one before.
                default("retry.backoff.ms", "10".into());
            }
            None => {
                // After a refused batch, later records must not overtake it.
                default("enable.gapless.guarantee", "true".into());
                default("message.timeout.ms", "0".into());
            }
        }
        client_config(properties)
    }

    /// By default no longer than the session, so that a dead instance's transaction has ended by
    /// the time its partitions move.
    pub(crate) fn transaction_timeout(&self) -> Duration {
        let number = |side, name| self.of(side).get(name)?.parse::<u64>().ok();
        let session = number(Side::Input, "session.timeout.ms").unwrap_or(45_000);
        let default = session.clamp(10_000, 30_000);
        Duration::from_millis(number(Side::Output, "transaction.timeout.ms").unwrap_or(default))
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
        security::complete(&mut properties);
        properties
    }

    /// The values that must never be shown.
    pub(super) fn secrets(&self) -> Secrets {
        Secrets::among(
            [&self.common, &self.consumer, &self.producer]
                .into_iter()
                .flatten(),
        )
    }

    /// Why a client could not be made. The error's own text would show the property's value.
    pub(super) fn explain(&self, error: &KafkaError) -> String {
        let message = match error {
            KafkaError::ClientConfig(_, problem, name, _) if problem.starts_with("No such") => {
                let advice = match text::nearest(name, COMMON_NAMES.split(' ')) {
                    Some(nearest) => format!("did you mean \"{nearest}\"?"),
                    None => "the names are librdkafka's, not the Java client's".into(),
                };
                format!("unknown Kafka property \"{name}\"; {advice}")
            }
            KafkaError::ClientConfig(_, problem, name, _) => {
                format!("Kafka property \"{name}\": {problem}")
            }
            other => other.to_string(),
        };
        self.secrets().hide(&message)
    }
}

/// For the manual: each fixed property, its value if it has one, and the reason.
#[cfg(test)]
pub(crate) fn fixed_properties() -> impl Iterator<Item = [&'static str; 3]> {
    let all = FIXED_FOR_CONSUMER.iter().chain(FIXED_FOR_PRODUCER);
    all.map(|Fixed(name, allowed, reason)| [*name, allowed.first().unwrap_or(&""), reason])
}

pub(super) fn is(properties: &Properties, name: &str, value: &str) -> bool {
    (properties.get(name)).is_some_and(|given| given.eq_ignore_ascii_case(value))
}

fn has_new_protocol(properties: &Properties) -> bool {
    is(properties, "group.protocol", "consumer")
}

fn fix(properties: &mut Properties, fixed: &[Fixed]) {
    for Fixed(name, allowed, _) in fixed {
        match allowed.first() {
            Some(value) => properties.insert((*name).into(), (*value).into()),
            None => properties.remove(*name),
        };
    }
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

fn client_config(properties: Properties) -> ClientConfig {
    let is_debugging = properties.contains_key("debug");
    let mut config: ClientConfig = properties.into_iter().collect();
    config.set_log_level(if is_debugging {
        RDKafkaLogLevel::Debug
    } else {
        RDKafkaLogLevel::Warning
    });
    config
}

#[cfg(test)]
mod tests {
    use rdkafka::consumer::BaseConsumer;
    use rdkafka::producer::BaseProducer;

    use super::*;

    fn settings(pairs: &[(&str, &str)]) -> Settings {
        let all = [("bootstrap.servers", "127.0.0.1:1")].iter().chain(pairs);
        let common = all
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        Settings {
            common,
            ..Settings::default()
        }
    }

    #[test]
    fn refuses_overrides_that_void_a_guarantee_under_any_name() {
        for pair in [
            ("acks", "1"),
            ("request.required.acks", "0"),
            ("topic.request.required.acks", "1"),
            ("enable.idempotence", "false"),
            ("enable.auto.commit", "true"),
            ("isolation.level", "read_uncommitted"),
            ("auto.offset.reset", "latest"),
            ("transactional.id", "shared"),
        ] {
            let error = settings(&[pair]).validate(false).unwrap_err();
            assert!(
                error.starts_with("remove the Kafka property"),
                "{pair:?}: {error}"
            );
        }
        assert_eq!(
            settings(&[("acks", "-1"), ("linger.ms", "1")]).validate(true),
            Ok(())
        );
    }

    #[test]
    fn an_alias_overrides_our_default() {
        let config = settings(&[("queue.buffering.max.ms", "99")]).producer(&Delivery::default());
        assert_eq!(config.get("linger.ms"), Some("99"));
    }

    #[test]
    fn every_client_starts_with_a_small_fetch_beside_a_large_message_limit() {
        let limits = [
            ("fetch.max.bytes", "65536"),
            ("message.max.bytes", "5000000"),
        ];
        for settings in [settings(&limits), settings(&limits[..1])] {
            for config in [
                settings.consumer(Side::Input, "group", None),
                settings.connection(Side::Input),
                settings.connection(Side::Output),
            ] {
                assert_eq!(config.create::<BaseConsumer>().err(), None);
            }
            let producer = settings.producer(&Delivery {
                transactional_id: None,
                max_batch_bytes: 1,
                partitions: Some(1),
            });
            assert_eq!(producer.create::<BaseProducer>().err(), None);
        }
    }

    #[test]
    fn a_misspelt_property_gets_a_suggestion_and_keeps_its_value_hidden() {
        let error = settings(&[("sasl.pasword", "hunter2")])
            .validate(false)
            .unwrap_err();
        assert!(error.contains("did you mean \"sasl.password\"") && !error.contains("hunter2"));
    }

    #[test]
    fn oauth_without_a_token_source_is_refused() {
        let error = settings(&[("sasl.mechanisms", "OAUTHBEARER")])
            .validate(false)
            .unwrap_err();
        assert!(error.contains("oidc"));
    }

    #[test]
    fn msk_iam_becomes_oauthbearer_and_refuses_what_would_be_ignored() {
        let iam = [
            (
                "bootstrap.servers",
                "b-1.x.c2.kafka.eu-west-1.amazonaws.com:9098",
            ),
            ("sasl.mechanisms", "AWS_MSK_IAM"),
        ];
        assert_eq!(settings(&iam).validate(true), Ok(()));
        assert_eq!(
            settings(&iam).msk_region(Side::Output),
            Ok(Some("eu-west-1".into()))
        );
        let config = settings(&iam).connection(Side::Input);
        let chosen = ["sasl.mechanism", "security.protocol"].map(|name| config.get(name));
        assert_eq!(chosen, [Some("OAUTHBEARER"), Some("SASL_SSL")]);

        let with_role = settings(&[iam[0], iam[1], ("sasl.jaas.config", "awsRoleArn=x")]);
        assert!(
            with_role
                .validate(false)
                .unwrap_err()
                .contains("AWS_PROFILE")
        );
    }

    #[test]
    fn the_consumer_protocol_gets_none_of_the_classic_ones_settings() {
        let protocol = ("group.protocol", "consumer");
        for side in [Side::Input, Side::Output] {
            let config = settings(&[protocol]).consumer(side, "group", Some(0));
            assert_eq!(config.create::<BaseConsumer>().err(), None);
        }
        let error = settings(&[protocol, ("session.timeout.ms", "9000")]).validate(false);
        assert!(error.unwrap_err().contains("the broker decides"));
    }

    #[test]
    fn exactly_once_cannot_span_two_clusters() {
        let mut settings = settings(&[]);
        settings
            .producer
            .insert("bootstrap.servers".into(), "127.0.0.1:2".into());
        assert_eq!(settings.validate(false), Ok(()));
        assert!(settings.validate(true).unwrap_err().contains("one cluster"));
    }

    #[test]
    fn the_client_is_built_with_every_promised_feature() {
        let built = ClientConfig::new().create_native_config().unwrap();
        let features = built.get("builtin.features").unwrap();
        for feature in [
            "ssl",
            "sasl_plain",
            "sasl_scram",
            "oidc",
            "gzip",
            "snappy",
            "lz4",
            "zstd",
        ] {
            assert!(
                features.split(',').any(|built| built == feature),
                "{feature} in {features}"
            );
        }
    }
}
