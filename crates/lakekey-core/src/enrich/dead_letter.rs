//! The headers that make a record a dead letter. Users keep these, so they never change.

use std::borrow::Cow;
use std::ffi::CStr;

use super::message::Message;
use super::rejection::{Reason, Rejection};
use crate::framing::Headers;
use crate::table::Origin;
use crate::text::printable;

const REASON: &CStr = c"lakekey.error.reason";
const MESSAGE: &CStr = c"lakekey.error.message";
const TOPIC: &CStr = c"lakekey.source.topic";
const PARTITION: &CStr = c"lakekey.source.partition";
const OFFSET: &CStr = c"lakekey.source.offset";
const OFFSET_BASE: &CStr = c"lakekey.source.offset_base";
const HELD_AT: &CStr = c"lakekey.error.held_at";

/// Every header that a dead letter may add. The first five are always there.
pub const HEADERS: [&CStr; 7] = [
    REASON,
    MESSAGE,
    TOPIC,
    PARTITION,
    OFFSET,
    OFFSET_BASE,
    HELD_AT,
];

/// The prefixes of [`HEADERS`], which no other header may use.
pub const HEADER_PREFIXES: [&str; 2] = ["lakekey.error.", "lakekey.source."];

/// Keeps a message that quotes a huge field from making the dead letter too large.
const MAX_MESSAGE_CHARS: usize = 600;

/// The value of each of [`HEADERS`], for a record that may be a dead letter already.
pub(crate) fn header_values(
    message: &Message<'_>,
    rejection: &Rejection,
    offset_base: i64,
) -> [Option<String>; 7] {
    let origin = message.origin;
    let earlier = DeadLetter::read(message.headers).filter(|letter| letter.origin == origin);
    let held_at_ms = earlier.and_then(|letter| letter.held_at_ms.or(message.timestamp_ms));
    [
        Some(rejection.reason.as_str().into()),
        Some(printable(&rejection.to_string(), MAX_MESSAGE_CHARS)),
        Some(origin.topic.into()),
        Some(origin.partition.to_string()),
        Some(origin.offset.to_string()),
        (offset_base != 0).then(|| offset_base.to_string()),
        held_at_ms.map(|ms| ms.to_string()),
    ]
}

/// The headers of a stored dead letter.
pub struct DeadLetter<'a> {
    pub reason: Cow<'a, str>,
    pub message: Cow<'a, str>,
    pub origin: Origin<'a>,
    /// What is added to that offset in a keyed row.
    pub offset_base: i64,
    /// When the record first became a dead letter, if a replay has written it again since.
    pub held_at_ms: Option<i64>,
}

impl<'a> DeadLetter<'a> {
    /// `None` for a record that lakekey did not put there.
    pub fn read(headers: &'a dyn Headers) -> Option<Self> {
        let text = |name| std::str::from_utf8(headers.last(name)?).ok();
        let lossy = |name| String::from_utf8_lossy(headers.last(name).unwrap_or_default());
        let number = |name| text(name)?.parse().ok();
        let origin = Origin {
            topic: text(TOPIC)?,
            partition: text(PARTITION)?.parse().ok()?,
            offset: text(OFFSET)?.parse().ok()?,
        };
        Some(Self {
            reason: lossy(REASON),
            message: lossy(MESSAGE),
            origin,
            offset_base: number(OFFSET_BASE).unwrap_or(0),
            held_at_ms: number(HELD_AT),
        })
    }

    /// An incomplete delete was also sent to the output, if it had a chance of removing its row.
    pub fn is_incomplete_delete(&self) -> bool {
        self.reason == Reason::IncompleteDelete.as_str()
    }

    /// Whether it came from one of these input topics. Several enrichers may share a topic.
    pub fn is_from(&self, topics: &[String]) -> bool {
        topics.iter().any(|topic| topic == self.origin.topic)
    }
}

/// The consumer group that remembers which dead letters have been replayed.
pub fn replay_group(group: &str) -> String {
    format!("{group}.dlq-replay")
}
