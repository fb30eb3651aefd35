//! How a Kafka message names the schema of its Avro datum. One file for each wire format.

mod apicurio;
mod confluent;
mod error;
mod glue;
#[cfg(test)]
mod tests;

use std::ffi::CStr;
use std::fmt;

pub use apicurio::{Apicurio, IdBytes, UseId};
pub use error::FrameError;

/// How a message names its writer's schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SchemaRef {
    Id(u32),
    /// Confluent's GUID, or the id of a schema version in Glue.
    Guid([u8; 16]),
    GlobalId(u64),
    ContentId(u64),
}

impl SchemaRef {
    /// Its place in the sequence in which a registry hands out ids of its kind.
    pub fn number(self) -> Option<u64> {
        match self {
            Self::Id(id) => Some(id.into()),
            Self::GlobalId(id) | Self::ContentId(id) => Some(id),
            Self::Guid(_) => None,
        }
    }

    pub fn is_same_kind(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl fmt::Display for SchemaRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "{id}"),
            Self::Guid(bytes) => write!(f, "{}", uuid::Uuid::from_bytes(*bytes)),
            Self::GlobalId(id) => write!(f, "global:{id}"),
            Self::ContentId(id) => write!(f, "content:{id}"),
        }
    }
}

/// The headers of a message.
pub trait Headers {
    /// The last header of that name, unless its value is null.
    fn last(&self, name: &CStr) -> Option<&[u8]>;
}

impl<N: AsRef<CStr>, V: AsRef<[u8]>> Headers for Vec<(N, V)> {
    fn last(&self, name: &CStr) -> Option<&[u8]> {
        let (_, value) = self.iter().rfind(|(known, _)| known.as_ref() == name)?;
        Some(value.as_ref())
    }
}

/// The part of a message that is framed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Key,
    Value,
}

/// The wire format of one kind of registry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Framing {
    #[default]
    Confluent,
    Apicurio(Apicurio),
    Glue,
}

/// A key or a value, taken apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Framed<'a> {
    pub id: SchemaRef,
    pub is_id_in_header: bool,
    pub body: Body<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body<'a> {
    Plain(&'a [u8]),
    Zlib(&'a [u8]),
}

impl<'a> Body<'a> {
    /// The Avro datum, in `space` if it has to be inflated.
    #[inline]
    pub fn datum(self, space: &'a mut Vec<u8>) -> Result<&'a [u8], FrameError> {
        match self {
            Self::Plain(datum) => Ok(datum),
            Self::Zlib(packed) => {
                *space = glue::inflate(packed)?;
                Ok(space)
            }
        }
    }
}

impl<'a> Framed<'a> {
    fn plain(id: SchemaRef, is_id_in_header: bool, datum: &'a [u8]) -> Self {
        Self {
            id,
            is_id_in_header,
            body: Body::Plain(datum),
        }
    }
}

impl Framing {
    /// An id in a header wins over a prefix, because a bare datum may well look like one.
    #[inline]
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
        };
        framed.map_err(|error| error::explain(self, error, bytes, headers, part))
    }

    /// The other framing that a value seems to be in, given that its id is unknown.
    #[cold]
    pub fn doubt(self, framed: &Framed<'_>, headers: &dyn Headers) -> Option<FrameError> {
        match (self, framed.id.number()?) {
            _ if framed.is_id_in_header => None,
            (Self::Confluent, _) => error::foreign_header(self, headers, Part::Value),
            (Self::Apicurio(_), id) if id > u32::MAX.into() => Some(FrameError::FourByteId),
            _ => None,
        }
    }

    /// The headers that say something about a value's schema.
    pub fn value_headers(self) -> &'static [&'static CStr] {
        match self {
            Self::Confluent => &[confluent::VALUE_HEADER],
            Self::Apicurio(_) => &apicurio::VALUE_HEADERS,
            Self::Glue => &[],
        }
    }

    /// What names the schema `id` in a value. A GUID of Confluent's can only stand in a header.
    #[inline]
    pub fn frame(self, id: SchemaRef, is_in_header: bool) -> Frame {
        match (self, id) {
            (Self::Apicurio(form), _) => form.frame(id, is_in_header),
            (Self::Glue, SchemaRef::Guid(version)) => Frame::new(None, &glue::PLAIN, &version),
            _ => confluent::frame(id, is_in_header),
        }
    }
}

/// The bytes that name a schema: a prefix of the value, or a header.
#[derive(Debug, Clone, Copy, Default)]
pub struct Frame {
    bytes: [u8; 18],
    length: usize,
    header: Option<&'static CStr>,
}

impl Frame {
    #[inline]
    fn new(header: Option<&'static CStr>, magic: &[u8], id: &[u8]) -> Self {
        let (mut bytes, length) = ([0; 18], magic.len() + id.len());
        bytes[..magic.len()].copy_from_slice(magic);
        bytes[magic.len()..length].copy_from_slice(id);
        Self {
            bytes,
            length,
            header,
        }
    }

    pub fn prefix(&self) -> &[u8] {
        &self.bytes[..self.header.map_or(self.length, |_| 0)]
    }

    pub fn header(&self) -> Option<(&'static CStr, &[u8])> {
        self.header.map(|name| (name, &self.bytes[..self.length]))
    }
}
