//! The part of a pipeline that exists before its table is read, and after it has ended.

use std::sync::Arc;
use std::time::Instant;

use crate::config::PipelineConfig;
use crate::pipeline::mode::Mode;
use crate::pipeline::replay::selection::Selection;
use crate::pipeline::stop::Stop;
use crate::telemetry::health::Health;
use crate::telemetry::metrics::Metrics;

/// How a pipeline is observed and stopped. Clones refer to the same pipeline.
#[derive(Clone)]
pub(crate) struct PipelineIdentity {
    pub mode: Mode,
    /// The dead letters that a replay settles.
    pub selection: Arc<Selection>,
    pub metrics: Metrics,
    pub health: Arc<Health>,
    pub stop: Arc<Stop>,
}

impl PipelineIdentity {
    pub(super) fn new<T>(config: &PipelineConfig<T>, hudi_version: &str, mode: Mode) -> Self {
        let metrics = Metrics::new(&config.name, hudi_version);
        let health = Arc::new(Health::new(&config.name, config.workers, &metrics));
        let stop = Arc::new(Stop::new(config.output.drain_timeout, health.clone()));
        Self {
            mode,
            selection: Arc::default(),
            metrics,
            health,
            stop,
        }
    }

    /// Asks the workers to drain, commit and end, within `drain_timeout`.
    pub(crate) fn request_stop(&self) {
        self.stop.request(Instant::now());
    }
}
