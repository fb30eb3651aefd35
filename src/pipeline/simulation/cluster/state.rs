//! The state topic, and restores from it.

use std::collections::BTreeSet;

use crate::kafka::TopicId;
use crate::pipeline::simulation::model::state::{
    Disk, LocalCopy, LogEntry, PendingRestore, STATE_PARTITIONS, StateRecord,
};
use crate::pipeline::simulation::model::world::{World, trace};
use crate::state::{
    KeyStore, Marker, RestoreStatus, Restored, Scope, StateChange, StateKey, StoreError,
    TopicPosition,
};

impl World {
    pub fn publish_state(&mut self, record: StateRecord, offset: usize) {
        let key = StateKey::parse(&record.key).record_key;
        let key = key.map(|key| String::from_utf8_lossy(key).into_owned());
        trace!(
            self,
            "the state of {key:?} of partition {} is stored", record.input
        );
        self.note_writer(record.input, record.tenure, key);
        let log = &mut self.state.logs[record.partition as usize];
        log[offset] = LogEntry::Visible(record);
    }

    pub fn compact_state(&mut self) {
        for log in &mut self.state.logs {
            let mut seen = BTreeSet::new();
            for entry in log.iter_mut().rev() {
                if matches!(entry, LogEntry::Visible(record) if !seen.insert(record.key.clone())) {
                    *entry = LogEntry::Gone;
                }
            }
        }
    }

    pub fn lose_state_topic(&mut self) {
        self.state.incarnation += 1;
        self.state.logs = Default::default();
        self.state.restores.iter_mut().for_each(|r| r.until = None);
    }

    pub fn lose_folder(&mut self, instance: usize) {
        for copy in self
            .state
            .disks
            .entry(instance)
            .or_default()
            .lock()
            .values_mut()
        {
            *copy = LocalCopy {
                epoch: copy.epoch + 1,
                ..LocalCopy::default()
            };
        }
    }

    /// Ends a restore now and then, once no transaction that it has to wait for is open.
    pub fn step_restores(&mut self) {
        for mut restore in std::mem::take(&mut self.state.restores) {
            let Some(ticket) = restore.ticket.upgrade() else {
                continue;
            };
            let partition = restore.scope.input.number as u32 % STATE_PARTITIONS;
            let end = self.state.logs[partition as usize].len();
            let until = *restore.until.get_or_insert(end);
            let stable = self.last_stable_offset(partition);
            if stable < until || !self.one_in(10) {
                self.state.restores.push(restore);
                continue;
            }
            trace!(
                self,
                "instance {} restores {}",
                restore.instance,
                restore.scope.name()
            );
            *ticket.lock() = RestoreStatus::Done(self.restore(&restore, partition, stable));
        }
    }

    fn last_stable_offset(&self, partition: u32) -> usize {
        let open = self.coordinator.open.values().flat_map(|t| &t.states);
        let own =
            open.filter(|(r, _, of)| r.partition == partition && *of == self.state.incarnation);
        let first = own.map(|(_, offset, _)| *offset).min();
        first.unwrap_or(self.state.logs[partition as usize].len())
    }

    fn restore(&mut self, restore: &PendingRestore, partition: u32, until: usize) -> Restored {
        let topic_id = Some(TopicId::from(self.state.incarnation));
        let disk = self.state.disks.entry(restore.instance).or_default();
        let mut copies = disk.lock();
        let copy = copies.entry(restore.scope.clone()).or_default();
        copy.epoch += 1;
        if copy.topic_id != topic_id || copy.offset as usize > until {
            *copy = LocalCopy {
                topic_id: topic_id.clone(),
                epoch: copy.epoch,
                ..LocalCopy::default()
            };
        }
        for entry in &self.state.logs[partition as usize][copy.offset as usize..until] {
            let LogEntry::Visible(record) = entry else {
                continue;
            };
            let key = StateKey::parse(&record.key);
            match (key.record_key, &record.value) {
                _ if key.scope != restore.scope.name().as_bytes() => {}
                (Some(key), Some(state)) => drop(copy.keys.insert(key.into(), state.clone())),
                (Some(key), None) => drop(copy.keys.remove(key)),
                (None, marker) => {
                    copy.marker = Some(Marker::decode(marker.as_ref().unwrap()).unwrap())
                }
            }
        }
        copy.offset = until as i64;
        Restored {
            store: Box::new(Store {
                disk: disk.clone(),
                scope: restore.scope.clone(),
                epoch: copy.epoch,
            }),
            state_partition: partition,
            marker: copy.marker.clone().filter(|m| m.topic_id == topic_id),
            first_marker: Marker {
                topic_id,
                ..Marker::default()
            },
            has_table: false,
            input_start: self.input.log(&restore.scope.input).start,
        }
    }
}

struct Store {
    disk: Disk,
    scope: Scope,
    epoch: u64,
}

impl Store {
    fn with<T>(&self, work: impl FnOnce(&mut LocalCopy) -> T) -> Result<T, StoreError> {
        let mut copies = self.disk.lock();
        let copy = copies
            .get_mut(&self.scope)
            .filter(|c| c.epoch == self.epoch);
        copy.map(work).ok_or(StoreError("the copy is lost".into()))
    }
}

impl KeyStore for Store {
    fn get(&self, key: &[u8], state: &mut Vec<u8>) -> Result<bool, StoreError> {
        self.with(|copy| {
            copy.keys
                .get(key)
                .map(|own| state.clone_from(own))
                .is_some()
        })
    }

    /// The model's table starts empty.
    fn seeded(&self, _: &[u8], _: &mut Vec<u8>) -> Result<bool, StoreError> {
        Ok(false)
    }

    fn other_partition(&self, key: &[u8]) -> Result<Option<i32>, StoreError> {
        let copies = self.disk.lock();
        let mut others = copies.iter().filter(|(scope, _)| {
            scope.generation == self.scope.generation && scope.input != self.scope.input
        });
        let found = others.find(|(_, copy)| copy.keys.contains_key(key));
        Ok(found.map(|(scope, _)| scope.input.number))
    }

    fn apply(
        &mut self,
        changes: &[StateChange<'_>],
        position: Option<TopicPosition>,
    ) -> Result<(), StoreError> {
        self.with(|copy| {
            for (key, state) in changes {
                match state {
                    Some(state) => copy.keys.insert(key.to_vec(), state.to_vec()),
                    None => copy.keys.remove(*key),
                };
            }
            if let Some(TopicPosition { offset, marker }) = position {
                copy.offset = offset.max(copy.offset);
                copy.marker = Some(marker);
            }
        })
    }

    fn scan(
        &self,
        _: &[u8],
        _: usize,
        visit: &mut dyn FnMut(&[u8], &[u8]),
    ) -> Result<Option<Vec<u8>>, StoreError> {
        self.with(|copy| copy.keys.iter().for_each(|(key, state)| visit(key, state)))?;
        Ok(None)
    }
}
