//! Confluent's framing: the schema id is in a prefix of the value, or in a header.

use std::ffi::CStr;

use super::error::FrameError;
use super::frame::{Frame, Framed, Headers, Part};
use super::schema_ref::SchemaRef;

pub(super) const VALUE_HEADER: &CStr = c"__value_schema_id";

pub(super) fn header(part: Part) -> &'static CStr {
    match part {
        Part::Key => c"__key_schema_id",
        Part::Value => VALUE_HEADER,
    }
}

#[inline]
pub(super) fn unframe<'a>(
    bytes: &'a [u8],
    headers: &dyn Headers,
    part: Part,
) -> Result<Framed<'a>, FrameError> {
    match (headers.last(header(part)), bytes) {
        (Some(header), _) => Ok(Framed::plain(id_in_header(header)?, true, bytes)),
        (None, [0, a, b, c, d, datum @ ..]) => match u32::from_be_bytes([*a, *b, *c, *d]) {
            0 => Err(FrameError::EightByteId),
            id => Ok(Framed::plain(SchemaRef::Id(id), false, datum)),
        },
        (None, [0, ..]) => Err(FrameError::TooShort(bytes.len(), 5)),
        (None, _) => Err(FrameError::Magic(bytes[0], 0)),
    }
}

fn id_in_header(header: &[u8]) -> Result<SchemaRef, FrameError> {
    let id = match header {
        [0, id @ ..] => id
            .try_into()
            .ok()
            .map(|id| SchemaRef::Id(u32::from_be_bytes(id))),
        [1, guid @ ..] => guid.try_into().map(SchemaRef::Guid).ok(),
        _ => None,
    };
    id.ok_or(FrameError::ConfluentHeader(header.len()))
}

#[inline]
pub(super) fn frame(id: SchemaRef, is_in_header: bool) -> Frame {
    match id {
        SchemaRef::Guid(guid) => Frame::new(Some(VALUE_HEADER), &[1], &guid),
        _ => {
            let number = id.number().unwrap_or_default().to_be_bytes();
            Frame::new(is_in_header.then_some(VALUE_HEADER), &[0], &number[4..])
        }
    }
}
