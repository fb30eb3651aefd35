//! What the read step knows of a record beyond its datum, if it is JSON or was mended.

use std::ops::Range;
use std::sync::Arc;

use super::mend_rule::Mend;
use super::message::Message;
use super::rejection::Rejection;
use crate::convert::{Converter, JsonTypes, without_bom};

/// An enricher has one, which it fills anew for each such record.
#[derive(Default)]
pub struct Reading {
    /// Whether it describes the current record.
    pub(crate) is_current: bool,
    pub(crate) mends: Vec<Mend>,
    /// Set if there are `mends`: the corrected Kafka value, and the header with the originals.
    pub(crate) mended_value: Vec<u8>,
    pub(crate) header: String,
    pub(crate) json: Option<JsonLayout>,
    /// Why the writer would fail on the row, although it has a key and a path.
    pub(crate) objection: Option<Rejection>,
    /// What to ask the user, if the key depends on a writer that is not named.
    pub(crate) question: Option<String>,
    pub(crate) has_unknown_member: bool,
    /// For a tombstone, what the topic's values have before their payload.
    wrapper_head: Vec<u8>,
}

/// Where a JSON value has its parts.
pub(crate) struct JsonLayout {
    pub converter: Converter,
    /// All of the value, unless it has Connect's wrapper.
    pub payload: Range<usize>,
    /// The places in the payload of the row and of an envelope's `before`.
    pub images: [Range<usize>; 2],
    /// Set if the value came with its own schema.
    pub embedded: Option<Arc<JsonTypes>>,
}

/// A JSON value, from which a delete in the same form can be made.
#[derive(Clone, Copy)]
pub(crate) struct JsonText<'a> {
    pub converter: Converter,
    pub types: Option<&'a JsonTypes>,
    /// What Connect's wrapper puts before the payload and after it.
    pub wrapper: [&'a [u8]; 2],
    /// Empty for a tombstone.
    pub payload: &'a [u8],
}

impl Reading {
    /// For a JSON row that lakekey makes.
    pub(crate) fn of_made_json(converter: Converter) -> Self {
        Self {
            is_current: true,
            json: Some(JsonLayout {
                converter,
                payload: 0..0,
                images: Default::default(),
                embedded: None,
            }),
            ..Self::default()
        }
    }

    /// For a tombstone among JSON values, which come with `schema` if it is set.
    pub(crate) fn of_json_tombstone(converter: Converter, schema: Option<&[u8]>) -> Self {
        let head = |schema| [&br#"{"schema":"#[..], schema, br#","payload":"#].concat();
        Self {
            wrapper_head: schema.map(head).unwrap_or_default(),
            ..Self::of_made_json(converter)
        }
    }

    /// `None` unless the record is JSON.
    pub(crate) fn json_text<'a>(
        &'a self,
        message: Option<&Message<'a>>,
        types: Option<&'a JsonTypes>,
    ) -> Option<JsonText<'a>> {
        let layout = self.json.as_ref()?;
        let (wrapper, payload): ([&[u8]; 2], &[u8]) = match message.and_then(|m| m.value) {
            Some(value) => {
                let (text, at) = (self.value(value), layout.payload.clone());
                ([&text[..at.start], &text[at.end..]], &text[at])
            }
            None if self.wrapper_head.is_empty() => Default::default(),
            None => ([&self.wrapper_head, b"}"], &[]),
        };
        Some(JsonText {
            converter: layout.converter,
            types,
            wrapper,
            payload,
        })
    }

    #[inline]
    pub(crate) fn current(&self) -> Option<&Self> {
        self.is_current.then_some(self)
    }

    /// Each value that was mended.
    pub fn mends(&self) -> &[Mend] {
        &self.mends
    }

    /// The value to forward in place of `original`. JSON converters fail on a byte order mark.
    pub(crate) fn value<'a>(&'a self, original: &'a [u8]) -> &'a [u8] {
        match (&self.mends[..], &self.json) {
            ([_, ..], _) => &self.mended_value,
            ([], Some(_)) => without_bom(original),
            ([], None) => original,
        }
    }

    pub(crate) fn header(&self) -> Option<&[u8]> {
        (!self.mends.is_empty()).then_some(self.header.as_bytes())
    }
}
