//! librdkafka's consumer, as a worker needs it.
//!
//! Records and the group's events arrive on separate queues. The worker pauses by not reading
//! records, which bounds memory at the prefetch limit, and stays in the group by serving events. A
//! rebalance waits until the worker has applied it.

use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};

use super::batch::{BatchConsumer, NextFetch};
use super::handover::ConsumerClients;
use super::membership::GroupContext;
use crate::error::Error;
use crate::kafka::context::REQUEST_TIMEOUT;
use crate::kafka::fetch_size::{FetchLimits, FetchSize};
use crate::kafka::ffi::{PartitionKey, Record, RecordContents};
use crate::kafka::partition_list::{
    commit_list, commits_of, offset_list, offsets_of, partition_list,
};
use crate::kafka::parts;
use crate::kafka::settings::{KafkaSettings, Side};
use crate::kafka::types::{
    Commits, Consume, Item, KafkaError, Offsets, Partition, Rebalance, is_unreadable,
    why_unreadable,
};

/// A group member, for use on one thread.
pub(crate) struct Consumer {
    clients: ConsumerClients,
    /// Cached, because the same head may be peeked at many times.
    letter: Option<RestoredLetter>,
    /// An error for the next call of `serve_events` to return.
    failure: Option<Error>,
    settings: KafkaSettings,
    side: Side,
    group: String,
    topics: Vec<String>,
    /// The partition of the latest item.
    current: Option<(PartitionKey, Partition)>,
}

/// A dead letter that was reassembled from its parts.
struct RestoredLetter {
    /// The partition and the offset of its head.
    position: (PartitionKey, i64),
    /// `None` if some of its parts are lost.
    contents: Option<RecordContents>,
}

impl Consumer {
    /// A consumer of `topics` that has not yet joined `group`. `memory` is its first limit, if any.
    pub(crate) fn new(
        settings: &KafkaSettings,
        side: Side,
        group: &str,
        member: usize,
        topics: &[String],
        memory: Option<usize>,
    ) -> Result<Self, Error> {
        let mut config = settings.consumer(side, group, Some(member));
        let fetch_size = FetchSize::control(&mut config, settings, side, memory);
        let mut member = BatchConsumer::connect(settings, side, &config)?;
        member.progress.fetch_size = fetch_size;
        Ok(Self {
            clients: ConsumerClients::new(member),
            letter: None,
            failure: None,
            settings: settings.clone(),
            side,
            group: group.into(),
            topics: topics.into(),
            current: None,
        })
    }

    fn member(&self) -> &BaseConsumer<GroupContext> {
        self.clients.member().client()
    }

    #[cold]
    fn hand_over(&mut self, limits: FetchLimits) -> Result<(), Error> {
        tracing::debug!("a new client takes over the fetching, with {limits:?}");
        let mut config = self.settings.consumer(self.side, &self.group, None);
        limits.apply_to(&mut config);
        let successor = BatchConsumer::connect(&self.settings, self.side, &config)?;
        self.current = None;
        self.clients.hand_over(successor)
    }

    /// The group metadata by which the broker fences a member that has lost its partitions.
    pub(super) fn fencing_token(&self) -> Option<ConsumerGroupMetadata> {
        // Check for a loss after reading the metadata. After a loss the metadata can be blank, and
        // the broker accepts blank metadata unchecked.
        self.member()
            .group_metadata()
            .filter(|_| !self.has_lost_assignment())
    }
}

impl Consume for Consumer {
    type Record<'a> = Record<'a>;

    fn subscribe(&mut self) -> Result<(), Error> {
        let topics: Vec<_> = self.topics.iter().map(String::as_str).collect();
        self.member()
            .subscribe(&topics)
            .map_err(|e| self.clients.context().explain("subscribe", &e).into())
    }

    fn unsubscribe(&mut self) {
        self.member().unsubscribe();
    }

    fn serve_events(&mut self) -> Result<(), Error> {
        self.clients.serve_events()?;
        self.failure.take().map_or(Ok(()), Err)
    }

    fn next_rebalance(&mut self) -> Option<Rebalance> {
        self.clients.next_rebalance()
    }

    fn has_lost_assignment(&self) -> bool {
        self.member().assignment_lost()
    }

    fn apply(&mut self, rebalance: &Rebalance) -> Result<(), KafkaError> {
        self.current = None;
        self.clients.apply(rebalance)
    }

    fn limit_memory(&mut self, bytes: usize) {
        if let Some(size) = &mut self.clients.fetcher.progress.fetch_size {
            size.limit_memory(bytes);
        }
    }

