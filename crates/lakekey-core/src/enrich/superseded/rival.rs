//! What decides between two events of a row, in few bytes, since a replay holds millions of them.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::event::EventKind;
use crate::table::merge::{MergeRule, Scalar, Version};

/// The timestamp of an event that has none.
pub(super) const NO_TIME: i64 = i64::MIN;

#[derive(Clone)]
pub(super) struct Rival {
    /// The number of its topic and partition.
    pub source: u32,
    pub offset: i64,
    pub timestamp_ms: i64,
    pub version: PackedVersion,
    pub kind: EventKind,
}

#[derive(Clone)]
pub(super) enum PackedVersion {
    Unknown,
    Whole(i64),
    Other(Box<Version>),
}

impl PackedVersion {
    pub(super) fn new(version: &Version) -> Self {
        match version.ordering.as_deref() {
            None => Self::Unknown,
            Some([Scalar::Whole(number)]) if let Ok(small) = number.try_into() => {
                Self::Whole(small)
            }
            Some(_) => Self::Other(version.clone().into()),
        }
    }

    fn unpacked(&self) -> Cow<'_, Version> {
        let ordering = match self {
            Self::Unknown => None,
            Self::Whole(number) => Some(vec![Scalar::Whole((*number).into())]),
            Self::Other(version) => return Cow::Borrowed(version),
        };
        Cow::Owned(Version { ordering })
    }
}

impl Rival {
    /// `Greater` if this event wins over `other` by its ordering values.
    pub(super) fn rank(&self, other: &Self, rule: MergeRule) -> Ordering {
        rule.compare(&self.version.unpacked(), &other.version.unpacked())
    }

    /// A tie goes to the later offset, and across partitions to a timestamp that is not older.
    pub(super) fn beats(&self, other: &Self, rule: MergeRule) -> bool {
        match self.rank(other, rule) {
            Ordering::Equal if self.source == other.source => self.offset > other.offset,
            Ordering::Equal => {
                self.timestamp_ms != NO_TIME && self.timestamp_ms >= other.timestamp_ms
            }
            order => order.is_gt(),
        }
    }

    /// Of the events of one class, only the latest and the greatest can decide anything.
    pub(super) fn class(&self) -> (u32, bool, bool) {
        let is_unknown = matches!(self.version, PackedVersion::Unknown);
        (self.source, self.kind == EventKind::Tombstone, is_unknown)
    }
}
