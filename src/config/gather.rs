//! Builds the parts from the file's tables, filling in defaults and noting what is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use lakekey_core::avro::files::{self, FileError};
use lakekey_core::enrich::{self, Policy, ReaderSchema};
use lakekey_core::framing::{Apicurio, Framing};
use lakekey_core::table::hudi::KeyedFields;

use super::de::Deferred;
use super::expand::label;
use super::file::{self, File, Properties};
use super::values::{FieldName, OutputValue, RegistryKind, Switch};
use super::{DeadLetterConfig, InputConfig, OutputConfig, PlannedOutput, Start};
use crate::error::Error;
use crate::{kafka, registry};

/// `[input] reader_schema`, with the file that it names read in.
pub(super) fn reader_schema(input: &file::Input, folder: &Path) -> Result<ReaderSchema, String> {
    let path = match input.reader_schema.as_deref() {
        None | Some("" | "writer") => return Ok(ReaderSchema::Writer),
        Some("latest") => return Ok(ReaderSchema::Latest),
        Some(path) => folder.join(path),
    };
    let file = std::fs::File::open(&path).map_err(FileError::from);
    (file.and_then(files::read_schema).map(ReaderSchema::Fixed)).map_err(|error| {
        format!(
            "`reader_schema` in [input] must be writer, latest or the path of an .avsc file: {}: {error}",
            path.display()
        )
    })
}

/// An empty string, as `${VAR:-}` gives, stands for none.
pub(super) fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn keyed_fields(output: &file::Output) -> KeyedFields {
    let name = |given: &Option<FieldName>, default| given.clone().map_or(default, |name| name.0);
    let default = KeyedFields::default();
    KeyedFields {
        key: name(&output.key_field, default.key),
        path: name(&output.path_field, default.path),
        offset: name(&output.offset_field, default.offset),
    }
}

/// Reads the settings that one command needs, so that all it lacks can be named at once.
pub(super) struct Gather<'a> {
    file: &'a File,
    folder: &'a Path,
    missing: Vec<String>,
}

impl<'a> Gather<'a> {
    pub(super) fn new(file: &'a File, folder: &'a Path) -> Self {
        Self {
            file,
            folder,
            missing: Vec::new(),
        }
    }

    /// The part, unless a setting that was read for it is missing.
    pub(super) fn finish<T>(self, part: Option<T>) -> Result<T, Error> {
        (part.filter(|_| self.missing.is_empty()))
            .ok_or_else(|| Error::Usage(self.missing.join("\n")))
    }

    pub(super) fn get<T: Clone>(&mut self, setting: &Deferred<T>) -> Option<T> {
        match setting {
            Deferred::Set(value) => return Some(value.clone()),
            Deferred::Unset(message) if !self.missing.contains(message) => {
                self.missing.push(message.clone());
            }
            Deferred::Unset(_) | Deferred::Absent => {}
        }
        None
    }

    pub(super) fn text(&mut self, setting: &Deferred<String>) -> Option<String> {
        filled(self.get(setting))
    }

    fn path(&mut self, setting: &Deferred<String>) -> Option<PathBuf> {
        self.text(setting).map(|path| self.folder.join(path))
    }

    fn lacks(&mut self, path @ [_, key]: [&str; 2], example: &str) {
        let label = label(&path);
        (self.missing).push(format!("{label} is required, such as {key} = {example}"));
    }

    fn required<T: Clone>(
        &mut self,
        setting: &Deferred<T>,
        path: [&str; 2],
        example: &str,
    ) -> Option<T> {
        if matches!(setting, Deferred::Absent) {
            self.lacks(path, example);
        }
        self.get(setting)
    }

    fn required_list<T: Clone>(
        &mut self,
        items: &[Deferred<T>],
        path: [&str; 2],
        example: &str,
    ) -> Option<Vec<T>> {
        if items.is_empty() {
            self.lacks(path, example);
        }
        let values: Vec<_> = items.iter().filter_map(|item| self.get(item)).collect();
        (!values.is_empty()).then_some(values)
    }

