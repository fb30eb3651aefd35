//! Logs what a pipeline is about to do, and warns of risky settings.

use super::pipeline::Pipeline;
use crate::kafka::Side;
use crate::registry::Registry;

pub(super) fn announce(pipeline: &Pipeline, registry: &Registry) {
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
    tracing::info!("keys: {}", rules.table().describe());
    let cluster_advice = config
        .kafka
        .event_hubs_advice(config.contract_topic.as_deref());
    for warning in rules.warnings().into_iter().chain(cluster_advice) {
        tracing::warn!("{warning}");
    }
    let unconfirmed = rules.table().unconfirmed_by_table();
    if config.table.hudi.table.is_some() && !unconfirmed.is_empty() {
        tracing::info!(
            "the table agrees, but its file cannot confirm: {}",
            unconfirmed.join(", ")
        );
    }
    if config.contract_topic.is_none() {
        tracing::warn!(
            "the contract is off: nothing stops a change of settings or of the partition count \
             from changing keys or routes, and no stop, schema or offset is remembered beyond what \
             the brokers keep for the group"
        );
    }
}
