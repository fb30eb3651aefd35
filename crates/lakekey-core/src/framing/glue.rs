//! The framing of AWS Glue's Schema Registry: a version, a compression byte, a UUID, the datum.

use super::error::FrameError;
use super::frame::{Body, Framed};
use super::schema_ref::SchemaRef;

const VERSION: u8 = 3;
const ZLIB: u8 = 5;
pub(super) const PLAIN: [u8; 2] = [VERSION, 0];

#[inline]
pub(super) fn unframe(bytes: &[u8]) -> Result<Framed<'_>, FrameError> {
    let [VERSION, rest @ ..] = bytes else {
        return Err(FrameError::Magic(bytes[0], VERSION));
    };
    let Some(([compression, id @ ..], body)) = rest.split_first_chunk::<17>() else {
        return Err(FrameError::TooShort(bytes.len(), 18));
    };
    Ok(Framed {
        id: SchemaRef::Guid(*id),
        is_id_in_header: false,
        body: match *compression {
            0 => Body::Plain(body),
            ZLIB => Body::Zlib(body),
            other => return Err(FrameError::Compression(other)),
        },
    })
}
