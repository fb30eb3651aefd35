//! Why a key or a value is not in the configured framing, and what it looks like instead.

pub(super) const MAX_INFLATED_BYTES: usize = 32 << 20;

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
    #[error("the value inflates to more than {} MiB", MAX_INFLATED_BYTES >> 20)]
    InflatesTooFar,
    #[error("the value looks like JSON text, not framed Avro; set [input] format = \"json\"")]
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
