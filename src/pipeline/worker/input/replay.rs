//! Picks a pipeline's own dead letters, and remembers how far each source topic is replayed.

use std::collections::BTreeMap;
use std::time::Instant;

use lakekey_core::enrich::Headers;
use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::table::Origin;
use lakekey_core::text::printable;

use crate::pipeline::checkpoint::Replayed;
use crate::pipeline::worker::ledger::Slot;
use crate::time::Throttle;

/// One worker's part in a replay.
pub(crate) struct Replay {
    /// The source topics whose letters are ours.
    topics: Vec<String>,
    /// What each owned partition's checkpoint said.
    before: BTreeMap<Slot, Replayed>,
    foreign_letter_warning: Throttle,
}

impl Replay {
    pub fn new(topics: Vec<String>) -> Self {
        Self {
            topics,
            before: BTreeMap::new(),
            foreign_letter_warning: Throttle::default(),
        }
    }

    pub(super) fn start(&self, replayed: &Replayed) -> i64 {
        replayed.start(&self.topics)
    }

    pub(super) fn locate(&mut self, slot: Slot, replayed: Replayed) {
        self.before.insert(slot, replayed);
    }

    /// The log was truncated, so no pipeline has replayed the letters from `offset` on.
    pub(super) fn truncate(&mut self, slot: Slot, offset: i64) {
        let replayed = self.before.entry(slot).or_default();
        for until in replayed.topics.values_mut().chain([&mut replayed.others]) {
            *until = offset.min(*until);
        }
    }

    /// What to store once everything before `offset` is finished.
    pub(super) fn advanced_to(&self, slot: Slot, offset: i64) -> Replayed {
        let mut replayed = self.before.get(&slot).cloned().unwrap_or_default();
        for topic in &self.topics {
            let until = offset.max(replayed.until(topic));
            replayed.topics.insert(topic.clone(), until);
        }
        replayed
    }

    /// The original position of the letter at `offset`, if it is this pipeline's and not yet
    /// replayed.
    pub(super) fn origin<'a>(
        &mut self,
        slot: Slot,
        offset: i64,
        headers: &'a dyn Headers,
        now: Instant,
    ) -> Option<Origin<'a>> {
        let letter = DeadLetter::read(headers)?;
        if !letter.is_from(&self.topics) {
            if self.foreign_letter_warning.admit(now).is_some() {
                tracing::warn!(
                    "passing over dead letters of {}, which is not among the input topics; they \
                     are left for a replay of that topic",
                    printable(letter.origin.topic, 249)
                );
            }
            return None;
        }
        let until = self.before.get(&slot).map(|r| r.until(letter.origin.topic));
        (until <= Some(offset)).then_some(letter.origin)
    }

    /// Where a letter came from, if it is one of ours.
    pub(super) fn own_origin<'a>(&self, headers: &'a dyn Headers) -> Option<Origin<'a>> {
        let letter = DeadLetter::read(headers).filter(|letter| letter.is_from(&self.topics))?;
        Some(letter.origin)
    }
}
