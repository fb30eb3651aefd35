//! Converts a JSON record to a datum, and hands it to `row` or `tombstone` as Avro would be.

use std::sync::Arc;

use super::early_verdict::EarlyVerdict;
use super::key_reader::KeySource;
use super::state::{Enricher, ReaderKey};
use super::steps::RecordSource;
use crate::avro::Schema;
use crate::convert::{JsonTypes, bare_key, find_member, for_each_member};
use crate::enrich::json::reader::Opened;
use crate::enrich::json::rules::JsonRules;
use crate::enrich::mend::splice;
use crate::enrich::message::{Lookup, Message, NamedSchema, SchemaPlace, Schemas};
use crate::enrich::reading::{JsonLayout, Reading};
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::track::KeyStates;
use crate::enrich::verdict::{DropReason, Verdict};
use crate::framing::{Body, SchemaRef};
use crate::hudi::Writer;
use crate::json::Json;
use crate::table::Origin;

/// The schema in which a tombstone's delete is written, if there is one.
struct DeleteSchema(Option<Arc<JsonTypes>>);

impl Schemas for DeleteSchema {
    fn lookup(&self, named: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
        match self.0.as_ref().filter(|types| types.id == named.id) {
            Some(types) => Lookup::Ready(types.schema.clone()),
            None => Lookup::Rejected(Rejection::new(Reason::BadSchema, "its types are unknown")),
        }
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        None
    }

    fn latest_id(&self, _: &str) -> Lookup<SchemaRef> {
        match &self.0 {
            Some(types) => Lookup::Ready(types.id),
            None => Lookup::Rejected(Rejection::new(Reason::BadSchema, "set [input] schema")),
        }
    }
}

