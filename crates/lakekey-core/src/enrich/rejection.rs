//! Why a record is held back.

use crate::table::event_time;
use crate::table::hudi::{KeyError, KeyErrorKind};

/// The closed set of reasons. Each is a metric label and the reason header of a dead letter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    EmptyValue,
    BadFraming,
    UnknownSchema,
    BadSchema,
    EncryptedField,
    DecodeError,
    NotAnEnvelope,
    IncompleteDelete,
    Tombstone,
    MissingKey,
    UnsupportedType,
    BadValue,
    BucketScan,
    TooLong,
    Timestamp(event_time::Reason),
    NullPartition,
    NullOrdering,
    NullInArray,
    UnsafePath,
    MissingTopic,
    TooManyTopics,
    RefusedByBroker,
    Superseded,
}

impl Reason {
    pub fn all() -> impl Iterator<Item = Self> {
        [
            Self::EmptyValue,
            Self::BadFraming,
            Self::UnknownSchema,
            Self::BadSchema,
            Self::EncryptedField,
            Self::DecodeError,
            Self::NotAnEnvelope,
            Self::IncompleteDelete,
            Self::Tombstone,
            Self::MissingKey,
            Self::UnsupportedType,
            Self::BadValue,
            Self::BucketScan,
            Self::TooLong,
            Self::NullPartition,
            Self::NullOrdering,
            Self::NullInArray,
            Self::UnsafePath,
            Self::MissingTopic,
            Self::TooManyTopics,
            Self::RefusedByBroker,
            Self::Superseded,
        ]
        .into_iter()
        .chain(event_time::Reason::ALL.map(Self::Timestamp))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::EmptyValue => "empty_value",
            Self::BadFraming => "bad_framing",
            Self::UnknownSchema => "unknown_schema",
            Self::BadSchema => "bad_schema",
            Self::EncryptedField => "encrypted_field",
            Self::DecodeError => "decode_error",
            Self::NotAnEnvelope => "not_an_envelope",
            Self::IncompleteDelete => "incomplete_delete",
            Self::Tombstone => "tombstone",
            Self::MissingKey => "missing_key",
            Self::UnsupportedType => "unsupported_type",
            Self::BadValue => "bad_value",
            Self::BucketScan => "bucket_scan",
            Self::TooLong => "too_long",
            Self::Timestamp(reason) => reason.as_str(),
            Self::NullPartition => "null_partition",
            Self::NullOrdering => "null_ordering",
            Self::NullInArray => "null_in_array",
            Self::UnsafePath => "unsafe_path",
            Self::MissingTopic => "missing_topic",
            Self::TooManyTopics => "too_many_topics",
            Self::RefusedByBroker => "refused_by_broker",
            Self::Superseded => "superseded",
        }
    }
}

/// The verdict on one bad record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    pub reason: Reason,
    /// May quote the record, so it must be escaped before it is shown.
    pub message: String,
    /// Set whenever the record counts as a bad timestamp, whatever `reason` is.
    pub bad_timestamp: Option<event_time::Reason>,
    /// The unit or format that would fit a bad timestamp.
    pub fits: Option<String>,
}

impl Rejection {
    #[cold]
    pub fn new(reason: Reason, message: impl ToString) -> Self {
        let bad_timestamp = match reason {
            Reason::Timestamp(reason) => Some(reason),
            _ => None,
        };
        Self {
            reason,
            message: message.to_string(),
            bad_timestamp,
            fits: None,
        }
    }
}

impl From<KeyError> for Rejection {
    fn from(error: KeyError) -> Self {
        let (reason, fits) = match error.kind {
            KeyErrorKind::MissingKey => (Reason::MissingKey, None),
            KeyErrorKind::UnsupportedType => (Reason::UnsupportedType, None),
            KeyErrorKind::BadValue => (Reason::BadValue, None),
            KeyErrorKind::BucketScan => (Reason::BucketScan, None),
            KeyErrorKind::BadTimestamp { reason, fits } => (Reason::Timestamp(reason), fits),
        };
        Self {
            fits,
            ..Self::new(reason, error.message)
        }
    }
}
