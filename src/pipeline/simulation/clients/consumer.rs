//! A mock consumer that behaves like librdkafka's: it finds the group's offset by itself, and
//! silently restarts at the log's start when that is out of range.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::error::Error;
use crate::kafka::{Commits, Consume, Item, KafkaError, Offsets, Partition, Rebalance};
use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::group::Membership;
use crate::pipeline::simulation::model::input::Record;
use crate::pipeline::simulation::model::world::{SharedWorld, World, trace};

enum Fetched {
    Record(Record),
    /// The end of the log, at this offset.
    End(i64),
}

struct Fetcher {
    assignment: usize,
    /// `None` until the group's offset is known.
    offset: Option<i64>,
    log_start: Option<i64>,
    log_end: Option<i64>,
    reported_end: Option<i64>,
    is_paused: bool,
}

pub struct Consumer {
    world: SharedWorld,
    pub member: usize,
    fetchers: BTreeMap<Partition, Fetcher>,
    /// The fetched items that the worker has yet to take.
    batch: VecDeque<(Partition, Fetched)>,
    previous: Option<i32>,
    is_answering: bool,
}

impl Consumer {
    pub fn new(world: &SharedWorld, member: usize) -> Self {
        Self {
            world: world.clone(),
            member,
            fetchers: BTreeMap::new(),
            batch: VecDeque::new(),
            previous: None,
            is_answering: false,
        }
    }
}

impl Fetcher {
    fn fetch(&mut self, world: &mut World, partition: &Partition) -> Vec<Fetched> {
        let (log, Some(offset)) = (world.input.log(partition), &mut self.offset) else {
            return Vec::new();
        };
        if !(log.start..=log.end()).contains(offset) {
            // A reset makes librdkafka forget which end it has reported.
            *offset = log.start;
            self.reported_end = None;
        }
        self.log_start = Some(log.start);
        self.log_end = Some(log.end());
        let until = log.end().min(*offset + world.random.i64(1..12));
        let events = log.entries[*offset as usize..until as usize]
            .iter()
            .flatten();
        let assignment = self.assignment;
        let mut items: Vec<_> = events
            .cloned()
            .map(|event| Fetched::Record(Record { event, assignment }))
            .collect();
        *offset = until;
        if until == log.end() && self.reported_end.replace(until) != Some(until) {
            items.push(Fetched::End(until));
        }
        items
    }
}

impl Consume for Consumer {
    type Record<'a> = Record;

    fn subscribe(&mut self) -> Result<(), Error> {
        self.world.borrow_mut().group.members[self.member].is_subscribed = true;
        Ok(())
    }

    fn unsubscribe(&mut self) {
        self.world.borrow_mut().group.members[self.member].is_subscribed = false;
    }

    fn serve_events(&mut self) -> Result<(), Error> {
        let world = &mut *self.world.borrow_mut();
        for (partition, fetcher) in self.fetchers.iter_mut().filter(|(_, f)| f.offset.is_none()) {
            let start = world.input.log(partition).start;
            let is_pending = world.coordinator.holds_offsets_of(partition);
            if world.strikes(Fault::MissedOffset) {
                fetcher.offset = Some(start);
            } else if !is_pending && !world.are_brokers_down() && world.one_in(2) {
                fetcher.offset = Some(
                    world
                        .group
                        .offsets
                        .get(partition)
                        .map_or(start, |c| c.offset),
                );
            }
        }
        Ok(())
    }

    fn next_rebalance(&mut self) -> Option<Rebalance> {
        let world = self.world.borrow();
        let next = world.group.members[self.member].rebalances.front();
        let next = next.filter(|_| !self.is_answering)?.clone();
        self.is_answering = true;
        Some(next)
    }

    fn has_lost_assignment(&self) -> bool {
        self.world.borrow().group.members[self.member].membership == Membership::Lost
    }

