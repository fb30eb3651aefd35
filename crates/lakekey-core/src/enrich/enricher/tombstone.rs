//! What becomes of a null value. A tombstone that follows no delete event is treated as the delete.

use super::early_verdict::{EarlyVerdict, ready};
use super::prepared::Prepared;
use super::state::{Enricher, ReaderKey};
use crate::enrich::decide::admission;
use crate::enrich::decide::deletes::IncompleteDelete;
use crate::enrich::decide::kafka_key::{self, TextKey, TextKeys};
use crate::enrich::message::{Lookup, Message, NamedSchema, SchemaPlace, Schemas};
use crate::enrich::read::change::Change;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::settings::{OutputKey, Tombstones};
use crate::enrich::verdict::{DropReason, KeyedBody, OutputRow, Verdict};
use crate::framing::{Framed, Part, SchemaRef};
use crate::hudi::{Derivation, IS_DELETED, Role};
use crate::route::Routing;
use crate::value::{Fields, Value};

const ALONE: &str = "no delete has gone before this tombstone";
const REWRITE_ADVICE: &str = "have the source send deletes as rows (Debezium: \
    delete.tombstone.handling.mode=rewrite), or write keyed rows under a global index";

fn reject(why: impl ToString) -> EarlyVerdict {
    Rejection::new(Reason::Tombstone, why).into()
}

