//! Why a record has no key, path or bucket.

use crate::table::event_time::BadTimestamp;

/// A record for which Hudi throws, hangs, or gives a result that cannot be reproduced.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct KeyError {
    pub(crate) kind: KeyErrorKind,
    pub(crate) message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum KeyErrorKind {
    MissingKey,
    BadTimestamp(Box<BadTimestamp>),
    UnsupportedType,
    BadValue,
    BucketScan,
}

impl From<BadTimestamp> for KeyError {
    fn from(bad: BadTimestamp) -> Self {
        Self {
            message: bad.to_string(),
            kind: KeyErrorKind::BadTimestamp(Box::new(bad)),
        }
    }
}

pub(crate) fn unsupported(message: String) -> KeyError {
    KeyError {
        kind: KeyErrorKind::UnsupportedType,
        message,
    }
}

pub(crate) fn bad_value(message: String) -> KeyError {
    KeyError {
        kind: KeyErrorKind::BadValue,
        message,
    }
}
