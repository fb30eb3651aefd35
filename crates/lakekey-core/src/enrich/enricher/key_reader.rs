//! Reads Kafka keys: which row a tombstone names, and whether a key is made of the record key's
//! fields.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::early_verdict::EarlyVerdict;
use super::prepared::Prepared;
use super::schema_cache::SchemaCache;
use crate::convert::JsonTypes;
use crate::enrich::decide::kafka_key::{self, TextKey, TextKeys};
use crate::enrich::json::reader::JsonReader;
use crate::enrich::message::{Lookup, Message, NamedSchema, Schemas};
use crate::enrich::read::avro::ReadBuffers;
use crate::enrich::read::change::Change;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::enrich::track::columns;
use crate::framing::{Framed, Part, SchemaRef};
use crate::hudi::Table;
use crate::json::Json;
use crate::table::Keys;
use crate::value::Fields;

/// A message, with all that reading its key needs.
#[derive(Clone, Copy)]
pub(super) struct KeySource<'a> {
    pub message: &'a Message<'a>,
    pub schemas: &'a dyn Schemas,
    pub topic_number: usize,
    /// The types of the topic's JSON values, which a key with no schema shares.
    pub json_types: Option<&'a JsonTypes>,
}

/// What a Kafka key says beside the record key.
pub(super) struct KeyFacts {
    /// Whether it holds the partition fields too.
    pub has_path: bool,
    /// The values of the key's and the path's fields that it holds, as [`columns::Columns`].
    pub columns: Vec<u8>,
}

#[derive(Default)]
pub(super) struct KeyReader {
    /// By the key's schema and the number of its topic.
    readers: SchemaCache<(SchemaRef, usize), Prepared>,
    json: JsonReader,
    /// Indexed by topic number.
    pub text_keys: Vec<TextKeys>,
    decompressed: Vec<u8>,
    retyped: Vec<u8>,
    fields: ReadBuffers,
}

impl KeyReader {
    /// The types of a Kafka key that is a JSON object. Its datum is then in `self.json`.
    fn json_types(&mut self, rules: &Rules, source: KeySource<'_>) -> Option<Arc<JsonTypes>> {
        self.json
            .convert_key(rules.json()?, source.message.key?, source.json_types)
    }

    /// Whether the Kafka key has named fields, and is not mere text.
    pub(super) fn has_fields(&mut self, rules: &Rules, source: KeySource<'_>) -> bool {
        framed_key(rules, source.message).is_some() || self.json_types(rules, source).is_some()
    }

    /// Fills `keys` from the message's Kafka key.
    pub(super) fn read(
        &mut self,
        rules: &Rules,
        source: KeySource<'_>,
        keys: &mut Keys,
    ) -> Result<KeyFacts, EarlyVerdict> {
        let table = rules.table();
        let message = source.message;
        let origin = message.origin;
        let key = message
            .key
            .ok_or_else(|| reject("the tombstone has no key to name its row"))?;
        let (prepared, datum) = if let Some(types) = self.json_types(rules, source) {
            let prepare = || Prepared::for_kafka_keys(rules, &types.schema);
            let key = (types.id, source.topic_number);
            (
                self.readers.get_or_insert(key, prepare),
                &*self.json.work.datum,
            )
        } else if let Some(Framed { id, body, .. }) = framed_key(rules, message) {
            let prepared = prepare(&mut self.readers, rules, source, id)?;
            let datum = body.datum(&mut self.decompressed);
            (prepared, datum.map_err(|error| no_key(&error.to_string()))?)
        } else {
            let relation = self.text_keys[source.topic_number];
            let has_path = kafka_key::keys_of_text(table, relation, key, origin, keys)
                .map_err(|why| no_key(&why))?;
            let is_value =
                relation == TextKeys::FieldValue || kafka_key::key_fields(table).count() == 1;
            let columns = is_value.then(|| columns_of(table, &TextKey { table, key }));
            let columns = columns.unwrap_or_default();
            return Ok(KeyFacts { has_path, columns });
        };
        if let Some(why) = &prepared.encrypted {
            return Err(no_key(why));
        }
        let datum = prepared
            .retype(datum, &mut self.retyped)
            .map_err(|rejection| no_key(&rejection.message))?;
        let change = prepared
            .reader
            .read_as_upsert(datum, &mut self.fields)
            .map_err(|rejection| no_key(&rejection.message))?;
        let row = &change.row();
        Ok(KeyFacts {
            has_path: kafka_key::keys_of_fields(table, row, origin, keys)
                .map_err(|why| no_key(&why))?,
            columns: columns_of(table, row),
        })
    }

