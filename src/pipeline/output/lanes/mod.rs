//! Records on their way to the producer, in a lane for each output partition. They are parked
//! there for two reasons.
//!
//! Small records are gathered, and go in runs. librdkafka then has a batch side by side in memory,
//! and walks it without a cache miss for each record.
//!
//! And until a broker has taken one batch from a producer, it takes any sequence number. A second
//! batch could overtake a refused first, so a lane waits for the answer to its first write.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::kafka::TopicHandle;
use crate::prefetch::{AHEAD, prefetch};

/// As much as a producer's queue holds at the most, so that the second batches are full.
const MAX_RECORDS: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;
/// A record this large costs more to copy than gathering saves.
const LARGE_BYTES: usize = 2 << 10;
/// Gathering ends at this mean length of a run, or else at this size or age.
const RUN: usize = 64;
const GATHERED_BYTES: usize = 8 << 20;
const GATHERING: Duration = Duration::from_millis(50);
/// Far less than the day after which a broker forgets a silent producer.
const PRODUCER_MEMORY: Duration = Duration::from_secs(600);

/// Whether a producer's first write to a partition is kept from being overtaken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::pipeline) enum FirstWrite {
    /// It is answered before the partition's next record goes.
    Awaited,
    /// Whatever overtook it would be aborted with it.
    Pipelined,
}

/// An output partition.
pub(super) type Place = (TopicHandle, u32);

/// What is to be done with a record.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Way {
    Send,
    Park,
    /// There is no room for it yet.
    Wait,
}

pub(super) struct Parked<T> {
    pub token: usize,
    bytes: usize,
    /// Where it lies in its lane's space.
    start: usize,
    pub record: T,
}

struct Lane<T> {
    parked: VecDeque<Parked<T>>,
    /// What the parked records hold, end to end.
    space: Vec<u8>,
    last_write: Option<Instant>,
    /// Its first write has no answer.
    is_closed: bool,
}

/// What has been parked in open lanes since the last release.
struct Gathered {
    since: Instant,
    records: usize,
    bytes: usize,
}

pub(super) struct Lanes<T> {
    first_write: FirstWrite,
    /// By topic and partition.
    lanes: Vec<Vec<Lane<T>>>,
    /// The open lanes that hold records.
    ready: VecDeque<Place>,
    /// The first writes that have no answer, by token.
    awaited: BTreeMap<usize, Place>,
    gathered: Option<Gathered>,
    /// Of all that is parked.
    records: usize,
    bytes: usize,
    /// The producer had no room for records that may go.
    is_backed_up: bool,
    /// A first write, or what waited for one, has been sent and should not linger.
    is_flush_due: bool,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self {
            parked: VecDeque::new(),
            space: Vec::new(),
            last_write: None,
            is_closed: false,
        }
    }
}

impl<T> Lanes<T> {
    pub(super) fn new(first_write: FirstWrite) -> Self {
        Self {
            first_write,
            lanes: Vec::new(),
            ready: VecDeque::new(),
            awaited: BTreeMap::new(),
            gathered: None,
            records: 0,
            bytes: 0,
            is_backed_up: false,
            is_flush_due: false,
        }
    }

    #[inline]
    fn lane(&mut self, (topic, partition): Place) -> &mut Lane<T> {
        if self.lanes.len() <= topic {
            self.lanes.resize_with(topic + 1, Vec::new);
        }
        let (lanes, partition) = (&mut self.lanes[topic], partition as usize);
        if lanes.len() <= partition {
            lanes.resize_with(partition + 1, Lane::default);
        }
        &mut lanes[partition]
    }

    #[inline]
    pub(super) fn way(&mut self, place: Place, bytes: usize) -> Way {
        let is_full = self.records >= MAX_RECORDS || self.bytes >= MAX_BYTES;
        let lane = self.lane(place);
        let is_free = !lane.is_closed && lane.parked.is_empty();
        if self.is_backed_up || (is_full && !is_free) {
            Way::Wait
        } else if is_free && (is_full || bytes >= LARGE_BYTES) {
            Way::Send
        } else {
            Way::Park
        }
    }

