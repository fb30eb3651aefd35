//! Applies the configured wire format, and guesses the real one when a message does not fit it.

use std::ffi::CStr;

use super::apicurio::{self, Apicurio};
use super::error::FrameError;
use super::frame::{Frame, Framed, Headers, Part};
use super::schema_ref::SchemaRef;
use super::{confluent, glue};

/// The wire format of one kind of registry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Framing {
    #[default]
    Confluent,
    Apicurio(Apicurio),
    Glue,
    /// JSON text, which names no schema in any registry.
    Json,
}

impl Framing {
    /// An id in a header wins over a prefix, because a bare datum may well look like one.
    #[inline(always)]
    pub fn unframe<'a>(
        self,
        bytes: &'a [u8],
        headers: &dyn Headers,
        part: Part,
    ) -> Result<Framed<'a>, FrameError> {
        let framed = match self {
            _ if bytes.is_empty() => Err(FrameError::Empty),
            Self::Confluent => confluent::unframe(bytes, headers, part),
            Self::Apicurio(form) => form.unframe(bytes, headers, part),
            Self::Glue => glue::unframe(bytes),
            Self::Json => Err(FrameError::JsonText),
        };
        framed.map_err(|error| explain(self, error, bytes, headers, part))
    }

    /// For a value whose id the registry does not know: the other framing that it seems to be in.
    #[cold]
    pub fn suspected_framing(
        self,
        framed: &Framed<'_>,
        headers: &dyn Headers,
    ) -> Option<FrameError> {
        match (self, framed.id.number()?) {
            _ if framed.is_id_in_header => None,
            (Self::Confluent, _) => foreign_header(self, headers, Part::Value),
            (Self::Apicurio(_), id) if id > u32::MAX.into() => Some(FrameError::FourByteId),
            _ => None,
        }
    }

    /// The headers that describe the schema of a value.
    pub fn value_headers(self) -> &'static [&'static CStr] {
        match self {
            Self::Confluent => &[confluent::VALUE_HEADER],
            Self::Apicurio(_) => &apicurio::VALUE_HEADERS,
            Self::Glue | Self::Json => &[],
        }
    }

    /// The prefix or header that names the schema `id`. Confluent's GUIDs always go in a header.
    #[inline]
    pub fn frame(self, id: SchemaRef, is_in_header: bool) -> Frame {
        match (self, id) {
            (Self::Apicurio(form), _) => form.frame(id, is_in_header),
            (Self::Glue, SchemaRef::Guid(version)) => Frame::new(None, &glue::PLAIN, &version),
            _ => confluent::frame(id, is_in_header),
        }
    }
}

/// The error to report if the message has the id header of another framing.
fn foreign_header(framing: Framing, headers: &dyn Headers, part: Part) -> Option<FrameError> {
    if !matches!(framing, Framing::Apicurio(_)) && apicurio::id_header(headers, part).is_some() {
        return Some(FrameError::ApicurioInHeader);
    }
    if framing != Framing::Confluent && headers.last(confluent::header(part)).is_some() {
        return Some(FrameError::Confluent);
    }
    None
}

/// Replaces a generic error with a guess at the format that the bytes are really in.
#[cold]
fn explain(
    framing: Framing,
    error: FrameError,
    bytes: &[u8],
    headers: &dyn Headers,
    part: Part,
) -> FrameError {
    use FrameError::*;

    if !matches!(
        error,
        Magic(..) | TooShort(..) | EightByteId | Compression(_)
    ) {
        return error;
    }
    let text = bytes
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(bytes)
        .trim_ascii();
    foreign_header(framing, headers, part).unwrap_or(match (bytes, text) {
        ([0, 0, 0, 0, 0, _, _, _, _, ..], _) => EightByteId,
        ([0, 0, _, _, _, ..], _) if framing == Framing::Glue => Confluent,
        ([0, 0, a, b, c, ..], _) if [a, b, c] != [&0; 3] => FourByteId,
        ([3, 0 | 5, ..], _) if bytes.len() >= 18 => Glue,
        ([0xc3, 1, ..], _) => SingleObject,
        ([b'O', b'b', b'j', 1, ..], _) => Container,
        (_, [b'{', .., b'}'] | [b'[', .., b']'] | [b'"', .., b'"']) => JsonText,
        _ => error,
    })
}
