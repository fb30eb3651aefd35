//! What Hudi Streamer could not read.

use lakekey_core::framing::Framing;
use lakekey_core::table::hudi::Writer;

use super::Checklist;
use crate::config::{Guarantee, STREAMER_AND_TRANSACTIONS, TableConfig, TopicsConfig};
use crate::error::Error;
use crate::registry::Registry;

/// Streamer's options begin with either.
const PREFIXES: [&str; 2] = ["hoodie.streamer.", "hoodie.deltastreamer."];

/// Where only the options suggest that the writer is Streamer, a fault is a warning.
pub(super) fn check(
    list: &mut Checklist,
    table: &TableConfig,
    topics: &TopicsConfig,
    registry: &Registry,
) {
    let options = &table.hudi.options;
    let option = |rest| {
        PREFIXES
            .iter()
            .find_map(|start| options.get(&format!("{start}{rest}")))
    };
    let is_streamers = |name: &String| {
        PREFIXES.iter().any(|start| name.starts_with(start)) && !name.contains(".keygen.")
    };
    let is_named = table.hudi.writer == Writer::Streamer;
    if !is_named && (table.hudi.writer != Writer::Avro || !options.keys().any(is_streamers)) {
        return;
    }
    let mut faults = Vec::new();
    if topics.output.guarantee == Guarantee::ExactlyOnce {
        faults.push(format!(
            "the options are Streamer's, and {STREAMER_AND_TRANSACTIONS}"
        ));
    }
    if table.enrich.framing != Framing::Confluent {
        let why = "Streamer's stock sources read only Confluent's framing, so it needs a \
                   deserializer and a schema provider for this registry";
        list.warn("writer", why);
    }
    // With keyed rows, what `writer-config` prints replaces these options.
    let urls = [
        "schemaprovider.registry.url",
        "schemaprovider.registry.targetUrl",
    ]
    .map(option);
    for url in urls
        .into_iter()
        .flatten()
        .filter(|_| table.enrich.keyed.is_none() && table.enrich.framing == Framing::Confluent)
    {
        if let Some(subject) = subject_in(url)
            && matches!(registry.latest(subject), Ok(None))
        {
            faults.push(format!(
                "Streamer's schema provider asks for the subject {subject}, which the registry \
                 lacks; original values keep their schemas, so name {}",
                registry.value_subject(&topics.inputs[0])
            ));
        }
    }
    for fault in faults {
        match is_named {
            true => list.fail("writer", Error::Failed(fault)),
            false => list.warn("writer", &fault),
        }
    }
}

fn subject_in(url: &str) -> Option<&str> {
    let (_, rest) = url.rsplit_once("/subjects/")?;
    Some(rest.split_once("/versions")?.0)
}
