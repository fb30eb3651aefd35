//! Writes events to the input topic, and deletes them.

use std::rc::Rc;

use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::input::{Event, EventKind, Log, ROWS, TENANTS};
use crate::pipeline::simulation::model::table::Row;
use crate::pipeline::simulation::model::world::{World, trace};

impl World {
    /// Makes `count` attempts to append an entry. Truncated logs take none.
    pub fn append(&mut self, count: usize) {
        for _ in 0..count {
            let partition = self.random.usize(..self.input.logs.len());
            if !self.input.logs[partition].is_truncated {
                let event = (!self.one_in(10)).then(|| Rc::new(self.new_event(partition)));
                self.input.logs[partition].entries.push(event);
            }
        }
    }

    fn new_event(&mut self, partition: usize) -> Event {
        let kind = match self.random.u32(..20) {
            0 => EventKind::Undecodable,
            1 => EventKind::Tombstone,
            2..6 if self.state.is_on => EventKind::DeleteByKey,
            2 | 3 if self.input.has_deletes => EventKind::IncompleteDelete,
            _ if self.strikes(Fault::RefusedRecord) => EventKind::TooLarge,
            _ => EventKind::Good,
        };
        self.input.schema_id += u32::from(self.one_in(30));
        let number = self.random.usize(..ROWS);
        self.event_of(partition, number, kind)
    }

    /// Updates every row, which removes any copy that a run without tracking has left.
    pub fn update_every_row(&mut self) {
        for partition in 0..self.input.logs.len() {
            for number in 0..ROWS {
                let event = self.event_of(partition, number, EventKind::Good);
                self.input.logs[partition].entries.push(Some(event.into()));
            }
        }
    }

    fn event_of(&mut self, partition: usize, number: usize, kind: EventKind) -> Event {
        let id = self.oracle.new_event();
        let is_delete = matches!(kind, EventKind::IncompleteDelete | EventKind::DeleteByKey);
        let path = match self.state.is_on {
            _ if is_delete => "",
            true => TENANTS[self.random.usize(..TENANTS.len())],
            false => TENANTS[number % TENANTS.len()],
        };
        let row = Row {
            key: format!("{partition}-{number}"),
            path: path.into(),
            is_delete,
            // Some deletes have their own version, as from a log, and some have a stand-in.
            version: if kind == EventKind::IncompleteDelete || is_delete && id.is_multiple_of(2) {
                0
            } else {
                id as i64 + 1
            },
        };
        Event {
            id,
            partition,
            offset: self.input.logs[partition].end(),
            kind,
            value: match kind {
                EventKind::Undecodable => Some(b"junk".into()),
                EventKind::Tombstone => None,
                _ => Some(row.encode(self.input.schema_id)),
            },
            row: row.key,
            path,
            timestamp_ms: self.now().unix_ms,
        }
    }

    pub fn apply_retention(&mut self) {
        let partition = self.random.usize(..self.input.logs.len());
        let log = &mut self.input.logs[partition];
        let start = self.random.i64(log.start..=log.end());
        log.start = start;
        log.events()
            .filter(|e| e.offset < start)
            .for_each(|e| self.oracle.deleted(e));
        trace!(self, "partition {partition} starts at {start}");
    }

    pub fn truncate(&mut self) {
        let partition = self.random.usize(..self.input.logs.len());
        let log = &mut self.input.logs[partition];
        let end = self.random.i64(log.start - 10..=log.end()).max(log.start);
        log.events().for_each(|e| self.oracle.may_repeat(e));
        log.events()
            .filter(|e| e.offset >= end)
            .for_each(|e| self.oracle.deleted(e));
        log.entries.truncate(end as usize);
        log.is_truncated = true;
        trace!(self, "partition {partition} ends at {end}");
    }

    /// Kafka deletes a topic's committed offsets with it, but takes new ones under its name.
    pub fn replace_input(&mut self) {
        for log in &mut self.input.logs {
            log.events().for_each(|event| self.oracle.deleted(event));
            *log = Log::default();
        }
        self.input.incarnation += 1;
        self.group.offsets.clear();
        let count = self.random.usize(..150);
        self.append(count);
    }
}
