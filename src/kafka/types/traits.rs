//! The consumer and the producer as a worker sees them. Both librdkafka's clients and the
//! simulation's implement these traits. No call blocks for longer than its `wait`.

use std::time::Duration;

use lakekey_core::enrich::{Headers, Message, OutputRecord};
use lakekey_core::table::Origin;

use super::error::{KafkaError, SendError, TransactionError, Undelivered};
use super::partition::{Commits, Offsets, Partition};
use super::size_limit::SizeLimit;
use crate::error::Error;

/// A record that a consumer still owns.
pub(crate) trait InputRecord: Headers {
    fn offset(&self) -> i64;

    /// librdkafka cannot parse a record with more than 100,000 headers.
    fn has_unreadable_headers(&self) -> bool;

    /// The record as the enricher takes it.
    fn message<'m>(&'m self, origin: Origin<'m>) -> Message<'m>;
}

/// What a partition yielded.
pub(crate) enum Item<R> {
    Record(R),
    /// The consumer has caught up, for now, and will fetch next from this offset.
    End(i64),
    /// Fetching failed, and the client will try again.
    Failed,
    /// A batch is corrupt or of an unknown kind. librdkafka would skip it.
    Unreadable(String),
}

/// A change of assignment that the group is waiting for.
#[derive(Debug, Clone)]
pub(crate) enum Rebalance {
    Assign(Vec<Partition>),
    Revoke(Vec<Partition>),
}

