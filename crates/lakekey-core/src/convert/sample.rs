//! What some JSON values show of their topic: their form, and the types of their rows.

use super::converter::{Converter, Dialect};
use super::infer::Inference;
use super::members::{Wrapper, without_bom};
use super::types::JsonTypes;
use super::workspace::{Demands, Workspace};
use crate::java::zone::Zone;
use crate::json::Json;

#[derive(Default)]
pub struct JsonSample {
    /// The rows that have no schema of their own.
    pub rows: Inference,
    /// How many of the values are JSON objects, and how many of those have no schema.
    pub objects: u64,
    pub without_schema: u64,
    /// How many are JSON's `null`, which stands for a tombstone.
    pub nulls: u64,
    /// Whether any is Debezium's change event.
    pub has_envelopes: bool,
    /// The schema beside the latest payload.
    embedded: Option<Vec<u8>>,
    payloads: Vec<Vec<u8>>,
}

impl JsonSample {
    pub fn add(&mut self, value: &[u8]) {
        let text = without_bom(value);
        let (schema, payload) =
            Wrapper::open(text).map_or((None, text), |found| (found.schema, &text[found.payload]));
        self.nulls += u64::from(payload == b"null");
        let Some(json @ Json::Object(_)) = str::from_utf8(payload)
            .ok()
            .and_then(|text| Json::parse(text).ok())
        else {
            return;
        };
        self.objects += 1;
        if json.member_names().eq(["ts_ms"])
            || json.get("op").and_then(Json::as_str) == Some("m") && json.get("message").is_some()
        {
            return;
        }
        self.payloads.push(payload.into());
        let images = ["after", "before"].map(|name| json.get(name));
        let is_envelope = json.get("op").is_some() && images.iter().any(Option::is_some);
        self.has_envelopes |= is_envelope;
        match schema {
            Some(schema) => return self.embedded = Some(schema.into()),
            None if is_envelope => images
                .into_iter()
                .flatten()
                .for_each(|row| self.rows.add(row)),
            None => self.rows.add(&json),
        }
        self.without_schema += 1;
    }

    /// The types of the latest value that has a schema of its own.
    pub fn embedded_types(&self) -> Result<Option<JsonTypes>, String> {
        self.embedded
            .as_deref()
            .map(JsonTypes::of_connect)
            .transpose()
    }

    /// The datums of the values that `types` can read.
    pub fn datums(&self, types: &JsonTypes) -> Vec<Vec<u8>> {
        let converter = if types.is_from_connect {
            Converter::Connect
        } else {
            Converter::Plain
        };
        let dialect = Dialect {
            converter,
            zone: Zone::utc(),
        };
        let demands = Demands {
            is_lenient: true,
            ..Demands::default()
        };
        let mut work = Workspace::default();
        let datum = |payload: &Vec<u8>| {
            types.convert(payload, &dialect, &demands, &mut work).ok()?;
            Some(work.datum.clone())
        };
        self.payloads.iter().filter_map(datum).collect()
    }
}
