//! The names of subjects in each kind of registry.

use lakekey_core::framing::{Framing, Part};

/// The subject of a topic's keys or values, as each registry's own serializer names it.
pub(super) fn subject(framing: Framing, topic: &str, part: Part) -> String {
    match (framing, part) {
        (Framing::Glue, _) => topic.into(),
        (_, Part::Key) => format!("{topic}-key"),
        (_, Part::Value) => format!("{topic}-value"),
    }
}

pub(crate) fn value_subject(framing: Framing, topic: &str) -> String {
    subject(framing, topic, Part::Value)
}
