//! A record's value with its schema, so that it can be shown, edited or judged again later.

use std::ops::Range;
use std::sync::Arc;
use std::task::Poll;

use super::enricher::Enricher;
use super::message::{Lookup, Message, NamedSchema, Schemas};
use super::settings::EnrichSettings;
use super::verdict::Verdict;
use crate::avro::schema::{Type, TypeId};
use crate::avro::{Schema, encode_value};
use crate::convert::{ConvertError, Printer, Wrapper, without_bom};
use crate::framing::{Body, Part};
use crate::json::Json;
use crate::table::Origin;

pub enum Content {
    Avro {
        schema: Arc<Schema>,
        /// What goes before the datum in a Kafka value.
        prefix: Vec<u8>,
        datum: Vec<u8>,
    },
    Json(Vec<u8>),
}

impl Content {
    /// `None` for a tombstone, and for Avro whose schema cannot be found.
    pub fn of(
        settings: &EnrichSettings,
        message: &Message<'_>,
        schemas: &dyn Schemas,
    ) -> Poll<Option<Self>> {
        Self::of_part(Part::Value, settings, message, schemas)
    }

    /// Like [`Self::of`], for the Kafka key or the value.
    pub fn of_part(
        part: Part,
        settings: &EnrichSettings,
        message: &Message<'_>,
        schemas: &dyn Schemas,
    ) -> Poll<Option<Self>> {
        let bytes = match part {
            Part::Key => message.key.filter(|key| !key.is_empty()),
            Part::Value => message.value,
        };
        let Some(value) = bytes else {
            return Poll::Ready(None);
        };
        if settings.is_json() {
            return Poll::Ready(Some(Self::Json(without_bom(value).into())));
        }
        let Ok(framed) = settings.framing.unframe(value, message.headers, part) else {
            return Poll::Ready(None);
        };
        let named = NamedSchema {
            id: framed.id,
            topic: message.origin.topic,
            part,
        };
        let schema = match schemas.lookup(named) {
            Lookup::Ready(schema) => schema,
            Lookup::Pending => return Poll::Pending,
            Lookup::Rejected(_) => return Poll::Ready(None),
        };
        let prefix = match framed.body {
            Body::Plain(datum) => value[..value.len() - datum.len()].into(),
            _ => settings
                .framing
                .frame(framed.id, framed.is_id_in_header)
                .prefix()
                .into(),
        };
        let datum = framed.body.datum(&mut Vec::new()).map(Vec::from).ok();
        Poll::Ready(datum.map(|datum| Self::Avro {
            schema,
            prefix,
            datum,
        }))
    }

    /// Like [`Self::of`], for a message that has had its verdict and so has its schema at hand.
    pub fn of_known(
        settings: &EnrichSettings,
        message: &Message<'_>,
        schemas: &dyn Schemas,
    ) -> Option<Self> {
        match Self::of(settings, message, schemas) {
            Poll::Ready(content) => content,
            Poll::Pending => None,
        }
    }

    pub(crate) fn in_file(schema: Option<&Arc<Schema>>, bytes: &[u8]) -> Self {
        match schema {
            Some(schema) => Self::Avro {
                schema: schema.clone(),
                prefix: Vec::new(),
                datum: bytes.into(),
            },
            None => Self::Json(bytes.into()),
        }
    }

    /// The decoded value, without Connect's wrapper. `None` if it is broken.
    pub fn row(&self) -> Option<Json<'_>> {
        match self {
            Self::Avro { schema, datum, .. } => {
                Printer::new(schema, None).print(schema.root(), datum)
            }
            Self::Json(text) => {
                let payload = &text[payload_in(text)];
                ConvertError::check_syntax(payload).ok()?;
                Json::parse(str::from_utf8(payload).ok()?).ok()
            }
        }
    }

    /// The Kafka value that holds `row` instead. `None` if that is the row that it holds.
    pub fn with_row(&self, row: &Json<'_>) -> Result<Option<Vec<u8>>, String> {
        if self.row().as_ref() == Some(row) {
            return Ok(None);
        }
        Ok(Some(match self {
            Self::Avro { schema, prefix, .. } => {
                if let Some(name) = unknown_member(schema, schema.root(), row) {
                    return Err(format!("the letter's schema has no field {name:?}"));
                }
                [&prefix[..], &encode_value(schema, schema.root(), row)?].concat()
            }
            Self::Json(text) => {
                let Range { start, end } = payload_in(text);
                [&text[..start], row.to_string().as_bytes(), &text[end..]].concat()
            }
        }))
    }

    pub fn size(&self) -> usize {
        let (Self::Avro { datum: bytes, .. } | Self::Json(bytes)) = self;
        bytes.len()
    }

    /// The verdict that a record of a file would get.
    pub fn verdict<'a>(&'a self, enricher: &'a mut Enricher, now_ms: i64) -> Verdict<'a> {
        let origin = Origin {
            topic: "",
            partition: 0,
            offset: 0,
        };
        match self {
            Self::Avro { schema, datum, .. } => {
                enricher.process_datum(schema, datum, origin, now_ms)
            }
            Self::Json(text) => enricher.process_text(text, origin, now_ms),
        }
    }
}

fn payload_in(text: &[u8]) -> Range<usize> {
    Wrapper::open(text).map_or(0..text.len(), |wrapper| wrapper.payload)
}

/// A member that encoding would silently drop, as it would a misspelt name.
fn unknown_member<'j>(schema: &Schema, id: TypeId, json: &'j Json<'_>) -> Option<&'j str> {
    let mut kinds = schema
        .choices(&id)
        .iter()
        .map(|id| &schema[*id])
        .filter(|kind| !matches!(kind, Type::Null));
    match (kinds.next().filter(|_| kinds.next().is_none())?, json) {
        (Type::Record { fields, .. }, Json::Object(members)) => {
            members.iter().find_map(|(name, value)| {
                match fields.iter().find(|field| field.name == *name) {
                    Some(field) => unknown_member(schema, field.type_id, value),
                    None => Some(name),
                }
            })
        }
        (Type::Array(item), Json::Array(items)) => items
            .iter()
            .find_map(|value| unknown_member(schema, *item, value)),
        (Type::Map(item), Json::Object(members)) => members
            .iter()
            .find_map(|(_, value)| unknown_member(schema, *item, value)),
        _ => None,
    }
}
