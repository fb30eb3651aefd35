//! A replay beside the running pipeline. The real code chooses its letters and checks the pause,
//! and the model writes the letters.

use std::collections::BTreeMap;
use std::rc::Rc;

use lakekey_core::enrich::Rules;
use lakekey_core::enrich::superseded::{self, LogPosition, SupersededFilter};

use crate::contract::state::Pause;
use crate::pipeline::checkpoint::Checkpoint;
use crate::pipeline::replay::pause::{self, LEASE_MS};
use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::group::Membership;
use crate::pipeline::simulation::model::input::{Event, EventKind, INPUT};
use crate::pipeline::simulation::model::world::{World, trace};

impl World {
    /// Starts a replay now and then, and takes the present one a step further.
    pub fn step_replay(&mut self, rules: &Rules, has_instances: bool) {
        let now_ms = self.now().unix_ms;
        let is_running = now_ms < self.replay.pause.until_ms - 5_000;
        if !is_running {
            self.replay.chosen = None;
            if now_ms > self.replay.pause.until_ms && self.strikes(Fault::Replay) {
                self.replay.pause = Pause {
                    id: self.random.u32(1..),
                    until_ms: now_ms + LEASE_MS,
                };
            }
        } else if !self.are_brokers_down() && self.one_in(10) {
            match self.replay.chosen.as_mut().map(Vec::pop) {
                None if self.is_paused(has_instances) => {
                    self.replay.chosen = Some(self.choose(rules))
                }
                None => {}
                Some(None) => self.replay.pause.until_ms = 0,
                Some(Some(letter)) => {
                    trace!(self, "the letter of offset {} is replayed", letter.offset);
                    self.replay.letters.remove(&letter.id);
                    self.replay.last_replayed.insert(letter.row.clone(), letter);
                    self.replayed_letters += 1;
                }
            }
        }
    }

    fn is_paused(&self, has_instances: bool) -> bool {
        let has_members = self
            .group
            .members
            .iter()
            .any(|m| m.membership == Membership::Member);
        let partitions = Vec::from_iter(self.input.partitions());
        !(has_members || has_instances)
            || pause::is_kept(self.replay.pause.id, &partitions, &self.group.offsets).unwrap()
    }

    /// The letters that no delivered event supersedes, in reverse order.
    fn choose(&self, rules: &Rules) -> Vec<Rc<Event>> {
        let mut filter = SupersededFilter::new(rules).unwrap();
        let letters = self.replay.letters.values();
        for letter in letters.clone() {
            filter.add_letter(&as_event(letter));
        }
        for partition in self.input.partitions() {
            let commit = self.group.offsets.get(&partition);
            let mut checkpoint = commit
                .map_or(Ok(Checkpoint::default()), Checkpoint::read)
                .unwrap();
            let end = checkpoint
                .finished_ahead
                .pop()
                .map_or(checkpoint.offset, |last| last + 1);
            for event in self
                .input
                .log(&partition)
                .events()
                .filter(|e| e.offset < end)
            {
                filter.add_input(&as_event(event), event.kind == EventKind::Good);
            }
        }
        filter.judge_by_input();
        let superseded = BTreeMap::from_iter(filter.finish());
        let is_sent = |letter: &&Rc<Event>| !superseded.contains_key(&as_event(letter).identity.0);
        letters.rev().filter(is_sent).cloned().collect()
    }
}

fn as_event(event: &Event) -> superseded::Event {
    let position = LogPosition {
        topic: INPUT.into(),
        partition: event.partition as i32,
        offset: event.offset,
    };
    superseded::Event {
        identity: (position, event.id as u32),
        timestamp_ms: None,
        version: Default::default(),
        row: Some((event.row.clone(), String::new())),
        kafka_key: None,
        kind: superseded::EventKind::Upsert,
    }
}