    fn apply(&mut self, rebalance: &Rebalance) -> Result<(), KafkaError> {
        let world = &mut *self.world.borrow_mut();
        trace!(world, "member {} answers {rebalance:?}", self.member);
        match rebalance {
            Rebalance::Assign(added) => {
                for partition in added {
                    let fetcher = Fetcher {
                        assignment: world.oracle.new_assignment(self.member, partition),
                        offset: None,
                        log_start: None,
                        log_end: None,
                        reported_end: None,
                        is_paused: false,
                    };
                    self.fetchers.insert(partition.clone(), fetcher);
                }
            }
            Rebalance::Revoke(gone) => {
                self.fetchers
                    .retain(|partition, _| !gone.contains(partition));
                self.batch
                    .retain(|(partition, _)| !gone.contains(partition));
            }
        }
        let member = &mut world.group.members[self.member];
        member.owned = self.fetchers.keys().cloned().collect();
        member.rebalances.pop_front();
        self.is_answering = false;
        self.previous = None;
        Ok(())
    }

    /// The model fetches nothing ahead.
    fn limit_memory(&mut self, _: usize) {}

    fn fetch(&mut self, wait: Duration) {
        let world = &mut *self.world.borrow_mut();
        if !self.batch.is_empty() {
            return;
        }
        let is_paused = !world.group.members[self.member].rebalances.is_empty();
        for (partition, fetcher) in &mut self.fetchers {
            if !is_paused && !fetcher.is_paused && !world.are_brokers_down() && !world.one_in(4) {
                let items = fetcher.fetch(world, partition).into_iter();
                self.batch
                    .extend(items.map(|item| (partition.clone(), item)));
            }
        }
        if self.batch.is_empty() {
            world.time += wait;
        }
    }

    fn peek(&mut self) -> Option<(&Partition, bool, Item<Record>)> {
        let (partition, item) = self.batch.front()?;
        let is_same = self.previous.replace(partition.number) == Some(partition.number);
        let item = match item {
            Fetched::Record(record) => Item::Record(record.clone()),
            Fetched::End(offset) => Item::End(*offset),
        };
        Some((partition, is_same, item))
    }

    fn advance(&mut self) {
        self.batch.pop_front();
    }

    fn look_ahead(&mut self, mut prefetch: impl FnMut(&str, &Record)) {
        for (partition, item) in &self.batch {
            if let Fetched::Record(record) = item {
                prefetch(&partition.topic, record);
            }
        }
    }

    fn pause(&mut self, partition: &Partition) {
        self.fetchers.get_mut(partition).unwrap().is_paused = true;
    }

    fn seek(&mut self, targets: &Offsets) -> Result<(), KafkaError> {
        let world = &mut *self.world.borrow_mut();
        trace!(world, "member {} seeks {targets:?}", self.member);
        self.batch
            .retain(|(partition, _)| !targets.contains_key(partition));
        let mut outcome = Ok(());
        for (partition, target) in targets {
            match self
                .fetchers
                .get_mut(partition)
                .filter(|f| f.offset.is_some())
            {
                Some(fetcher) => {
                    fetcher.offset = Some(*target);
                    fetcher.is_paused = false;
                    fetcher.reported_end = None;
                }
                None => outcome = Err(KafkaError::transient("not fetching yet")),
            }
        }
        outcome
    }

    fn log_start(&self, partition: &Partition) -> Option<i64> {
        self.fetchers.get(partition)?.log_start
    }

    fn log_end(&self, partition: &Partition) -> Option<i64> {
        self.fetchers.get(partition)?.log_end
    }

    fn committed(&self, partitions: &[Partition], wait: Duration) -> Result<Commits, KafkaError> {
        let world = &mut *self.world.borrow_mut();
        if world.are_brokers_down()
            || partitions
                .iter()
                .any(|p| world.coordinator.holds_offsets_of(p))
        {
            // The others go on meanwhile, so the shared clock must not take the whole wait.
            return Err(world.time_out(wait / 10));
        }
        let mut commits = world.group.offsets.clone();
        commits.retain(|partition, _| partitions.contains(partition));
        Ok(commits)
    }

    fn start_commit(&mut self, commits: &Commits) {
        let member = &mut self.world.borrow_mut().group.members[self.member];
        member
            .commits
            .push_back((member.generation, commits.clone()));
    }

    fn commit_outcome(&mut self, wait: Duration) -> Option<Result<(), KafkaError>> {
        let world = &mut *self.world.borrow_mut();
        let outcome = world.group.members[self.member].commit_outcomes.pop_front();
        if outcome.is_none() {
            world.time += wait;
        }
        outcome
    }

    fn recent_error(&self) -> Option<KafkaError> {
        None
    }
}
