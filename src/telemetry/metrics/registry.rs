//! Creates and registers metrics that carry a pipeline's label.

use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
};

pub(super) struct PipelineRegistry(pub Registry);

impl PipelineRegistry {
    pub(super) fn new(pipeline: &str) -> Self {
        let label = [("pipeline".into(), pipeline.into())].into();
        Self(Registry::new_custom(None, Some(label)).expect("the label's name is valid"))
    }

    pub(super) fn register<M: Collector + Clone + 'static>(
        &self,
        metric: prometheus::Result<M>,
    ) -> M {
        metric
            .and_then(|metric| self.0.register(Box::new(metric.clone())).map(|()| metric))
            .expect("metric names are constant, valid and distinct")
    }

    pub(super) fn counter(&self, name: &str, help: &str) -> IntCounter {
        self.register(IntCounter::new(name, help))
    }

    pub(super) fn gauge(&self, name: &str, help: &str) -> IntGauge {
        self.register(IntGauge::new(name, help))
    }

    pub(super) fn histogram(&self, name: &str, help: &str, buckets: &[f64]) -> Histogram {
        let options = HistogramOpts::new(name, help).buckets(buckets.into());
        self.register(Histogram::with_opts(options))
    }

    pub(super) fn counters(
        &self,
        name: &str,
        help: &str,
        label: &str,
        values: &[&str],
    ) -> IntCounterVec {
        let family = IntCounterVec::new(Opts::new(name, help), &[label]);
        with_series(self.register(family), values)
    }

    pub(super) fn gauges(
        &self,
        name: &str,
        help: &str,
        label: &str,
        values: &[&str],
    ) -> IntGaugeVec {
        let family = IntGaugeVec::new(Opts::new(name, help), &[label]);
        with_series(self.register(family), values)
    }
}

/// Starts each label value's series at 0, so that an alert sees its first increase.
fn with_series<B: MetricVecBuilder>(family: MetricVec<B>, values: &[&str]) -> MetricVec<B> {
    for value in values {
        family.with_label_values(&[value]);
    }
    family
}
