//! Every metric's name, labels and buckets. Labels come from closed sets or the settings, never from a record.

use std::collections::BTreeMap;

use lakekey_core::enrich::{self, DropReason};
use lakekey_core::table::event_time;
use prometheus::{
    Histogram, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder,
};
use strum::{IntoEnumIterator, VariantNames};

use super::labels::{Cause, Suspicions};
use super::registry::PipelineRegistry;
use crate::kafka::Partition;

const PROCESSING_BUCKETS: &[f64] = &[
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0,
];
/// Up to a day, for backlogs.
const END_TO_END_BUCKETS: &[f64] = &[
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0,
    21_600.0, 86_400.0,
];
/// Up to a year, for backfills.
const EVENT_AGE_BUCKETS: &[f64] = &[
    0.1,
    0.5,
    1.0,
    5.0,
    15.0,
    60.0,
    300.0,
    900.0,
    3600.0,
    21_600.0,
    86_400.0,
    604_800.0,
    2_592_000.0,
    31_536_000.0,
];

/// One pipeline's metrics. Clones share their values.
#[derive(Clone)]
pub(crate) struct Metrics {
    registry: Registry,
    pub consumed: IntCounter,
    pub records: IntCounterVec,
    pub bad_timestamps: IntCounterVec,
    pub rejected: IntCounterVec,
    pub forwarded_deletes: IntCounter,
    pub moves: IntCounter,
    pub completed_deletes: IntCounter,
    pub awaits_input: IntGauge,
    pub behind_transactions: IntGauge,
    pub restoring_partitions: IntGauge,
    pub restore_remaining: IntGauge,
    pub restored: IntCounter,
    pub waiting_letters: IntGaugeVec,
    pub letter_expiry: IntGauge,
    pub dropped: IntCounterVec,
    pub suspect: IntCounterVec,
    pub mended: IntCounterVec,
    pub output: IntCounterVec,
    pub processing: Histogram,
    pub end_to_end: Histogram,
    pub event_age: Histogram,
    pub in_flight: IntGauge,
    pub ready: IntGauge,
    pub failed: IntGauge,
    pub outage: IntGaugeVec,
    pub lost_offsets: IntCounter,
    pub rebalances: IntCounterVec,
    pub transactions: IntCounterVec,
    pub unused_partitions: IntGauge,
}

impl Metrics {
    pub(crate) fn new(pipeline: &str, hudi_version: &str) -> Self {
        let registry = PipelineRegistry::new(pipeline);
        let build = Opts::new(
            "lakekey_build_info",
            "The release of lakekey and of the Hudi it matches",
        )
        .const_label("version", env!("CARGO_PKG_VERSION"))
        .const_label("hudi_version", hudi_version);
        registry.register(IntGauge::with_opts(build)).set(1);

        let reasons: Vec<_> = enrich::Reason::all().map(enrich::Reason::as_str).collect();
        let causes: Vec<_> = Cause::iter().map(Cause::as_str).collect();
        Self {
            waiting_letters: registry.gauges(
                "lakekey_waiting_dead_letters",
                "Dead letters that are not yet replayed; every instance counts them all",
                "reason",
                &reasons,
            ),
            letter_expiry: registry.gauge(
                "lakekey_dead_letter_expiry_timestamp_seconds",
                "When retention may delete the oldest dead letter that waits, or 0 for never",
            ),
            mended: registry.register(IntCounterVec::new(
                Opts::new(
                    "lakekey_mended_values_total",
                    "Values that a rule has mended in delivered records",
                ),
                &["field", "rule"],
            )),
            consumed: registry.counter("lakekey_records_consumed_total", "Records read"),
            records: registry.counters(
                "lakekey_records_total",
                "Records finished, which at rest add up to those read",
                "outcome",
                &["delivered", "dead_lettered", "dropped"],
            ),
            bad_timestamps: registry.counters(
                "lakekey_bad_timestamps_total",
                "Records with a bad timestamp, held back or not",
                "reason",
                &event_time::Reason::ALL.map(|reason| reason.as_str()),
            ),
            rejected: registry.counters(
                "lakekey_rejected_records_total",
                "Records held back as dead letters",
                "reason",
                &reasons,
            ),
            forwarded_deletes: registry.counter(
                "lakekey_forwarded_incomplete_deletes_total",
                "Incomplete deletes that went to the output as well as to the dead letters",
            ),
            moves: registry.counter(
                "lakekey_moves_total",
                "Rows that were deleted from their old path before they were delivered",
            ),
            completed_deletes: registry.counter(
                "lakekey_completed_deletes_total",
                "Deletes that were given their row's path or ordering value",
            ),
            awaits_input: registry.gauge(
                "lakekey_awaiting_input",
                "1 while an input topic does not exist yet",
            ),
            behind_transactions: registry.gauge(
                "lakekey_records_behind_open_transactions",
                "The part of the lag that a producer's long open transaction holds up",
            ),
            restoring_partitions: registry.gauge(
                "lakekey_restoring_partitions",
                "Input partitions that wait for their state",
            ),
            restore_remaining: registry.gauge(
                "lakekey_restore_remaining_records",
                "Offsets of the state topic that the present restore has yet to read",
            ),
            restored: registry.counter(
                "lakekey_restored_records_total",
                "Records of the state topic, and rows of the table, that were read into the local state",
            ),
            dropped: registry.counters(
                "lakekey_dropped_records_total",
                "Records that were dropped on purpose",
                "reason",
                DropReason::VARIANTS,
            ),
            suspect: registry.counters(
                "lakekey_suspect_records_total",
                "Delivered records whose key or path is probably not what was meant",
                "kind",
                &Suspicions::KINDS,
            ),
            output: registry.counters(
                "lakekey_output_records_total",
                "Records delivered to each output partition",
                "partition",
                &[],
            ),
            processing: registry.histogram(
                "lakekey_processing_seconds",
                "From reading a record to the broker's acknowledgement",
                PROCESSING_BUCKETS,
            ),
            end_to_end: registry.histogram(
                "lakekey_end_to_end_seconds",
                "From the input's Kafka timestamp to the broker's acknowledgement",
                END_TO_END_BUCKETS,
            ),
            event_age: registry.histogram(
                "lakekey_event_age_seconds",
                "From the event time in the partition field to reading the record",
                EVENT_AGE_BUCKETS,
            ),
            in_flight: registry.gauge(
                "lakekey_in_flight_records",
                "Records sent and not yet acknowledged",
            ),
            ready: registry.gauge("lakekey_ready", "1 while /readyz passes"),
            failed: registry.gauge(
                "lakekey_failed",
                "1 once the pipeline has stopped for an error",
            ),
            outage: registry.gauges(
                "lakekey_outage",
                "1 while the flow is held up by this cause",
                "cause",
                &causes,
            ),
            lost_offsets: registry.counter(
                "lakekey_lost_offsets_total",
                "Input offsets that the broker deleted before they were read",
            ),
            rebalances: registry.counters(
                "lakekey_rebalances_total",
                "Changes of assignment",
                "event",
                &["assigned", "revoked", "lost"],
            ),
            transactions: registry.counters(
                "lakekey_transactions_total",
                "Transactions ended, under exactly-once",
                "outcome",
                &["committed", "aborted"],
            ),
            unused_partitions: registry.gauge(
                "lakekey_unused_output_partitions",
                "Output partitions beyond the count that routing is pinned to",
            ),
            registry: registry.0,
        }
    }

