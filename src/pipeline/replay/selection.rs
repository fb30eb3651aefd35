//! Which of the waiting dead letters a replay settles, and how.
//!
//! A replay's progress is an offset, so it cannot leave a letter behind. One that is not selected is
//! written to the topic's end again, just as one that still fails is.

use std::collections::HashMap;

use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::superseded::{Identity, identity};
use lakekey_core::enrich::{DropReason, Message, Reason, Rejection, Verdict};

/// Selects dead letters by their headers. The default selects all.
#[derive(Clone, Default)]
pub(crate) struct LetterFilter {
    /// If empty, every reason is selected.
    pub reasons: Vec<String>,
    pub input_topic: Option<String>,
    pub input_partition: Option<i32>,
}

impl LetterFilter {
    pub(crate) fn selects(&self, letter: &DeadLetter<'_>) -> bool {
        let origin = letter.origin;
        (self.reasons.is_empty() || self.reasons.iter().any(|reason| *reason == letter.reason))
            && self
                .input_topic
                .as_ref()
                .is_none_or(|topic| topic == origin.topic)
            && self
                .input_partition
                .is_none_or(|number| number == origin.partition)
    }

    pub(crate) fn selects_all(&self) -> bool {
        self.reasons.is_empty() && self.input_topic.is_none() && self.input_partition.is_none()
    }
}

/// The default sends every letter as it is.
#[derive(Default)]
pub(crate) struct Selection {
    pub filter: LetterFilter,
    /// If set, only these letters are selected. Each has its new value, if it was edited.
    pub listed: Option<HashMap<Identity, Option<Vec<u8>>>>,
    /// Whether the selected letters are dropped, and not sent.
    pub discards: bool,
}

impl Selection {
    pub(crate) fn is_partial(&self) -> bool {
        self.listed.is_some() || !self.filter.selects_all()
    }

    /// The verdict on a letter that is not to be sent.
    pub(crate) fn withheld(&self, message: &Message<'_>) -> Option<Verdict<'static>> {
        let letter = DeadLetter::read(message.headers)?;
        let is_listed = self
            .listed
            .as_ref()
            .is_none_or(|listed| listed.contains_key(&identity(message)));
        if is_listed && self.filter.selects(&letter) {
            return self.discards.then(|| DropReason::Discarded.into());
        }
        Some(Rejection::new(Reason::named(&letter.reason), letter.message).into())
    }

    /// The message with its edited value, if it has one.
    pub(crate) fn edited<'a>(&'a self, message: &Message<'a>) -> Message<'a> {
        let edit = self
            .listed
            .as_ref()
            .and_then(|listed| listed.get(&identity(message))?.as_deref());
        Message {
            value: edit.or(message.value),
            ..*message
        }
    }
}
