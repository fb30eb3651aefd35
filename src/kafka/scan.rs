//! Reads partitions up to their present end, joining no group and committing nothing.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use rdkafka::message::BorrowedMessage;

use super::admin::Admin;
use super::context::REQUEST_TIMEOUT;
use super::ffi::Record;
use super::look_ahead::LookAheadWindow;
use super::parts;
use super::range_reader::{RangeReader, ReadEnd};
use super::settings::Side;
use super::types::{Commits, KafkaError, Offsets, Partition};

/// A bounded read of some partitions. It reassembles dead letters that were written in parts.
pub(crate) struct Scan {
    reader: RangeReader,
}

impl Scan {
    /// Prepares to read whole topics. librdkafka requires a `group`, but the scan never joins it.
    pub(crate) fn of_topics(
        admin: &Admin,
        topics: &[String],
        group: &str,
    ) -> Result<Self, KafkaError> {
        Self::of_partitions(admin, &admin.partitions_of(topics)?, group)
    }

    pub(crate) fn of_partitions(
        admin: &Admin,
        partitions: &[Partition],
        group: &str,
    ) -> Result<Self, KafkaError> {
        let mut reader = RangeReader::new(admin.settings(), admin.side(), group)?;
        reader.starts = admin.starts(partitions, REQUEST_TIMEOUT)?;
        reader.ends = admin.ends(partitions, REQUEST_TIMEOUT)?;
        Ok(Self { reader })
    }

    /// What the group has committed in these partitions.
    pub(crate) fn committed(&self) -> Result<Commits, KafkaError> {
        self.reader.committed()
    }

    /// Leaves out the records of `partition` before `offset`.
    pub(crate) fn skip_to(&mut self, partition: &Partition, offset: i64) {
        if let Some(start) = self.reader.starts.get_mut(partition) {
            *start = offset.max(*start);
        }
    }

    /// Leaves out the records of `partition` from `offset` on.
    pub(crate) fn stop_at(&mut self, partition: &Partition, offset: i64) {
        if let Some(end) = self.reader.ends.get_mut(partition) {
            *end = offset.min(*end);
        }
    }

    pub(crate) fn starts(&self) -> &Offsets {
        &self.reader.starts
    }

    pub(crate) fn ends(&self) -> &Offsets {
        &self.reader.ends
    }

    /// Leaves out all but about the last `count` offsets, shared evenly among the partitions.
    pub(crate) fn keep_newest(&mut self, count: i64) {
        let share = self.share_of(count);
        for (partition, start) in &mut self.reader.starts {
            *start = (self.reader.ends[partition] - share).max(*start);
        }
    }

    /// Leaves out all but about the first `count` offsets, shared evenly among the partitions.
    pub(crate) fn keep_oldest(&mut self, count: i64) {
        let share = self.share_of(count);
        for (partition, end) in &mut self.reader.ends {
            *end = (self.reader.starts[partition] + share).min(*end);
        }
    }

    fn share_of(&self, count: i64) -> i64 {
        /// Enough to reach past the markers at the end of a transactional topic.
        const MIN_SHARE: i64 = 10;
        let filled = self
            .reader
            .starts
            .iter()
            .filter(|(p, start)| self.reader.ends[*p] > **start);
        MIN_SHARE.max(count / filled.count().max(1) as i64)
    }

    /// An upper bound on the records to come, since offsets can have gaps.
    pub(crate) fn expected(&self) -> u64 {
        self.reader
            .starts
            .iter()
            .map(|(p, start)| (self.reader.ends[p] - start).max(0) as u64)
            .sum()
    }

    /// Calls `visit` for each record, in order within its partition, until it breaks.
    pub(crate) fn for_each<B>(
        self,
        mut visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, KafkaError> {
        let outcome = self.reader.with_each_client(|reader, size| {
            reader.read(size, |message| visit_whole(reader, &message, &mut visit))
        });
        outcome?.transpose()
    }

    /// Like [`Self::for_each`], but passes each record to `prefetch` well before it is visited.
    pub(crate) fn for_each_prefetching<B>(
        self,
        mut prefetch: impl FnMut(Record<'_>),
        mut visit: impl FnMut(Record<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, KafkaError> {
        let outcome = self.reader.with_each_client(|reader, size| {
            let mut window = LookAheadWindow::default();
            let mut held = VecDeque::new();
            let end = reader.read(size, |message| {
                prefetch(Record::of(&message));
                window.add(message.payload_len());
                held.push_back(message);
                while window.is_full()
                    && let Some(oldest) = held.pop_front()
                {
                    window.remove(oldest.payload_len());
                    visit_whole(reader, &oldest, &mut visit)?;
                }
                ControlFlow::Continue(())
            })?;
            if let ReadEnd::Finished(Some(_)) = end {
                return Ok(end);
            }
            for message in &held {
                if let ControlFlow::Break(value) = visit_whole(reader, message, &mut visit) {
                    return Ok(ReadEnd::Finished(Some(value)));
                }
            }
            Ok(end)
        });
        outcome?.transpose()
    }
}

/// Visits the record, or the reassembled dead letter if the record is the head of one.
fn visit_whole<B>(
    reader: &RangeReader,
    message: &BorrowedMessage<'_>,
    visit: &mut impl FnMut(Record<'_>) -> ControlFlow<B>,
) -> ControlFlow<Result<B, KafkaError>> {
    let record = Record::of(message);
    if reader.side == Side::Input || !parts::is_head(&record) {
        return visit(record).map_break(Ok);
    }
    match parts::restore(&record, &reader.settings, &reader.group) {
        Ok(Some(whole)) => visit(record.with_contents(&whole)).map_break(Ok),
        Ok(None) => visit(record).map_break(Ok),
        Err(error) => ControlFlow::Break(Err(error)),
    }
}
