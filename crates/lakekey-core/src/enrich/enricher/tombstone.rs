//! What becomes of a null value. A tombstone that follows no delete event is treated as the delete.

use super::amendment::Amendment;
use super::by_key::DeleteByKey;
use super::early_verdict::{EarlyVerdict, ready};
use super::key_reader::{KeySource, framed_key, reject};
use super::prepared::Prepared;
use super::state::{Enricher, ReaderKey};
use crate::convert::JsonTypes;
use crate::enrich::decide::admission;
use crate::enrich::decide::deletes::IncompleteDelete;
use crate::enrich::message::{Lookup, Message, NamedSchema, SchemaPlace, Schemas};
use crate::enrich::reading::Reading;
use crate::enrich::rejection::Rejection;
use crate::enrich::rules::Rules;
use crate::enrich::settings::{OutputKey, Tombstones};
use crate::enrich::track::KeyStates;
use crate::enrich::track::columns::Columns;
use crate::enrich::track::state::Place;
use crate::enrich::verdict::{DropReason, OutputRow, Verdict};
use crate::framing::{Part, SchemaRef};
use crate::hudi::{Derivation, Role};
use crate::route::Routing;

const ALONE: &str = "no delete has gone before this tombstone";
const REWRITE_ADVICE: &str = "have the source send deletes as rows (Debezium: \
    delete.tombstone.handling.mode=rewrite), or write keyed rows";

