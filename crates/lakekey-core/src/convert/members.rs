//! Finds and replaces the members of a JSON object, and leaves every other byte as it is.

use std::ops::Range;

use jiter::{Jiter, Peek};

use crate::json::Json;

pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)
}

/// Visits each member's name and the place of its value. `None` unless `text` is one object.
pub(crate) fn for_each_member(
    text: &[u8],
    mut visit: impl FnMut(&str, Range<usize>),
) -> Option<()> {
    let mut parser = Jiter::new(text);
    let mut name = parser.next_object().ok()?.map(str::to_owned);
    while let Some(known) = name {
        visit(&known, skip(&mut parser)?);
        name = parser.next_key().ok()?.map(str::to_owned);
    }
    parser.finish().ok()
}

fn skip(parser: &mut Jiter<'_>) -> Option<Range<usize>> {
    let peek = parser.peek().ok()?;
    let start = parser.current_index();
    parser.known_skip(peek).ok()?;
    Some(start..parser.current_index())
}

/// The place of the value that `steps` lead to. Of two members with one name, the last counts.
pub(crate) fn find_member(text: &[u8], steps: &[String]) -> Option<Range<usize>> {
    steps.iter().try_fold(0..text.len(), |parent, step| {
        let mut found = None;
        for_each_member(&text[parent.clone()], |name, place| {
            if name == step {
                found = Some(parent.start + place.start..parent.start + place.end);
            }
        })?;
        found
    })
}

/// `text` with `value` at `steps`. A member that is missing becomes its object's last.
pub(crate) fn with_member(text: &[u8], steps: &[String], value: &[u8]) -> Option<Vec<u8>> {
    if let Some(place) = find_member(text, steps) {
        return Some([&text[..place.start], value, &text[place.end..]].concat());
    }
    let (name, parent) = steps.split_last()?;
    let object = text[..find_member(text, parent)?.end].trim_ascii_end();
    let head = object.strip_suffix(b"}")?.trim_ascii_end();
    let comma = if head.ends_with(b"{") { "" } else { "," };
    let name = format!("{comma}{}:", Json::String(name.into()));
    Some([head, name.as_bytes(), value, &text[head.len()..]].concat())
}

/// Kafka Connect's `{"schema": ..., "payload": ...}`.
pub(crate) struct Wrapper<'a> {
    /// `None` if it is null.
    pub schema: Option<&'a [u8]>,
    pub payload: Range<usize>,
}

impl<'a> Wrapper<'a> {
    /// `None` for anything but an object with just those two members.
    pub(crate) fn open(text: &'a [u8]) -> Option<Self> {
        let mut parser = Jiter::new(text);
        let is_schema_first = match parser.next_object_bytes().ok()?? {
            b"schema" => true,
            b"payload" => false,
            _ => return None,
        };
        let first = skip(&mut parser)?;
        let other: &[u8] = if is_schema_first {
            b"payload"
        } else {
            b"schema"
        };
        parser
            .next_key_bytes()
            .ok()?
            .filter(|name| *name == other)?;
        let second = skip(&mut parser)?;
        if parser.next_key_bytes().ok()?.is_some() || parser.finish().is_err() {
            return None;
        }
        let (schema, payload) = if is_schema_first {
            (first, second)
        } else {
            (second, first)
        };
        let schema = match Peek::new(text[schema.start]) {
            Peek::Null => None,
            Peek::Object => Some(&text[schema]),
            _ => return None,
        };
        Some(Self { schema, payload })
    }

    /// The place of the payload, if `text` is what Connect writes for `schema`. This only compares
    /// bytes, which matters because the schema is most of each message.
    #[inline]
    pub(crate) fn payload_after(schema: &[u8], text: &[u8]) -> Option<Range<usize>> {
        let rest = text.strip_prefix(br#"{"schema":"#)?.strip_prefix(schema)?;
        let payload = rest.strip_prefix(br#","payload":"#)?.strip_suffix(b"}")?;
        Some(text.len() - 1 - payload.len()..text.len() - 1)
    }
}

/// The text of a Kafka key that is one value: without its quotes, and without Connect's wrapper. Any
/// other key is returned as it is.
#[inline]
pub fn bare_key(key: &[u8]) -> &[u8] {
    let value = match key.strip_prefix(br#"{"schema":{"type":""#) {
        Some(kind) if !kind.starts_with(b"struct") => {
            Wrapper::open(key).map_or(key, |found| &key[found.payload])
        }
        _ => key,
    };
    match value {
        [b'"', text @ .., b'"'] if !text.contains(&b'\\') => text,
        _ => value,
    }
}
