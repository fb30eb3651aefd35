//! A pipeline as its process sees it: from before its table is read until after it has ended.

use std::sync::{Arc, OnceLock};

use super::stop::Stop;
use super::{Commons, Mode, Pipeline, supervisor};
use crate::config::{PipelineConfig, TableConfig, TableSource};
use crate::error::Error;
use crate::store::lake::ReadError;
use crate::telemetry::health::{Health, Outage, Reporter};
use crate::telemetry::metrics::{Cause, Metrics};
use crate::time::Backoff;

/// What shows of a pipeline, and how to stop it.
#[derive(Clone)]
pub(super) struct Presence {
    pub metrics: Metrics,
    pub health: Arc<Health>,
    pub stop: Arc<Stop>,
}

impl Presence {
    pub(super) fn new<T>(config: &PipelineConfig<T>, hudi_version: &str) -> Self {
        let metrics = Metrics::new(&config.name, hudi_version);
        let health = Arc::new(Health::new(&config.name, config.workers, &metrics));
        Self {
            stop: Arc::new(Stop::new(config.output.drain_timeout, health.clone())),
            metrics,
            health,
        }
    }
}

pub(crate) struct Member {
    pub config: PipelineConfig<TableSource>,
    pub mode: Mode,
    presence: Presence,
    pipeline: OnceLock<Arc<Pipeline>>,
}

impl Member {
    pub(crate) fn new(config: PipelineConfig<TableSource>, mode: Mode) -> Self {
        Self {
            presence: Presence::new(&config, config.table.hudi_version()),
            config,
            mode,
            pipeline: OnceLock::new(),
        }
    }

    pub(crate) fn health(&self) -> Arc<Health> {
        self.presence.health.clone()
    }

    pub(crate) fn request_stop(&self) {
        self.presence.stop.request(std::time::Instant::now());
    }

    /// `None` until the table has been read.
    pub(crate) fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.get().map(Arc::as_ref)
    }

    /// Runs until the pipeline is stopped, reaches its end or fails. Blocks.
    pub(crate) fn run(&self, commons: &Arc<Commons>) -> Result<(), Error> {
        let outcome = self.await_table().and_then(|table| {
            let Some(table) = table else {
                return Ok(());
            };
            let config = self.config.clone().with_table(table);
            let pipeline = Pipeline::with_presence(config, self.mode, self.presence.clone())?;
            supervisor::run(self.pipeline.get_or_init(|| pipeline), commons)
        });
        let failure = outcome.as_ref().err();
        (self.presence.health).ended(failure.map(Error::to_string));
        outcome
    }

    /// `None` if a stop came first.
    fn await_table(&self) -> Result<Option<TableConfig>, Error> {
        let (Presence { health, stop, .. }, mut backoff) = (&self.presence, Backoff::default());
        loop {
            let message = match self.config.table.read() {
                Ok(table) => {
                    health.report(Reporter::Monitor, None);
                    return Ok(Some(table));
                }
                Err(ReadError::Outage(message)) if self.mode.gives_up_after().is_none() => message,
                Err(error) => return Err(error.into()),
            };
            let cause = Cause::Store;
            health.report(Reporter::Monitor, Some(Outage { cause, message }));
            if !stop.sleep(backoff.next_delay()) {
                return Ok(None);
            }
        }
    }
}
