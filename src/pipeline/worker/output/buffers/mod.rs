//! A buffer for each output partition, in front of the producer. It has two purposes.
//!
//! Small records are gathered, and are handed over in runs. librdkafka then allocates a batch's
//! records side by side, and walks them with far fewer cache misses.
//!
//! A broker accepts any sequence number in a producer's first batch for a partition. A second batch
//! could therefore overtake a refused first one, so a buffer stays closed until its first write is
//! acknowledged.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::kafka::TopicHandle;
use crate::prefetch::{AHEAD, prefetch};

/// As many as the producer's queue can hold, so that the batches after a first write are full.
const MAX_RECORDS: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;
/// A record this large costs more to copy than gathering saves.
const LARGE_BYTES: usize = 2 << 10;
/// Gathering ends when the buffers hold this many records on average, or at the size or age below.
const RUN_LENGTH: usize = 64;
const GATHERED_BYTES: usize = 8 << 20;
const MAX_GATHERING: Duration = Duration::from_millis(50);
/// A write after this long a silence counts as a first write. A broker forgets an idle producer
/// after a day by default.
const PRODUCER_EXPIRY: Duration = Duration::from_secs(600);

/// Whether a producer's first write to a partition is kept from being overtaken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FirstWrite {
    /// The first write must be acknowledged before the partition's next record is sent.
    Awaited,
    /// Nothing waits, since a record that overtook it would be aborted in the same transaction.
    Pipelined,
}

pub(super) type OutputPartition = (TopicHandle, u32);

/// What is to be done with a record.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Admission {
    Send,
    Buffer,
    /// There is no room for it yet.
    Wait,
}

pub(super) struct Buffered<T> {
    pub token: usize,
    bytes: usize,
    /// Where its bytes start in the buffer's arena.
    start: usize,
    pub record: T,
}

struct Buffer<T> {
    queue: VecDeque<Buffered<T>>,
    /// The bytes of the queued records, end to end.
    arena: Vec<u8>,
    last_write: Option<Instant>,
    /// Whether the partition's first write awaits its delivery report.
    is_closed: bool,
}

/// What has been added to open buffers since the last release.
struct Gathered {
    since: Instant,
    records: usize,
    bytes: usize,
}

pub(super) struct PartitionBuffers<T> {
    first_write: FirstWrite,
    /// By topic and partition.
    buffers: Vec<Vec<Buffer<T>>>,
    /// The open buffers that hold records.
    ready: VecDeque<OutputPartition>,
    /// The first writes that have no answer, by token.
    awaited: BTreeMap<usize, OutputPartition>,
    gathered: Option<Gathered>,
    /// The totals over all buffers.
    records: usize,
    bytes: usize,
    /// The producer had no room for records that may go.
    is_backed_up: bool,
    /// A first write, or a record that waited for one, has been sent and should not linger.
    is_flush_due: bool,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self {
            queue: VecDeque::new(),
            arena: Vec::new(),
            last_write: None,
            is_closed: false,
        }
    }
}

