//! What a topic's newest records say: whose framing they are in, and whether Debezium wrote them.

use std::ffi::{CStr, CString};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use lakekey_core::avro::{Plan, Schema, Scratch};
use lakekey_core::enrich::{Headers, Lookup, Named, Schemas};
use lakekey_core::framing::{Apicurio, Framing, Part};
use lakekey_core::text::counted;
use tokio::runtime::Handle;

use super::sheet::{Sheet, UNPROVED, quoted};
use crate::error::Error;
use crate::kafka::{Cluster, InputRecord, REQUEST_TIMEOUT, Scan, Side};
use crate::registry::{self, Registry};

const SAMPLE: i64 = 50;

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

pub(super) struct Stream {
    pub schema: Arc<Schema>,
    /// The steps from a record to its row.
    pub row: Vec<String>,
}

/// A value, with the headers that can name its schema.
type Sampled = (Vec<u8>, Vec<(CString, Vec<u8>)>);

/// `None` if the topic has no record.
pub(super) fn describe(sheet: &mut Sheet, topic: &str) -> Result<Option<Stream>, Error> {
    let runtime = crate::cli::commands::runtime()?;
    let records = newest(sheet, topic, runtime.handle())?;
    if records.is_empty() {
        let why =
            format!("{topic} has no record, so the kind of registry and any envelope are unknown");
        sheet.remark("registry", &format!("{UNPROVED} {why}."));
        return Ok(None);
    }
    let (mut fits, mut failure) = (Vec::new(), None);
    for keys in FRAMINGS {
        let mut trial = sheet.clone();
        for (key, value) in keys {
            trial.set("registry", key, quoted(value), "");
        }
        // The file that is extended may rule a kind out.
        let Ok(settings) = trial.load().and_then(|file| file.registry()) else {
            continue;
        };
        match decode(&records, topic, settings, runtime.handle()) {
            Ok(schemas) if 2 * schemas.len() > records.len() => fits.push((trial, schemas)),
            Ok(_) => {}
            Err(cause) => drop(failure.get_or_insert(cause)),
        }
        // Only Apicurio's bytes can be read in two ways.
        if !fits.is_empty() && keys.len() < 2 {
            break;
        }
    }
    let Some((fitting, schemas)) = fits.first() else {
        sheet.load()?.registry()?;
        let unknown = "they are not Avro with a schema that this registry has".into();
        let why = failure.unwrap_or(unknown);
        return Err(Error::Failed(format!(
            "cannot read the newest records of {topic}: {why}"
        )));
    };
    *sheet = fitting.clone();
    let read = counted(schemas.len() as u64, "record");
    sheet.remark(
        "registry",
        &format!(
            "These settings read {read} of the newest {}.",
            records.len()
        ),
    );
    if fits
        .iter()
        .any(|(_, others)| others[0].field_names() != schemas[0].field_names())
    {
        sheet.remark(
            "registry",
            &format!("{UNPROVED} the other use_id reads them too, with other schemas."),
        );
    }
    let envelope = schemas.iter().rfind(|schema| schema.looks_like_debezium());
    if envelope.is_some() {
        sheet.set(
            "input",
            "unwrap",
            quoted("debezium"),
            "The records are Debezium's change events.",
        );
    }
    Ok(envelope.or(schemas.last()).map(|schema| Stream {
        schema: schema.clone(),
        row: envelope.map(|_| "after".into()).into_iter().collect(),
    }))
}

fn newest(sheet: &Sheet, topic: &str, runtime: &Handle) -> Result<Vec<Sampled>, Error> {
    let config = sheet.load()?;
    let kafka = config
        .input_kafka()
        .map_err(|error| error.reword(|why| format!("{why}; give --brokers")))?;
    let cluster = Cluster::connect(&kafka, Side::Input, runtime)?;
    let mut scan = Scan::of_topics(&cluster, &[topic.into()], &config.reader_group())?;
    scan.keep_newest(SAMPLE);
    let names =
        [Framing::Confluent, Framing::Apicurio(Apicurio::default())].map(Framing::value_headers);
    let mut records = Vec::new();
    scan.for_each(|record| {
        let header = |name: &&CStr| Some(((*name).to_owned(), record.last(name)?.to_vec()));
        let headers = names.iter().copied().flatten().filter_map(header).collect();
        let value = record.message(record.origin(topic)).value;
        records.extend(value.map(|value| (value.to_vec(), headers)));
        ControlFlow::<()>::Continue(())
    })?;
    Ok(records)
}

/// The schema of each record that decodes to its last byte. An error is the registry's outage.
fn decode(
    records: &[Sampled],
    topic: &str,
    mut settings: registry::Settings,
    runtime: &Handle,
) -> Result<Vec<Arc<Schema>>, String> {
    let framing = settings.framing;
    let framed = records.iter().filter_map(|(value, headers)| {
        let framed = framing.unframe(value, headers, Part::Value).ok()?;
        framing.doubt(&framed, headers).is_none().then_some(framed)
    });
    let (framed, mut schemas) = (framed.collect::<Vec<_>>(), Vec::new());
    if 2 * framed.len() <= records.len() {
        return Ok(schemas);
    }
    settings.not_found_grace = Some(Duration::ZERO);
    let registry = Registry::new(&settings, runtime.clone())?;
    for framed in framed {
        let (id, part, mut found) = (framed.id, Part::Value, None);
        registry.await_schema(REQUEST_TIMEOUT / 4, || {
            match registry.lookup(Named { id, topic, part }) {
                Lookup::Pending => return Poll::Pending,
                Lookup::Ready(schema) => found = Some(schema),
                Lookup::Rejected(_) => {}
            }
            Poll::Ready(())
        })?;
        let mut space = Vec::new();
        if let Some((schema, datum)) = found.zip(framed.body.datum(&mut space).ok())
            && (Plan::compile(&schema, &[]).read(datum, &mut Scratch::default()))
                .is_ok_and(|row| row.size() == datum.len())
        {
            schemas.push(schema);
        }
    }
    Ok(schemas)
}
