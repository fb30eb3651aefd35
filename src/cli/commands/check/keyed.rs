//! The checks of keyed rows: that the registry will take their schema, and that offsets order them.

use std::ops::ControlFlow;

use lakekey_core::enrich::{Named, OFFSET_ADVICE, Rules, offset_in_keyed_row};
use lakekey_core::framing::{Framing, Part};
use lakekey_core::text::grouped;

use super::Checklist;
use crate::config::TopicsConfig;
use crate::error::Error;
use crate::kafka::{Cluster, InputRecord, KafkaError, Partition, REQUEST_TIMEOUT, Scan};
use crate::registry::{KeyedSchemas, Prospect, Registry};

/// About how many of the output's newest records are read.
const SAMPLE: i64 = 100;

/// Asks about the keyed rows of each input's latest schema, and registers nothing.
pub(super) fn check_subject(
    list: &mut Checklist,
    topics: &TopicsConfig,
    rules: &Rules,
    registry: &Registry,
) {
    let Some(form) = rules.settings().keyed_form() else {
        return;
    };
    let (output, subject) = (
        &topics.output.topic,
        registry.value_subject(&topics.output.topic),
    );
    if rules.settings().template.is_some() {
        return list.skip(
            "keyed rows",
            "each topic of the template gets a subject of its own",
        );
    }
    let schemas = KeyedSchemas::new(registry, form, &topics.inputs);
    for input in &topics.inputs {
        // A failure here has been listed already.
        let Ok(Some((id, _))) = registry.latest(&registry.value_subject(input)) else {
            continue;
        };
        let (topic, part) = (input.as_str(), Part::Value);
        match schemas.prospect(output, Named { id, topic, part }) {
            Ok(Prospect::NewSubject) => list.pass("keyed rows", &format!("the first run registers {subject}")),
            Ok(Prospect::Compatible) => list.pass("keyed rows", &format!("{subject} takes the rows of schema {id}")),
            Ok(Prospect::Untested) => list.skip("keyed rows", &format!("this registry cannot try a schema against {subject}")),
            Ok(Prospect::Incompatible) => list.fail(
                "keyed rows",
                Error::Failed(format!(
                    "the compatibility rule of {subject} refuses the rows of schema {id}, which would \
                     stop the run; give it the input subject's rule, or choose a new output topic"
                )),
            ),
            Err(why) => list.warn("keyed rows", &format!("{subject} could not be tested: {why}")),
        }
    }
}

/// Says when the column `field` does not order a key's events. The sample of records says more.
pub(super) fn check_offsets(
    list: &mut Checklist,
    (field, framing): (&str, Framing),
    topics: &TopicsConfig,
    [input, output]: [&Cluster; 2],
    group: &str,
) {
    let highest = highest_offset(input, &topics.inputs);
    let written = highest_written(output, &topics.output.topic, group, framing);
    let fault = match (highest, written) {
        (Ok(highest), Ok(Some(written))) if written > highest => format!(
            "the output holds {field} {}, which the input has not reached, so it was written from \
             another topic, and the table would ignore newer events",
            grouped(written.unsigned_abs())
        ),
        _ if topics.inputs.len() > 1 => format!(
            "there are several input topics, and {field} does not order a key that is in two of them"
        ),
        _ => {
            let detail = format!(
                "by {field}, while each key stays in one partition of this very topic\nbefore \
                 partitions are added or the topic is replaced, {OFFSET_ADVICE}"
            );
            return list.pass("ordering", &detail);
        }
    };
    list.warn("ordering", &format!("{fault}; {OFFSET_ADVICE}"));
}

fn highest_offset(cluster: &Cluster, topics: &[String]) -> Result<i64, KafkaError> {
    let mut partitions = Vec::new();
    for topic in topics {
        let count = cluster.partitions(topic, REQUEST_TIMEOUT)?;
        partitions.extend(Partition::all(topic, count.unwrap_or(0)));
    }
    let ends = cluster.ends(&partitions, REQUEST_TIMEOUT)?;
    Ok(ends.values().max().map_or(i64::MAX, |end| end - 1))
}

fn highest_written(
    cluster: &Cluster,
    topic: &str,
    group: &str,
    framing: Framing,
) -> Result<Option<i64>, KafkaError> {
    let mut scan = Scan::of_topics(cluster, &[topic.into()], group)?;
    scan.keep_newest(SAMPLE);
    let mut highest = None;
    scan.for_each(|record| {
        highest = highest.max(offset_in_keyed_row(
            framing,
            &record.message(record.origin(topic)),
        ));
        ControlFlow::<()>::Continue(())
    })?;
    Ok(highest)
}