    fn fetch(&mut self, wait: Duration) {
        if self.clients.fetcher.peek().is_none()
            && let Some(limits) = self.clients.fetcher.review_limits()
        {
            self.failure = self.hand_over(limits).err();
        }
        self.clients.fetcher.fetch(wait);
    }

    #[inline]
    fn peek(&mut self) -> Option<(&Partition, bool, Item<Record<'_>>)> {
        let key = loop {
            let message = self.clients.fetcher.peek()?;
            if let Some(key) = message.partition_key() {
                break key;
            }
            if let Err(code) = message.record() {
                self.clients
                    .context()
                    .record_error(code, &message.error_text());
            }
            self.clients.fetcher.advance();
        };
        let message = self.clients.fetcher.peek()?;
        let is_same = matches!(&self.current, Some((current, _)) if *current == key);
        if !is_same {
            self.current = Some((key, message.partition()?));
        }
        let item = match message.record() {
            Ok(head) if self.side == Side::Output && parts::is_head(&head) => {
                let position = (key, message.offset());
                self.letter.take_if(|letter| letter.position != position);
                if self.letter.is_none() {
                    match parts::restore(&head, &self.settings, &self.group) {
                        Ok(contents) => self.letter = Some(RestoredLetter { position, contents }),
                        Err(error) => self.failure = Some(error.into()),
                    }
                }
                match &self.letter.as_ref()?.contents {
                    Some(contents) => Item::Record(head.with_contents(contents)),
                    None => Item::Record(head),
                }
            }
            Ok(record) => Item::Record(record),
            Err(Code::PartitionEOF) => Item::End(message.offset()),
            Err(code) if is_unreadable(code) => {
                Item::Unreadable(why_unreadable(code, &message.error_text()))
            }
            Err(code) => {
                self.clients
                    .context()
                    .record_error(code, &message.error_text());
                Item::Failed
            }
        };
        Some((&self.current.as_ref()?.1, is_same, item))
    }

    fn advance(&mut self) {
        self.clients.fetcher.advance();
    }

    fn look_ahead(&mut self, mut prefetch: impl FnMut(&str, &Record<'_>)) {
        self.clients.fetcher.look_ahead(|message| {
            if let Ok(record) = message.record() {
                prefetch(&record.topic(), &record);
            }
        });
    }

    fn pause(&mut self, partition: &Partition) {
        self.clients.pause(partition);
    }

    fn seek(&mut self, targets: &Offsets) -> Result<(), KafkaError> {
        self.clients.resume(targets.keys())?;
        self.clients
            .fetcher
            .discard(|partition| targets.contains_key(partition));
        for (partition, offset) in targets {
            if let Some(next) = self.clients.fetcher.progress.next.get_mut(partition) {
                *next = NextFetch::at(Offset::Offset(*offset));
            }
        }
        // Only a seek with a timeout is sure to drop the prefetched records. It asks no broker.
        self.clients
            .fetcher
            .client()
            .seek_partitions(offset_list(targets), REQUEST_TIMEOUT)
            .and_then(offsets_of)
            .map(drop)
            .map_err(|error| self.clients.context().explain("rewind the input", &error))
    }

    fn log_start(&self, partition: &Partition) -> Option<i64> {
        self.clients.fetcher.queues.watermarks(partition)[0]
    }

    fn log_end(&self, partition: &Partition) -> Option<i64> {
        self.clients.fetcher.queues.watermarks(partition)[1]
    }

    fn committed(&self, partitions: &[Partition], wait: Duration) -> Result<Commits, KafkaError> {
        if partitions.is_empty() {
            return Ok(Commits::new());
        }
        self.member()
            .committed_offsets(partition_list(partitions), wait)
            .and_then(commits_of)
            .map_err(|error| {
                self.clients
                    .context()
                    .explain("read the group's offsets", &error)
            })
    }

    fn start_commit(&mut self, commits: &Commits) {
        self.clients
            .member()
            .queues
            .start_commit(&commit_list(commits));
    }

    fn commit_outcome(&mut self, wait: Duration) -> Option<Result<(), KafkaError>> {
        let outcome = self
            .clients
            .member()
            .queues
            .commit_outcome(wait)?
            .map_err(ClientError::ConsumerCommit);
        Some(outcome.map_err(|error| self.clients.context().explain("commit offsets", &error)))
    }

    fn recent_error(&self) -> Option<KafkaError> {
        self.clients
            .context()
            .recent_error()
            .or_else(|| self.clients.fetcher.context().recent_error())
    }
}