    pub(super) fn properties(&mut self, properties: &Properties) -> BTreeMap<String, String> {
        let resolve = |(name, value): (&String, _)| {
            let mut value: String = self.get(value)?;
            if name.ends_with(".location") && !matches!(value.as_str(), "" | "probe") {
                value = self.folder.join(value).to_string_lossy().into_owned();
            }
            Some((name.clone(), value))
        };
        properties.iter().filter_map(resolve).collect()
    }

    pub(super) fn kafka(&mut self) -> kafka::Settings {
        kafka::Settings {
            common: self.properties(&self.file.kafka),
            consumer: self.properties(&self.file.input.kafka),
            producer: self.properties(&self.file.output.kafka),
        }
    }

    pub(super) fn input_topics(&mut self) -> Option<Vec<String>> {
        let topics =
            self.required_list(&self.file.input.topics, ["input", "topics"], "[\"orders\"]")?;
        let distinct: BTreeSet<_> = topics.into_iter().map(|topic| topic.0).collect();
        Some(distinct.into_iter().collect())
    }

    pub(super) fn group(&mut self) -> Option<String> {
        let group = match &self.file.input.group {
            Deferred::Set(name) if name.is_empty() => &Deferred::Absent,
            group => group,
        };
        self.required(group, ["input", "group"], "\"lakekey-orders\"")
    }

    pub(super) fn start(&mut self) -> Result<Start, String> {
        let texts = self
            .file
            .input
            .start
            .iter()
            .filter_map(|text| self.get(text));
        let texts: Vec<_> = texts.collect();
        // An unset variable must not pass for a topic or a checkpoint that is left out.
        let mut given = Self::new(self.file, self.folder);
        let topics = given.input_topics();
        let is_whole = texts.len() == self.file.input.start.len();
        Start::parse(
            &texts,
            given.finish(topics).ok().filter(|_| is_whole).as_deref(),
        )
    }

    pub(super) fn input(&mut self) -> Option<InputConfig> {
        let (topics, group) = (self.input_topics(), self.group());
        Some(InputConfig {
            on_lost_offsets: (self.get(&self.file.input.on_lost_offsets)).unwrap_or_default(),
            start: self.start().ok()?,
            topics: topics?,
            group: group?,
        })
    }

    pub(super) fn framing(&mut self) -> Framing {
        let table = &self.file.registry;
        match self.get(&table.kind).unwrap_or_default() {
            RegistryKind::Confluent => Framing::Confluent,
            RegistryKind::Apicurio => Framing::Apicurio(Apicurio {
                use_id: self.get(&table.use_id).unwrap_or_default(),
                id_bytes: self.get(&table.id_bytes).unwrap_or_default(),
            }),
            RegistryKind::Glue => Framing::Glue,
        }
    }

    pub(super) fn registry(&mut self) -> Option<registry::Settings> {
        let table = &self.file.registry;
        let example = "\"http://localhost:8081\"";
        let framing = self.framing();
        let urls = match framing {
            Framing::Glue => Some(table.url.iter().filter_map(|url| self.text(url)).collect()),
            _ => self.required_list(&table.url, ["registry", "url"], example),
        };
        Some(registry::Settings {
            framing,
            oauth: registry::OAuthSettings {
                token_url: self.text(&table.oauth_token_url),
                client_id: self.text(&table.oauth_client_id),
                client_secret: self.text(&table.oauth_client_secret),
                scope: self.text(&table.oauth_scope),
            },
            logical_cluster: self.text(&table.logical_cluster),
            identity_pool_id: self.text(&table.identity_pool_id),
            not_found_grace: self.get(&table.not_found_grace).map(|span| span.0),
            group_id: self.text(&table.group_id),
            region: self.text(&table.region),
            registry_name: self.text(&table.registry_name),
            username: self.text(&table.username),
            password: self.text(&table.password),
            bearer_token: self.text(&table.bearer_token),
            ca_file: self.path(&table.ca_file),
            cert_file: self.path(&table.cert_file),
            key_file: self.path(&table.key_file),
            timeout: self.get(&table.timeout).map(|span| span.0),
            urls: urls?,
        })
    }

