//! The ids by which registries name schemas.

use std::fmt;

/// How a message names its writer's schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SchemaRef {
    Id(u32),
    /// Confluent's GUID, or the id of a schema version in Glue.
    Guid([u8; 16]),
    GlobalId(u64),
    ContentId(u64),
    /// An Apicurio id from a prefix, when no setting says whether it is a global id or a content
    /// id.
    Unstated(u64),
}

impl SchemaRef {
    /// The id as a number. Registries assign these in sequence.
    #[inline]
    pub fn number(self) -> Option<u64> {
        match self {
            Self::Id(id) => Some(id.into()),
            Self::GlobalId(id) | Self::ContentId(id) | Self::Unstated(id) => Some(id),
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
            Self::Unstated(id) => write!(f, "{id}"),
        }
    }
}
