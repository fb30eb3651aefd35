//! Reads partitions up to their present end, joining no group and committing nothing.

use std::collections::VecDeque;
use std::convert::identity;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::KafkaError as ClientError;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::message::BorrowedMessage;

use super::client::InputRecord;
use super::cluster::Cluster;
use super::consumer::is_unreadable;
use super::context::Context;
use super::error::KafkaError;
use super::fetch_size::FetchSize;
use super::ffi::{Client, Record};
use super::partition::{
    Commits, Offsets, Partition, commits_of, offset_list, offsets_of, partition_list,
};
use super::{REQUEST_TIMEOUT, Window};
use crate::error::Error;

/// A bounded read of some partitions.
pub(crate) struct Scan {
    client: Client<BaseConsumer<Context>>,
    fetch_size: Option<FetchSize>,
    starts: Offsets,
    ends: Offsets,
}

impl Scan {
    /// Prepares to read whole topics. librdkafka wants a `group` even so; it is never joined.
    pub(crate) fn of_topics(
        cluster: &Cluster,
        topics: &[String],
        group: &str,
    ) -> Result<Self, KafkaError> {
        Self::of_partitions(cluster, &cluster.partitions_of(topics)?, group)
    }

    pub(crate) fn of_partitions(
        cluster: &Cluster,
        partitions: &[Partition],
        group: &str,
    ) -> Result<Self, KafkaError> {
        let settings = cluster.settings();
        let config = settings.consumer(cluster.side(), group, None);
        let client: Client<BaseConsumer<_>> =
            Context::connect(settings, cluster.side(), &config, identity)
                .map_err(KafkaError::Transient)?;
        let starts = cluster.starts(partitions, REQUEST_TIMEOUT)?;
        Ok(Self {
            fetch_size: FetchSize::control(client.client(), &config, settings, cluster.side()),
            client,
            starts,
            ends: cluster.ends(partitions, REQUEST_TIMEOUT)?,
        })
    }

    fn explain(&self, what: &str, error: &ClientError) -> KafkaError {
        self.client.context().explain(what, error)
    }

    /// What the group has committed in these partitions.
    pub(crate) fn committed(&self) -> Result<Commits, KafkaError> {
        if self.starts.is_empty() {
            return Ok(Commits::new());
        }
        let partitions = partition_list(self.starts.keys());
        (self.client.committed_offsets(partitions, REQUEST_TIMEOUT))
            .and_then(commits_of)
            .map_err(|error| self.explain("read the group's offsets", &error))
    }

    /// Leaves out the records of `partition` before `offset`.
    pub(crate) fn skip_to(&mut self, partition: &Partition, offset: i64) {
        if let Some(start) = self.starts.get_mut(partition) {
            *start = offset.max(*start);
        }
    }

    /// Leaves out the records of `partition` from `offset` on.
    pub(crate) fn stop_at(&mut self, partition: &Partition, offset: i64) {
        if let Some(end) = self.ends.get_mut(partition) {
            *end = offset.min(*end);
        }
    }

    pub(crate) fn starts(&self) -> &Offsets {
        &self.starts
    }

    /// Whether each of these offsets is at the end of its partition.
    pub(crate) fn has_reached_end(&self, commits: &Commits) -> bool {
        (commits.iter()).all(|(partition, commit)| Some(&commit.offset) >= self.ends.get(partition))
    }

    /// Leaves out all but about the last `count` offsets, shared evenly among the partitions.
    pub(crate) fn keep_newest(&mut self, count: i64) {
        /// Enough to reach past the markers at the end of a transactional topic.
        const LEAST: i64 = 10;
        let filled = self
            .starts
            .iter()
            .filter(|(p, start)| self.ends[*p] > **start);
        let share = LEAST.max(count / filled.count().max(1) as i64);
        for (partition, start) in &mut self.starts {
            *start = (self.ends[partition] - share).max(*start);
        }
    }

    /// An upper bound on the records to come, since offsets can have gaps.
    pub(crate) fn expected(&self) -> u64 {
        self.starts
            .iter()
            .map(|(p, start)| (self.ends[p] - start).max(0) as u64)
            .sum()
    }

