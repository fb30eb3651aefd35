//! A topic's oldest and newest events, and what they show of the table that they come from.

use std::collections::BTreeSet;

use lakekey_core::enrich::{Content, Enricher, Message, Rules, Unwrap};
use lakekey_core::json::Json;
use tokio::runtime::Handle;

use super::draft::ConfigDraft;
use super::options::key_by_offset;
use crate::error::Error;
use crate::inspect::connector::Connector;
use crate::kafka::{Admin, REQUEST_TIMEOUT, Scan, Side};
use crate::registry::Registry;
use crate::scan::{Extent, TopicSampler, await_ready};

const EXTENT: i64 = 500;
const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct EventSample {
    /// Each value with its Kafka key.
    pub events: Vec<(Option<Vec<u8>>, Content)>,
    /// The fields of the newest Kafka key that has named ones.
    pub key_fields: Option<Vec<String>>,
    /// At most how many records the topic holds.
    pub records: u64,
    /// Whether lakekey wrote them.
    is_output: bool,
    is_envelope: bool,
}

impl EventSample {
    /// `draft` must say how the topic is read.
    pub(super) fn read(draft: &ConfigDraft, topic: &str, runtime: &Handle) -> Result<Self, Error> {
        let mut keyless = draft.clone();
        key_by_offset(&mut keyless);
        let config = keyless.load()?;
        let rules = config.table().rules()?;
        let source = config.source()?;
        let registry = Registry::new(&source.registry, runtime.clone()).map_err(Error::Usage)?;
        let admin = &Admin::connect(&source.kafka, Side::Input, runtime)?;
        let group = &config.reader_group();
        let mut sample = Self {
            records: Scan::of_topics(admin, &source.topics, group)?.expected(),
            is_envelope: rules.settings().unwrap == Unwrap::Debezium,
            ..Self::default()
        };
        let extents = match sample.records > 2 * EXTENT as u64 {
            true => &[Extent::Oldest(EXTENT), Extent::Newest(EXTENT)][..],
            false => &[Extent::All],
        };
        let mut enricher = Enricher::new(rules.clone());
        let mut outcome = Ok(());
        for extent in extents {
            let mut bytes = 0;
            TopicSampler { admin, group }.messages(topic, *extent, |message| {
                if outcome.is_ok() && bytes < MAX_BYTES {
                    bytes += message.value.map_or(0, <[u8]>::len);
                    outcome = sample.add(&rules, &mut enricher, &registry, message);
                }
            })?;
        }
        outcome.map(|()| sample).map_err(Error::Failed)
    }

    fn add(
        &mut self,
        rules: &Rules,
        enricher: &mut Enricher,
        registry: &Registry,
        message: &Message<'_>,
    ) -> Result<(), String> {
        let settings = rules.settings();
        self.is_output |= message.headers.last(&settings.record_key_header).is_some();
        let message = &settings.normalized(message);
        let content = await_ready(registry, REQUEST_TIMEOUT, || {
            Content::of(settings, message, registry)
        })?;
        let names = await_ready(registry, REQUEST_TIMEOUT, || {
            enricher.key_fields(message, registry)
        })?;
        self.key_fields = names
            .filter(|names| !names.is_empty())
            .or(self.key_fields.take());
        self.events
            .extend(content.map(|content| (message.key.map(Vec::from), content)));
        Ok(())
    }

    /// Each decoded value with its Kafka key.
    fn values(&self) -> impl DoubleEndedIterator<Item = (Option<&[u8]>, Json<'_>)> {
        self.events
            .iter()
            .filter_map(|(key, content)| Some((key.as_deref(), content.row()?)))
    }

    /// Each row that an event writes, with its Kafka key, and the row before it if that is given.
    pub(super) fn rows(
        &self,
    ) -> impl DoubleEndedIterator<Item = (Option<&[u8]>, Json<'_>, Option<Json<'_>>)> {
        self.values()
            .filter_map(|(key, value)| match self.is_envelope {
                true => {
                    let image = |name| {
                        value
                            .get(name)
                            .filter(|row| matches!(row, Json::Object(_)))
                            .cloned()
                    };
                    Some((key, image("after")?, image("before")))
                }
                false => Some((key, value, None)),
            })
    }

    /// The columns of the newest row.
    pub(super) fn columns(&self) -> Vec<String> {
        let newest = self.rows().next_back();
        newest.map_or_else(Vec::new, |(_, row, _)| {
            row.member_names().map(Into::into).collect()
        })
    }

    /// `None` unless Debezium wrote the events.
    pub(super) fn connector(&self) -> Option<Connector> {
        let (_, value) = self.values().next_back()?;
        let name = value
            .get("source")
            .and_then(|source| source.get("connector")?.as_str());
        let is_flattened = !self.is_envelope
            && ["__deleted", "__op"]
                .iter()
                .any(|name| value.get(name).is_some());
        (self.is_envelope || is_flattened).then(|| Connector {
            name: name.unwrap_or_default().into(),
            is_json: matches!(self.events[0].1, Content::Json(_)),
            is_flattened,
        })
    }

    /// What the topic is, if it holds no table's rows.
    pub(super) fn other_purpose(&self) -> Option<&'static str> {
        let (_, value) = self.values().next_back()?;
        let names: BTreeSet<_> = value.member_names().collect();
        let has = |all: &[&str]| all.iter().all(|name| names.contains(name));
        Some(match () {
            _ if self.is_output => "it is lakekey's own output",
            _ if names.len() == 1 && has(&["ts_ms"]) => "it holds heartbeats",
            _ if has(&["status", "id", "event_count", "data_collections"]) => {
                "it holds transaction markers"
            }
            _ if has(&["source", "ddl"]) || has(&["source", "tableChanges"]) => {
                "it holds the schema's history"
            }
            _ if has(&["op", "source", "message"]) && !has(&["after"]) => {
                "it holds logical messages"
            }
            _ if self.is_envelope && value.get("after").and_then(Json::as_str).is_some() => {
                "its rows are documents in text, which have no columns"
            }
            _ => return None,
        })
    }
}
