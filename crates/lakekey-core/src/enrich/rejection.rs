//! Why a record becomes a dead letter.

use std::fmt;

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::hudi::{KeyError, KeyErrorKind};
use crate::table::event_time::{self, BadTimestamp};

/// The closed set of reasons. Each is a metric label and the reason header of a dead letter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// The value has no bytes.
    EmptyValue,
    /// The value is not in the framing of `[registry] kind`, or does not inflate.
    BadFraming,
    /// The registry has said throughout a grace that it has no such schema.
    UnknownSchema,
    /// The schema is not Avro, cannot be parsed, gives no keyed row, or has a type that the writer
    /// cannot store or order by. A delete has this reason if the writer does not know its marker.
    BadSchema,
    /// The schema's rules encrypt a key or path field.
    EncryptedField,
    /// The value is cut short, or does not fit its schema or the reader schema. JSON has this reason
    /// if it is broken, repeats a member of the key or the path, is over 16 MiB, or is nested over
    /// 200 levels deep.
    DecodeError,
    /// `unwrap` is `debezium`, and the record is no change event.
    NotAnEnvelope,
    /// A delete lacks the path that the index needs, or the ordering value that would win over its
    /// row, and tracking does not know its key.
    IncompleteDelete,
    /// The row has changed its path, and no delete for the old one can be written in its schema.
    IncompleteMove,
    /// The value is null, and can be neither dropped, forwarded nor made a delete.
    Tombstone,
    /// The row holds Debezium's placeholder for a column that the database did not log, and the
    /// table's merge would store it or the row moves.
    UnavailableValue,
    /// The record key is null, empty or absent, which Hudi refuses.
    MissingKey,
    /// A key or path field has a type whose text in Hudi lakekey does not reproduce.
    UnsupportedType,
    /// Hudi or its writer would fail on a value in some column, such as a `timestamp-millis` of
    /// infinity, a decimal with more digits than its type, or a JSON member of the wrong type.
    BadValue,
    /// Hudi could not take the record key apart to find its bucket.
    BucketScan,
    /// The key takes over 32 KiB, or the path over 4 KiB. Under Hudi 1.1 the limit is 125 bytes for
    /// a path, and for a key in a record index, since more can make the metadata table unreadable;
    /// `hoodie.metadata.enable=false` lifts it.
    TooLong,
    #[strum(disabled)]
    Timestamp(event_time::Reason),
    /// A partition value is null, and `null_partition` is `dead-letter`.
    NullPartition,
    /// An ordering field is null, or is not in the schema.
    NullOrdering,
    /// An array holds a null, and the writer's lists have no room for one.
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
    /// A delivered event for the same row wins over it. A replay finds that, and so does tracking
    /// for an event that would bring back a deleted row.
    Superseded,
}

impl Reason {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter().chain(event_time::Reason::ALL.map(Self::Timestamp))
    }

    /// The reason in a dead letter's header. One of a later release counts as a bad value.
    pub fn named(name: &str) -> Self {
        Self::all()
            .find(|known| known.as_str() == name)
            .unwrap_or(Self::BadValue)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Timestamp(reason) => reason.as_str(),
            other => other.into(),
        }
    }
}

/// Why one record is a dead letter. It prints as its message, followed by its advice.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    pub reason: Reason,
    /// May quote the record, so it must be escaped before it is shown.
    pub message: String,
    /// The setting that might suit a bad timestamp. It has not been tried on other records.
    pub advice: Option<String>,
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
            advice: None,
            bad_timestamp,
            fits: None,
        }
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.advice {
            Some(advice) => write!(f, "{}; {advice}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl From<Rejection> for String {
    fn from(rejection: Rejection) -> Self {
        rejection.to_string()
    }
}

impl From<BadTimestamp> for Rejection {
    fn from(bad: BadTimestamp) -> Self {
        Self {
            advice: bad.advice,
            fits: bad.fits,
            ..Self::new(Reason::Timestamp(bad.reason), bad.message)
        }
    }
}

impl From<KeyError> for Rejection {
    fn from(error: KeyError) -> Self {
        let reason = match error.kind {
            KeyErrorKind::MissingKey => Reason::MissingKey,
            KeyErrorKind::UnsupportedType => Reason::UnsupportedType,
            KeyErrorKind::BadValue => Reason::BadValue,
            KeyErrorKind::BucketScan => Reason::BucketScan,
            KeyErrorKind::BadTimestamp(bad) => return Self::from(*bad),
        };
        Self::new(reason, error.message)
    }
}
