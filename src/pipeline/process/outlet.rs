//! Writes a repair's rows to a pipeline's output, as its workers would, while those are paused.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::task::Poll;

use lakekey_core::enrich::{Encoder, KeyState, KeyedHead, Message, NamedSchema, OutputRow};
use lakekey_core::framing::Part;
use tokio::runtime::Handle;

use super::pipeline::Pipeline;
use super::shared_clients::SharedClients;
use super::tracking;
use crate::config::PipelineConfig;
use crate::contract::claims::ClaimLog;
use crate::contract::{Contract, ContractStore, Terms};
use crate::error::Error;
use crate::kafka::{Admin, Appender, Delivery, Partition, Producer, REQUEST_TIMEOUT, Side};
use crate::pipeline::mode::Mode;
use crate::pipeline::replay::pause::KnownPause;
use crate::pipeline::replay::states::{StateAccess, StateChanges};
use crate::pipeline::state::{GroupState, ReplayPause};
use crate::pipeline::topics::checks::{self, TopicRole};
use crate::registry::{KeyedSchemas, Registry};
use crate::scan::await_ready;
use crate::state::StateTopic;
use crate::time::now_ms;

pub(crate) struct Outlet<'a> {
    pipeline: &'a Pipeline,
    shared: &'a SharedClients,
    admins: [&'a Admin; 2],
    pause: &'a KnownPause,
    log: ClaimLog,
    registry: Registry,
    keyed_schemas: Option<KeyedSchemas>,
    encoder: Encoder,
    /// Each output topic, with the partition count that its routing is pinned to.
    topics: HashMap<String, (Appender, u32)>,
}

/// The state of a key whose row a repair is about to write.
pub(crate) struct RepairedState {
    pub record_key: String,
    /// `None` if the input no longer has an event of the key.
    pub partition: Option<Partition>,
    pub state: Vec<u8>,
}