    /// Shows each record to `visit`, in order within its partition, until it breaks.
    pub(crate) fn for_each<B>(
        mut self,
        mut visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, KafkaError> {
        let fetch_size = self.assign()?;
        self.read(fetch_size, |message| visit(Record::of(&message)))
    }

    /// The same, but each record is shown to `preview` well before it is visited.
    pub(crate) fn for_each_previewed<B>(
        mut self,
        mut preview: impl FnMut(Record<'_>),
        mut visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, KafkaError> {
        let fetch_size = self.assign()?;
        let (mut window, mut held) = (Window::default(), VecDeque::new());
        let ended = self.read(fetch_size, |message| {
            preview(Record::of(&message));
            window.add(message.payload_len());
            held.push_back(message);
            while window.is_full()
                && let Some(oldest) = held.pop_front()
            {
                window.remove(oldest.payload_len());
                visit(Record::of(&oldest))?;
            }
            ControlFlow::Continue(())
        })?;
        let rest = || {
            held.iter()
                .try_for_each(|message| visit(Record::of(message)))
                .break_value()
        };
        Ok(ended.or_else(rest))
    }

    fn assign(&mut self) -> Result<Option<FetchSize>, KafkaError> {
        self.starts
            .retain(|partition, start| *start < self.ends[partition]);
        self.ends
            .retain(|partition, _| self.starts.contains_key(partition));
        self.client
            .assign(&offset_list(&self.starts))
            .map_err(|e| self.explain("read", &e))?;
        Ok(self.fetch_size.take())
    }

    fn read<'a, B>(
        &'a self,
        mut fetch_size: Option<FetchSize>,
        mut take: impl FnMut(BorrowedMessage<'a>) -> ControlFlow<B>,
    ) -> Result<Option<B>, KafkaError> {
        let mut open = self.ends.clone();
        let mut current = Partition::new("", -1);
        let mut last_news = Instant::now();
        while !open.is_empty() {
            match self.client.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    let record = Record::of(&message);
                    if let Some(size) = &mut fetch_size {
                        size.follow(self.client.client(), record.value().unwrap_or_default());
                    }
                    if current.number != record.partition() || *current.topic != *record.topic() {
                        current = Partition::new(&record.topic(), record.partition());
                    }
                    let Some(&end) = open.get(&current) else {
                        continue;
                    };
                    let offset = record.offset();
                    if offset < end
                        && let ControlFlow::Break(value) = take(message)
                    {
                        return Ok(Some(value));
                    }
                    last_news = Instant::now();
                    if offset + 1 >= end {
                        self.close(&mut open, &current);
                    }
                }
                // The last offsets can be markers or gaps. The event names no topic, so it
                // settles a partition alone only when one topic has that number open.
                Some(Err(ClientError::PartitionEOF(number))) => {
                    let positions = self
                        .client
                        .position()
                        .and_then(offsets_of)
                        .unwrap_or_default();
                    let is_one_topic =
                        self.starts.keys().filter(|p| p.number == number).count() == 1;
                    open.retain(|partition, end| {
                        !(is_one_topic && partition.number == number)
                            && positions
                                .get(partition)
                                .is_none_or(|position| position < end)
                    });
                }
                // librdkafka would go on with the next batch.
                Some(Err(ClientError::MessageConsumption(code))) if is_unreadable(code) => {
                    return Err(self.unreadable(code).into());
                }
                _ if last_news.elapsed() < 3 * REQUEST_TIMEOUT => {}
                Some(Err(error)) => return Err(self.explain("read to the end", &error)),
                None => {
                    let silence =
                        ClientError::MessageConsumption(RDKafkaErrorCode::OperationTimedOut);
                    return Err(self.explain("read to the end", &silence));
                }
            }
        }
        Ok(None)
    }

    /// The client does not say which partition it was.
    fn unreadable(&self, code: RDKafkaErrorCode) -> Error {
        let mut topics: Vec<_> = self.starts.keys().map(|p| &*p.topic).collect();
        topics.dedup();
        let detail = self.client.context().recent();
        Error::Failed(format!(
            "{} holds an unreadable batch: {}",
            topics.join(" or "),
            detail.map_or(code.to_string(), |detail| format!("{code}: {detail}")),
        ))
    }

    fn close(&self, open: &mut Offsets, partition: &Partition) {
        open.remove(partition);
        // Only saves fetching: later records of a closed partition are ignored anyway.
        let _ = self.client.pause(&partition_list([partition]));
    }
}
