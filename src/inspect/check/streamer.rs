//! Checks that Hudi Streamer can read the output.

use lakekey_core::framing::Framing;
use lakekey_core::hudi::{Writer, streamer_file};

use super::findings::{Checklist, Subject};
use crate::config::{Guarantee, STREAMER_AND_TRANSACTIONS, TableConfig, TopicsConfig};
use crate::error::Error;
use crate::registry::Registry;

/// The two prefixes of Streamer's options.
const PREFIXES: [&str; 2] = ["hoodie.streamer.", "hoodie.deltastreamer."];

/// A fault is a failure if `[hudi] writer` names Streamer, and a warning if only the options hint
/// at it.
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
    if !is_named && (!table.hudi.writer.is_generic() || !options.keys().any(is_streamers)) {
        return;
    }
    let mut faults = Vec::new();
    if topics.output.guarantee == Guarantee::ExactlyOnce {
        faults.push(format!(
            "the options are Streamer's, and {STREAMER_AND_TRANSACTIONS}"
        ));
    }
    // A key generator option that Streamer misreads would give it other keys than lakekey's.
    let of_keys = options.iter().filter(|(name, _)| name.contains(".keygen."));
    if table.enrich.keyed.is_none() {
        faults.extend(of_keys.filter_map(|(name, value)| streamer_file::line(name, value).err()));
    }
    if !matches!(table.enrich.framing, Framing::Confluent | Framing::Json) {
        let why = "Streamer's stock sources read only Confluent's framing, so it needs a \
                   deserializer and a schema provider for this registry";
        list.warn(Subject::Writer, why);
    }
    // With keyed rows, what `writer-config` prints replaces these options.
    let urls = [
        "schemaprovider.registry.url",
        "schemaprovider.registry.targetUrl",
    ]
    .map(option);
    let reads_input_schemas =
        table.enrich.keyed.is_none() && table.enrich.framing == Framing::Confluent;
    for url in urls.into_iter().flatten() {
        if reads_input_schemas
            && let Some(subject) = subject_in(url)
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
            true => list.fail(Subject::Writer, Error::Failed(fault)),
            false => list.warn(Subject::Writer, &fault),
        }
    }
}

fn subject_in(url: &str) -> Option<&str> {
    let (_, rest) = url.rsplit_once("/subjects/")?;
    Some(rest.split_once("/versions")?.0)
}
