//! Finds the schemas of dead letters. Letters can be listed even while the registry is down.

use std::time::Duration;

use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::{Content, EnrichSettings, Enricher};
use lakekey_core::framing::Part;
use tokio::runtime::Handle;

use crate::config::{PipelineConfig, TableSource};
use crate::error::Error;
use crate::kafka::{InputRecord, Record};
use crate::registry::{Registry, RegistrySettings};
use crate::{scan, time};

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

    /// The letter's record key if it has one, and otherwise its Kafka key as text.
    pub(crate) fn key(
        &mut self,
        letter: &DeadLetter<'_>,
        record: &Record<'_>,
        enricher: Option<&mut Enricher>,
    ) -> Option<String> {
        let record_key = enricher.and_then(|enricher| {
            let content = self.content(letter, record)?;
            let verdict = content.verdict(enricher, time::now_ms());
            Some(verdict.hudi_answer()?.ok()?.record_key.clone())
        });
        let decoded = || Some(self.part(Part::Key, letter, record)?.row()?.to_string());
        let text = || Some(String::from_utf8_lossy(record.key()?).into_owned());
        record_key.or_else(decoded).or_else(text)
    }

    pub(crate) fn content(
        &mut self,
        letter: &DeadLetter<'_>,
        record: &Record<'_>,
    ) -> Option<Content> {
        self.part(Part::Value, letter, record)
    }

    fn part(
        &mut self,
        part: Part,
        letter: &DeadLetter<'_>,
        record: &Record<'_>,
    ) -> Option<Content> {
        if self.outage.is_some() {
            return None;
        }
        let message = record.message(letter.origin);
        let poll = || Content::of_part(part, self.settings, &message, &self.registry);
        scan::await_ready(&self.registry, REGISTRY_WAIT, poll)
            .map_err(|cause| self.outage = Some(cause))
            .ok()?
    }
}