impl Outlet<'_> {
    /// Pauses the pipeline for as long as `work` runs.
    pub(crate) fn with<T>(
        config: PipelineConfig,
        runtime: &Handle,
        work: impl FnOnce(&mut Outlet<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let pipeline = &*Pipeline::new(config, Mode::UntilEnd)?;
        let Pipeline { config, rules, .. } = pipeline;
        let shared = &SharedClients::new(runtime);
        let [input, output]: [Arc<Admin>; 2] = [
            shared.admin(&config.kafka, Side::Input)?,
            shared.admin(&config.kafka, Side::Output)?,
        ];
        let group = &config.input.group;
        let store = || {
            Some(ContractStore::new(
                &output,
                config.contract_topic.as_ref()?,
                group,
            ))
        };
        let registry = shared.registry(&config.registry)?;
        let form = rules
            .settings()
            .keyed_form()
            .filter(|_| !rules.settings().is_json());
        let paused = |pause: &KnownPause| {
            work(&mut Outlet {
                log: store()
                    .map(|store| store.read())
                    .transpose()?
                    .unwrap_or_default(),
                keyed_schemas: form
                    .map(|form| KeyedSchemas::new(&registry, form, &config.input.topics)),
                encoder: Encoder::new(rules),
                admins: [&input, &output],
                topics: HashMap::new(),
                registry,
                pipeline,
                shared,
                pause,
            })
        };
        match store() {
            Some(store) => ReplayPause::during(config, store, &input, &pipeline.stop, paused),
            None if input.has_members(group) => Err(Error::Failed(
                "without the contract topic a repair cannot pause the pipeline; stop it first"
                    .into(),
            )),
            None => paused(&KnownPause::default()),
        }
    }

    /// Tells tracking where these rows will be, so that their later events find them.
    pub(crate) fn store_states(&self, repaired: &[RepairedState]) -> Result<(), Error> {
        let Pipeline { config, rules, .. } = self.pipeline;
        let [input, output] = self.admins;
        if repaired.is_empty()
            || !rules.may_track()
            || StateTopic::find(output, &config.tracking.topic)?.is_none()
        {
            return Ok(());
        }
        let group = GroupState::read(input, &config.input.group, &config.input.topics)?;
        let (inputs, restorer) = tracking::prepare(self.pipeline, self.shared, &self.log, &group)?;
        let access = StateAccess {
            inputs: &inputs,
            restorer: &restorer,
            pipeline_commits: group.commits(),
            output,
            stop: &self.pipeline.stop,
        };
        let states = access.restore(&BTreeSet::from_iter(group.partitions()))?;
        let mut changes = StateChanges::new();
        for row in repaired {
            let key = row.record_key.as_bytes();
            let mut found = Vec::new();
            for (partition, restored) in &states {
                let mut present = Vec::new();
                let is_own = restored
                    .store
                    .get(key, &mut present)
                    .map_err(|e| Error::Failed(e.0))?;
                if !is_own {
                    restored
                        .store
                        .seeded(key, &mut present)
                        .map_err(|e| Error::Failed(e.0))?;
                }
                found.push((
                    partition,
                    is_own || row.partition.as_ref() == Some(partition),
                    present,
                ));
            }
            // If no partition has had the key, any may be the one to get it.
            let has_home = found.iter().any(|(_, is_home, _)| *is_home);
            for (partition, _, present) in
                found.iter().filter(|(_, is_home, _)| *is_home || !has_home)
            {
                let mut next = Vec::new();
                if let Some(state) = KeyState::decode(&row.state) {
                    state
                        .after_repair(KeyState::decode(present))
                        .encode(&mut next);
                    changes
                        .entry((*partition).clone())
                        .or_default()
                        .insert(row.record_key.clone(), next);
                }
            }
        }
        self.require_pause()?;
        Ok(access.store(&states, &changes)?)
    }

    /// Queues the row of `message`. `offset` is for a keyed row's field.
    pub(crate) fn send(
        &mut self,
        message: &Message<'_>,
        row: OutputRow<'_>,
        offset: i64,
    ) -> Result<(), Error> {
        self.require_pause()?;
        let Pipeline { config, rules, .. } = self.pipeline;
        let path = row.keys().map_or("", |keys| &keys.partition_path);
        let topic = rules
            .template_topic(path)
            .unwrap_or_else(|| config.output.topic.clone());
        let mut head = row
            .input_schema()
            .map(|schema| KeyedHead { schema, offset });
        if let (Some(head), Some(schemas)) = (&mut head, &self.keyed_schemas) {
            let writer = NamedSchema {
                id: head.schema,
                topic: message.origin.topic,
                part: Part::Value,
            };
            let poll = || {
                schemas
                    .lookup(&topic, writer)
                    .map_or(Poll::Pending, Poll::Ready)
            };
            let registered = await_ready(&self.registry, REQUEST_TIMEOUT, poll);
            head.schema = registered.flatten().map_err(Error::Failed)?;
        }
        let (appender, partitions) = match self.topics.entry(topic) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => {
                let opened = open(self.pipeline, self.admins[1], &self.log, new.key())?;
                new.insert(opened)
            }
        };
        let mut record = self
            .encoder
            .output(message, row, *partitions, head, now_ms());
        record.timestamp_ms = None;
        // A worker's record would inherit the header that names its schema.
        let names = rules.settings().framing.value_headers().iter();
        let inherited = names.filter_map(|name| Some((*name, message.headers.last(name)?)));
        let free = record
            .added_headers
            .iter_mut()
            .filter(|header| header.is_none());
        for (slot, header) in free.zip(inherited).filter(|_| head.is_none()) {
            *slot = Some(header);
        }
        Ok(appender.send(&record)?)
    }

    /// Returns once every row so far is acknowledged.
    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        for (appender, _) in self.topics.values_mut() {
            appender.flush(None)?;
        }
        Ok(())
    }

    fn require_pause(&self) -> Result<(), Error> {
        match self.pause.has_lapsed(now_ms()) {
            true => Err(Error::Failed(
                "the pipeline's pause has run out; run the repair again".into(),
            )),
            false => Ok(()),
        }
    }
}

fn open(
    pipeline: &Pipeline,
    admin: &Admin,
    log: &ClaimLog,
    topic: &str,
) -> Result<(Appender, u32), Error> {
    let mut partitions = checks::require_topic(admin, TopicRole::Output, topic, REQUEST_TIMEOUT)?;
    if let Some(stored) = log.get::<Contract>(topic)? {
        let terms = Terms::new(&pipeline.rules, &pipeline.config.output.topic);
        stored.admit(&terms.contract(topic, Some(partitions)))?;
        partitions = stored.partitions.unwrap_or(partitions);
    }
    let configs = checks::visible_configs(admin, &[topic], REQUEST_TIMEOUT);
    let delivery = Delivery {
        max_batch_bytes: checks::max_batch_bytes(configs.values()),
        ..Delivery::default()
    };
    let producer = Producer::new(admin.settings(), delivery)?;
    Ok((Appender::new(producer, topic, REQUEST_TIMEOUT), partitions))
}
