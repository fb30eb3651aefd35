//! The framing of AWS Glue's Schema Registry: a version, a compression byte, a UUID, the datum.

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

use super::{Body, FrameError, Framed, SchemaRef};

const VERSION: u8 = 3;
const ZLIB: u8 = 5;
pub(super) const PLAIN: [u8; 2] = [VERSION, 0];
pub(super) const MAX_INFLATED_BYTES: usize = 32 << 20;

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

pub(super) fn inflate(packed: &[u8]) -> Result<Vec<u8>, FrameError> {
    decompress_to_vec_zlib_with_limit(packed, MAX_INFLATED_BYTES).map_err(|error| {
        match error.status {
            TINFLStatus::HasMoreOutput => FrameError::InflatesTooFar,
            _ => FrameError::Damaged,
        }
    })
}
