//! Why a record is held back.

use crate::table::event_time;
use crate::table::hudi::{KeyError, KeyErrorKind};

/// The closed set of reasons. Each is a metric label and the reason header of a dead letter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// The value has no bytes.
    EmptyValue,
    /// The value is not in the framing of `[registry] kind`, or does not inflate.
    BadFraming,
    /// The registry has said throughout a grace that it has no such schema.
    UnknownSchema,
    /// The schema is not Avro, cannot be parsed, or gives no keyed row.
    BadSchema,
    /// The schema's rules encrypt a key or path field.
    EncryptedField,
    /// The value is cut short, or does not fit its schema or the reader schema.
    DecodeError,
    /// `unwrap` is `debezium`, and the record is no change event.
    NotAnEnvelope,
    /// A delete lacks the values that its path is made of, and the index needs that path.
    IncompleteDelete,
    /// The value is null, and `tombstones` is `dead-letter`.
    Tombstone,
    /// The record key is null, empty or absent, which Hudi refuses.
    MissingKey,
    /// A key or path field has a type whose text in Hudi lakekey does not reproduce.
    UnsupportedType,
    /// Hudi or its writer would fail on a field's value.
    BadValue,
    /// Hudi could not take the record key apart to find its bucket.
    BucketScan,
    /// The key takes over 32 KiB, or the path over 4 KiB. Under Hudi 1.1 the limit is 125 bytes for
    /// a path, and for a key in a record index, since more can make the metadata table unreadable;
    /// `hoodie.metadata.enable=false` lifts it.
    TooLong,
    Timestamp(event_time::Reason),
    /// A partition value is null, and `null_partition` is `dead-letter`.
    NullPartition,
    /// An ordering field is null, or is not in the schema.
    NullOrdering,
    /// An array holds a null, and `null_in_array` is `dead-letter`.
    NullInArray,
    /// The path has a leading `/`, a `.` or `..` level, an empty level that a value made, a level
    /// of over 255 bytes, a NUL, or a first level that holds `:` or is `.hoodie`.
    UnsafePath,
    /// The output template names a topic that does not exist.
    MissingTopic,
    /// The output template has reached `max_topics`.
    TooManyTopics,
    /// The output topic refused the record, or is sure to refuse it for its size.
    RefusedByBroker,
    /// A replay passed over the letter, since a delivered event for its row wins over it.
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