impl Enricher {
    #[cold]
    pub(super) fn tombstone<'a>(
        &'a mut self,
        states: Option<&mut dyn KeyStates>,
        message: &Message<'a>,
        schemas: &dyn Schemas,
        json_types: Option<&JsonTypes>,
        now_ms: i64,
    ) -> Verdict<'a> {
        let source = KeySource {
            message,
            schemas,
            topic_number: self.topic_number(message.origin.topic),
            json_types,
        };
        let outcome = match self.rules.settings().tombstones {
            Tombstones::Drop => Ok(DropReason::Tombstone.into()),
            Tombstones::DeadLetter => Err(reject("the value is null")),
            Tombstones::Forward => self.forward_tombstone(message, source),
            Tombstones::Auto => self.lone_tombstone(states, message, source, now_ms),
        };
        outcome.unwrap_or_else(Verdict::from)
    }

    fn lone_tombstone<'a>(
        &'a mut self,
        states: Option<&mut dyn KeyStates>,
        message: &Message<'a>,
        source: KeySource<'_>,
        now_ms: i64,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        if self.follows_delete(source)? {
            return Ok(DropReason::Tombstone.into());
        }
        let states = states.filter(|_| self.rules.may_track() && message.key.is_some());
        match self.complete_tombstone(states, source, now_ms) {
            Ok(Some(id)) => {
                let prepared = self
                    .readers
                    .peek(&ReaderKey::Value(id, source.topic_number));
                let prepared = prepared.ok_or(EarlyVerdict::Pending)?;
                return Amendment::Replace(&self.made).apply(prepared, Err(EarlyVerdict::Pending));
            }
            Ok(None) => {}
            Err(EarlyVerdict::Dropped(_)) => return Ok(DropReason::Tombstone.into()),
            Err(early) => return Err(early),
        }
        if self.rules.settings().keyed.is_some() {
            return self.keyed_delete(source, now_ms);
        }
        match self.rules.tombstone_obstacle() {
            None if message.key.is_some() => self.forward_tombstone(message, source),
            None => Err(reject(format!(
                "{ALONE}, and it has no key to name its row"
            ))),
            Some(why) => Err(reject(format!(
                "{ALONE}, so its row would stay, and it cannot be forwarded: {why}; \
                 {REWRITE_ADVICE}"
            ))),
        }
    }

    /// Whether the latest event of the tombstone's key was a delete.
    fn follows_delete(&mut self, source: KeySource<'_>) -> Result<bool, EarlyVerdict> {
        let origin = source.message.origin;
        let Some(key) = source.message.key.filter(|_| !self.deletes.is_empty()) else {
            return Ok(false);
        };
        if self.deletes.precedes(origin, key) {
            return Ok(true);
        }
        match self.key_reader.read(&self.rules, source, &mut self.keys) {
            Ok(_) => Ok(self
                .deletes
                .precedes(origin, self.keys.record_key.as_bytes())),
            Err(EarlyVerdict::Pending) => Err(EarlyVerdict::Pending),
            Err(_) => Ok(false),
        }
    }

    /// Makes the deletes of a tracked row, if its key is known. Returns their schema.
    fn complete_tombstone(
        &mut self,
        states: Option<&mut dyn KeyStates>,
        source: KeySource<'_>,
        now_ms: i64,
    ) -> Result<Option<SchemaRef>, EarlyVerdict> {
        if states.is_none() {
            return Ok(None);
        }
        let id = match self.prepare_row_schema(source.message.origin.topic, source.schemas) {
            Ok(id) => id,
            Err(EarlyVerdict::Pending) => return Err(EarlyVerdict::Pending),
            Err(_) => return Ok(None),
        };
        let prepared = self
            .readers
            .peek(&ReaderKey::Value(id, source.topic_number));
        let prepared = prepared.ok_or(EarlyVerdict::Pending)?;
        if !prepared.can_write_deletes(&self.rules) {
            return Ok(None);
        }
        let by_key = by_key(&self.rules, prepared, id, source, &self.reading, now_ms);
        let buffers = &mut self.follow_buffers;
        match by_key.follow(states, &mut self.key_reader, buffers, &mut self.made)? {
            Amendment::Keep => Ok(None),
            Amendment::Precede(..) | Amendment::Replace(_) => {
                if !self.rules.settings().is_json() {
                    self.columns
                        .admit(&self.rules, prepared, Some(id), &mut self.findings)?;
                }
                Ok(Some(id))
            }
        }
    }

    fn forward_tombstone<'a>(
        &'a mut self,
        message: &Message<'a>,
        source: KeySource<'_>,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        let settings = self.rules.settings();
        let is_explicit = settings.tombstones == Tombstones::Forward;
        let has_fields = self.key_reader.has_fields(&self.rules, source);
        let needs_key = self.rules.router().routing == Routing::RecordKey
            || settings.key != OutputKey::Original;
        let record_key = match message.key {
            _ if !needs_key => &[][..],
            // With `tombstones = "forward"`, a key of mere text is taken as the record key.
            Some(text) if is_explicit && !has_fields => text,
            _ => {
                self.key_reader.read(&self.rules, source, &mut self.keys)?;
                self.keys.record_key.as_bytes()
            }
        };
        Ok(Verdict::from(OutputRow::Tombstone {
            record_key,
            is_computed: needs_key && has_fields,
        }))
    }

    /// A keyed row that holds the key's columns, and is marked as a delete.
    fn keyed_delete(
        &mut self,
        source: KeySource<'_>,
        now_ms: i64,
    ) -> Result<Verdict<'_>, EarlyVerdict> {
        let facts = self.key_reader.read(&self.rules, source, &mut self.keys)?;
        if let Some(incomplete) = missing_field(&self.rules, facts.has_path) {
            return Err(incomplete.rejection().into());
        }
        let id = self.prepare_row_schema(source.message.origin.topic, source.schemas)?;
        let rules = &self.rules;
        let prepared = self
            .readers
            .peek(&ReaderKey::Value(id, source.topic_number));
        let prepared = prepared.ok_or(EarlyVerdict::Pending)?;
        prepared.storable.admit_schema(true)?;
        admission::admit_keys(rules, &self.keys)?;
        let by_key = by_key(rules, prepared, id, source, &self.reading, now_ms);
        let place = Place {
            path: &self.keys.partition_path,
            columns: Columns::default(),
        };
        let made = by_key
            .maker(&self.keys.record_key, &facts.columns)
            .delete(place, None);
        self.made = vec![made.map_err(|why| {
            reject(format!(
                "the newest schema of the topic's values gives no keyed row for its delete: {why}"
            ))
        })?];
        // The schema of a JSON delete may be only that of its key.
        if !rules.settings().is_json() {
            self.columns
                .admit(rules, prepared, Some(id), &mut self.findings)?;
        }
        Ok(self.made[0].row(prepared).into())
    }

    /// The schema of the topic's latest row, or else the newest of its subject.
    fn prepare_row_schema(
        &mut self,
        topic: &str,
        schemas: &dyn Schemas,
    ) -> Result<SchemaRef, EarlyVerdict> {
        let number = self.topics.of(topic);
        let met = self.readers.iter().find_map(|(key, prepared)| match key {
            ReaderKey::Value(id, of) if *of == number && prepared.is_admitted.get() => Some(*id),
            _ => None,
        });
        if let Some(id) = met {
            return Ok(id);
        }
        let id = match schemas.latest_id(topic) {
            Lookup::Ready(id) => id,
            Lookup::Pending => return Err(EarlyVerdict::Pending),
            Lookup::Rejected(Rejection { message, .. }) => {
                let why = format!("{ALONE}, and there is no schema to write one with: {message}");
                return Err(reject(why));
            }
        };
        let part = Part::Value;
        let prepare = || {
            let schema = ready(schemas.lookup(NamedSchema { id, topic, part }));
            schema.map(|schema| self.rules.prepare(&schema))
        };
        self.readers
            .try_get_or_insert(ReaderKey::Value(id, number), prepare)?;
        Ok(id)
    }
}

fn by_key<'e>(
    rules: &'e Rules,
    prepared: &'e Prepared,
    id: SchemaRef,
    source: KeySource<'e>,
    reading: &'e Reading,
    now_ms: i64,
) -> DeleteByKey<'e> {
    let framed = framed_key(rules, source.message);
    let is_in_header = framed.map_or(prepared.is_id_in_header.get(), |key| key.is_id_in_header);
    DeleteByKey {
        rules,
        prepared,
        schema: SchemaPlace { id, is_in_header },
        source,
        event: None,
        reading: Some(reading).filter(|_| rules.settings().is_json()),
        now_ms,
    }
}

/// The field that a delete needs in order to remove its row, and that its Kafka key does not hold.
fn missing_field(rules: &Rules, has_path: bool) -> Option<IncompleteDelete> {
    let table = rules.table();
    if table.deletes_by_path() && !has_path {
        let field = table
            .fields()
            .iter()
            .find(|field| field.role != Role::Key)?;
        return Some(IncompleteDelete::Path {
            field: field.name.clone(),
            may_be_real: false,
        });
    }
    let merge = table.merge();
    let mut fields = merge.ordering.iter().filter(|_| !merge.takes_null);
    let field = fields
        .find(|field| field.derivation != Derivation::Always)?
        .name
        .clone();
    Some(IncompleteDelete::Ordering { field })
}
