//! The guarantees, checked at the moment that a record becomes visible or an offset is stored.

use std::rc::Rc;

use crate::config::Guarantee;
use crate::kafka::{Commit, Partition};
use crate::pipeline::checkpoint::Checkpoint;
use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::input::{Event, EventKind, Record};
use crate::pipeline::simulation::model::oracle::{Write, position_of};
use crate::pipeline::simulation::model::output::DEAD_LETTERS;
use crate::pipeline::simulation::model::world::{World, trace};

impl World {
    /// Whether a refused batch may have left an incomplete delete with one of its two writes. No
    /// checkpoint can tell the partition's next owner of that.
    pub fn may_hold_half_a_delete(&self) -> bool {
        (self.input.has_deletes || self.state.is_on) && self.faults.has_struck(Fault::RefusedRecord)
    }

    pub fn check_write(&mut self, write: &Write) {
        let Record { event, assignment } = &write.record;
        let topic = &write.topic;
        trace!(
            self,
            "{} reaches {topic}/{}",
            position_of(event),
            write.partition
        );
        if self.state.is_on {
            self.feed_table(write);
        }
        if write.is_made() {
            return;
        }
        self.replay.note_write(event, topic == DEAD_LETTERS);
        // Until a worker notices a replaced input it reads on, from the wrong offset.
        let is_replaced = self.faults.has_struck(Fault::ReplacedInput);
        let may_be_half = self.may_hold_half_a_delete();
        // A tracked partition repeats its rows after a failed delivery.
        let repeats_rows = self.state.is_on && may_be_half && topic != DEAD_LETTERS;
        let has_untracked_past = self.state.has_untracked_past;
        let oracle = &mut self.oracle;
        let history = &mut oracle.histories[event.id];
        let is_delete = event.kind == EventKind::IncompleteDelete;
        let copies = match is_delete && topic != DEAD_LETTERS {
            true => &mut history.forwarded,
            false => &mut history.copies,
        };
        let is_stopped =
            |earlier: &usize| earlier < assignment && oracle.cleanly_stopped.contains(earlier);
        let broken = if is_replaced || (history.may_repeat && !copies.is_empty()) {
            None
        } else if !is_delete
            && (topic == DEAD_LETTERS) != (event.kind != EventKind::Good)
            && (event.kind != EventKind::Good || !self.faults.has_struck(Fault::DeletedOutput))
        {
            Some("verdict: a record reaches the wrong kind of topic")
        } else if copies.is_empty() {
            let route = (event.partition, topic.clone(), write.partition);
            let latest = oracle.latest_first_copy.entry(route).or_default();
            let is_late = event.id < std::mem::replace(latest, event.id.max(*latest));
            (is_late && !history.is_deleted && !history.was_rejected)
                .then_some("order: a first copy follows a later record")
        } else if oracle.guarantee == Guarantee::ExactlyOnce {
            Some("repeat: a record comes twice under exactly-once")
        } else if copies.iter().any(is_stopped) && !has_untracked_past {
            Some("repeat: a record comes again after a clean stop")
        } else {
            (self.faults.is_gentle
                && !repeats_rows
                && (!may_be_half || copies.contains(assignment)))
            .then_some("repeat: a record comes twice with no crash or outage")
        };
        copies.push(*assignment);
        if let Some(guarantee) = broken {
            oracle.fail(format!("{guarantee}, at {}", position_of(event)));
        }
    }

    pub fn check_commit(&mut self, member: usize, partition: &Partition, commit: &Commit) {
        let checkpoint = Checkpoint::read(commit).unwrap();
        // An offset from a replaced topic skips nothing, since every later start refuses it.
        if checkpoint.topic_id.is_some_and(|id| id != self.input.id()) {
            return;
        }
        let is_first = !self.group.offsets.contains_key(partition);
        let reported_lost = self.group.members[member].metrics.lost_offsets.get();
        let is_passed = |event: &Event| {
            event.offset < commit.offset || checkpoint.finished_ahead.contains(&event.offset)
        };
        let mut lost = 0;
        for event in self.input.log(partition).events().filter(|e| is_passed(e)) {
            let history = &mut self.oracle.histories[event.id];
            let is_new = !std::mem::replace(&mut history.is_passed, true);
            if !is_new || history.is_written(event) {
                continue;
            }
            lost += 1;
            if !history.is_deleted {
                self.oracle.fail(format!(
                    "commit: it passes an unacknowledged record, at {}",
                    position_of(event)
                ));
            } else if !is_first && lost > reported_lost {
                self.oracle.fail(format!(
                    "loss: a deleted record is passed in silence, at {}",
                    position_of(event)
                ));
            }
        }
    }

    /// Whether the group has committed the end of every partition, and no record beyond it.
    pub fn is_caught_up(&self) -> bool {
        self.input.partitions().all(|partition| {
            let checkpoint = self
                .group
                .offsets
                .get(&partition)
                .map(|c| Checkpoint::read(c).unwrap());
            checkpoint.is_some_and(|checkpoint| {
                checkpoint.offset == self.input.log(&partition).end()
                    && checkpoint.finished_ahead.is_empty()
                    && checkpoint.topic_id.is_none_or(|id| id == self.input.id())
            })
        })
    }

    pub fn check_end(&mut self) {
        self.check_replays();
        if self.state.is_on {
            self.check_table();
        }
        for event in self.input.logs.iter().flat_map(|log| log.events()) {
            let history = &self.oracle.histories[event.id];
            if !history.is_written(event) && !history.is_deleted {
                self.oracle.fail(format!(
                    "loss: a record never arrives, at {}",
                    position_of(event)
                ));
            }
        }
    }

    /// Checks that no row ends with a replayed letter if the source has changed it since.
    fn check_replays(&mut self) {
        let loses_input = [Fault::Retention, Fault::Truncation, Fault::ReplacedInput];
        if loses_input
            .into_iter()
            .any(|fault| self.faults.has_struck(fault))
        {
            return;
        }
        for (row, letter) in &self.replay.last_replayed {
            let mut events = self.input.logs[letter.partition].events();
            let is_undone =
                |e: &Rc<Event>| e.row == *row && e.kind == EventKind::Good && e.id > letter.id;
            if events.any(is_undone) && !self.replay.unchecked_rows.contains(row) {
                self.oracle.fail(format!(
                    "replay: a letter undoes a later event of the row {row}"
                ));
            }
        }
    }
}
