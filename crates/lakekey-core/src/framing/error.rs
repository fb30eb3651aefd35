//! Why bytes are not in the framing that the settings name, and what they look like instead.

use super::{Framing, Headers, Part, apicurio, confluent, glue};

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("the value is empty (zero bytes, which is not a tombstone)")]
    Empty,
    #[error("the value has {0} bytes, too few for the framing's {1}-byte prefix")]
    TooShort(usize, usize),
    #[error("the value starts with byte {0:#04x}, where the framing has magic byte {1:#04x}")]
    Magic(u8, u8),
    #[error(
        "the __value_schema_id header has {0} bytes that are neither 0x00 and a 4-byte id nor 0x01 \
         and a 16-byte GUID"
    )]
    ConfluentHeader(usize),
    #[error("Apicurio's id header has {0} bytes, not 8")]
    ApicurioHeader(usize),
    #[error("the compression byte is {0:#04x}, where Glue has 0x00 or 0x05")]
    Compression(u8),
    #[error("the value's zlib stream is damaged or cut short")]
    Damaged,
    #[error("the value inflates to more than {} MiB", glue::MAX_INFLATED_BYTES >> 20)]
    InflatesTooFar,
    #[error("the value looks like JSON text, not framed Avro")]
    JsonText,
    #[error("the value is in Avro's JSON encoding; set the producer's encoding to BINARY")]
    JsonEncoding,
    #[error("the value is in Avro's single-object encoding, which names no registry's schema")]
    SingleObject,
    #[error("the value is a whole Avro container file, not a framed record")]
    Container,
    #[error("the value looks like AWS Glue's framing; set [registry] kind = \"glue\"")]
    Glue,
    #[error("the value looks like Confluent's framing; set [registry] kind = \"confluent\"")]
    Confluent,
    #[error("the message has Apicurio's id header; set [registry] kind = \"apicurio\"")]
    ApicurioInHeader,
    #[error(
        "the value looks like Apicurio's framing with an 8-byte id; set [registry] kind = \
         \"apicurio\", with id_bytes = 8"
    )]
    EightByteId,
    #[error(
        "the value looks like Confluent's framing with a 4-byte id; set [registry] kind = \
         \"confluent\", or id_bytes = 4 if the registry is Apicurio"
    )]
    FourByteId,
}

/// The id header of another framing, if the message has one.
pub(super) fn foreign_header(
    framing: Framing,
    headers: &dyn Headers,
    part: Part,
) -> Option<FrameError> {
    if !matches!(framing, Framing::Apicurio(_)) && apicurio::id_header(headers, part).is_some() {
        return Some(FrameError::ApicurioInHeader);
    }
    (framing != Framing::Confluent && headers.last(confluent::header(part)).is_some())
        .then_some(FrameError::Confluent)
}

/// Replaces an error that only says that the bytes do not fit with a guess at what they are.
#[cold]
pub(super) fn explain(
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
    let text = (bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).trim_ascii();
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
