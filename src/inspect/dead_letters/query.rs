//! Reads a pipeline's dead letters without replaying them.

use std::ops::ControlFlow;

use lakekey_core::enrich::dead_letter::{self, DeadLetter};
use tokio::runtime::Handle;

use crate::config::{PipelineConfig, TableSource};
use crate::contract::ContractStore;
use crate::error::Error;
use crate::kafka::{Admin, Record, Scan, Side};
use crate::pipeline::{LetterFilter, Unreplayed, remembered_offsets};

/// Selects some of a pipeline's dead letters.
pub(crate) struct DeadLetterQuery<'a> {
    pub config: &'a PipelineConfig<TableSource>,
    pub filter: &'a LetterFilter,
    /// Whether to include replayed dead letters, and those of other pipelines' inputs.
    pub includes_all: bool,
    pub runtime: &'a Handle,
}

/// The pipeline's dead-letter topic, or a usage error if it has none.
pub(crate) fn topic(config: &PipelineConfig<TableSource>) -> Result<&str, Error> {
    match &config.dead_letter {
        Some(dead_letter) => Ok(&dead_letter.topic),
        None => Err(Error::Usage(
            "the configuration has no [dead_letter] table".into(),
        )),
    }
}

impl DeadLetterQuery<'_> {
    /// Visits each selected dead letter with its Kafka record, until `visit` breaks.
    pub(crate) fn for_each<B>(
        &self,
        mut visit: impl FnMut(DeadLetter<'_>, &Record<'_>) -> ControlFlow<B>,
    ) -> Result<Option<B>, Error> {
        let config = self.config;
        let topics = [topic(config)?.to_owned()];
        let admin = Admin::connect(&config.kafka, Side::Output, self.runtime)?;
        let group = dead_letter::replay_group(&config.input.group);
        let mut scan = Scan::of_topics(&admin, &topics, &group)?;
        let mut unreplayed = None;
        if !self.includes_all {
            let log = match &config.contract_topic {
                Some(topic) => ContractStore::new(&admin, topic, &group).read()?,
                None => Default::default(),
            };
            let remembered = remembered_offsets(&log, &admin, &group, &topics)?;
            unreplayed = Some(Unreplayed::narrow(
                &mut scan,
                &config.input.topics,
                remembered,
            )?);
        }
        Ok(scan.for_each(|record| {
            let letter = match &unreplayed {
                Some(unreplayed) => unreplayed.letter(&record),
                None => DeadLetter::read(&record),
            };
            match letter {
                Some(letter) if self.filter.selects(&letter) => visit(letter, &record),
                _ => ControlFlow::Continue(()),
            }
        })?)
    }
}
