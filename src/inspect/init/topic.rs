//! Finds out from a topic's newest records which framing they use, and whether Debezium wrote them.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use lakekey_core::avro::{Plan, Schema, Scratch};
use lakekey_core::convert::JsonSample;
use lakekey_core::enrich::{Lookup, NamedSchema, Schemas};
use lakekey_core::framing::{Apicurio, Framing, Part};
use lakekey_core::text::counted;
use tokio::runtime::Handle;

use super::draft::{ConfigDraft, UNPROVED, quoted};
use super::json;
use crate::error::Error;
use crate::kafka::{Admin, REQUEST_TIMEOUT, Side};
use crate::registry::{self, Registry};
use crate::scan::{self, Extent, TopicSampler};

const SAMPLE: Extent = Extent::Newest(50);

/// What a pipeline's output, dead letters and state add to the name of its input.
pub(super) const OWN_SUFFIXES: [&str; 3] = [".keyed", ".dlq", ".keyed.state"];

/// The keys of `[registry]` that select each framing.
const FRAMINGS: [&[(&str, &str)]; 6] = [
    &[],
    &[("kind", "glue")],
    &[
        ("kind", "apicurio"),
        ("use_id", "globalId"),
        ("id_bytes", "8"),
    ],
    &[
        ("kind", "apicurio"),
        ("use_id", "contentId"),
        ("id_bytes", "4"),
    ],
    &[
        ("kind", "apicurio"),
        ("use_id", "contentId"),
        ("id_bytes", "8"),
    ],
    &[
        ("kind", "apicurio"),
        ("use_id", "globalId"),
        ("id_bytes", "4"),
    ],
];

pub(super) struct TopicSample {
    pub schema: Arc<Schema>,
    /// The field path from a record to its row, which is empty unless there is an envelope.
    pub row: Vec<String>,
    pub records: Vec<Decoded>,
}

/// A datum, with the schema that reads it.
pub(super) type Decoded = (Arc<Schema>, Vec<u8>);

/// A value, with the headers that can name its schema.
type RawRecord = (Vec<u8>, Vec<(CString, Vec<u8>)>);

/// Sets the input, its group, and the topics that are named after it.
pub(super) fn name_topics(draft: &mut ConfigDraft, input: &str) {
    draft.set("input", "topics", format!("[{}]", quoted(input)), "");
    draft.set("input", "group", quoted(&format!("lakekey-{input}")), "");
    for (table, suffix) in ["output", "dead_letter"].into_iter().zip(OWN_SUFFIXES) {
        draft.set(table, "topic", quoted(&format!("{input}{suffix}")), "");
    }
}

/// Sets the format, the registry's kind and the envelope. Returns `None` if the topic has no record.
pub(super) fn describe(
    draft: &mut ConfigDraft,
    topic: &str,
    schema_file: &Path,
    runtime: &Handle,
) -> Result<Option<TopicSample>, Error> {
    let (records, json) = newest(draft, topic, runtime)?;
    if records.is_empty() {
        let why = format!(
            "{topic} has no record, so its format, the kind of registry and any envelope are unknown"
        );
        draft.remark("registry", &format!("{UNPROVED} {why}."));
        return Ok(None);
    }
    let decoded = match json {
        Some(sample) => {
            let (schema, datums) = json::describe(draft, &sample, schema_file)?;
            datums
                .into_iter()
                .map(|datum| (schema.clone(), datum))
                .collect()
        }
        None => describe_registry(draft, topic, &records, runtime)?,
    };
    Ok(describe_envelope(draft, &decoded))
}

fn describe_registry(
    draft: &mut ConfigDraft,
    topic: &str,
    records: &[RawRecord],
    runtime: &Handle,
) -> Result<Vec<Decoded>, Error> {
    let fits = fitting_framings(draft, topic, records, runtime)?;
    let (fitting, decoded) = &fits[0];
    *draft = fitting.clone();
    let read = counted(decoded.len() as u64, "record");
    draft.remark(
        "registry",
        &format!(
            "These settings read {read} of the newest {}.",
            records.len()
        ),
    );
    if fits
        .iter()
        .any(|(_, others)| others[0].0.field_names() != decoded[0].0.field_names())
    {
        draft.remark(
            "registry",
            &format!("{UNPROVED} the other use_id reads them too, with other schemas."),
        );
    }
    Ok(decoded.clone())
}

fn describe_envelope(draft: &mut ConfigDraft, decoded: &[Decoded]) -> Option<TopicSample> {
    let mut schemas = decoded.iter().map(|(schema, _)| schema);
    let envelope = schemas.clone().rfind(|schema| schema.looks_like_debezium());
    if envelope.is_some() {
        draft.set(
            "input",
            "unwrap",
            quoted("debezium"),
            "The records are Debezium's change events.",
        );
    }
    envelope.or(schemas.next_back()).map(|schema| TopicSample {
        schema: schema.clone(),
        row: envelope.map(|_| "after".into()).into_iter().collect(),
        records: decoded.to_vec(),
    })
}

