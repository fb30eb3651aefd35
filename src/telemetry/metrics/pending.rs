//! One worker's counts, kept apart until they are final. That saves atomic updates per record,
//! and lets an aborted transaction leave no trace.

use std::collections::BTreeMap;

use lakekey_core::enrich::{self, Addition, DropReason, Mend, MendRule};
use lakekey_core::table::event_time;
use prometheus::IntCounterVec;
use prometheus::local::LocalHistogram;

use super::catalog::Metrics;
use super::labels::Suspicions;
use crate::time::Moment;

/// How a record ends.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Outcome {
    Delivered {
        partition: u32,
        event_time_ms: Option<i64>,
        suspicions: Suspicions,
        addition: Option<Addition>,
    },
    DeadLettered(enrich::Reason),
    Dropped(DropReason),
    /// An incomplete delete in the output. The dead letter after it counts as the record.
    ForwardedDelete,
    /// A delete that goes before its record's last write, which counts as the record.
    MadeDelete,
    /// A record of the state topic.
    State,
}

/// What is counted for a record once it has finished.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RecordMetrics {
    pub outcome: Outcome,
    pub bad_timestamp: Option<event_time::Reason>,
    pub mended: Option<MendSet>,
    pub read_at: Moment,
    pub input_timestamp_ms: Option<i64>,
}

/// Stands for the fields and rules with which a record was mended, and keeps [`RecordMetrics`] small.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MendSet(u16);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum CounterKey {
    BadTimestamp(event_time::Reason),
    Rejected(enrich::Reason),
    Dropped(DropReason),
    ForwardedDelete,
    Addition(Addition),
    Mended(MendSet),
}

/// Counts that are not yet published to the shared [`Metrics`].
pub(crate) struct PendingMetrics {
    metrics: Metrics,
    read: u64,
    /// Records that were counted as read and then abandoned. That many later reads go uncounted.
    repeats_due: u64,
    finished: u64,
    by_partition: Vec<u64>,
    suspect: [u64; Suspicions::KINDS.len()],
    rare_counts: BTreeMap<CounterKey, u64>,
    /// The labels of each [`MendSet`] so far.
    mend_sets: Vec<Vec<[String; 2]>>,
    processing: LocalHistogram,
    end_to_end: LocalHistogram,
    event_age: LocalHistogram,
}

impl PendingMetrics {
    pub(crate) fn new(metrics: &Metrics) -> Self {
        Self {
            metrics: metrics.clone(),
            read: 0,
            repeats_due: 0,
            finished: 0,
            by_partition: Vec::new(),
            suspect: Default::default(),
            rare_counts: BTreeMap::new(),
            mend_sets: Vec::new(),
            processing: metrics.processing.local(),
            end_to_end: metrics.end_to_end.local(),
            event_age: metrics.event_age.local(),
        }
    }

    pub(crate) fn read(&mut self) {
        match self.repeats_due {
            0 => self.read += 1,
            _ => self.repeats_due -= 1,
        }
    }

    /// Notes that `count` unfinished records will be read again.
    pub(crate) fn abandon(&mut self, count: u64) {
        self.repeats_due += count;
    }

    #[cold]
    pub(crate) fn mend_set(&mut self, rules: &[MendRule], mends: &[Mend]) -> Option<MendSet> {
        let label =
            |mend: &Mend| [&rules[mend.rule].field, <&str>::from(mend.remedy)].map(str::to_owned);
        let labels = Vec::from_iter(mends.iter().map(label));
        let known = self.mend_sets.iter().position(|known| *known == labels);
        let number = u16::try_from(known.unwrap_or(self.mend_sets.len())).ok()?;
        self.mend_sets.extend(known.is_none().then_some(labels));
        Some(MendSet(number))
    }

