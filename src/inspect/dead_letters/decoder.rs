//! Finds the schemas of dead letters. Letters can be listed even while the registry is down.

use std::time::Duration;

use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::{Content, EnrichSettings};
use tokio::runtime::Handle;

use crate::config::{PipelineConfig, TableSource};
use crate::error::Error;
use crate::kafka::{InputRecord, Record};
use crate::registry::{Registry, RegistrySettings};
use crate::scan;

const REGISTRY_WAIT: Duration = Duration::from_secs(3);

pub(crate) struct LetterDecoder<'a> {
    settings: &'a EnrichSettings,
    registry: Registry,
    /// Set once the registry has failed, after which it is not asked again.
    pub outage: Option<String>,
}

impl<'a> LetterDecoder<'a> {
    pub(crate) fn new(
        config: &'a PipelineConfig<TableSource>,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        // A letter's schema has had its grace.
        let registry = RegistrySettings {
            not_found_grace: Some(Duration::ZERO),
            ..config.registry.clone()
        };
        Ok(Self {
            settings: config.table.enrich(),
            registry: Registry::new(&registry, runtime.clone()).map_err(Error::Usage)?,
            outage: None,
        })
    }

    pub(crate) fn content(
        &mut self,
        letter: &DeadLetter<'_>,
        record: &Record<'_>,
    ) -> Option<Content> {
        if self.outage.is_some() {
            return None;
        }
        let message = record.message(letter.origin);
        let poll = || Content::of(self.settings, &message, &self.registry);
        scan::await_ready(&self.registry, REGISTRY_WAIT, poll)
            .map_err(|cause| self.outage = Some(cause))
            .ok()?
    }
}
