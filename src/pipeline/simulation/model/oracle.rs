//! What has happened to each event, for the checks of the guarantees.

use std::collections::{BTreeMap, BTreeSet};

use super::input::{Event, EventKind, Record};
use super::output::DEAD_LETTERS;
use super::state::{STATE_TOPIC, StateRecord, Tenure};
use super::table::Row;
use crate::config::Guarantee;
use crate::kafka::Partition;

/// A record on its way to an output partition.
#[derive(Clone)]
pub struct Write {
    pub record: Record,
    pub topic: String,
    pub partition: u32,
    pub row: Option<Row>,
    pub tenure: Tenure,
}

/// A record that a producer has taken.
#[derive(Clone)]
pub enum Sent {
    Event(Write),
    State(StateRecord),
}

impl Sent {
    pub fn topic(&self) -> &str {
        match self {
            Self::Event(write) => &write.topic,
            Self::State(_) => STATE_TOPIC,
        }
    }
}

impl Write {
    /// Whether it is a delete that lakekey has made, or has completed.
    pub fn is_made(&self) -> bool {
        let is_delete = self.row.as_ref().is_some_and(|row| row.is_delete);
        is_delete && self.record.event.kind != EventKind::IncompleteDelete
    }
}

/// What has happened to one event.
#[derive(Default)]
pub struct EventHistory {
    /// For each visible copy, the assignment under which the event was read.
    pub copies: Vec<usize>,
    /// For an incomplete delete, the assignments of its copies in the output. `copies` then lists
    /// its dead letters.
    pub forwarded: Vec<usize>,
    /// The input has lost the event.
    pub is_deleted: bool,
    /// A committed offset has passed the event.
    pub is_passed: bool,
    /// The event's log was truncated, so a second copy is allowed.
    pub may_repeat: bool,
    /// A dead letter was sent for the event. Like a replayed one, it may then follow newer records.
    pub was_rejected: bool,
}

impl EventHistory {
    pub fn is_written(&self, event: &Event) -> bool {
        match event.kind {
            // A delete by key may rightly be dropped, so only the table shows whether it is lost.
            EventKind::Tombstone | EventKind::DeleteByKey => true,
            EventKind::IncompleteDelete if self.forwarded.is_empty() => false,
            _ => !self.copies.is_empty(),
        }
    }
}

#[derive(Default)]
pub struct Oracle {
    pub guarantee: Guarantee,
    /// The first guarantee that was violated.
    pub violation: Option<String>,
    pub histories: Vec<EventHistory>,
    /// The latest assignment of each partition to each member.
    pub assignments: BTreeMap<(usize, i32), usize>,
    pub assignment_count: usize,
    /// The assignments that ended with exit code 0.
    pub cleanly_stopped: BTreeSet<usize>,
    /// The assignments that a freeze has ended.
    pub frozen: BTreeSet<usize>,
    /// The highest event id that has had a first copy, by input partition, output topic and output
    /// partition.
    pub latest_first_copy: BTreeMap<(usize, String, u32), usize>,
}

impl Oracle {
    pub fn new_event(&mut self) -> usize {
        self.histories.push(EventHistory::default());
        self.histories.len() - 1
    }

    pub fn new_assignment(&mut self, member: usize, partition: &Partition) -> usize {
        self.assignment_count += 1;
        self.assignments
            .insert((member, partition.number), self.assignment_count);
        self.assignment_count
    }

    pub fn deleted(&mut self, event: &Event) {
        self.histories[event.id].is_deleted = true;
    }

    pub fn passed(&mut self, event: &Event) {
        self.histories[event.id].is_passed = true;
    }

    pub fn may_repeat(&mut self, event: &Event) {
        self.histories[event.id].may_repeat = true;
    }

    pub fn sent(&mut self, write: &Write) {
        let event = &write.record.event;
        if self.frozen.contains(&write.record.assignment) {
            self.fail(format!(
                "freeze: a record is sent after the wake, at {}",
                position_of(event)
            ));
        }
        self.histories[event.id].was_rejected |=
            write.topic == DEAD_LETTERS && event.kind != EventKind::IncompleteDelete;
    }

    pub fn froze(&mut self, member: usize) {
        let own = self
            .assignments
            .iter()
            .filter(|((owner, _), _)| *owner == member);
        self.frozen.extend(own.map(|(_, assignment)| *assignment));
    }

    pub fn stopped_cleanly(&mut self, member: usize, partition: &Partition) {
        self.cleanly_stopped
            .insert(self.assignments[&(member, partition.number)]);
    }

    pub fn fail(&mut self, violation: String) {
        self.violation.get_or_insert(violation);
    }
}

pub fn position_of(event: &Event) -> String {
    format!("offset {} of partition {}", event.offset, event.partition)
}
