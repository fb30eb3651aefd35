//! Checks the schema of JSON input, which comes from a file or from the records themselves.

use lakekey_core::convert::JsonSample;
use lakekey_core::enrich::Rules;

use super::changes::list_connector_settings;
use super::findings::{Checklist, Subject};
use super::schemas;
use crate::error::Error;
use crate::scan::TopicSampler;

/// `sampler` is `None` if the brokers cannot be asked.
pub(super) fn check(
    list: &mut Checklist,
    inputs: &[String],
    rules: &Rules,
    sampler: Option<&TopicSampler<'_>>,
    partitions: Option<u32>,
) {
    let mut usable = None;
    let mut is_debezium = false;
    if let Some(schema) = rules.json_schema() {
        is_debezium = schema.is_from_debezium();
        usable = schemas::review(list, rules, "[input] schema", "", schema)
            .then(|| (&inputs[0], schema.clone()));
    }
    for topic in inputs {
        // The other checks report a topic that cannot be read, and a schema that cannot be used.
        let Some(sample) = sampler.and_then(|sampler| sampler.json(topic).ok()) else {
            continue;
        };
        if let Ok(Some(types)) = sample.embedded_types() {
            is_debezium |= types.schema().is_from_debezium();
            if schemas::review(
                list,
                rules,
                &format!("the schema in {topic}"),
                "",
                types.schema(),
            ) {
                usable.get_or_insert((topic, types.schema().clone()));
            }
        }
        check_members(list, topic, rules, &sample);
    }
    schemas::show_example(list, rules, usable, partitions);
    if is_debezium {
        list_connector_settings(list, rules);
    }
}

fn check_members(list: &mut Checklist, topic: &str, rules: &Rules, sample: &JsonSample) {
    let Some(types) = &rules.settings().json_types else {
        if 2 * sample.without_schema > sample.objects {
            let schema = sample.rows.schema("Row").schema;
            let why = format!(
                "the JSON in {topic} has no schema of its own; save this one, and name it with [input] schema:\n{schema}"
            );
            list.fail(Subject::Schema, Error::Failed(why));
        }
        return;
    };
    if let Some(wider) = sample
        .rows
        .widen(types.text())
        .filter(|_| !types.schema().looks_like_debezium())
    {
        let guesses = wider.guesses.join("\n");
        let warning = format!(
            "{topic} has members that the schema lacks, and the writer will drop them. This schema \
             takes them, here and in the writer:\n{}{guesses}",
            wider.schema
        );
        list.warn(Subject::Schema, &warning);
    }
}