    /// All but the reader schema, which takes a file.
    pub(super) fn enrich(&mut self) -> enrich::Settings {
        let (input, output) = (&self.file.input, &self.file.output);
        let timestamps = &self.file.timestamps;
        let default = enrich::Settings::default();
        let millis = |span: Duration| span.as_millis().try_into().unwrap_or(i64::MAX);
        enrich::Settings {
            framing: self.framing(),
            unwrap: input.unwrap,
            reader_schema: default.reader_schema,
            tombstones: self.get(&input.tombstones).unwrap_or_default(),
            earliest_ms: (timestamps.earliest.as_ref()).map_or(default.earliest_ms, |ms| ms.0),
            max_ahead_ms: (timestamps.max_ahead.as_ref())
                .map_or(default.max_ahead_ms, |span| millis(span.0)),
            policy: Policy {
                on_bad: timestamps.on_bad,
                unsafe_paths: self.get(&output.unsafe_paths).unwrap_or_default(),
                null_partition: self.get(&output.null_partition).unwrap_or_default(),
                null_in_array: self.get(&output.null_in_array).unwrap_or_default(),
            },
            routing: output.routing.routing(),
            spread: output.spread.map_or(default.spread, |count| count.0),
            template: self.get(&output.topic).and_then(|topic| topic.template),
            key: self.get(&output.key).unwrap_or_default(),
            keyed: (output.value == OutputValue::KeyedRow).then(|| keyed_fields(output)),
            timestamp: self.get(&output.timestamp).unwrap_or_default(),
            record_key_header: (self.get(&output.record_key_header))
                .map_or(default.record_key_header, |name| name.0),
            partition_path_header: (self.get(&output.partition_path_header))
                .map_or(default.partition_path_header, |name| name.0),
        }
    }

    pub(super) fn output(&mut self) -> Option<OutputConfig> {
        let table = &self.file.output;
        let topic = self.required(&table.topic, ["output", "topic"], "\"orders.keyed\"");
        let planned = self.planned_output();
        Some(OutputConfig {
            guarantee: self.get(&table.guarantee).unwrap_or_default(),
            max_topics: planned.max_topics,
            missing_topic: self.get(&table.missing_topic).unwrap_or_default(),
            new_topic_partitions: planned.new_topic_partitions,
            instance_id: self.text(&table.instance_id),
            commit_interval: (self.get(&table.commit_interval))
                .map_or(Duration::from_secs(1), |span| span.0),
            drain_timeout: (self.get(&table.drain_timeout))
                .map_or(Duration::from_secs(25), |span| span.0),
            topic: topic?.text,
        })
    }

    pub(super) fn planned_output(&mut self) -> PlannedOutput {
        let table = &self.file.output;
        let topic = self.get(&table.topic);
        PlannedOutput {
            topic: (topic.filter(|topic| topic.template.is_none())).map(|topic| topic.text),
            max_topics: (self.get(&table.max_topics)).map_or(100, |count| count.0 as usize),
            new_topic_partitions: self.get(&table.new_topic_partitions).map(|count| count.0),
            contract_topic: self.contract_topic(),
        }
    }

    pub(super) fn dead_letter(&mut self) -> Option<DeadLetterConfig> {
        let table = self.file.dead_letter.as_ref()?;
        let topic = self.required(&table.topic, ["dead_letter", "topic"], "\"orders.dlq\"");
        Some(DeadLetterConfig {
            max_share: self.get(&table.max_share).map(|share| share.0),
            window: self.get(&table.window).map_or(1000, |count| count.0),
            max_consecutive: self.get(&table.max_consecutive).map(|count| count.0),
            topic: topic?.0,
        })
    }

    pub(super) fn contract_topic(&mut self) -> Option<String> {
        let table = &self.file.contract;
        let topic = (self.get(&table.topic)).map_or("_lakekey_contracts".into(), |name| name.0);
        match self.get(&table.enabled).unwrap_or_default() {
            Switch::On => Some(topic),
            Switch::Off => None,
        }
    }
}