    /// Parks the record that `copy` makes, which may add to the lane's space.
    #[inline]
    pub(super) fn park(
        &mut self,
        place: Place,
        (token, bytes): (usize, usize),
        now: Instant,
        copy: impl FnOnce(&mut Vec<u8>) -> T,
    ) {
        (self.records, self.bytes) = (self.records + 1, self.bytes + bytes);
        let lane = self.lane(place);
        let start = lane.space.len();
        let record = copy(&mut lane.space);
        // Where the next one will go.
        prefetch(&lane.space, lane.space.len(), bytes);
        lane.parked.push_back(Parked {
            token,
            bytes,
            start,
            record,
        });
        if lane.is_closed {
            return;
        }
        if lane.parked.len() == 1 {
            self.ready.push_back(place);
        }
        let gathered = self.gathered.get_or_insert(Gathered {
            since: now,
            records: 0,
            bytes: 0,
        });
        (gathered.records, gathered.bytes) = (gathered.records + 1, gathered.bytes + bytes);
    }

    /// Notes that the producer has taken a record, and closes the lane if that is a first write.
    #[inline]
    pub(super) fn note_write(&mut self, place: Place, token: usize, now: Instant) {
        if self.first_write == FirstWrite::Pipelined {
            return;
        }
        let lane = self.lane(place);
        let last = lane.last_write.replace(now);
        if last.is_none_or(|last| last != now && now - last > PRODUCER_MEMORY) {
            lane.is_closed = true;
            self.awaited.insert(token, place);
            self.is_flush_due = true;
        }
    }

    /// Takes any successful delivery report.
    #[inline]
    pub(super) fn acknowledge(&mut self, token: usize) {
        if let Some(place) = self.awaited.remove(&token) {
            let lane = self.lane(place);
            lane.is_closed = false;
            if !lane.parked.is_empty() {
                self.ready.push_back(place);
                self.is_flush_due = true;
            }
        }
    }

    /// Whether some records wait only for more to join them.
    pub(super) fn is_gathering(&self) -> bool {
        self.gathered.is_some()
    }

    /// Whether some records should go even though more are about to be read.
    pub(super) fn is_due(&self, now: Instant) -> bool {
        let is_ripe = |gathered: &Gathered| {
            gathered.records >= RUN * self.ready.len()
                || gathered.bytes >= GATHERED_BYTES
                || now >= gathered.since + GATHERING
        };
        self.is_backed_up || self.is_flush_due || self.gathered.as_ref().is_some_and(is_ripe)
    }

    /// Whether the producer should be flushed for the sake of the latest writes.
    pub(super) fn take_flush(&mut self) -> bool {
        std::mem::take(&mut self.is_flush_due)
    }

    /// Offers the records that may go, lane by lane, until `send` breaks. That record stays.
    /// `send` is also given the space from the record on, and told how many records are parked.
    pub(super) fn release(
        &mut self,
        now: Instant,
        mut send: impl FnMut(Place, &mut Parked<T>, &[u8], usize) -> ControlFlow<()>,
    ) {
        (self.gathered, self.is_backed_up) = (None, false);
        while let Some(&place) = self.ready.front() {
            let lane = &mut self.lanes[place.0][place.1 as usize];
            if let Some(later) = lane.parked.get(AHEAD) {
                prefetch(&lane.space, later.start, later.bytes);
            }
            let Some(next) = lane.parked.front_mut().filter(|_| !lane.is_closed) else {
                if lane.parked.is_empty() {
                    (lane.parked, lane.space) = Default::default();
                }
                self.ready.pop_front();
                continue;
            };
            if send(place, next, &lane.space[next.start..], self.records).is_break() {
                self.is_backed_up = true;
                return;
            }
            (self.records, self.bytes) = (self.records - 1, self.bytes - next.bytes);
            let token = next.token;
            lane.parked.pop_front();
            self.note_write(place, token, now);
        }
    }

    /// Gives up every parked record, and returns their tokens.
    pub(super) fn purge(&mut self) -> impl Iterator<Item = usize> + use<T> {
        let lanes = std::mem::replace(self, Self::new(self.first_write)).lanes;
        let parked = lanes.into_iter().flatten().flat_map(|lane| lane.parked);
        parked.map(|held| held.token)
    }
}