    /// The dotted names of the Kafka key's fields. `None` if it is mere text, or null.
    #[inline]
    pub(super) fn field_names(
        &mut self,
        rules: &Rules,
        source: KeySource<'_>,
    ) -> Result<Option<Vec<String>>, EarlyVerdict> {
        Ok(match framed_key(rules, source.message) {
            Some(Framed { id, .. }) => Some(
                prepare(&mut self.readers, rules, source, id)?
                    .reader
                    .schema
                    .field_names(),
            ),
            None => source.message.key.and_then(member_names),
        })
    }

    /// Whether the Kafka key, which is the source's key, has the same fields as the record key.
    ///
    /// The answer for a key with named fields is kept with the schema of `values`.
    #[inline]
    pub(super) fn is_source_key(
        &mut self,
        rules: &Rules,
        source: KeySource<'_>,
        values: &Prepared,
        record_key: &str,
    ) -> Result<bool, EarlyVerdict> {
        let Some(key) = source.message.key else {
            return Ok(false);
        };
        if let Some(known) = values.has_source_key.get() {
            return Ok(known);
        }
        let names = match self.field_names(rules, source) {
            Ok(Some(names)) => names,
            Ok(None) => return Ok(is_record_key(rules.table(), key, record_key)),
            Err(EarlyVerdict::Pending) => return Err(EarlyVerdict::Pending),
            Err(_) => return Ok(false),
        };
        let own = kafka_key::key_fields(rules.table()).map(|slot| &rules.table().fields()[slot]);
        let own: BTreeSet<_> = own.map(|field| field.steps.join(".")).collect();
        let is_parent = |name: &String| own.iter().any(|o| o.starts_with(&format!("{name}.")));
        let is_same = own == names.into_iter().filter(|n| !is_parent(n)).collect();
        values.has_source_key.set(Some(is_same));
        Ok(is_same)
    }
}

fn prepare<'a>(
    readers: &'a mut SchemaCache<(SchemaRef, usize), Prepared>,
    rules: &Rules,
    source: KeySource<'_>,
    id: SchemaRef,
) -> Result<&'a Prepared, EarlyVerdict> {
    let topic = source.message.origin.topic;
    let part = Part::Key;
    let prepare = || match source.schemas.lookup(NamedSchema { id, topic, part }) {
        Lookup::Ready(writer) => Ok(Prepared::for_kafka_keys(rules, &writer)),
        Lookup::Pending => Err(EarlyVerdict::Pending),
        Lookup::Rejected(rejection) => Err(no_key(&rejection.message)),
    };
    readers.try_get_or_insert((id, source.topic_number), prepare)
}

pub(super) fn framed_key<'m>(rules: &Rules, message: &Message<'m>) -> Option<Framed<'m>> {
    let settings = rules.settings();
    settings
        .framing
        .unframe(
            message.key.filter(|_| !settings.is_json())?,
            message.headers,
            Part::Key,
        )
        .ok()
}

fn columns_of(table: &Table, fields: &impl Fields) -> Vec<u8> {
    let mut values = Vec::new();
    for (slot, field) in table.fields().iter().enumerate() {
        columns::put(&mut values, &field.steps.join("."), fields.get(slot));
    }
    values
}

/// The fields of a key that Connect's JSON or string converter has written.
#[inline]
fn member_names(key: &[u8]) -> Option<Vec<String>> {
    if let Some(members) = key.strip_prefix(b"Struct{") {
        let members = str::from_utf8(members).ok()?.split(',');
        let names = members.filter_map(|member| Some(member.split_once('=')?.0.into()));
        return Some(names.collect());
    }
    key.starts_with(b"{").then_some(())?;
    let json = Json::parse(str::from_utf8(key).ok()?).ok()?;
    let wrapped = json.get("schema").and(json.get("payload"));
    Some(
        wrapped
            .unwrap_or(&json)
            .member_names()
            .map(Into::into)
            .collect(),
    )
}

/// Whether a key of plain text is the record key, or the value of its only field.
#[inline]
fn is_record_key(table: &Table, key: &[u8], record_key: &str) -> bool {
    match record_key.as_bytes().strip_suffix(key) {
        Some([]) => true,
        Some([.., b':']) => kafka_key::key_fields(table).count() == 1,
        _ => false,
    }
}

pub(super) fn reject(why: impl ToString) -> EarlyVerdict {
    Rejection::new(Reason::Tombstone, why).into()
}

fn no_key(why: &str) -> EarlyVerdict {
    reject(format!(
        "the tombstone's Kafka key gives no record key: {why}"
    ))
}