    /// Starts the series of each output partition at 0, so that idle ones show.
    pub(crate) fn expect_output_partitions(&self, count: u32) {
        for partition in 0..count {
            self.output.with_label_values(&[partition.to_string()]);
        }
    }

    /// A lag series that lasts as long as the value returned.
    pub(crate) fn lag_of(&self, partition: &Partition) -> Option<Lag> {
        // A gauge vector would take ("t1", "11") and ("t11", "1") for one series.
        let options = Opts::new(
            "lakekey_consumer_lag_records",
            "Input offsets not yet finished",
        )
        .const_label("topic", &*partition.topic)
        .const_label("partition", partition.number.to_string());
        let gauge = IntGauge::with_opts(options).ok()?;
        self.registry.register(Box::new(gauge.clone())).ok()?;
        Some(Lag {
            gauge,
            registry: self.registry.clone(),
        })
    }

    /// How many records have finished with this `outcome` label.
    pub(crate) fn finished(&self, outcome: &str) -> u64 {
        self.records.with_label_values(&[outcome]).get()
    }
}

/// The metrics of all `pipelines` and of the process, in Prometheus's text format.
pub(crate) fn render<'a>(pipelines: impl IntoIterator<Item = &'a Metrics>) -> String {
    let mut families = BTreeMap::new();
    for mut family in pipelines
        .into_iter()
        .flat_map(|metrics| metrics.registry.gather())
    {
        let series = family.take_metric();
        let known = families.entry(family.name().to_owned()).or_insert(family);
        known.mut_metric().extend(series);
    }
    let families = families.into_values();
    #[cfg(target_os = "linux")]
    let families = {
        use prometheus::core::Collector;
        use prometheus::process_collector::ProcessCollector;
        families.chain(ProcessCollector::for_self().collect())
    };
    let text = TextEncoder::new().encode_to_string(&families.collect::<Vec<_>>());
    text.unwrap_or_default()
}

/// The lag of one owned partition.
pub(crate) struct Lag {
    gauge: IntGauge,
    registry: Registry,
}

impl Lag {
    pub(crate) fn set(&self, records: i64) {
        self.gauge.set(records.max(0));
    }
}

impl Drop for Lag {
    fn drop(&mut self) {
        let _ = self.registry.unregister(Box::new(self.gauge.clone()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lag_series_stay_apart_and_leave_with_their_partition() {
        let metrics = Metrics::new("p", "1.1.1");
        let first = metrics.lag_of(&Partition::new("t1", 11)).unwrap();
        let second = metrics.lag_of(&Partition::new("t11", 1)).unwrap();
        first.set(5000);
        second.set(-1);
        assert!(
            render([&metrics]).contains("{partition=\"11\",topic=\"t1\",pipeline=\"p\"} 5000\n")
        );
        drop(first);
        let text = render([&metrics]);
        assert!(
            !text.contains("topic=\"t1\"") && text.contains("topic=\"t11\",pipeline=\"p\"} 0\n")
        );
    }
}
