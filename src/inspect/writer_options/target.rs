//! Chooses the writer, and refuses one that cannot read the output.

use lakekey_core::hudi::Writer;
use tokio::runtime::Handle;

use super::json::JsonOutput;
use super::output::Output;
use super::{hudi, iceberg};
use crate::config::{ConfigFile, STREAMER_AND_TRANSACTIONS};
use crate::error::Error;
use crate::lake::Location;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TargetWriter {
    Spark,
    Streamer,
    Flink,
    Iceberg,
}

pub(crate) struct WriterOptions {
    output: Output,
    target: TargetWriter,
}

impl WriterOptions {
    /// With no `target`, the options are for the writer that `[hudi] writer` names.
    pub(crate) fn new(
        config: &ConfigFile,
        target: Option<TargetWriter>,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let rules = config.table().rules()?;
        let configured = match rules.table().writer() {
            Writer::Unnamed | Writer::Avro | Writer::Spark => TargetWriter::Spark,
            Writer::Streamer => TargetWriter::Streamer,
            Writer::Flink => TargetWriter::Flink,
        };
        let target = target.unwrap_or(configured);
        if target != configured && rules.settings().keyed.is_none() {
            return Err(Error::Usage(
            "another writer would make other keys of the original values; set [output] value = \
             \"keyed-row\", or name the writer in [hudi] writer"
                .into(),
        ));
        }
        let address = config.planned_output();
        if target == TargetWriter::Streamer && address.is_transactional {
            return Err(Error::Usage(STREAMER_AND_TRANSACTIONS.into()));
        }
        let output = Output {
            json: JsonOutput::new(config, &rules, runtime)?,
            rules,
            address,
            first_input: config.first_topic(),
            base: config
                .table()
                .planned_base
                .as_ref()
                .map(Location::canonical),
        };
        Ok(Self { output, target })
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.output.rules.warnings()
    }

    /// The `.avsc` file with which the writer reads JSON.
    pub(crate) fn schema(&self) -> Result<String, Error> {
        match &self.output.json {
            Some(json) => Ok(format!("{}\n", json.schema)),
            None => Err(Error::Usage(
                "--schema is for JSON; the schemas of Avro are in the registry".into(),
            )),
        }
    }

    /// The text of a properties file for the writer.
    pub(crate) fn properties(&self) -> Result<String, Error> {
        let output = &self.output;
        Ok(match self.target {
            TargetWriter::Spark => hudi::spark(output).escaped(),
            TargetWriter::Streamer => hudi::streamer(output)
                .and_then(|file| file.verbatim())
                .map_err(Error::Usage)?,
            TargetWriter::Flink => hudi::flink(output).escaped(),
            TargetWriter::Iceberg => iceberg::sink(output).escaped(),
        })
    }
}
