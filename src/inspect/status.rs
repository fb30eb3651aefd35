//! How one pipeline stands, from what the brokers and its table say. It asks no instance.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use lakekey_core::hudi::timeline;
use serde::Serialize;

use super::audit::open_table;
use super::context::Context;
use super::dead_letters::DeadLetterQuery;
use crate::config::{PipelineConfig, TableConfig, TableSource};
use crate::contract::ContractStore;
use crate::error::Error;
use crate::kafka::{Admin, GroupOffsets, REQUEST_TIMEOUT, Side};
use crate::pipeline::{LetterFilter, Resumption, remembered_offsets};
use crate::time;

/// The names are those of the `--json` output.
#[derive(Default, Serialize)]
pub(crate) struct Status {
    pub name: String,
    pub state: State,
    /// Why it has stopped, or why its state is unknown.
    pub reason: Option<String>,
    /// The offsets of the input that the group has not committed.
    pub lag: Option<u64>,
    /// The part of the lag that follows a producer's open transaction.
    pub behind_open_transactions: u64,
    /// The waiting dead letters, by reason.
    pub dead_letters: BTreeMap<String, u64>,
    pub last_commit: Option<String>,
    pub last_commit_age_seconds: Option<i64>,
}

#[derive(Default, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Running,
    WaitingForInput,
    /// Nothing keeps it from running.
    NotRunning,
    /// It has stopped itself, and needs `lakekey resume`.
    Stopped,
    #[default]
    Unknown,
}

impl Status {
    /// What cannot be found out is left unset, and the first failure becomes the reason.
    pub(crate) fn read(config: &PipelineConfig<TableSource>, context: &Context<'_>) -> Self {
        let mut status = Self {
            name: config.name.clone(),
            ..Self::default()
        };
        let table = config.table.read().map_err(Error::from);
        let outcomes = [
            status.read_brokers(config, table.as_ref().ok(), context),
            table.and_then(|table| status.read_table(&table)),
        ];
        if let Some(error) = outcomes.into_iter().find_map(Result::err) {
            status.reason.get_or_insert(error.to_string());
        }
        status
    }

    fn read_brokers(
        &mut self,
        config: &PipelineConfig<TableSource>,
        table: Option<&TableConfig>,
        context: &Context<'_>,
    ) -> Result<(), Error> {
        let input = &Admin::connect(&config.kafka, Side::Input, context.runtime)?;
        let output = &Admin::connect(&config.kafka, Side::Output, context.runtime)?;
        let (group, topics) = (&config.input.group, &config.input.topics);
        for topic in topics {
            if input.partitions(topic, REQUEST_TIMEOUT)?.is_none() {
                self.state = State::WaitingForInput;
                return Ok(());
            }
        }
        self.read_lag(config, input, output)?;
        let mut has_letters = false;
        if let Some(letters) = &config.dead_letter {
            has_letters = output
                .partitions(&letters.topic, REQUEST_TIMEOUT)?
                .is_some();
        }
        if input.has_members(group) {
            self.state = State::Running;
        } else if let Some(table) = table {
            let mut config = config.clone().with_table(table.clone());
            config.dead_letter.take_if(|_| !has_letters);
            self.reason = Resumption {
                config: &config,
                input,
                output,
            }
            .reason()?
            .map(|found| found.cause);
            self.state = if self.reason.is_some() {
                State::Stopped
            } else {
                State::NotRunning
            };
        }
        if has_letters {
            let query = DeadLetterQuery {
                config,
                filter: &LetterFilter::default(),
                includes_all: false,
                runtime: context.runtime,
            };
            query.for_each(|letter, _| {
                *self.dead_letters.entry(letter.reason.into()).or_default() += 1;
                ControlFlow::<()>::Continue(())
            })?;
        }
        Ok(())
    }

    fn read_lag(
        &mut self,
        config: &PipelineConfig<TableSource>,
        input: &Admin,
        output: &Admin,
    ) -> Result<(), Error> {
        let (group, topics) = (&config.input.group, &config.input.topics);
        let store = config
            .contract_topic
            .as_ref()
            .map(|topic| ContractStore::new(output, topic, group));
        let log = store
            .map(|store| store.read())
            .transpose()?
            .unwrap_or_default();
        let partitions = input.partitions_of(topics)?;
        let mut commits = remembered_offsets(&log, input, group, topics)?;
        commits.extend(GroupOffsets::unsettled(input, group)?.committed(&partitions)?);
        let starts = input.starts(&partitions, REQUEST_TIMEOUT)?;
        let ends = input.high_watermarks(&partitions, REQUEST_TIMEOUT)?;
        let stable = input.ends(&partitions, REQUEST_TIMEOUT)?;
        let mut lag = 0;
        for (partition, end) in &ends {
            let position = commits
                .get(partition)
                .map_or(0, |commit| commit.offset)
                .max(starts[partition]);
            lag += (end - position).max(0) as u64;
            self.behind_open_transactions += (end - stable[partition]).max(0) as u64;
        }
        self.lag = Some(lag);
        Ok(())
    }

    fn read_table(&mut self, config: &TableConfig) -> Result<(), Error> {
        let table = open_table(config)?;
        let instant = table.as_ref().and_then(|table| table.last_write());
        let at_ms = instant.and_then(|instant| timeline::instant_ms(instant, &config.hudi));
        self.last_commit_age_seconds = at_ms.map(|at_ms| (time::now_ms() - at_ms).max(0) / 1000);
        self.last_commit = instant.map(Into::into);
        Ok(())
    }
}
