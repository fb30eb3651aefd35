//! Reads the state topic into local ranges.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::thread;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{KeyState, MAX_KEY_BYTES};
use lakekey_core::text::grouped;

use super::local::Range;
use super::record::{Marker, StateKey, foreign_record};
use super::store::StoreError;
use crate::error::Error;
use crate::kafka::{Admin, InputRecord, KafkaError, Partition, REQUEST_TIMEOUT, Scan};
use crate::telemetry::health::Outage;
use crate::telemetry::metrics::{Cause, Metrics};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
/// How many records are gathered, over all ranges, before they are written.
const BATCH: u64 = 50_000;

/// Why an attempt at a restore has ended early.
pub(super) enum Interruption {
    Outage(Outage),
    Failed(Error),
    /// Nobody waits for it any more.
    Cancelled,
}

impl From<KafkaError> for Interruption {
    fn from(error: KafkaError) -> Self {
        match error {
            KafkaError::Fatal(error) => Self::Failed(error),
            other => Self::Outage(other.into()),
        }
    }
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<StoreError> for Interruption {
    fn from(StoreError(message): StoreError) -> Self {
        let cause = Cause::Disk;
        Self::Outage(Outage { cause, message })
    }
}

/// A range that is being brought up to date.
pub(super) struct Copy {
    /// The name of its scope.
    pub scope: String,
    pub state_partition: Partition,
    pub range: Range,
}

pub(super) struct TopicReader<'a> {
    pub admin: &'a Admin,
    pub group: &'a str,
    pub metrics: &'a Metrics,
    pub is_wanted: &'a (dyn Fn() -> bool + Sync),
}

impl TopicReader<'_> {
    /// A scan that ends after every transaction that had written to these partitions by now.
    /// A reader sees nothing behind an open transaction, not even what others have committed.
    pub(super) fn settled_scan(&self, partitions: &[Partition]) -> Result<Scan, Interruption> {
        let written = self.admin.high_watermarks(partitions, REQUEST_TIMEOUT)?;
        let deadline = Instant::now() + REQUEST_TIMEOUT;
        loop {
            let ends = self.admin.ends(partitions, REQUEST_TIMEOUT)?;
            let Some((open, _)) = written.iter().find(|(p, end)| ends[*p] < **end) else {
                return Ok(Scan::of_partitions(self.admin, partitions, self.group)?);
            };
            if !(self.is_wanted)() {
                return Err(Interruption::Cancelled);
            } else if Instant::now() > deadline {
                let why = format!("the state in {open} waits behind an open transaction");
                return Err(KafkaError::transient(why).into());
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// Reads each copy from its header's offset to the end of `scan`.
    pub(super) fn catch_up(&self, mut scan: Scan, copies: &mut [Copy]) -> Result<(), Interruption> {
        let ends = scan.ends().clone();
        for partition in ends.keys() {
            let own = copies.iter().filter(|c| c.state_partition == *partition);
            scan.skip_to(
                partition,
                own.map(|c| c.range.header.offset).min().unwrap_or(0),
            );
        }
        let scopes = copies.iter().enumerate();
        let by_scope: HashMap<_, _, foldhash::fast::RandomState> = scopes
            .map(|(index, c)| (c.scope.clone().into_bytes(), index))
            .collect();
        let mut batches = vec![Batch::default(); copies.len()];
        let mut count = 0;
        self.for_each(scan, |key, value, partition, offset| {
            if let Some(&index) = by_scope.get(key.scope)
                && let copy = &mut copies[index]
                && partition == copy.state_partition.number
                && offset >= copy.range.header.offset
            {
                copy.range.header.offset = offset + 1;
                match key.record_key {
                    Some(record_key) => batches[index].push(record_key, value),
                    None => copy.range.header.marker = value.map(Marker::decode).transpose()?,
                }
            }
            count += 1;
            if count % BATCH == 0 {
                for (copy, batch) in copies.iter_mut().zip(&mut batches) {
                    batch.write_to(&mut copy.range)?;
                }
            }
            Ok(())
        })?;
        for (copy, batch) in copies.iter_mut().zip(&mut batches) {
            copy.range.header.offset = ends[&copy.state_partition];
            batch.write_to(&mut copy.range)?;
        }
        Ok(())
    }

    /// Visits each record with its partition and offset, and reports the progress.
    pub(super) fn for_each(
        &self,
        scan: Scan,
        mut visit: impl FnMut(StateKey<'_>, Option<&[u8]>, i32, i64) -> Result<(), Interruption>,
    ) -> Result<(), Interruption> {
        const STEP: u64 = 1024;

        let expected = scan.expected();
        let mut read = 0;
        let mut reported_at = Instant::now();
        self.metrics.restore_remaining.set(expected as i64);
        let mut take = |key: &[u8], value: Option<&[u8]>, partition, offset| {
            read += 1;
            if read % STEP == 0 {
                self.metrics.restored.inc_by(STEP);
                self.metrics.restore_remaining.sub(STEP as i64);
                if !(self.is_wanted)() {
                    return Err(Interruption::Cancelled);
                } else if reported_at.elapsed() > PROGRESS_INTERVAL {
                    reported_at = Instant::now();
                    let [read, expected] = [read, expected].map(grouped);
                    tracing::info!("restoring the state: {read} of {expected} records");
                }
            }
            let key = StateKey::parse(key);
            if let Some((record_key, state)) = key.record_key.zip(value)
                && (KeyState::decode(state).is_none() || record_key.len() > MAX_KEY_BYTES)
            {
                return Err(foreign_record(state.first().copied().filter(|b| *b < b' ')).into());
            }
            visit(key, value, partition, offset)
        };
        let outcome = scan.for_each(|record| {
            let key = record.key().unwrap_or_default();
            take(key, record.value(), record.partition(), record.offset())
                .map_or_else(ControlFlow::Break, ControlFlow::Continue)
        });
        self.metrics.restored.inc_by(read % STEP);
        self.metrics.restore_remaining.set(0);
        outcome?.map_or(Ok(()), Err)
    }
}

/// Changes that are not yet written, end to end in one buffer.
#[derive(Clone, Default)]
struct Batch {
    bytes: Vec<u8>,
    /// Where each key and its state start and end. An empty state forgets the key.
    bounds: Vec<[usize; 3]>,
}

impl Batch {
    fn push(&mut self, key: &[u8], state: Option<&[u8]>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(key);
        self.bytes.extend_from_slice(state.unwrap_or_default());
        self.bounds
            .push([start, start + key.len(), self.bytes.len()]);
    }

    fn write_to(&mut self, range: &mut Range) -> Result<(), StoreError> {
        let Self { bytes, bounds } = std::mem::take(self);
        let change = |&[start, middle, end]: &[usize; 3]| {
            (
                &bytes[start..middle],
                Some(&bytes[middle..end]).filter(|s| !s.is_empty()),
            )
        };
        // Of the changes of one key, the latest comes first and stays.
        let mut changes: Vec<_> = bounds.iter().rev().map(change).collect();
        changes.sort_by_key(|(key, _)| *key);
        changes.dedup_by_key(|(key, _)| *key);
        range.write(&changes)
    }
}