impl<T> PartitionBuffers<T> {
    pub(super) fn new(first_write: FirstWrite) -> Self {
        Self {
            first_write,
            buffers: Vec::new(),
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
    fn buffer(&mut self, (topic, partition): OutputPartition) -> &mut Buffer<T> {
        if self.buffers.len() <= topic {
            self.buffers.resize_with(topic + 1, Vec::new);
        }
        let buffers = &mut self.buffers[topic];
        let partition = partition as usize;
        if buffers.len() <= partition {
            buffers.resize_with(partition + 1, Buffer::default);
        }
        &mut buffers[partition]
    }

    #[inline]
    pub(super) fn admission(&mut self, target: OutputPartition, bytes: usize) -> Admission {
        let is_full = self.records >= MAX_RECORDS || self.bytes >= MAX_BYTES;
        let buffer = self.buffer(target);
        let is_free = !buffer.is_closed && buffer.queue.is_empty();
        if self.is_backed_up || (is_full && !is_free) {
            Admission::Wait
        } else if is_free && (is_full || bytes >= LARGE_BYTES) {
            Admission::Send
        } else {
            Admission::Buffer
        }
    }

    /// Buffers the record that `copy` makes. `copy` may append its bytes to the arena.
    #[inline]
    pub(super) fn push(
        &mut self,
        target: OutputPartition,
        token: usize,
        bytes: usize,
        now: Instant,
        copy: impl FnOnce(&mut Vec<u8>) -> T,
    ) {
        self.records += 1;
        self.bytes += bytes;
        let buffer = self.buffer(target);
        let start = buffer.arena.len();
        let record = copy(&mut buffer.arena);
        // Prefetch the memory that the next record will be copied to.
        prefetch(&buffer.arena, buffer.arena.len(), bytes);
        buffer.queue.push_back(Buffered {
            token,
            bytes,
            start,
            record,
        });
        if buffer.is_closed {
            return;
        }
        if buffer.queue.len() == 1 {
            self.ready.push_back(target);
        }
        let gathered = self.gathered.get_or_insert(Gathered {
            since: now,
            records: 0,
            bytes: 0,
        });
        gathered.records += 1;
        gathered.bytes += bytes;
    }

    /// Notes that the producer has taken a record, and closes the buffer if that was a first write.
    #[inline]
    pub(super) fn note_write(&mut self, target: OutputPartition, token: usize, now: Instant) {
        if self.first_write == FirstWrite::Pipelined {
            return;
        }
        let buffer = self.buffer(target);
        let last = buffer.last_write.replace(now);
        if last.is_none_or(|last| last != now && now - last > PRODUCER_EXPIRY) {
            buffer.is_closed = true;
            self.awaited.insert(token, target);
            self.is_flush_due = true;
        }
    }

    /// Takes any successful delivery report.
    #[inline]
    pub(super) fn acknowledge(&mut self, token: usize) {
        if let Some(target) = self.awaited.remove(&token) {
            let buffer = self.buffer(target);
            buffer.is_closed = false;
            if !buffer.queue.is_empty() {
                self.ready.push_back(target);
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
        let is_complete = |gathered: &Gathered| {
            gathered.records >= RUN_LENGTH * self.ready.len()
                || gathered.bytes >= GATHERED_BYTES
                || now >= gathered.since + MAX_GATHERING
        };
        self.is_backed_up || self.is_flush_due || self.gathered.as_ref().is_some_and(is_complete)
    }

    /// Whether the producer should be flushed for the sake of the latest writes.
    pub(super) fn take_flush(&mut self) -> bool {
        std::mem::take(&mut self.is_flush_due)
    }

    /// Offers the records of each open buffer to `send`, until it breaks. That record stays
    /// buffered. `send` also gets the arena from the record's start, and the number of buffered
    /// records.
    pub(super) fn release(
        &mut self,
        now: Instant,
        mut send: impl FnMut(OutputPartition, &mut Buffered<T>, &[u8], usize) -> ControlFlow<()>,
    ) {
        self.gathered = None;
        self.is_backed_up = false;
        while let Some(&target) = self.ready.front() {
            let buffer = &mut self.buffers[target.0][target.1 as usize];
            if let Some(later) = buffer.queue.get(AHEAD) {
                prefetch(&buffer.arena, later.start, later.bytes);
            }
            let Some(next) = buffer.queue.front_mut().filter(|_| !buffer.is_closed) else {
                if buffer.queue.is_empty() {
                    buffer.queue = VecDeque::new();
                    buffer.arena = Vec::new();
                }
                self.ready.pop_front();
                continue;
            };
            if send(target, next, &buffer.arena[next.start..], self.records).is_break() {
                self.is_backed_up = true;
                return;
            }
            self.records -= 1;
            self.bytes -= next.bytes;
            let token = next.token;
            buffer.queue.pop_front();
            self.note_write(target, token, now);
        }
    }

    /// Drops every buffered record, and returns their tokens.
    pub(super) fn purge(&mut self) -> impl Iterator<Item = usize> + use<T> {
        let buffers = std::mem::replace(self, Self::new(self.first_write)).buffers;
        let queue = buffers
            .into_iter()
            .flatten()
            .flat_map(|buffer| buffer.queue);
        queue.map(|buffered| buffered.token)
    }
}