/// A group member that reads in batches and leaves rebalances to its owner.
pub(crate) trait Consume: 'static {
    type Record<'a>: InputRecord;

    /// Joins the group, in the background.
    fn subscribe(&mut self) -> Result<(), Error>;

    /// Leaves the group. Its partitions are revoked as in any rebalance.
    fn unsubscribe(&mut self);

    /// Keeps the membership alive and queues rebalances. Fails if the client is unusable.
    fn serve_events(&mut self) -> Result<(), Error>;

    fn next_rebalance(&mut self) -> Option<Rebalance>;

    /// Whether the group has already given our partitions away.
    fn has_lost_assignment(&self) -> bool;

    /// Applies a rebalance. The group waits until this is called.
    fn apply(&mut self, rebalance: &Rebalance) -> Result<(), KafkaError>;

    /// Sets a soft limit on the memory of records that are fetched and not yet read.
    fn limit_memory(&mut self, bytes: usize);

    /// Takes the next batch unless part of one is unread, waiting up to `wait` for its first item.
    fn fetch(&mut self, wait: Duration);

    /// The next item of the batch and its partition. It stays next until [`Self::advance`].
    /// The flag says whether the partition is that of the item before.
    fn peek(&mut self) -> Option<(&Partition, bool, Item<Self::Record<'_>>)>;

    fn advance(&mut self);

    /// Calls `prefetch` once for each record that is fetched and not yet read.
    fn look_ahead(&mut self, prefetch: impl FnMut(&str, &Self::Record<'_>));

    /// Stops fetching a partition until it is sought. Records that were fetched may still come.
    fn pause(&mut self, partition: &Partition);

    /// Drops what was fetched of each partition, and reads it from the given offset.
    fn seek(&mut self, targets: &Offsets) -> Result<(), KafkaError>;

    /// The first offset that the partition held at the latest fetch.
    fn log_start(&self, partition: &Partition) -> Option<i64>;

    /// The partition's high watermark at the latest fetch.
    fn log_end(&self, partition: &Partition) -> Option<i64>;

    /// The group's committed offsets. It waits for any open transaction that would move them.
    fn committed(&self, partitions: &[Partition], wait: Duration) -> Result<Commits, KafkaError>;

    fn start_commit(&mut self, commits: &Commits);

    /// The outcome of the oldest commit not yet reported, if it arrives within `wait`.
    fn commit_outcome(&mut self, wait: Duration) -> Option<Result<(), KafkaError>>;

    /// The most telling error of the last few seconds.
    fn recent_error(&self) -> Option<KafkaError>;
}

/// A topic that [`Produce::open`] prepared, numbered from 0.
pub(crate) type TopicHandle = usize;

/// The size of a renewed producer's batches, relative to the old producer's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum BatchSize {
    #[default]
    Same,
    Smaller,
    /// As large as those of the first producer.
    Full,
}

/// The record type of the consumer that belongs to producer `P`.
pub(crate) type RecordOf<'a, P> = <<P as Produce>::Consumer as Consume>::Record<'a>;

/// An idempotent producer that reports each delivery by a token.
pub(crate) trait Produce: 'static {
    type Consumer: Consume;
    /// A record that is kept to be sent later.
    type Buffered;

    /// Replaces the producer with a new one that has no open topics. Unacknowledged records are
    /// dropped.
    fn renew(&mut self, batches: BatchSize) -> Result<(), Error>;

    fn open(&mut self, topic: &str) -> Result<TopicHandle, Error>;

    /// Queues a copy of `record`, which inherits the headers of `source`.
    fn send(
        &mut self,
        topic: TopicHandle,
        record: &OutputRecord<'_>,
        source: Option<&RecordOf<'_, Self>>,
        token: usize,
    ) -> Result<(), SendError>;

    /// Sends a dead letter as several records of `part_bytes`, which readers put together again.
    /// It gets one report, and nothing else may be sent before that.
    fn send_in_parts(
        &mut self,
        topic: TopicHandle,
        letter: (&OutputRecord<'_>, &RecordOf<'_, Self>),
        part_bytes: usize,
        token: usize,
    ) -> Result<(), SendError>;

    /// Copies all that [`Self::send`] would queue, except the partition. It may append to `buffer`.
    fn buffer(
        record: &OutputRecord<'_>,
        source: &RecordOf<'_, Self>,
        buffer: &mut Vec<u8>,
    ) -> Self::Buffered;

    /// Queues a buffered record whose bytes begin `buffer`. After an error it can be sent again.
    fn send_buffered(
        &mut self,
        place: (TopicHandle, u32),
        record: &mut Self::Buffered,
        buffer: &[u8],
        token: usize,
    ) -> Result<(), SendError>;

    /// A cheap upper bound on the bytes of the record's key, value and headers.
    fn bytes(record: &OutputRecord<'_>, source: &RecordOf<'_, Self>) -> usize;

    /// The record's size as it would be sent, if that is sure to be over the limit.
    fn excess(
        &self,
        record: &OutputRecord<'_>,
        source: &RecordOf<'_, Self>,
        limit: SizeLimit,
    ) -> Option<usize>;

    /// Sends what is lingering, without waiting for it.
    fn flush_now(&mut self);

    /// Fails the records that wait to be sent or retried. Requests in flight still get their
    /// answers.
    fn purge_queue(&mut self);

    /// Passes on every delivery report that has arrived, waiting up to `wait` for the first. A
    /// success has the record's offset, or a negative number if the broker has not given it.
    fn poll(&mut self, wait: Duration, report: impl FnMut(usize, Result<i64, Undelivered>));

    /// The most telling error of the last few seconds.
    fn recent_error(&self) -> Option<KafkaError>;

    /// The error that has made the producer unusable, if any.
    fn fatal_error(&self) -> Option<KafkaError>;

    /// Also ends whatever transaction an earlier producer with the same id left open.
    fn init_transactions(&mut self, wait: Duration) -> Result<(), TransactionError>;

    /// Asks no broker. The transaction and its timeout start at the first write.
    fn begin_transaction(&mut self) -> Result<(), TransactionError>;

    /// Adds the input's offsets. The broker refuses them if `consumer` no longer owns the input.
    fn send_offsets(
        &mut self,
        commits: &Commits,
        consumer: &Self::Consumer,
        wait: Duration,
    ) -> Result<(), TransactionError>;

    /// Every report must have been taken.
    fn commit_transaction(&mut self, wait: Duration) -> Result<(), TransactionError>;

    /// Every report must have been taken.
    fn abort_transaction(&mut self, wait: Duration) -> Result<(), TransactionError>;
}
