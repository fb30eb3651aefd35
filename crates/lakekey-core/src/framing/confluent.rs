//! Confluent's framing: the schema id stands in a prefix of the value, or in a header.

use std::ffi::CStr;

use super::SchemaRef;

/// The header in which newer Confluent producers put the id, leaving the value without a prefix.
pub const SCHEMA_ID_HEADER: &CStr = c"__value_schema_id";

/// The same, for the Kafka key.
pub(crate) const KEY_SCHEMA_ID_HEADER: &CStr = c"__key_schema_id";

/// Why a value is not Confluent-framed Avro, with a guess at what it is instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("the value is empty (zero bytes, which is not a tombstone)")]
    Empty,
    #[error("the value has {0} bytes, too few for Confluent's 5-byte prefix")]
    TooShort(usize),
    #[error("the value looks like JSON text, not Confluent-framed Avro")]
    JsonText,
    #[error("the value looks like AWS Glue Schema Registry framing; only Confluent's is supported")]
    Glue,
    #[error("the value is in Avro's single-object encoding; only Confluent's framing is supported")]
    SingleObject,
    #[error("the value is a whole Avro container file, not a Confluent-framed record")]
    Container,
    #[error(
        "the schema id is 0, which suggests Apicurio's 8-byte ids; \
         set the producer to write Confluent's 4-byte ids"
    )]
    IdZero,
    #[error("the value starts with byte {0:#04x}, where Confluent-framed Avro has magic byte 0x00")]
    Magic(u8),
    #[error(
        "the {name} header has {0} bytes that are neither 0x00 and a 4-byte id \
         nor 0x01 and a 16-byte GUID",
        name = SCHEMA_ID_HEADER.to_string_lossy()
    )]
    Header(usize),
}

/// Splits a message's value into the schema id and the Avro datum.
///
/// `id_header` is the last [`SCHEMA_ID_HEADER`] of the message. It wins over a prefix, because a
/// bare datum may well start with a zero.
#[inline]
pub fn unframe<'a>(
    value: &'a [u8],
    id_header: Option<&[u8]>,
) -> Result<(SchemaRef, &'a [u8]), FrameError> {
    match (id_header, value) {
        (_, []) => Err(FrameError::Empty),
        (Some(header), _) => Ok((id_in_header(header)?, value)),
        (None, [0, a, b, c, d, datum @ ..]) => match u32::from_be_bytes([*a, *b, *c, *d]) {
            0 => Err(FrameError::IdZero),
            id => Ok((SchemaRef::Id(id), datum)),
        },
        (None, [first, ..]) => Err(guess_format(*first, value)),
    }
}

/// The names that a registry gave a schema. Only newer registries give a GUID.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Registered {
    pub id: u32,
    pub guid: Option<[u8; 16]>,
}

/// The bytes that name a schema: a prefix of the value, or the value of [`SCHEMA_ID_HEADER`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Frame {
    bytes: [u8; 17],
    length: usize,
    is_header: bool,
}

impl Frame {
    /// Names `schema` as a message with this `id_header` names its own.
    #[inline]
    pub fn like(id_header: Option<&[u8]>, schema: Registered) -> Self {
        let (mut bytes, id) = ([0; 17], schema.id.to_be_bytes());
        let (magic, name) = match (id_header, &schema.guid) {
            (Some([1, ..]), Some(guid)) => (1, &guid[..]),
            _ => (0, &id[..]),
        };
        bytes[0] = magic;
        bytes[1..=name.len()].copy_from_slice(name);
        Self {
            bytes,
            length: 1 + name.len(),
            is_header: id_header.is_some(),
        }
    }

    pub fn prefix(&self) -> &[u8] {
        &self.bytes[..if self.is_header { 0 } else { self.length }]
    }

    pub fn header(&self) -> Option<&[u8]> {
        self.is_header.then(|| &self.bytes[..self.length])
    }
}

fn id_in_header(header: &[u8]) -> Result<SchemaRef, FrameError> {
    let id = match header {
        [0, id @ ..] => id
            .try_into()
            .map(u32::from_be_bytes)
            .map(SchemaRef::Id)
            .ok(),
        [1, guid @ ..] => guid.try_into().map(SchemaRef::Guid).ok(),
        _ => None,
    };
    id.ok_or(FrameError::Header(header.len()))
}

#[cold]
fn guess_format(first: u8, value: &[u8]) -> FrameError {
    let text = value
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(value)
        .trim_ascii();
    match (value, text) {
        ([0, ..], _) => FrameError::TooShort(value.len()),
        ([3, 0 | 5, ..], _) if value.len() >= 18 => FrameError::Glue,
        ([0xc3, 1, ..], _) => FrameError::SingleObject,
        ([b'O', b'b', b'j', 1, ..], _) => FrameError::Container,
        (_, [b'{', .., b'}'] | [b'[', .., b']'] | [b'"', .., b'"']) => FrameError::JsonText,
        _ => FrameError::Magic(first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_gives_the_id_and_the_rest_is_the_datum() {
        let framed = unframe(&[0, 0, 0, 1, 2, 7, 8], None);
        assert_eq!(framed, Ok((SchemaRef::Id(258), &[7, 8][..])));
    }

    #[test]
    fn the_header_wins_over_a_datum_that_starts_with_zero() {
        let datum = [0, 0, 0, 0, 9, 1];
        assert_eq!(
            unframe(&datum, Some(&[0, 0, 0, 0, 5])),
            Ok((SchemaRef::Id(5), &datum[..]))
        );

        let header: Vec<u8> = (1..=17).collect();
        let (id, rest) = unframe(&datum, Some(&header)).unwrap();
        assert_eq!(id.to_string(), "02030405-0607-0809-0a0b-0c0d0e0f1011");
        assert_eq!(rest, datum);
    }

    #[test]
    fn a_malformed_header_is_refused() {
        for header in [&[][..], &[0, 1], &[1, 0, 0, 0, 5], b"12345"] {
            let refusal = unframe(&[0, 0, 0, 0, 1, 2], Some(header));
            assert_eq!(refusal, Err(FrameError::Header(header.len())));
        }
    }

    #[test]
    fn other_formats_are_named() {
        let glue = [&[3, 0][..], &[9; 16], &[2]].concat();
        let cases: [(&[u8], _, _); 8] = [
            (b"", FrameError::Empty, "empty"),
            (&[0, 0, 0], FrameError::TooShort(3), "3 bytes"),
            (b" {\"id\":1}\n", FrameError::JsonText, "JSON"),
            (&glue, FrameError::Glue, "Glue"),
            (
                &[0xc3, 1, 0, 0, 0, 0, 0, 0, 0, 0],
                FrameError::SingleObject,
                "single-object",
            ),
            (b"Obj\x01\x04", FrameError::Container, "container"),
            (
                &[0, 0, 0, 0, 0, 0, 0, 0, 15, 2],
                FrameError::IdZero,
                "Apicurio",
            ),
            (b"hello", FrameError::Magic(b'h'), "0x68"),
        ];
        for (value, error, word) in cases {
            assert_eq!(unframe(value, None), Err(error));
            assert!(error.to_string().contains(word), "{error}");
        }
    }
}
