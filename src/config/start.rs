//! `[input] start`: where a group that has no offsets begins.

use std::fmt;

use lakekey_core::text::printable;

use super::values::instant_ms;
use crate::kafka::{Offsets, checkpoint};

#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub(crate) enum Start {
    #[default]
    Earliest,
    Latest,
    /// The first record whose Kafka timestamp is no earlier than this, in milliseconds.
    Time(i64),
    Offsets(Offsets),
}

impl Start {
    /// Several texts must be checkpoints, one for each of `topics`.
    pub(super) fn parse(texts: &[String], topics: Option<&[String]>) -> Result<Self, String> {
        match texts {
            [] => return Ok(Self::Earliest),
            [text] if text.is_empty() || text == "earliest" => return Ok(Self::Earliest),
            [text] if text == "latest" => return Ok(Self::Latest),
            [text] if let Ok(ms) = instant_ms(text) => return Ok(Self::Time(ms)),
            _ => {}
        }
        let mut offsets = Offsets::new();
        let mut named = Vec::new();
        for text in texts {
            let found = checkpoint::parse(text).ok_or_else(|| {
                format!(
                    "`start` in [input] is \"{}\": expected earliest, latest, a time such as \
                     2026-03-01T00:00:00Z, or a checkpoint such as \"orders,0:120,1:98\"",
                    printable(text, 80)
                )
            })?;
            named.extend(found.keys().next().map(|first| first.topic.to_string()));
            offsets.extend(found);
        }
        named.sort();
        match topics {
            Some(topics) if named != topics => Err(format!(
                "`start` in [input] has offsets for {}, but the input is {}; give a list with one \
                 checkpoint for each topic",
                named.join(" and "),
                topics.join(" and ")
            )),
            _ => Ok(Self::Offsets(offsets)),
        }
    }

    /// Formats the start of one topic, leaving out the offsets of the others.
    pub(crate) fn of_topic(&self, topic: &str) -> String {
        let mut own = self.clone();
        if let Self::Offsets(offsets) = &mut own {
            offsets.retain(|partition, _| *partition.topic == *topic);
        }
        own.to_string()
    }
}

/// The canonical form. The contract topic stores it for each used start, so it must not change.
impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Earliest => f.write_str("earliest"),
            Self::Latest => f.write_str("latest"),
            Self::Time(ms) => jiff::Timestamp::from_millisecond(*ms)
                .unwrap_or_default()
                .fmt(f),
            Self::Offsets(offsets) => f.write_str(&checkpoint::format(offsets).join(" ")),
        }
    }
}
