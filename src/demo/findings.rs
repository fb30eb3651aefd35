//! What the demo shows, read back from the three topics and the metrics.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ops::ControlFlow;

use lakekey_core::enrich::Headers;
use lakekey_core::enrich::dead_letter::DeadLetter;
use prometheus::Histogram;
use prometheus::core::Metric;
use tokio::runtime::Handle;

use super::config::{DEAD_LETTERS, INPUT, OUTPUT, OUTPUT_PARTITIONS};
use super::mending::Mended;
use super::orders;
use super::table::PredictedTable;
use crate::error::Error;
use crate::kafka::{Admin, Record, Scan, Side};
use crate::pipeline::Pipeline;
use crate::telemetry::metrics::Metrics;

pub(crate) struct Findings {
    /// The first record of each output partition.
    pub samples: Vec<OutputExample>,
    /// For each output partition, its paths with their record counts.
    pub partitions: Vec<BTreeMap<String, u64>>,
    /// The dead letters, by reason.
    pub by_reason: BTreeMap<String, DeadLetterCount>,
    pub mended: Mended,
    pub processing: Latency,
    pub end_to_end: Latency,
    /// The table that a writer would make of the input.
    pub without: PredictedTable,
    /// The table that a writer would make of the output.
    pub with: PredictedTable,
}

pub(crate) struct OutputExample {
    /// The forwarded value, decoded.
    pub order: serde_json::Value,
    pub record_key: String,
    pub partition_path: String,
    pub partition: usize,
}

pub(crate) struct DeadLetterCount {
    pub count: u64,
    pub first_message: String,
}

impl Findings {
    pub(crate) fn read(pipeline: &Pipeline, runtime: &Handle) -> Result<Self, Error> {
        let admin = Admin::connect(&pipeline.config.kafka, Side::Output, runtime)?;
        // This covers the first pass only, and not what the replay adds to the two topics.
        let topics = [OUTPUT, DEAD_LETTERS].map(String::from);
        let first_pass = Scan::of_topics(&admin, &topics, "demo-report")?;
        let mut findings = Self {
            mended: Mended::after_edits(pipeline, runtime)?,
            samples: Vec::new(),
            partitions: vec![BTreeMap::new(); OUTPUT_PARTITIONS],
            by_reason: BTreeMap::new(),
            processing: Latency::of(&pipeline.metrics.processing),
            end_to_end: Latency::of(&pipeline.metrics.end_to_end),
            without: PredictedTable::of_topic(INPUT, pipeline, &admin, runtime)?,
            with: PredictedTable::of_topic(OUTPUT, pipeline, &admin, runtime)?,
        };
        first_pass.for_each(|record| {
            match DeadLetter::read(&record) {
                Some(letter) => findings.add_dead_letter(&letter),
                None => findings.add_output(&record),
            }
            ControlFlow::<()>::Continue(())
        })?;
        findings
            .samples
            .sort_by_key(|sample| sample.order["id"].as_i64());
        Ok(findings)
    }

    fn add_output(&mut self, record: &Record<'_>) {
        let header = |name: &CStr| {
            String::from_utf8_lossy(record.last(name).unwrap_or_default()).into_owned()
        };
        let partition = record.partition() as usize;
        let path = header(c"_hoodie_partition_path");
        if self.partitions[partition].is_empty() {
            self.samples.push(OutputExample {
                order: record.value().and_then(orders::decode).unwrap_or_default(),
                record_key: header(c"_hoodie_record_key"),
                partition_path: path.clone(),
                partition,
            });
        }
        *self.partitions[partition].entry(path).or_default() += 1;
    }

    fn add_dead_letter(&mut self, letter: &DeadLetter<'_>) {
        let first = || DeadLetterCount {
            count: 0,
            first_message: letter.message.to_string(),
        };
        self.by_reason
            .entry(letter.reason.to_string())
            .or_insert_with(first)
            .count += 1;
    }

    pub(crate) fn delivered(&self) -> u64 {
        self.partitions.iter().flat_map(BTreeMap::values).sum()
    }

    pub(crate) fn dead_letters(&self) -> u64 {
        self.by_reason.values().map(|letters| letters.count).sum()
    }
}

/// The summary of a histogram, in seconds.
#[derive(Debug, PartialEq)]
pub(crate) struct Latency {
    pub mean: f64,
    /// The bound of the first bucket that holds 99%, since a histogram knows nothing finer.
    pub p99_bound: Option<f64>,
}

impl Latency {
    fn of(histogram: &Histogram) -> Self {
        let metric = histogram.metric();
        let snapshot = metric.get_histogram();
        let count = snapshot.get_sample_count();
        let enough = snapshot
            .get_bucket()
            .iter()
            .find(|b| b.cumulative_count() * 100 >= count * 99);
        Self {
            mean: snapshot.get_sample_sum() / count.max(1) as f64,
            p99_bound: enough.map(|bucket| bucket.upper_bound()),
        }
    }
}

/// The counters that `--follow` prints.
pub(crate) struct Totals {
    pub delivered: u64,
    pub dead_letters: u64,
    timed: u64,
    processing_seconds: f64,
}

impl Totals {
    pub(crate) fn of(metrics: &Metrics) -> Self {
        Self {
            delivered: metrics.finished("delivered"),
            dead_letters: metrics.finished("dead_lettered"),
            timed: metrics.processing.get_sample_count(),
            processing_seconds: metrics.processing.get_sample_sum(),
        }
    }

    pub(crate) fn mean_processing_since(&self, earlier: &Self) -> f64 {
        (self.processing_seconds - earlier.processing_seconds)
            / (self.timed - earlier.timed).max(1) as f64
    }
}

#[cfg(test)]
mod tests {
    use prometheus::HistogramOpts;

    use super::*;

    #[test]
    fn latency_names_the_first_bucket_that_holds_99_in_100() {
        let options = HistogramOpts::new("h", "h").buckets(vec![1.0, 2.0, 4.0]);
        let histogram = Histogram::with_opts(options).unwrap();
        [1.0; 98]
            .into_iter()
            .chain([2.0, 100.0])
            .for_each(|seconds| histogram.observe(seconds));
        assert_eq!(
            Latency::of(&histogram),
            Latency {
                mean: 2.0,
                p99_bound: Some(2.0)
            }
        );
        histogram.observe(100.0);
        assert_eq!(Latency::of(&histogram).p99_bound, None);
    }
}
