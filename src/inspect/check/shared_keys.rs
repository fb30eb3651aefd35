//! Looks for record keys that two input topics share, as the topics of two shards do.

use std::collections::BTreeSet;

use lakekey_core::audit::SHARED_KEYS_ADVICE;
use lakekey_core::enrich::{Enricher, Rules, SchemaChanges};
use lakekey_core::text::{counted, printable};

use super::findings::{Checklist, Subject};
use crate::error::Error;
use crate::registry::Registry;
use crate::scan::{Extent, TopicSampler};

/// About how many records are read at each end of a topic.
const SAMPLE: i64 = 2000;

pub(super) fn check(
    list: &mut Checklist,
    sampler: &TopicSampler<'_>,
    registry: &Registry,
    inputs: &[String],
    rules: &Rules,
) {
    if inputs.len() < 2 || list.has_failed(Subject::Input) || list.has_failed(Subject::Records) {
        return;
    }
    let mut earlier: Vec<(&str, BTreeSet<String>)> = Vec::new();
    let mut is_any_shared = false;
    for topic in inputs {
        let Some(keys) = list.require(Subject::Inputs, keys_of(sampler, registry, topic, rules))
        else {
            return;
        };
        // One warning for each topic says enough, however many shards there are.
        let overlap = earlier.iter().find_map(|(other, known)| {
            let mut shared = known.intersection(&keys);
            let example = printable(shared.next()?, 80);
            let count = counted(1 + shared.count() as u64, "record key");
            Some(format!(
                "{other} and {topic} both have {count} of the sample, such as {example}"
            ))
        });
        if let Some(overlap) = overlap {
            is_any_shared = true;
            list.warn(
                Subject::Inputs,
                &format!("the inputs share keys: {overlap}. {SHARED_KEYS_ADVICE}"),
            );
        }
        earlier.push((topic, keys));
    }
    if !is_any_shared {
        let detail = "no record key of a sample is in two topics; `lakekey audit` reads them all";
        list.pass(Subject::Inputs, detail);
    }
}

/// Reads both ends of the topic, because two shards' id sequences may overlap only at their start.
fn keys_of(
    sampler: &TopicSampler<'_>,
    registry: &Registry,
    topic: &str,
    rules: &Rules,
) -> Result<BTreeSet<String>, Error> {
    let mut keys = BTreeSet::new();
    let mut enricher = Enricher::new(rules.clone()).with_schema_changes(SchemaChanges::Ignore);
    for extent in [Extent::Oldest(SAMPLE), Extent::Newest(SAMPLE)] {
        sampler.verdicts(
            topic,
            extent,
            registry,
            rules,
            &mut enricher,
            |_, verdict| {
                if let Some(row) = verdict.forwarded() {
                    keys.extend(row.keys().map(|keys| keys.record_key.clone()));
                }
            },
        )?;
    }
    Ok(keys)
}