impl Enricher {
    #[cold]
    pub(super) fn tombstone<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
    ) -> Verdict<'a> {
        if self.rules.settings().tombstones == Tombstones::Auto
            && let Some(verdict) = self.after_delete(message, schemas)
        {
            return verdict;
        }
        let outcome = match self.rules.settings().tombstones {
            Tombstones::Drop => Ok(DropReason::Tombstone.into()),
            Tombstones::DeadLetter => Err(reject("the value is null")),
            Tombstones::Forward => self.forward_tombstone(message, schemas),
            Tombstones::Auto if self.rules.settings().keyed.is_some() => {
                self.keyed_delete(message, schemas)
            }
            Tombstones::Auto => match self.rules.tombstone_obstacle() {
                None if message.key.is_some() => self.forward_tombstone(message, schemas),
                None => Err(reject(format!(
                    "{ALONE}, and it has no key to name its row"
                ))),
                Some(why) => Err(reject(format!(
                    "{ALONE}, so its row would stay, and it cannot be forwarded: {why}; \
                     {REWRITE_ADVICE}"
                ))),
            },
        };
        outcome.unwrap_or_else(Verdict::from)
    }

    /// The verdict on a tombstone that follows its delete. `None` if no such delete was seen.
    fn after_delete(
        &mut self,
        message: &Message<'_>,
        schemas: &dyn Schemas,
    ) -> Option<Verdict<'static>> {
        if self.deletes.is_empty() {
            return None;
        }
        let key = message.key?;
        let follows = self.deletes.precedes(message.origin, key)
            || match self.keys_of_tombstone(message, schemas) {
                Ok(_) => self
                    .deletes
                    .precedes(message.origin, self.keys.record_key.as_bytes()),
                Err(EarlyVerdict::Pending) => return Some(Verdict::Pending),
                Err(_) => false,
            };
        follows.then_some(DropReason::Tombstone.into())
    }

    fn forward_tombstone<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        let settings = self.rules.settings();
        let is_explicit = settings.tombstones == Tombstones::Forward;
        let is_avro = self.framed_key(message).is_some();
        let needs_key = self.rules.router().routing == Routing::RecordKey
            || settings.key != OutputKey::Original;
        let record_key = match message.key {
            _ if !needs_key => &[][..],
            // With `tombstones = "forward"`, a key that is not Avro is taken as the record key.
            Some(text) if is_explicit && !is_avro => text,
            _ => {
                self.keys_of_tombstone(message, schemas)?;
                self.keys.record_key.as_bytes()
            }
        };
        Ok(Verdict::from(OutputRow::Tombstone {
            record_key,
            is_computed: needs_key && is_avro,
        }))
    }

    /// A keyed row that holds the key's columns, and is marked as a delete.
    fn keyed_delete<'a>(
        &'a mut self,
        message: &Message<'a>,
        schemas: &dyn Schemas,
    ) -> Result<Verdict<'a>, EarlyVerdict> {
        let has_path = self.keys_of_tombstone(message, schemas)?;
        if let Some(incomplete) = missing_field(&self.rules, has_path) {
            return Err(incomplete.rejection().into());
        }
        let id = self.prepare_row_schema(message.origin.topic, schemas)?;
        let topic = self.topics.of(message.origin.topic);
        let framed = self.framed_key(message);
        let rules = &self.rules;
        let prepared = self.readers.peek(&ReaderKey::Value(id, topic));
        let prepared = prepared.ok_or(EarlyVerdict::Pending)?;
        let place = SchemaPlace {
            id,
            is_in_header: framed.map_or(prepared.is_id_in_header.get(), |key| key.is_id_in_header),
        };
        let table = rules.table();
        let text = TextKey {
            table,
            key: message.key.unwrap_or_default(),
        };
        let avro = framed.and_then(|key| {
            let reader = &self.readers.peek(&ReaderKey::Key(key.id, topic))?.reader;
            let datum = key.body.datum(&mut self.decode_buffers.decompressed).ok()?;
            reader
                .read_as_upsert(datum, &mut self.decode_buffers.fields)
                .ok()
        });
        let avro = avro.as_ref().map(Change::row);
        let is_one_field = self.text_keys[topic] == TextKeys::FieldValue
            || kafka_key::key_fields(table).count() == 1;
        let given = |name: &str| {
            if name == IS_DELETED {
                return Some(Value::Boolean(true));
            }
            let slot = table.fields().iter().position(|field| field.name == name)?;
            let field = match &avro {
                Some(row) => row.get(slot),
                None if is_one_field => text.get(slot),
                None => return None,
            };
            field.value()
        };
        prepared.storable.admit_schema(true)?;
        let body = prepared.blank_delete(given, &mut self.cutter_buffers)?;
        let keys = &self.keys;
        admission::admit_keys(rules, keys)?;
        self.columns
            .admit(rules, prepared, Some(id), &mut self.findings)?;
        Ok(Verdict::from(OutputRow::Row {
            keys,
            schema: &prepared.reader.schema,
            datum: &[],
            is_delete: true,
            body: Some(KeyedBody {
                input_schema: Some(place),
                ..body
            }),
        }))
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

    fn framed_key<'m>(&self, message: &Message<'m>) -> Option<Framed<'m>> {
        let framing = self.rules.settings().framing;
        framing
            .unframe(message.key?, message.headers, Part::Key)
            .ok()
    }

    /// Fills `self.keys` from the tombstone's Kafka key. Returns whether the path is known too.
    fn keys_of_tombstone(
        &mut self,
        message: &Message<'_>,
        schemas: &dyn Schemas,
    ) -> Result<bool, EarlyVerdict> {
        let no_key = |why: &str| {
            reject(format!(
                "the tombstone's Kafka key gives no record key: {why}"
            ))
        };
        let key = message
            .key
            .ok_or_else(|| reject("the tombstone has no key to name its row"))?;
        let origin = message.origin;
        let number = self.topic_number(origin.topic);
        let framed = self.framed_key(message);
        let rules = &self.rules;
        let Some(Framed { id, body, .. }) = framed else {
            let relation = self.text_keys[number];
            return kafka_key::keys_of_text(rules.table(), relation, key, origin, &mut self.keys)
                .map_err(|why| no_key(&why));
        };
        let topic = origin.topic;
        let part = Part::Key;
        let prepare = || match schemas.lookup(NamedSchema { id, topic, part }) {
            Lookup::Ready(writer) => Ok(Prepared::for_kafka_keys(rules, &writer)),
            Lookup::Pending => Err(EarlyVerdict::Pending),
            Lookup::Rejected(rejection) => Err(no_key(&rejection.message)),
        };
        let prepared = self
            .readers
            .try_get_or_insert(ReaderKey::Key(id, number), prepare)?;
        if let Some(why) = &prepared.encrypted {
            return Err(no_key(why));
        }
        let datum = body
            .datum(&mut self.decode_buffers.decompressed)
            .map_err(|error| no_key(&error.to_string()))?;
        let change = prepared
            .reader
            .read_as_upsert(datum, &mut self.decode_buffers.fields)
            .map_err(|rejection| no_key(&rejection.message))?;
        kafka_key::keys_of_fields(rules.table(), &change.row(), origin, &mut self.keys)
            .map_err(|why| no_key(&why))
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