    pub(crate) fn finish(&mut self, record: &RecordMetrics, now: Moment) {
        if let Some(reason) = record.bad_timestamp {
            self.count(CounterKey::BadTimestamp(reason));
        }
        if let Some(set) = record.mended {
            self.count(CounterKey::Mended(set));
        }
        match record.outcome {
            Outcome::MadeDelete | Outcome::State => return,
            Outcome::ForwardedDelete => return self.count(CounterKey::ForwardedDelete),
            Outcome::Dropped(reason) => {
                self.finished += 1;
                return self.count(CounterKey::Dropped(reason));
            }
            Outcome::DeadLettered(reason) => self.count(CounterKey::Rejected(reason)),
            Outcome::Delivered {
                partition,
                event_time_ms,
                suspicions,
                addition,
            } => {
                if let Some(addition) = addition {
                    self.count(CounterKey::Addition(addition));
                }
                let partition = partition as usize;
                if partition >= self.by_partition.len() {
                    self.by_partition.resize(partition + 1, 0);
                }
                self.by_partition[partition] += 1;
                for (count, is_suspect) in self.suspect.iter_mut().zip(suspicions.0) {
                    *count += u64::from(is_suspect);
                }
                if let (Some(event_ms), None) = (event_time_ms, record.bad_timestamp) {
                    self.event_age
                        .observe(seconds_between(event_ms, record.read_at.unix_ms));
                }
            }
        }
        self.finished += 1;
        self.processing.observe(now.seconds_since(record.read_at));
        if let Some(input_ms) = record.input_timestamp_ms {
            self.end_to_end
                .observe(seconds_between(input_ms, now.unix_ms));
        }
    }

    fn count(&mut self, key: CounterKey) {
        *self.rare_counts.entry(key).or_default() += 1;
    }

    pub(crate) fn publish_reads(&mut self) {
        self.metrics.consumed.inc_by(std::mem::take(&mut self.read));
    }

    /// Adds everything counted so far to the shared metrics.
    pub(crate) fn publish(&mut self) {
        self.publish_reads();
        let metrics = &self.metrics;
        let add = |family: &IntCounterVec, label: &str, count: u64| {
            family.with_label_values(&[label]).inc_by(count);
        };
        for (key, count) in &self.rare_counts {
            match key {
                CounterKey::BadTimestamp(reason) => {
                    add(&metrics.bad_timestamps, reason.as_str(), *count)
                }
                CounterKey::Rejected(reason) => {
                    add(&metrics.rejected, reason.as_str(), *count);
                    add(&metrics.records, "dead_lettered", *count);
                }
                CounterKey::Mended(MendSet(number)) => {
                    for labels in &self.mend_sets[usize::from(*number)] {
                        metrics.mended.with_label_values(labels).inc_by(*count);
                    }
                }
                CounterKey::ForwardedDelete => metrics.forwarded_deletes.inc_by(*count),
                CounterKey::Addition(Addition::Move) => metrics.moves.inc_by(*count),
                CounterKey::Addition(Addition::CompletedDelete) => {
                    metrics.completed_deletes.inc_by(*count)
                }
                CounterKey::Dropped(reason) => {
                    add(&metrics.dropped, reason.as_str(), *count);
                    add(&metrics.records, "dropped", *count);
                }
            }
        }
        for (kind, count) in Suspicions::KINDS.iter().zip(self.suspect) {
            add(&metrics.suspect, kind, count);
        }
        for (partition, &count) in self.by_partition.iter().enumerate() {
            if count > 0 {
                let mut digits = itoa::Buffer::new();
                add(&metrics.output, digits.format(partition), count);
            }
        }
        for histogram in [&self.processing, &self.end_to_end, &self.event_age] {
            histogram.flush();
        }
        // Publish this total last, so that a reader who sees it also sees the other counts.
        add(
            &metrics.records,
            "delivered",
            self.by_partition.iter().sum(),
        );
        self.clear();
    }

    /// Forgets the records finished since the last publication, which will be read again.
    pub(crate) fn retract(&mut self) {
        self.repeats_due += self.finished;
        self.clear();
    }

    fn clear(&mut self) {
        self.finished = 0;
        self.by_partition.fill(0);
        self.suspect.fill(0);
        self.rare_counts.clear();
        for histogram in [&self.processing, &self.end_to_end, &self.event_age] {
            histogram.clear();
        }
    }
}

/// A producer's clock may be ahead of ours, and a negative value would spoil the sum.
fn seconds_between(earlier_ms: i64, later_ms: i64) -> f64 {
    later_ms.saturating_sub(earlier_ms).max(0) as f64 / 1000.0
}
