//! Writes events to the input topic, and deletes them.

use std::rc::Rc;

use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::input::{Event, EventKind, Log, ROWS, TENANTS};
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
            2 | 3 if self.input.has_deletes => EventKind::IncompleteDelete,
            _ if self.strikes(Fault::RefusedRecord) => EventKind::TooLarge,
            _ => EventKind::Good,
        };
        self.input.schema_id += u32::from(self.one_in(30));
        let id = self.oracle.new_event();
        let mut value = [&[0], &self.input.schema_id.to_be_bytes()[..]].concat();
        let is_delete = kind == EventKind::IncompleteDelete;
        let number = self.random.usize(..ROWS);
        let row = format!("{partition}-{number}");
        let tenant = TENANTS[number % TENANTS.len()];
        for text in [&*row, if is_delete { "" } else { tenant }] {
            value.push(2 * text.len() as u8);
            value.extend(text.bytes());
        }
        value.push(is_delete.into());
        Event {
            id,
            partition,
            offset: self.input.logs[partition].end(),
            kind,
            row,
            value: match kind {
                EventKind::Good | EventKind::TooLarge | EventKind::IncompleteDelete => Some(value),
                EventKind::Undecodable => Some(b"junk".into()),
                EventKind::Tombstone => None,
            },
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
