//! Reads ranges of offsets exactly as the log stores them, without joining a group.

use std::convert::identity;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError as ClientError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::message::BorrowedMessage;

use super::context::{BaseContext, REQUEST_TIMEOUT};
use super::fetch_size::{FetchLimits, FetchSize};
use super::ffi::{Client, Record};
use super::partition_list::{commits_of, offset_list, offsets_of, partition_list};
use super::settings::{KafkaSettings, Side};
use super::types::{
    Commits, InputRecord, KafkaError, Offsets, Partition, is_unreadable, why_unreadable,
};
use crate::error::Error;

/// Reads each partition in `starts` up to its offset in `ends`.
pub(super) struct RangeReader {
    client: Client<BaseConsumer<BaseContext>>,
    fetch_size: Option<FetchSize>,
    pub settings: KafkaSettings,
    pub side: Side,
    pub group: String,
    /// A start may be an offset that retention has already deleted.
    pub starts: Offsets,
    pub ends: Offsets,
}

/// Why a client has stopped reading.
pub(super) enum ReadEnd<B> {
    /// It reached every end, or the visitor broke with this value.
    Finished(Option<B>),
    /// A new client with these limits must continue from these offsets.
    NewLimits(FetchLimits, Offsets),
}

impl RangeReader {
    pub(super) fn new(
        settings: &KafkaSettings,
        side: Side,
        group: &str,
    ) -> Result<Self, KafkaError> {
        let mut config = settings.consumer(side, group, None);
        let fetch_size = FetchSize::control(&mut config, settings, side, None);
        Ok(Self {
            client: BaseContext::connect(settings, side, &config, identity)
                .map_err(KafkaError::Transient)?,
            fetch_size,
            settings: settings.clone(),
            side,
            group: group.into(),
            starts: Offsets::new(),
            ends: Offsets::new(),
        })
    }

    fn explain(&self, what: &str, error: &ClientError) -> KafkaError {
        self.client.context().explain(what, error)
    }

    /// What the group has committed in these partitions.
    pub(super) fn committed(&self) -> Result<Commits, KafkaError> {
        if self.starts.is_empty() {
            return Ok(Commits::new());
        }
        let partitions = partition_list(self.starts.keys());
        self.client
            .committed_offsets(partitions, REQUEST_TIMEOUT)
            .and_then(commits_of)
            .map_err(|error| self.explain("read the group's offsets", &error))
    }

