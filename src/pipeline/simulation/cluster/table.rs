//! Feeds the model's table, and checks that it ends equal to the source.

use std::collections::BTreeMap;

use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::input::{Event, EventKind};
use crate::pipeline::simulation::model::oracle::Write;
use crate::pipeline::simulation::model::output::DEAD_LETTERS;
use crate::pipeline::simulation::model::state::Tenure;
use crate::pipeline::simulation::model::world::{World, trace};

impl World {
    pub fn feed_table(&mut self, write: &Write) {
        let Some(row) = write.row.clone().filter(|_| write.topic != DEAD_LETTERS) else {
            return;
        };
        trace!(self, "the writer gets {row:?}");
        let input = write.record.event.partition as i32;
        self.note_writer(input, write.tenure, Some(row.key.clone()));
        self.table.offer(&write.topic, write.partition, row);
        if self.one_in(8) {
            self.table.commit(|unread| self.random.usize(..=unread));
        }
    }

    /// Notes a write for `key` that has become visible.
    pub fn note_writer(&mut self, input: i32, tenure: Tenure, key: Option<String>) {
        let latest = self.state.latest_writers.entry(input).or_default();
        *latest = tenure.max(*latest);
        if tenure < *latest {
            self.table.overtaken.extend(key);
        }
    }

    pub fn check_table(&mut self) {
        if Fault::LOSSES.iter().any(|f| self.faults.has_struck(*f)) {
            return;
        }
        self.table.commit(|unread| unread);
        let mut histories = BTreeMap::<_, Vec<&Event>>::new();
        for event in self.input.logs.iter().flat_map(|log| log.events()) {
            if !matches!(event.kind, EventKind::Undecodable | EventKind::Tombstone) {
                histories.entry(&event.row).or_default().push(event);
            }
        }
        histories.retain(|key, _| !self.table.overtaken.contains(*key));
        for (key, events) in histories {
            let delivered = events.iter().rfind(|e| e.kind != EventKind::TooLarge);
            let live = delivered.filter(|event| event.kind == EventKind::Good);
            let expected = Vec::from_iter(live.map(|event| (event.path, event.id as i64 + 1)));
            let found = self.table.rows_of(key);
            // The broker can refuse a moved row after it has taken the delete for its old path.
            let is_held_back = events.last().is_some_and(|e| e.kind == EventKind::TooLarge);
            if found != expected && !(is_held_back && found.is_empty()) {
                let why = format!("table: the row {key} is {found:?}, and not {expected:?}");
                self.oracle.fail(why);
            }
            let cures = events
                .windows(2)
                .filter(|pair| pair[0].path != pair[1].path);
            self.checked_cures += cures.count() as u64;
        }
    }
}
