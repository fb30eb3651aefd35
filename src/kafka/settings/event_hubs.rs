//! Azure Event Hubs speaks Kafka's protocol, within limits that two of lakekey's defaults break.

use super::user::{KafkaSettings, Side};

pub(crate) const COMPRESSION_ADVICE: &str = "Azure Event Hubs takes no compression but gzip, so \
    for it set \"compression.type\" to \"none\" or \"gzip\" in [output.kafka]";

impl KafkaSettings {
    /// Warnings about settings that would fail, if the output's brokers look like Event Hubs.
    pub(crate) fn event_hubs_advice(&self, contract_topic: Option<&str>) -> Vec<String> {
        let mut advice = Vec::new();
        let brokers = self.brokers(Side::Output).to_lowercase();
        if !brokers.contains(".servicebus.") {
            return advice;
        }
        let codec = self.of(Side::Output).remove("compression.type");
        if !matches!(
            codec.map(|name| name.to_lowercase()).as_deref(),
            Some("none" | "gzip")
        ) {
            advice.push(COMPRESSION_ADVICE.into());
        }
        if let Some(topic) = contract_topic.filter(|topic| topic.starts_with(['_', '.', '-'])) {
            advice.push(format!(
                "Azure Event Hubs takes no topic named {topic}, since a name must start with a \
                 letter or a digit; set [contract] topic = \"lakekey-contracts\""
            ));
        }
        advice
    }
}