impl Enricher {
    /// The verdict on a record of a file of JSON events, under `[input] format = "json"`.
    pub fn process_text<'a>(
        &'a mut self,
        text: &[u8],
        origin: Origin<'_>,
        now_ms: i64,
    ) -> Verdict<'a> {
        match self.convert_json(text, origin, now_ms) {
            Ok(Some((key, types))) => {
                let prepare = |rules: &Rules| Ok(rules.prepare(&types.schema));
                self.row(
                    key,
                    prepare,
                    Body::Buffered,
                    RecordSource::File(origin),
                    None,
                    now_ms,
                )
                .unwrap_or_else(Verdict::from)
            }
            Ok(None) => DropReason::Tombstone.into(),
            Err(early) => early.into(),
        }
    }

    #[inline(never)]
    pub(super) fn process_json<'a>(
        &'a mut self,
        states: Option<&mut dyn KeyStates>,
        message: &Message<'a>,
        now_ms: i64,
    ) -> Verdict<'a> {
        let message = &Message {
            key: message.key.map(bare_key),
            ..*message
        };
        let converted = match message.value {
            Some(value) => self.convert_json(value, message.origin, now_ms),
            None => Ok(None),
        };
        let (key, types) = match converted {
            Ok(Some(converted)) => converted,
            Ok(None) => return self.json_tombstone(states, message, now_ms),
            Err(early) => return early.into(),
        };
        let source = RecordSource::Kafka {
            key: KeySource {
                message,
                schemas: &DeleteSchema(None),
                topic_number: self.topic_number(message.origin.topic),
                json_types: Some(&types),
            },
            place: SchemaPlace {
                id: types.id,
                is_in_header: false,
            },
        };
        self.row(
            key,
            |rules| Ok(rules.prepare(&types.schema)),
            Body::Buffered,
            source,
            states,
            now_ms,
        )
        .unwrap_or_else(Verdict::from)
    }

    fn json_rules(&self) -> Arc<JsonRules> {
        self.rules.json().expect("the input is JSON").clone()
    }

    /// Buffers the value's datum, and fills `reading`. `None` for a null.
    #[inline]
    fn convert_json(
        &mut self,
        value: &[u8],
        origin: Origin<'_>,
        now_ms: i64,
    ) -> Result<Option<(ReaderKey, Arc<JsonTypes>)>, EarlyVerdict> {
        self.reading.is_current = false;
        self.reading.mends.clear();
        let rules = self.rules.json().expect("the input is JSON");
        let opened = self.json.open(rules, value)?;
        if opened.is_null() {
            return Ok(None);
        }
        if rules.demands.is_envelope && is_heartbeat(opened.payload()) {
            return Err(EarlyVerdict::Dropped(DropReason::NoRow));
        }
        let types = self.json.convert(rules, &opened)?;
        let converter = rules.dialect(opened.is_embedded).converter;
        let key = ReaderKey::Value(types.id, self.topic_number(origin.topic));
        let mut payload = opened.payload.clone();
        if self.rules.mends() {
            payload.end = payload.start + self.mend_json(key, &types, &opened, now_ms)?;
        }
        let is_keyed = self.rules.settings().keyed.is_some();
        let is_unnamed = self.rules.table().writer() == Writer::Unnamed;
        let work = &mut self.json.work;
        let reading = &mut self.reading;
        let is_spared = is_keyed
            || self
                .rules
                .json()
                .is_some_and(|rules| rules.demands.is_lenient);
        reading.objection = work
            .missing
            .as_ref()
            .filter(|_| !is_spared)
            .map(|name| missing(name));
        reading.question = work
            .dispute
            .as_ref()
            .filter(|_| is_unnamed && converter.is_hudi())
            .map(|what| question(what));
        reading.has_unknown_member = work.has_unknown_member;
        reading.json = Some(JsonLayout {
            converter,
            payload,
            images: work.images.clone(),
            embedded: opened.is_embedded.then(|| types.clone()),
        });
        let datum = std::mem::take(&mut work.datum);
        self.json.work.datum = self.buffer_datum(key, datum);
        Ok(Some((key, types)))
    }

    /// Corrects the payload and converts it again, if a rule applies. Returns its length.
    fn mend_json(
        &mut self,
        key: ReaderKey,
        types: &JsonTypes,
        opened: &Opened<'_>,
        now_ms: i64,
    ) -> Result<usize, Rejection> {
        let payload = opened.payload();
        let as_written = |steps: &[String]| {
            let text = str::from_utf8(&payload[find_member(payload, steps)?]).ok()?;
            Some(Json::parse(text).ok()?.to_static())
        };
        let datum = std::mem::take(&mut self.json.work.datum);
        let edits = self.edits(key, &types.schema, &datum, &as_written, now_ms);
        self.json.work.datum = datum;
        let mut unreadable = self.json.work.unreadable.iter();
        if let Some((_, error)) =
            unreadable.find(|(steps, _)| edits.iter().all(|edit| edit.steps != *steps))
        {
            return Err(opened.reject(error));
        }
        if edits.is_empty() {
            return Ok(payload.len());
        }
        let rules = self.json_rules();
        let converter = rules.dialect(opened.is_embedded).converter;
        let mended =
            splice::in_json(&types.schema, converter, payload, &edits).ok_or_else(|| {
                Rejection::new(
                    Reason::BadValue,
                    "the mended value has no place in the JSON",
                )
            })?;
        let start = opened.payload.start;
        let text = [
            &opened.text[..start],
            &mended,
            &opened.text[opened.payload.end..],
        ]
        .concat();
        self.json.convert(
            &rules,
            &Opened {
                text: &text,
                payload: start..start + mended.len(),
                ..*opened
            },
        )?;
        self.reading.note_edits(edits, text);
        Ok(mended.len())
    }

    #[cold]
    fn json_tombstone<'a>(
        &'a mut self,
        states: Option<&mut dyn KeyStates>,
        message: &Message<'a>,
        now_ms: i64,
    ) -> Verdict<'a> {
        let rules = self.json_rules();
        let embedded = self.json.latest.as_ref();
        let dialect = rules.dialect(embedded.is_some() || rules.types.is_none());
        let schema = embedded.map(|(schema, _)| &**schema);
        self.reading = Reading::of_json_tombstone(dialect.converter, schema);
        let of_values = self.json_types();
        let message = &Message {
            value: None,
            ..*message
        };
        // Until a value has shown its schema, a keyed delete holds only the members of its key.
        let of_key = || {
            self.rules.settings().keyed.as_ref()?;
            let key = self.json.convert_key(&rules, message.key?, None)?;
            match rules.demands.is_envelope {
                true => key.of_values(true).ok().map(Arc::new),
                false => Some(key),
            }
        };
        let schema = DeleteSchema(of_values.clone().or_else(of_key));
        self.tombstone(states, message, &schema, of_values.as_deref(), now_ms)
    }
}

/// A heartbeat holds the connector's clock and nothing else.
#[inline]
fn is_heartbeat(payload: &[u8]) -> bool {
    let mut names = Vec::new();
    payload.len() < 64
        && for_each_member(payload, |name, _| names.push(name == "ts_ms")).is_some()
        && names == [true]
}

#[cold]
fn missing(name: &str) -> Rejection {
    let why = format!(
        "the member {name:?} is null or missing, and its schema requires it. Hudi's JSON converter \
         applies no default, so the writer would fail"
    );
    Rejection::new(Reason::BadValue, why)
}

#[cold]
fn question(what: &str) -> String {
    format!(
        "{what}, which Hudi Streamer and Spark read differently; set [hudi] writer to \"streamer\" or \"spark\""
    )
}
