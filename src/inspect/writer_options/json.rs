//! The schema with which a writer reads JSON output, which no registry holds.

use lakekey_core::convert::JsonTypes;
use lakekey_core::enrich::Rules;
use lakekey_core::json::Json;
use tokio::runtime::Handle;

use crate::config::ConfigFile;
use crate::error::Error;
use crate::kafka::{Admin, Side};
use crate::scan::TopicSampler;

pub(super) struct JsonOutput {
    /// The text of an `.avsc` file.
    pub schema: String,
    /// Whether the values are inside Connect's wrapper.
    pub is_wrapped: bool,
    /// Which converter's spelling of decimals, bytes and times the values have.
    pub reading: &'static str,
}

impl JsonOutput {
    /// `None` for Avro. Without `[input] schema`, it reads the input's newest records.
    pub(super) fn new(
        config: &ConfigFile,
        rules: &Rules,
        runtime: &Handle,
    ) -> Result<Option<Self>, Error> {
        let settings = rules.settings();
        let is_embedded = settings.json_types.is_none();
        let Some(reading) = rules.json_reading(is_embedded) else {
            return Ok(None);
        };
        let types = match &settings.json_types {
            Some(types) => types.clone(),
            None => embedded_types(config, runtime)?.into(),
        };
        let schema = match settings.keyed {
            Some(_) => settings.keyed_json_schema(&types).map_err(Error::Usage)?,
            None => Json::parse(types.text())
                .map_err(|error| Error::Usage(error.to_string()))?
                .to_string(),
        };
        Ok(Some(Self {
            schema,
            is_wrapped: is_embedded && settings.keyed.is_none(),
            reading,
        }))
    }
}

fn embedded_types(config: &ConfigFile, runtime: &Handle) -> Result<JsonTypes, Error> {
    let source = config.source()?;
    let sampler = TopicSampler {
        admin: &Admin::connect(&source.kafka, Side::Input, runtime)?,
        group: &config.reader_group(),
    };
    for topic in &source.topics {
        if let Some(types) = sampler
            .json(topic)?
            .embedded_types()
            .map_err(Error::Failed)?
        {
            return Ok(types);
        }
    }
    Err(Error::Usage(
        "the writer needs a schema, and the input's newest records have none; set [input] schema"
            .into(),
    ))
}
