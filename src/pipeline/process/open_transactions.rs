//! Finds input that a producer's open transaction holds up. No reader gets past its first record.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lakekey_core::text::counted;

use crate::kafka::{Admin, KafkaError, Offsets, Partition, REQUEST_TIMEOUT};
use crate::pipeline::stop::Stop;
use crate::telemetry::metrics::Metrics;
use crate::time::Throttle;

/// A transaction that is open for less is in normal use.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct OpenTransactions {
    blocked: BTreeMap<Partition, Blocked>,
    warning: Throttle,
}

struct Blocked {
    offset: i64,
    since: Instant,
    records: i64,
}

impl OpenTransactions {
    /// Takes the last stable offsets and the high watermarks of one topic's partitions.
    pub(super) fn observe(
        &mut self,
        topic: &str,
        [stable, written]: [&Offsets; 2],
        metrics: &Metrics,
        now: Instant,
    ) {
        let is_unchanged =
            |p: &Partition, offset| *p.topic != *topic || stable.get(p) == Some(&offset);
        self.blocked
            .retain(|p, blocked| is_unchanged(p, blocked.offset));
        for (partition, offset, records) in held_up(stable, written) {
            let new = Blocked {
                offset,
                since: now,
                records,
            };
            self.blocked.entry(partition.clone()).or_insert(new).records = records;
        }
        let lasting = || {
            self.blocked
                .iter()
                .filter(|(_, b)| now >= b.since + PATIENCE)
        };
        metrics
            .behind_transactions
            .set(lasting().map(|(_, b)| b.records).sum());
        if let Some((partition, blocked)) = lasting().next()
            && self.warning.admit(now).is_some()
        {
            tracing::warn!("{}", describe(partition, blocked.offset, blocked.records));
        }
    }
}

/// The ends for a bounded run, once the transactions that are open now have ended. If one does not
/// end in time, also what it holds up.
pub(super) fn settled_ends(
    admin: &Admin,
    partitions: &[Partition],
    stop: &Stop,
) -> Result<(Offsets, Option<String>), KafkaError> {
    let written = admin.high_watermarks(partitions, REQUEST_TIMEOUT)?;
    let deadline = Instant::now() + PATIENCE;
    loop {
        let stable = admin.ends(partitions, REQUEST_TIMEOUT)?;
        let first = held_up(&stable, &written).next();
        let shortfall = first.map(|(p, offset, records)| describe(p, offset, records));
        if shortfall.is_none() || Instant::now() > deadline || !stop.sleep(PATIENCE / 50) {
            return Ok((stable, shortfall));
        }
    }
}

/// Each partition with an open transaction, its first offset, and the records from there on.
fn held_up<'a>(
    stable: &'a Offsets,
    written: &'a Offsets,
) -> impl Iterator<Item = (&'a Partition, i64, i64)> {
    let behind = |(p, offset): (&'a Partition, &i64)| Some((p, *offset, written.get(p)? - offset));
    stable
        .iter()
        .filter_map(behind)
        .filter(|(.., records)| *records > 0)
}

fn describe(partition: &Partition, offset: i64, records: i64) -> String {
    format!(
        "a producer's open transaction holds up {} of {partition}, from offset {offset}; the \
         producer has to end it, and `kafka-transactions.sh find-hanging` finds one that hangs",
        counted(records.unsigned_abs(), "record")
    )
}
