//! librdkafka's consumer, as a worker needs it.
//!
//! Records arrive apart from the group's events. So the owner pauses by simply not reading, which
//! bounds memory at the prefetch limit, and stays in the group by serving events. A rebalance
//! waits until the owner has acted on it.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};

use super::REQUEST_TIMEOUT;
use super::client::{Consume, Item, Rebalance};
use super::context::Context;
use super::error::KafkaError;
use super::fetch_size::FetchSize;
use super::ffi::{BatchConsumer, Client, Record};
use super::membership::{self, Membership};
use super::partition::{
    Commits, Offsets, Partition, commit_list, commits_of, offset_list, offsets_of, partition_list,
};
use super::properties::{Settings, Side};
use crate::error::Error;

/// A group member, for use on one thread.
pub(crate) struct Consumer {
    inner: BatchConsumer<Membership>,
    topics: Vec<String>,
    /// The partition of the latest item, with its message's `place`.
    current: Option<((usize, i32), Partition)>,
}

impl Consumer {
    /// A consumer of `topics` that has not yet joined `group`.
    pub(crate) fn new(
        settings: &Settings,
        side: Side,
        group: &str,
        member: usize,
        topics: &[String],
    ) -> Result<Self, Error> {
        let config = settings.consumer(side, group, Some(member));
        let client: Client<BaseConsumer<_>> =
            (Context::connect(settings, side, &config, Membership::new)).map_err(Error::Usage)?;
        let fetch_size = FetchSize::control(client.client(), &config, settings, side);
        Ok(Self {
            inner: BatchConsumer::new(client, fetch_size)
                .ok_or_else(|| Error::Failed("librdkafka made no queue".into()))?,
            topics: topics.into(),
            current: None,
        })
    }

    fn client(&self) -> &BaseConsumer<Membership> {
        self.inner.client()
    }

    fn context(&self) -> &Context {
        &self.client().context().context
    }

    /// What lets the broker refuse a transaction from a member that has lost its partitions.
    pub(super) fn fencing_token(&self) -> Option<ConsumerGroupMetadata> {
        // In this order: after a loss the metadata can be blank, which the broker does not check.
        (self.client().group_metadata()).filter(|_| !self.has_lost_assignment())
    }
}

/// Whether a fetch met a batch that librdkafka cannot take apart, and steps over.
pub(super) fn is_unreadable(code: Code) -> bool {
    matches!(
        code,
        Code::BadMessage | Code::BadCompression | Code::NotImplemented
    )
}

impl Consume for Consumer {
    type Record<'a> = Record<'a>;

    fn subscribe(&mut self) -> Result<(), Error> {
        let topics: Vec<_> = self.topics.iter().map(String::as_str).collect();
        (self.client().subscribe(&topics))
            .map_err(|e| self.context().explain("subscribe", &e).into())
    }

    fn unsubscribe(&mut self) {
        self.client().unsubscribe();
    }

    fn serve_events(&mut self) -> Result<(), Error> {
        let why = loop {
            match self.client().poll(Duration::ZERO) {
                None => return Ok(()),
                Some(Err(ClientError::MessageConsumptionFatal(code))) => {
                    let fatal = self.client().client().fatal_error();
                    break fatal.map_or(code.to_string(), |(_, reason)| reason);
                }
                Some(Err(_)) => {}
                Some(Ok(_)) => break "a record arrived outside the record queue".into(),
            }
        };
        Err(Error::Failed(format!("the consumer failed: {why}")))
    }

    fn next_rebalance(&mut self) -> Option<Rebalance> {
        self.client().context().next_rebalance()
    }

    fn has_lost_assignment(&self) -> bool {
        self.client().assignment_lost()
    }

    fn apply(&mut self, rebalance: &Rebalance) -> Result<(), KafkaError> {
        match rebalance {
            Rebalance::Assign(added) => {
                for partition in added {
                    self.inner.forward(partition).ok_or_else(|| {
                        KafkaError::transient(format!("librdkafka has no queue for {partition}"))
                    })?;
                }
            }
            Rebalance::Revoke(gone) => self.inner.discard(|partition| gone.contains(partition)),
        }
        self.current = None;
        membership::apply(self.client(), rebalance)
            .map_err(|error| self.context().explain("follow a rebalance", &error))
    }

    fn limit_memory(&mut self, bytes: usize) {
        self.inner.limit_memory(bytes);
    }

    fn fetch(&mut self, wait: Duration) {
        self.inner.fetch(wait);
    }

    #[inline]
    fn peek(&mut self) -> Option<(&Partition, bool, Item<Record<'_>>)> {
        let place = loop {
            let message = self.inner.peek()?;
            if let Some(place) = message.place() {
                break place;
            }
            if let Err(code) = message.record() {
                self.context().note(code, &message.error_text());
            }
            self.inner.advance();
        };
        let message = self.inner.peek()?;
        let is_same = (self.current.as_ref()).is_some_and(|(current, _)| *current == place);
        if !is_same {
            self.current = Some((place, message.partition()?));
        }
        let item = match message.record() {
            Ok(record) => Item::Record(record),
            Err(Code::PartitionEOF) => Item::End(message.offset()),
            Err(code) if is_unreadable(code) => Item::Unreadable(message.error_text()),
            Err(code) => {
                self.context().note(code, &message.error_text());
                Item::Failed
            }
        };
        Some((&self.current.as_ref()?.1, is_same, item))
    }

    fn advance(&mut self) {
        self.inner.advance();
    }

    fn look_ahead(&mut self, mut preview: impl FnMut(&str, &Record<'_>)) {
        self.inner.look_ahead(|message| {
            if let Ok(record) = message.record() {
                preview(&record.topic(), &record);
            }
        });
    }

    fn seek(&mut self, targets: &Offsets) -> Result<(), KafkaError> {
        (self.inner).discard(|partition| targets.contains_key(partition));
        // Only with a timeout are the prefetched records sure to be dropped. No broker is asked.
        (self
            .client()
            .seek_partitions(offset_list(targets), REQUEST_TIMEOUT))
        .and_then(offsets_of)
        .map(drop)
        .map_err(|error| self.context().explain("rewind the input", &error))
    }

    fn log_start(&self, partition: &Partition) -> Option<i64> {
        self.inner.watermarks(partition)[0]
    }

    fn log_end(&self, partition: &Partition) -> Option<i64> {
        self.inner.watermarks(partition)[1]
    }

    fn committed(&self, partitions: &[Partition], wait: Duration) -> Result<Commits, KafkaError> {
        if partitions.is_empty() {
            return Ok(Commits::new());
        }
        (self
            .client()
            .committed_offsets(partition_list(partitions), wait))
        .and_then(commits_of)
        .map_err(|error| self.context().explain("read the group's offsets", &error))
    }

    fn start_commit(&mut self, commits: &Commits) {
        self.inner.start_commit(&commit_list(commits));
    }

    fn commit_outcome(&mut self, wait: Duration) -> Option<Result<(), KafkaError>> {
        let outcome = self
            .inner
            .commit_outcome(wait)?
            .map_err(ClientError::ConsumerCommit);
        Some(outcome.map_err(|error| self.context().explain("commit offsets", &error)))
    }

    fn recent_error(&self) -> Option<KafkaError> {
        self.context().recent()
    }
}

impl Drop for Consumer {
    /// The client's own drop leaves the group, and needs every rebalance answered for that.
    fn drop(&mut self) {
        self.client().context().close();
        while let Some(rebalance) = self.next_rebalance() {
            let _ = self.apply(&rebalance);
        }
    }
}
