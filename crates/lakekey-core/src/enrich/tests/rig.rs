//! An enricher and an encoder, for tests that look at whole output records.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Poll;

use super::{NO_HEADERS, SOURCE};
use crate::avro::Schema;
use crate::convert::JsonTypes;
use crate::enrich::*;
use crate::framing::{Framing, SchemaRef};
use crate::hudi::{HudiSettings, Writer};

/// 2026-03-01T00:00:00Z, and a day later.
pub(super) const MARCH_1: i64 = 1_772_323_200_000;
pub(super) const NOW: i64 = MARCH_1 + 86_400_000;

pub(super) const ORDER: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "id", "type": "long"},
    {"name": "country", "type": ["null", "string"]},
    {"name": "at", "type": ["long", "null"]},
    {"name": "updated", "type": ["null", "long"]},
    {"name": "note", "type": ["null", "string"]}]}"#;

pub(super) fn hudi(writer: Writer, more: &[(&str, &str)]) -> HudiSettings {
    let options = [
        ("hoodie.datasource.write.keygenerator.type", "CUSTOM"),
        ("hoodie.datasource.write.recordkey.field", "id"),
        (
            "hoodie.datasource.write.partitionpath.field",
            "country:SIMPLE,at:TIMESTAMP",
        ),
        (
            "hoodie.keygen.timebased.timestamp.type",
            "EPOCHMILLISECONDS",
        ),
        ("hoodie.keygen.timebased.output.dateformat", "yyyy/MM/dd"),
        ("hoodie.keygen.timebased.timezone", "UTC"),
    ];
    HudiSettings {
        version: "1.1.1".into(),
        writer,
        options: options
            .iter()
            .chain(more)
            .map(|(n, v)| (n.to_string(), v.to_string()))
            .collect(),
        ..Default::default()
    }
}

pub(super) fn json_input(schema: Option<&str>) -> EnrichSettings {
    EnrichSettings {
        framing: Framing::Json,
        json_types: schema.map(|text| Arc::new(JsonTypes::new(text).unwrap())),
        ..EnrichSettings::default()
    }
}

/// Gives its schema for every id.
pub(super) struct Only(pub Arc<Schema>);

impl Schemas for Only {
    fn lookup(&self, _: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
        Lookup::Ready(self.0.clone())
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        None
    }
}

pub(super) struct Rig {
    pub enricher: Enricher,
    pub encoder: Encoder,
    pub schemas: Only,
    /// Set if keys are remembered.
    pub states: Option<States>,
    offset: i64,
}

#[derive(Default)]
pub(super) struct States(pub BTreeMap<String, Vec<u8>>);

impl KeyStates for States {
    fn own(&mut self, key: &str, _: bool, state: &mut Vec<u8>) -> Poll<bool> {
        Poll::Ready(self.0.get(key).map(|own| state.clone_from(own)).is_some())
    }

    fn seeded(&mut self, _: &str, _: &mut Vec<u8>) -> Poll<bool> {
        Poll::Ready(false)
    }

    fn propose(&mut self, key: &str, state: &KeyState<'_>) {
        let mut bytes = Vec::new();
        state.encode(&mut bytes);
        self.0.insert(key.into(), bytes);
    }

    fn replayed(&self) -> Option<ReplayedLetter> {
        None
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Sent {
    pub value: Option<Vec<u8>>,
    pub headers: BTreeMap<String, String>,
}

impl Sent {
    pub(super) fn text(&self) -> &str {
        str::from_utf8(self.value.as_ref().unwrap()).unwrap()
    }

    pub(super) fn keys(&self) -> [&str; 2] {
        ["_hoodie_record_key", "_hoodie_partition_path"].map(|name| &*self.headers[name])
    }
}

impl Rig {
    pub(super) fn new(hudi: &HudiSettings, settings: EnrichSettings) -> Self {
        let rules = Rules::new(hudi, settings, NOW).unwrap();
        Self {
            encoder: Encoder::new(&rules),
            enricher: Enricher::new(rules),
            schemas: Only(Arc::new(Schema::parse(ORDER, &[]).unwrap())),
            states: None,
            offset: 0,
        }
    }

    /// The records for the output. An error is the reason and the message of a letter or a stop.
    pub(super) fn send_all(
        &mut self,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
    ) -> Result<Vec<Sent>, String> {
        self.offset += 1;
        let origin = crate::table::Origin {
            offset: self.offset,
            ..SOURCE
        };
        let message = Message {
            origin,
            key,
            value,
            timestamp_ms: None,
            headers: &NO_HEADERS,
        };
        let states = self.states.as_mut().map(|own| own as &mut dyn KeyStates);
        let decision = match self
            .enricher
            .process_with(states, &message, &self.schemas, NOW)
        {
            Verdict::Ready(decision) => decision,
            Verdict::Stop(stop) => return Err(format!("{stop:?}")),
            _ => panic!("nothing is pending here"),
        };
        if let Some(rejection) = decision.rejection() {
            return Err(format!("{}: {rejection}", rejection.reason.as_str()));
        }
        let mut sent = Vec::new();
        for write in decision.writes.iter() {
            if let Write::Output(row) = write {
                let head = row.input_schema().map(|schema| KeyedHead {
                    schema,
                    offset: self.offset,
                });
                let record = self.encoder.output(&message, *row, 12, head, NOW);
                let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                let headers = record
                    .added_headers
                    .iter()
                    .flatten()
                    .map(|(name, value)| (text(name.to_bytes()), text(value)));
                sent.push(Sent {
                    value: record.value.map(Vec::from),
                    headers: headers.collect(),
                });
            }
        }
        Ok(sent)
    }

    /// For a value with no key that gives one output record.
    pub(super) fn send(&mut self, value: impl AsRef<[u8]>) -> Result<Sent, String> {
        let [sent] = self
            .send_all(None, Some(value.as_ref()))?
            .try_into()
            .unwrap();
        Ok(sent)
    }

    #[track_caller]
    pub(super) fn refuses(&mut self, value: impl AsRef<[u8]>, phrases: &[&str]) {
        let why = self.send(value).unwrap_err();
        assert!(phrases.iter().all(|phrase| why.contains(phrase)), "{why}");
    }

    pub(super) fn findings(&mut self) -> String {
        self.enricher
            .take_findings()
            .into_iter()
            .map(|finding| finding.message + "\n")
            .collect()
    }
}
