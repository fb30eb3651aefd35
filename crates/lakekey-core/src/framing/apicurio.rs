//! Apicurio's framing: a global id or a content id, in a header or after a zero byte.

use std::ffi::CStr;

use serde::Deserialize;

use super::error::FrameError;
use super::frame::{Frame, Framed, Headers, Part};
use super::schema_ref::SchemaRef;

/// The ids come first, in the order in which Apicurio's deserializer looks for them.
pub(super) const VALUE_HEADERS: [&CStr; 7] = [
    c"apicurio.value.contentId",
    c"apicurio.value.globalId",
    c"apicurio.value.contentHash",
    c"apicurio.value.groupId",
    c"apicurio.value.artifactId",
    c"apicurio.value.version",
    c"apicurio.value.msgType",
];

/// How to read the id in a prefix, whose bytes tell neither its kind nor its width.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Apicurio {
    pub use_id: UseId,
    pub id_bytes: IdBytes,
}

/// Spelt as in the producer's `apicurio.registry.use-id`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum UseId {
    GlobalId,
    ContentId,
    /// Not configured. The id is read as a global id, if the registry's answers confirm that.
    #[default]
    #[serde(skip)]
    Unstated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
pub enum IdBytes {
    #[serde(rename = "4")]
    Four = 4,
    #[default]
    #[serde(rename = "8")]
    Eight = 8,
}

impl UseId {
    pub fn of(self, number: u64) -> SchemaRef {
        match self {
            Self::GlobalId => SchemaRef::GlobalId(number),
            Self::ContentId => SchemaRef::ContentId(number),
            Self::Unstated => SchemaRef::Unstated(number),
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::GlobalId | Self::Unstated => Self::ContentId,
            Self::ContentId => Self::GlobalId,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::GlobalId | Self::Unstated => "globalId",
            Self::ContentId => "contentId",
        }
    }
}

#[inline]
pub(super) fn id_header(headers: &dyn Headers, part: Part) -> Option<(UseId, &[u8])> {
    let [content, global] = match part {
        Part::Key => [c"apicurio.key.contentId", c"apicurio.key.globalId"],
        Part::Value => [VALUE_HEADERS[0], VALUE_HEADERS[1]],
    };
    headers
        .last(content)
        .map(|id| (UseId::ContentId, id))
        .or_else(|| Some((UseId::GlobalId, headers.last(global)?)))
}

impl Apicurio {
    #[inline]
    pub(super) fn unframe<'a>(
        self,
        bytes: &'a [u8],
        headers: &dyn Headers,
        part: Part,
    ) -> Result<Framed<'a>, FrameError> {
        let encoding = match part {
            Part::Key => c"apicurio.key.encoding",
            Part::Value => c"apicurio.value.encoding",
        };
        if headers.last(encoding) == Some(b"JSON") {
            return Err(FrameError::JsonEncoding);
        }
        if let Some((kind, id)) = id_header(headers, part) {
            let number = id
                .try_into()
                .map_err(|_| FrameError::ApicurioHeader(id.len()))?;
            return Ok(Framed::plain(
                kind.of(u64::from_be_bytes(number)),
                true,
                bytes,
            ));
        }
        let [0, rest @ ..] = bytes else {
            return Err(FrameError::Magic(bytes[0], 0));
        };
        let width = self.id_bytes as usize;
        let Some((id, datum)) = rest.split_at_checked(width) else {
            return Err(FrameError::TooShort(bytes.len(), 1 + width));
        };
        match id.iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte)) {
            0 if self.id_bytes == IdBytes::Four => Err(FrameError::EightByteId),
            number => Ok(Framed::plain(self.use_id.of(number), false, datum)),
        }
    }

    #[inline]
    pub(super) fn frame(self, id: SchemaRef, is_in_header: bool) -> Frame {
        let number = id.number().unwrap_or_default().to_be_bytes();
        match (is_in_header, id) {
            (false, _) => Frame::new(None, &[0], &number[8 - self.id_bytes as usize..]),
            (true, SchemaRef::ContentId(_)) => Frame::new(Some(VALUE_HEADERS[0]), &[], &number),
            (true, _) => Frame::new(Some(VALUE_HEADERS[1]), &[], &number),
        }
    }
}
