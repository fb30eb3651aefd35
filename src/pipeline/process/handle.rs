//! Reads a pipeline's table and then runs the pipeline. Its health is reported throughout.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::identity::PipelineIdentity;
use super::pipeline::Pipeline;
use super::shared_clients::SharedClients;
use super::supervisor;
use crate::config::{PipelineConfig, TableConfig, TableSource};
use crate::error::Error;
use crate::lake::ReadError;
use crate::pipeline::mode::Mode;
use crate::pipeline::replay::selection::Selection;
use crate::telemetry::health::{Health, Outage, Reporter};
use crate::telemetry::metrics::Cause;
use crate::time::Backoff;

/// A pipeline whose table may not have been read yet.
pub(crate) struct PipelineHandle {
    pub config: PipelineConfig<TableSource>,
    identity: PipelineIdentity,
    pipeline: OnceLock<Arc<Pipeline>>,
}

impl Deref for PipelineHandle {
    type Target = PipelineIdentity;

    fn deref(&self) -> &PipelineIdentity {
        &self.identity
    }
}

impl PipelineHandle {
    pub(crate) fn new(config: PipelineConfig<TableSource>, mode: Mode) -> Self {
        Self {
            identity: PipelineIdentity::new(&config, config.table.hudi_version(), mode),
            config,
            pipeline: OnceLock::new(),
        }
    }

    /// Limits a replay to some of the dead letters.
    pub(crate) fn with_selection(mut self, selection: Selection) -> Self {
        self.identity.selection = Arc::new(selection);
        self
    }

    pub(crate) fn health(&self) -> Arc<Health> {
        self.health.clone()
    }

    pub(crate) fn request_stop(&self) {
        self.identity.request_stop();
    }

    /// `None` until the table has been read.
    pub(crate) fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.get().map(Arc::as_ref)
    }

    /// Runs until the pipeline is stopped, reaches its end or fails. Blocks.
    pub(crate) fn run(&self, shared: &Arc<SharedClients>) -> Result<(), Error> {
        let outcome = self.await_table().and_then(|table| {
            let Some(table) = table else {
                return Ok(());
            };
            let config = self.config.clone().with_table(table);
            let pipeline = Pipeline::with_identity(config, self.identity.clone())?;
            supervisor::run(self.pipeline.get_or_init(|| pipeline), shared)
        });
        let failure = outcome.as_ref().err();
        self.health.ended(failure.map(Error::to_string));
        outcome
    }

    /// Reads the table, and waits out an outage of its store. `None` if a stop came first.
    fn await_table(&self) -> Result<Option<TableConfig>, Error> {
        let PipelineIdentity { health, stop, .. } = &self.identity;
        let mut backoff = Backoff::default();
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
