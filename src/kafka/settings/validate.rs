//! Checks the user's properties before any client is created.

use lakekey_core::text;
use rdkafka::error::KafkaError;

use super::clients::client_config;
use super::fixed;
use super::user::{KafkaSettings, Side, uses_consumer_protocol};
use crate::kafka::auth::login;

/// The properties that the broker decides under Kafka 4's consumer protocol.
const CLASSIC_GROUP_PROPERTIES: [&str; 3] = [
    "session.timeout.ms",
    "heartbeat.interval.ms",
    "partition.assignment.strategy",
];

/// Suggestions for an unknown name, since librdkafka cannot list its properties.
const COMMON_NAMES: &str = "batch.size bootstrap.servers client.id client.rack compression.type \
    fetch.max.bytes group.instance.id heartbeat.interval.ms linger.ms max.poll.interval.ms \
    message.max.bytes sasl.mechanism sasl.password sasl.username security.protocol \
    session.timeout.ms ssl.ca.location ssl.certificate.location ssl.key.location ssl.key.password";

impl KafkaSettings {
    /// Refuses what librdkafka does not know, and what would void a guarantee.
    pub(crate) fn validate(&self, exactly_once: bool) -> Result<(), String> {
        for (side, fixed) in [
            (Side::Input, fixed::FOR_CONSUMER),
            (Side::Output, fixed::FOR_PRODUCER),
        ] {
            let properties = self.of(side);
            if self.brokers(side).is_empty() {
                return Err("\"bootstrap.servers\" in [kafka] is required".into());
            }
            fixed::check(&properties, fixed)?;
            if uses_consumer_protocol(&properties)
                && let Some(name) = CLASSIC_GROUP_PROPERTIES
                    .iter()
                    .find(|n| properties.contains_key(**n))
            {
                return Err(format!(
                    "remove the Kafka property {name}: with group.protocol = \"consumer\" the \
                     broker decides it"
                ));
            }
            login::check(&properties)?;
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

    /// Explains why a client could not be created. librdkafka's own text would show the property's
    /// value.
    pub(crate) fn explain(&self, error: &KafkaError) -> String {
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
