//! Reads one client's records in batches, and tracks how far each partition has been read.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::{ClientConfig, Offset};

use super::membership::GroupContext;
use crate::error::Error;
use crate::kafka::context::BaseContext;
use crate::kafka::fetch_size::{FetchLimits, FetchSize};
use crate::kafka::ffi::{Message, QueueConsumer};
use crate::kafka::look_ahead::LookAheadWindow;
use crate::kafka::settings::{KafkaSettings, Side};
use crate::kafka::types::{KafkaError, Partition};
use crate::prefetch::{AHEAD, prefetch};

/// Records per read: enough to spread the cost of a clock read, few enough to stay in cache.
const BATCH: usize = 256;

/// The state that one fetching client hands to the next.
#[derive(Default)]
pub(super) struct FetchProgress {
    /// `None` if the user has fixed the fetch size, in which case no other client takes over.
    pub fetch_size: Option<FetchSize>,
    /// For each assigned partition, the offset after the last message taken from the queue.
    pub next: BTreeMap<Partition, NextFetch>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct NextFetch {
    pub offset: Offset,
    /// Whether the partition's end has been reported at this offset.
    is_end: bool,
}

impl NextFetch {
    pub(super) fn at(offset: Offset) -> Self {
        Self {
            offset,
            is_end: false,
        }
    }

    /// Returns `None` if the message is an error.
    fn after(message: &Message) -> Option<Self> {
        match message.code() {
            Code::NoError => Some(Self::at(Offset::Offset(message.offset() + 1))),
            Code::PartitionEOF => Some(Self {
                offset: Offset::Offset(message.offset()),
                is_end: true,
            }),
            _ => None,
        }
    }
}

impl FetchProgress {
    /// Observes the new messages, which start at index `first`. Removes any end of a partition
    /// that has been reported before, since each new client reports it again.
    fn observe(&mut self, list: &mut Vec<Message>, first: usize) {
        let Some(size) = &mut self.fetch_size else {
            return;
        };
        let mut repeated_ends = Vec::new();
        let mut index = first;
        for run in list[first..].chunk_by(|a, b| a.partition_key() == b.partition_key()) {
            for message in run {
                size.observe(message.value());
            }
            if let Some(next) = run[0].partition().and_then(|p| self.next.get_mut(&p)) {
                if next.is_end && NextFetch::after(&run[0]) == Some(*next) {
                    repeated_ends.push(index);
                }
                *next = run.iter().rev().find_map(NextFetch::after).unwrap_or(*next);
            }
            index += run.len();
        }
        for index in repeated_ends.into_iter().rev() {
            list.remove(index);
        }
    }
}

/// Fields drop in order, and the batch must go before the client that its messages belong to.
pub(super) struct BatchConsumer {
    /// The rest of the current batch, last to first.
    batch: Vec<Message>,
    /// Whether `look_ahead` has passed on all of the batch.
    is_prefetched: bool,
    pub progress: FetchProgress,
    pub queues: QueueConsumer<GroupContext>,
}

impl BatchConsumer {
    pub(super) fn connect(
        settings: &KafkaSettings,
        side: Side,
        config: &ClientConfig,
    ) -> Result<Self, Error> {
        let client = BaseContext::connect(settings, side, config, GroupContext::new)
            .map_err(Error::Usage)?;
        let queues = QueueConsumer::new(client)
            .ok_or_else(|| Error::Failed("librdkafka made no queue".into()))?;
        Ok(Self {
            batch: Vec::with_capacity(BATCH),
            is_prefetched: false,
            progress: FetchProgress::default(),
            queues,
        })
    }

    pub(super) fn client(&self) -> &BaseConsumer<GroupContext> {
        self.queues.client()
    }

    pub(super) fn context(&self) -> &BaseContext {
        &self.client().context().base
    }

    /// Routes the partitions' records to this consumer's queue. Call it before assigning them.
    pub(super) fn forward<'a>(
        &mut self,
        partitions: impl IntoIterator<Item = &'a Partition>,
    ) -> Result<(), KafkaError> {
        for partition in partitions {
            self.queues.forward(partition).ok_or_else(|| {
                KafkaError::transient(format!("librdkafka has no queue for {partition}"))
            })?;
        }
        Ok(())
    }

    /// Returns new fetch limits, if a new client should take over with them.
    pub(super) fn review_limits(&mut self) -> Option<FetchLimits> {
        let size = self.progress.fetch_size.as_mut()?;
        let unfetched = |(partition, next): (&Partition, &NextFetch)| match next.offset {
            Offset::Offset(next) => Some(self.queues.watermarks(partition)[1]? - next),
            _ => None,
        };
        let backlog = || self.progress.next.iter().filter_map(unfetched).sum();
        size.review(Instant::now(), backlog)
    }

    /// Frees the queued messages, once every partition is paused.
    pub(super) fn drain(&mut self) {
        while self.append(&mut Vec::new(), BATCH, Duration::ZERO) > 0 {}
    }

    /// Takes the next batch unless part of one is unread.
    pub(super) fn fetch(&mut self, wait: Duration) {
        // Asked to wait for a whole batch, librdkafka would hold back the records that it has.
        self.take(BATCH, Duration::ZERO);
        if !wait.is_zero() {
            self.take(1, wait);
        }
    }

    fn take(&mut self, limit: usize, wait: Duration) {
        if !self.batch.is_empty() {
            return;
        }
        let mut batch = std::mem::take(&mut self.batch);
        self.append(&mut batch, limit, wait);
        batch.reverse();
        self.batch = batch;
        self.is_prefetched = false;
    }

    /// Returns how many messages it appended.
    fn append(&mut self, list: &mut Vec<Message>, limit: usize, wait: Duration) -> usize {
        let first = list.len();
        self.queues.consume(list, limit, wait);
        self.progress.observe(list, first);
        list.len() - first
    }

    /// Extends the batch by what has been fetched, and passes each message to `prefetch` once.
    pub(super) fn look_ahead(&mut self, prefetch: impl FnMut(&Message)) {
        /// Few, since one message can be large.
        const STEP: usize = 16;

        let mut window = LookAheadWindow::default();
        for message in &self.batch {
            window.add(message.value().len());
        }
        let mut later = Vec::new();
        while !window.is_full()
            && let count @ 1.. = self.append(&mut later, STEP, Duration::ZERO)
        {
            for message in later.iter().rev().take(count) {
                window.add(message.value().len());
            }
        }
        let unseen = if self.is_prefetched {
            &[]
        } else {
            &self.batch[..]
        };
        unseen.iter().rev().chain(&later).for_each(prefetch);
        self.is_prefetched = true;
        self.batch.splice(..0, later.into_iter().rev());
    }

    pub(super) fn peek(&self) -> Option<&Message> {
        self.batch.last()
    }

    pub(super) fn advance(&mut self) {
        self.batch.pop();
        if let Some(later) = self.batch.iter().nth_back(AHEAD) {
            let value = later.value();
            prefetch(value, 0, value.len());
        }
    }

    /// Drops what the batch holds of some partitions.
    pub(super) fn discard(&mut self, is_unwanted: impl Fn(&Partition) -> bool) {
        self.batch
            .retain(|message| message.partition().is_none_or(|p| !is_unwanted(&p)));
    }
}
