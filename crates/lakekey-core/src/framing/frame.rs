//! The pieces of a framed key or value, which all wire formats share.

use std::ffi::CStr;

use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit};

use super::error::{FrameError, MAX_INFLATED_BYTES};
use super::schema_ref::SchemaRef;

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

/// A key or a value, split into its schema id and its body.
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
    /// The datum was made from JSON or was mended, and is in the reader's buffer already.
    Buffered,
}

impl<'a> Body<'a> {
    /// The Avro datum, in `buffer` if it has to be inflated.
    #[inline]
    pub fn datum(self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], FrameError> {
        match self {
            Self::Plain(datum) => Ok(datum),
            Self::Buffered => Ok(buffer),
            Self::Zlib(compressed) => {
                *buffer = inflate(compressed)?;
                Ok(buffer)
            }
        }
    }
}

fn inflate(compressed: &[u8]) -> Result<Vec<u8>, FrameError> {
    decompress_to_vec_zlib_with_limit(compressed, MAX_INFLATED_BYTES).map_err(|error| {
        match error.status {
            TINFLStatus::HasMoreOutput => FrameError::InflatesTooFar,
            _ => FrameError::Damaged,
        }
    })
}

impl<'a> Framed<'a> {
    pub(super) fn plain(id: SchemaRef, is_id_in_header: bool, datum: &'a [u8]) -> Self {
        Self {
            id,
            is_id_in_header,
            body: Body::Plain(datum),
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
    pub(super) fn new(header: Option<&'static CStr>, magic: &[u8], id: &[u8]) -> Self {
        let mut bytes = [0; 18];
        let length = magic.len() + id.len();
        bytes[..magic.len()].copy_from_slice(magic);
        bytes[magic.len()..length].copy_from_slice(id);
        Self {
            bytes,
            length,
            header,
        }
    }

    pub fn prefix(&self) -> &[u8] {
        match self.header {
            Some(_) => &[],
            None => &self.bytes[..self.length],
        }
    }

    pub fn header(&self) -> Option<(&'static CStr, &[u8])> {
        self.header.map(|name| (name, &self.bytes[..self.length]))
    }
}
