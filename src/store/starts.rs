//! The record that a group's `[input] start` has been used, which outlasts the group's offsets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::claims::Claim;
use crate::kafka::{Offsets, Partition};

/// A claim in the contract topic. Of racing instances, the first to claim chooses the offsets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StartClaim {
    format: u32,
    /// No topic can have this name.
    subject: String,
    group: String,
    start: String,
    /// By topic and partition, until they are committed.
    pending: Option<BTreeMap<String, BTreeMap<i32, i64>>>,
}

impl StartClaim {
    /// `start` is the setting in its one canonical spelling. `pending` is `None` once it is used.
    pub(crate) fn new(group: &str, start: &str, pending: Option<&Offsets>) -> Self {
        let by_topic = |offsets: &Offsets| {
            let mut topics = BTreeMap::<_, BTreeMap<_, _>>::new();
            for (Partition { topic, number }, offset) in offsets {
                (topics.entry(topic.to_string()).or_default()).insert(*number, *offset);
            }
            topics
        };
        let name = group.replace('%', "%25").replace('/', "%2F");
        Self {
            format: Self::FORMAT,
            subject: format!("start:{name}:{:08x}", crc32fast::hash(start.as_bytes())),
            group: group.into(),
            start: start.into(),
            pending: pending.map(by_topic),
        }
    }

    pub(crate) fn pending(&self) -> Option<Offsets> {
        let topics = self.pending.as_ref()?.iter();
        let all = topics.flat_map(|(topic, offsets)| {
            (offsets.iter()).map(|(number, offset)| (Partition::new(topic, *number), *offset))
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