/// Returns a draft for each framing that decodes most of the records, or fails if there is none.
fn fitting_framings(
    draft: &ConfigDraft,
    topic: &str,
    records: &[RawRecord],
    runtime: &Handle,
) -> Result<Vec<(ConfigDraft, Vec<Decoded>)>, Error> {
    let mut fits = Vec::new();
    let mut failure = None;
    for keys in FRAMINGS {
        let mut trial = draft.clone();
        for (key, value) in keys {
            trial.set("registry", key, quoted(value), "");
        }
        // Settings in the extended file may conflict with this kind of registry.
        let Ok(settings) = trial.load().and_then(|file| file.registry()) else {
            continue;
        };
        match decode(records, topic, settings, runtime) {
            Ok(decoded) if 2 * decoded.len() > records.len() => fits.push((trial, decoded)),
            Ok(_) => {}
            Err(cause) => {
                failure.get_or_insert(cause);
            }
        }
        // Only Apicurio's framings are ambiguous, so any other match ends the search.
        if !fits.is_empty() && keys.len() < 2 {
            break;
        }
    }
    if fits.is_empty() {
        draft.load()?.registry()?;
        let unknown = "they are not Avro with a schema that this registry has".into();
        let why = failure.unwrap_or(unknown);
        return Err(Error::Failed(format!(
            "cannot read the newest records of {topic}: {why}"
        )));
    }
    Ok(fits)
}

/// The newest records, and a larger sample if most of them are JSON.
fn newest(
    draft: &ConfigDraft,
    topic: &str,
    runtime: &Handle,
) -> Result<(Vec<RawRecord>, Option<JsonSample>), Error> {
    let config = draft.load()?;
    let kafka = config
        .input_kafka()
        .map_err(|error| error.reword(|why| format!("{why}; give --brokers")))?;
    let sampler = TopicSampler {
        admin: &Admin::connect(&kafka, Side::Input, runtime)?,
        group: &config.reader_group(),
    };
    let names =
        [Framing::Confluent, Framing::Apicurio(Apicurio::default())].map(Framing::value_headers);
    let mut records: Vec<RawRecord> = Vec::new();
    sampler.messages(topic, SAMPLE, |message| {
        let header =
            |name: &&CStr| Some(((*name).to_owned(), message.headers.last(name)?.to_vec()));
        let headers = names.iter().copied().flatten().filter_map(header).collect();
        records.extend(message.value.map(|value| (value.to_vec(), headers)));
    })?;
    let mut first = JsonSample::default();
    records.iter().for_each(|(value, _)| first.add(value));
    let is_json = 2 * first.objects > records.len() as u64 - first.nulls;
    Ok((records, is_json.then(|| sampler.json(topic)).transpose()?))
}

/// Returns the records that decode with no bytes left over. Fails if the registry is down.
fn decode(
    records: &[RawRecord],
    topic: &str,
    mut settings: registry::RegistrySettings,
    runtime: &Handle,
) -> Result<Vec<Decoded>, String> {
    let framing = settings.framing;
    let framed = records.iter().filter_map(|(value, headers)| {
        let framed = framing.unframe(value, headers, Part::Value).ok()?;
        framing
            .suspected_framing(&framed, headers)
            .is_none()
            .then_some(framed)
    });
    let framed = framed.collect::<Vec<_>>();
    let mut decoded = Vec::new();
    if 2 * framed.len() <= records.len() {
        return Ok(decoded);
    }
    settings.not_found_grace = Some(Duration::ZERO);
    let registry = Registry::new(&settings, runtime.clone())?;
    for framed in framed {
        let id = framed.id;
        let part = Part::Value;
        let schema = scan::await_ready(&registry, REQUEST_TIMEOUT / 4, || {
            match registry.lookup(NamedSchema { id, topic, part }) {
                Lookup::Pending => Poll::Pending,
                Lookup::Ready(schema) => Poll::Ready(Some(schema)),
                Lookup::Rejected(_) => Poll::Ready(None),
            }
        })?;
        let mut buffer = Vec::new();
        if let Some(schema) = schema
            && let Ok(datum) = framed.body.datum(&mut buffer)
            && Plan::compile(&schema, &[])
                .read(datum, &mut Scratch::default())
                .is_ok_and(|row| row.size() == datum.len())
        {
            decoded.push((schema, datum.to_vec()));
        }
    }
    Ok(decoded)
}
