//! The checks that ask the registry, and the worked example.

use std::sync::Arc;

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{ReaderSchema, Rules};
use lakekey_core::route::Address;
use lakekey_core::table::Origin;
use tokio::runtime::Handle;

use super::Checklist;
use crate::error::Error;
use crate::registry::{self, Registry};

/// Checks the registry's settings, without asking it anything.
pub(super) fn connect(
    list: &mut Checklist,
    settings: &registry::Settings,
    runtime: &Handle,
) -> Option<Registry> {
    list.require(
        "configuration",
        Registry::new(settings, runtime.clone()).map_err(Error::Usage),
    )
}

/// Holds each input's latest schema against the fields that the generator reads.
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
        let Some(latest) = list.require("registry", registry.latest(&subject).map_err(remedy))
        else {
            continue;
        };
        if index == 0 {
            list.pass("registry", &format!("{} answers", registry.describe()));
        }
        let Some((id, schema)) = latest else {
            if rules.is_some_and(|r| matches!(r.settings().reader_schema, ReaderSchema::Latest)) {
                list.fail(
                    "registry",
                    Error::Failed(registry::no_reader_schema(&subject)),
                );
                continue;
            }
            let remedy = "`lakekey audit` reads the records themselves";
            list.warn(
                "schema",
                &format!("the registry has no subject {subject}; {remedy}"),
            );
            continue;
        };
        let Some(rules) = rules else {
            continue;
        };
        let findings = rules.review(&schema);
        if !findings.iter().any(|finding| finding.fatal) {
            list.pass(
                "schema",
                &format!("{subject} (schema {id}) suits the key and the path"),
            );
            sample.get_or_insert((topic, schema));
        }
        for finding in findings {
            let message = format!("{subject}: {}", finding.message);
            if finding.fatal {
                list.fail("schema", Error::Failed(message));
            } else {
                list.warn("schema", &message);
            }
        }
    }
    match rules
        .zip(sample)
        .map(|(rules, (topic, schema))| example(list, rules, topic, &schema, partitions))
    {
        Some(Ok(example)) => list.pass("example", &example),
        Some(Err(why)) => list.skip("example", &format!("a made-up record gives no key: {why}")),
        None => list.skip("example", "no usable schema"),
    }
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
            "output",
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