    /// Calls `visit` for each record, in order within its partition.
    pub(super) fn for_each(self, mut visit: impl FnMut(Record<'_>)) -> Result<(), KafkaError> {
        self.with_each_client(|reader, size| {
            reader.read(size, |message| {
                visit(Record::of(&message));
                ControlFlow::<()>::Continue(())
            })
        })?;
        Ok(())
    }

    /// Calls `read`, and calls it again with a new client whenever the fetch limits must change.
    pub(super) fn with_each_client<B>(
        mut self,
        mut read: impl FnMut(&Self, &mut Option<FetchSize>) -> Result<ReadEnd<B>, KafkaError>,
    ) -> Result<Option<B>, KafkaError> {
        let mut fetch_size = self.fetch_size.take();
        loop {
            self.assign()?;
            let (limits, starts) = match read(&self, &mut fetch_size)? {
                ReadEnd::Finished(value) => return Ok(value),
                ReadEnd::NewLimits(limits, starts) => (limits, starts),
            };
            let mut config = self.settings.consumer(self.side, &self.group, None);
            limits.apply_to(&mut config);
            self.client = BaseContext::connect(&self.settings, self.side, &config, identity)
                .map_err(KafkaError::Transient)?;
            self.starts = starts;
        }
    }

    fn assign(&mut self) -> Result<(), KafkaError> {
        self.starts
            .retain(|partition, start| *start < self.ends[partition]);
        self.ends
            .retain(|partition, _| self.starts.contains_key(partition));
        self.client
            .assign(&offset_list(&self.starts))
            .map_err(|e| self.explain("read", &e))
    }

    fn positions(&self) -> KafkaResult<Offsets> {
        self.client.position().and_then(offsets_of)
    }

    /// If the limits must change, returns them with the next offsets of the `open` partitions.
    fn review_limits<B>(
        &self,
        size: &mut FetchSize,
        open: &Offsets,
    ) -> Result<Option<ReadEnd<B>>, KafkaError> {
        let positions = self
            .positions()
            .map_err(|error| self.explain("read", &error))?;
        let next = |partition| *positions.get(partition).unwrap_or(&self.starts[partition]);
        let backlog = || open.iter().map(|(p, end)| end - next(p)).sum();
        match size.review(Instant::now(), backlog) {
            Some(limits) if !open.is_empty() => {
                let starts = open.keys().map(|p| (p.clone(), next(p))).collect();
                Ok(Some(ReadEnd::NewLimits(limits, starts)))
            }
            _ => Ok(None),
        }
    }

    /// Passes messages to `take` until it breaks, the ranges end, or the limits must change.
    pub(super) fn read<'a, B>(
        &'a self,
        fetch_size: &mut Option<FetchSize>,
        mut take: impl FnMut(BorrowedMessage<'a>) -> ControlFlow<B>,
    ) -> Result<ReadEnd<B>, KafkaError> {
        let mut open = self.ends.clone();
        let mut current = Partition::new("", -1);
        let mut last_record_at = Instant::now();
        while !open.is_empty() {
            match self.client.poll(Duration::from_millis(100)) {
                Some(Ok(message)) => {
                    let record = Record::of(&message);
                    if current.number != record.partition() || *current.topic != *record.topic() {
                        current = Partition::new(&record.topic(), record.partition());
                    }
                    let Some(&end) = open.get(&current) else {
                        continue;
                    };
                    let offset = record.offset();
                    let value = record.value().unwrap_or_default();
                    let has_sample = fetch_size.as_mut().is_some_and(|size| size.observe(value));
                    if offset < end
                        && let ControlFlow::Break(value) = take(message)
                    {
                        return Ok(ReadEnd::Finished(Some(value)));
                    }
                    last_record_at = Instant::now();
                    if offset + 1 >= end {
                        self.close(&mut open, &current);
                    }
                    if has_sample
                        && let Some(size) = fetch_size
                        && let Some(end) = self.review_limits(size, &open)?
                    {
                        return Ok(end);
                    }
                }
                Some(Err(ClientError::PartitionEOF(number))) => {
                    self.close_at_eof(&mut open, number)
                }
                // librdkafka would go on with the next batch.
                Some(Err(ClientError::MessageConsumption(code))) if is_unreadable(code) => {
                    return Err(self.unreadable(code).into());
                }
                _ if last_record_at.elapsed() < 3 * REQUEST_TIMEOUT => {}
                Some(Err(error)) => return Err(self.explain("read to the end", &error)),
                None => {
                    let timeout = ClientError::MessageConsumption(Code::OperationTimedOut);
                    return Err(self.explain("read to the end", &timeout));
                }
            }
        }
        Ok(ReadEnd::Finished(None))
    }

    /// Names every topic, since the client does not say which partition held the batch.
    fn unreadable(&self, code: Code) -> Error {
        let mut topics: Vec<_> = self.starts.keys().map(|p| &*p.topic).collect();
        topics.dedup();
        let detail = self.client.context().recent_error();
        Error::Failed(format!(
            "{} holds an unreadable batch: {}",
            topics.join(" or "),
            why_unreadable(
                code,
                &detail.map_or(code.to_string(), |detail| format!("{code}: {detail}"))
            ),
        ))
    }

    /// A range can end in transaction markers or gaps, which only the end-of-partition event shows.
    /// The event names no topic, so positions decide when several topics have that partition
    /// number.
    fn close_at_eof(&self, open: &mut Offsets, number: i32) {
        let positions = self.positions().unwrap_or_default();
        let is_one_topic = self.starts.keys().filter(|p| p.number == number).count() == 1;
        open.retain(|partition, end| {
            let is_named = is_one_topic && partition.number == number;
            !is_named && positions.get(partition).is_none_or(|next| next < end)
        });
    }

    fn close(&self, open: &mut Offsets, partition: &Partition) {
        open.remove(partition);
        // Only saves fetching: later records of a closed partition are ignored anyway.
        let _ = self.client.pause(&partition_list([partition]));
    }
}
