//! Checks the inputs' latest schemas, and shows the keys of a made-up record.

use std::sync::Arc;

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{ReaderSchema, Rules};
use lakekey_core::route::Address;
use lakekey_core::table::Origin;

use super::findings::{Checklist, Subject};
use crate::error::Error;
use crate::registry::{self, Registry};

/// Checks that each input's latest schema has the fields that the key generator reads.
pub(super) fn check(
    list: &mut Checklist,
    inputs: &[String],
    rules: Option<&Rules>,
    registry: &Registry,
    partitions: Option<u32>,
) {
    let mut sample = None;
    for (index, topic) in inputs.iter().enumerate() {
        let subject = registry.value_subject(topic);
        let remedy = |why| {
            Error::Failed(format!(
                "{why}\ncheck the url and the credentials under [registry]"
            ))
        };
        let Some(latest) =
            list.require(Subject::Registry, registry.latest(&subject).map_err(remedy))
        else {
            continue;
        };
        if index == 0 {
            list.pass(
                Subject::Registry,
                &format!("{} answers", registry.describe()),
            );
        }
        let Some((id, schema)) = latest else {
            if rules.is_some_and(|r| matches!(r.settings().reader_schema, ReaderSchema::Latest)) {
                list.fail(
                    Subject::Registry,
                    Error::Failed(registry::no_reader_schema(&subject)),
                );
                continue;
            }
            let remedy = "`lakekey audit` reads the records themselves";
            list.warn(
                Subject::Schema,
                &format!("the registry has no subject {subject}; {remedy}"),
            );
            continue;
        };
        let Some(rules) = rules else {
            continue;
        };
        if review(list, rules, &subject, &format!(" (schema {id})"), &schema) {
            sample.get_or_insert((topic, schema));
        }
    }
    match rules {
        Some(rules) => show_example(list, rules, sample, partitions),
        None => list.skip(Subject::Example, "no usable schema"),
    }
}

/// `usable` is an input topic, with a schema whose records can get keys.
pub(super) fn show_example(
    list: &mut Checklist,
    rules: &Rules,
    usable: Option<(&String, Arc<Schema>)>,
    partitions: Option<u32>,
) {
    let Some((topic, schema)) = usable else {
        return list.skip(Subject::Example, "no usable schema");
    };
    match example(list, rules, topic, &schema, partitions) {
        Ok(example) => list.pass(Subject::Example, &example),
        Err(why) => list.skip(
            Subject::Example,
            &format!("a made-up record gives no key: {why}"),
        ),
    }
}

/// Reports the findings on one schema, and returns whether its records can get keys.
pub(super) fn review(
    list: &mut Checklist,
    rules: &Rules,
    subject: &str,
    version: &str,
    schema: &Arc<Schema>,
) -> bool {
    let findings = rules.review(schema);
    let is_usable = !findings.iter().any(|finding| finding.fatal);
    if is_usable {
        list.pass(
            Subject::Schema,
            &format!("{subject}{version} suits the key and the path"),
        );
    }
    for finding in findings {
        let message = format!("{subject}: {}", finding.message);
        if finding.fatal {
            list.fail(Subject::Schema, Error::Failed(message));
        } else {
            list.warn(Subject::Schema, &message);
        }
    }
    is_usable
}

/// The key, path and route of a record made up from the schema.
fn example(
    list: &mut Checklist,
    rules: &Rules,
    topic: &str,
    schema: &Arc<Schema>,
    partitions: Option<u32>,
) -> Result<String, String> {
    let keys = &rules.example(
        schema,
        Origin {
            topic,
            partition: 0,
            offset: 0,
        },
    )?;
    let mut lines = format!(
        "a made-up record of {topic} gets\n  record key      {}\n  partition path  {}",
        keys.record_key, keys.partition_path
    );
    if let Some(bucket) = keys.bucket {
        lines += &format!("\n  bucket          {bucket}");
    }
    if let Some(template) = &rules.settings().template
        && let Some(level) = template.level_beyond(&keys.partition_path)
    {
        let harm = "so all such records would share one topic";
        let path = &keys.partition_path;
        list.warn(
            Subject::Output,
            &format!("the path {path} has no level {level}, {harm}"),
        );
    }
    if let Some(topic) = rules.template_topic(&keys.partition_path) {
        lines += &format!("\n  output topic    {topic}");
    } else if let Some(count) = partitions {
        let partition = rules.router().partition(Address::of(keys, 0), count);
        lines += &format!("\n  Kafka partition {partition} of {count}");
    }
    Ok(lines)
}
