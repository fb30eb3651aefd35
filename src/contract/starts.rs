//! Records that a group has applied its `[input] start`. The record outlasts the group's offsets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::claims::{Claim, subject};
use crate::kafka::{Offsets, Partition};

/// A claim in the contract topic. Of racing instances, the first to claim chooses the offsets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StartClaim {
    format: u32,
    /// Has a colon, so that it cannot be a topic's name.
    subject: String,
    pub group: String,
    pub start: String,
    /// The chosen offsets by topic and partition. `None` once they are committed.
    pending: Option<BTreeMap<String, BTreeMap<i32, i64>>>,
}

impl StartClaim {
    /// `start` is the setting in its canonical spelling. `pending` is `None` once the start is
    /// applied.
    pub(crate) fn new(group: &str, start: &str, pending: Option<&Offsets>) -> Self {
        let by_topic = |offsets: &Offsets| {
            let mut topics = BTreeMap::<_, BTreeMap<_, _>>::new();
            for (Partition { topic, number }, offset) in offsets {
                topics
                    .entry(topic.to_string())
                    .or_default()
                    .insert(*number, *offset);
            }
            topics
        };
        let hash = format!("{:08x}", crc32fast::hash(start.as_bytes()));
        Self {
            format: Self::FORMAT,
            subject: subject("start", &[group, &hash]),
            group: group.into(),
            start: start.into(),
            pending: pending.map(by_topic),
        }
    }

    pub(crate) fn pending(&self) -> Option<Offsets> {
        let topics = self.pending.as_ref()?.iter();
        let all = topics.flat_map(|(topic, offsets)| {
            offsets
                .iter()
                .map(|(number, offset)| (Partition::new(topic, *number), *offset))
        });
        Some(all.collect())
    }
}

impl Claim for StartClaim {
    const NAME: &str = "start";
    const FORMAT: u32 = 1;

    fn subject(&self) -> &str {
        &self.subject
    }

    fn revision(&self) -> u32 {
        if self.pending.is_some() { 1 } else { 2 }
    }
}
