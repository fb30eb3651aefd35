//! One attempt at the checks before the first record: the topics, the contracts and the stored state.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use lakekey_core::enrich::OutputKey;

use super::monitor::{InputMonitor, OutputMonitor};
use super::open_transactions::settled_ends;
use super::pipeline::Pipeline;
use super::shared_clients::SharedClients;
use super::tracking;
use super::worker_context::WorkerContext;
use crate::contract::Terms;
use crate::contract::claims::ClaimLog;
use crate::kafka::{Admin, Delivery, KafkaError, REQUEST_TIMEOUT};
use crate::pipeline::mode::Mode;
use crate::pipeline::state::{GroupState, RestoredState, Restorer, StartCheck, StateRecorder};
use crate::pipeline::topics::checks::{self, TopicError, TopicRole};
use crate::pipeline::topics::{
    OutputContracts, Resolution, Resolver, ResolverParts, TopicDirectory,
};
use crate::pipeline::worker::carryover::Carryover;
use crate::pipeline::worker::input::{EndOffsets, TopicIds};
use crate::registry::{KeyedSchemas, OriginalSchemas, Registry};
use crate::state;

const WAIT: Duration = Duration::from_secs(3);
const CONFIG_WAIT: Duration = Duration::from_secs(1);
/// How long a worker waits for an output topic before its loop turns again.
const TOPIC_WAIT: Duration = Duration::from_millis(50);

/// Within this time every running pipeline has read the contract topic again.
const NOTICE_TIME: Duration = Duration::from_secs(7);

/// The results of the checks, in the form that the run's threads need.
pub(crate) struct Prepared {
    pub registry: Registry,
    pub context: WorkerContext,
    /// The producer's settings for the output, without a transactional id.
    pub delivery: Delivery,
    pub resolver: Resolver,
    pub input_monitor: InputMonitor,
    pub output_monitor: OutputMonitor,
    /// `None` when the contract is switched off.
    pub recorder: Option<Arc<StateRecorder>>,
    /// Set where records may be tracked.
    pub restorer: Option<state::Restorer>,
}

pub(super) struct Preflight<'a> {
    pub pipeline: &'a Pipeline,
    pub registry: &'a Registry,
    pub input: &'a Arc<Admin>,
    pub output: &'a Arc<Admin>,
    pub shared: &'a SharedClients,
}

/// What the checks have read before anything is written.
struct ClusterView {
    input_monitor: InputMonitor,
    group: GroupState,
    delivery: Delivery,
    contracts: Option<OutputContracts>,
}

impl Preflight<'_> {
    pub(super) fn run(&self) -> Result<Prepared, KafkaError> {
        let Self {
            pipeline, output, ..
        } = *self;
        let config = &pipeline.config;
        let topics = Arc::new(TopicDirectory::new(TOPIC_WAIT, &pipeline.metrics));
        let ClusterView {
            input_monitor,
            mut group,
            delivery,
            mut contracts,
        } = self.read_cluster(&topics)?;
        let mut restored = match &mut contracts {
            Some(contracts) => {
                contracts.admit(&config.output.topic, delivery.partitions)?;
                let restored = self.restore(contracts.log(), &mut group)?;
                contracts.queue(&restored.entries);
                restored
            }
            None => self.restore(&ClaimLog::default(), &mut group)?,
        };
        let originals = self.original_schemas();
        let parts = ResolverParts {
            admin: output.clone(),
            topics: topics.clone(),
            output: config.output.clone(),
            dead_letter_topic: pipeline.dead_letter_topic(),
            contracts,
            originals: originals.clone(),
            metrics: pipeline.metrics.clone(),
        };
        let resolver = Resolver::open(parts, delivery.partitions)?;
        let recorder = self.open_recorder(&resolver, &restored, &group)?;
        let mut other_groups = restored.groups_to_await.iter();
        if other_groups.any(|other| self.input.has_members(other)) {
            pipeline.stop.sleep(NOTICE_TIME);
        }
        let mut restorer = None;
        if pipeline.rules.may_track() && !pipeline.mode.is_replay() {
            let log = resolver.log().cloned().unwrap_or_default();
            let (inputs, own) = tracking::prepare(pipeline, self.shared, &log, &group)?;
            restored.carryover.tracked = Some(inputs.into());
            restorer = Some(own);
        }
        Ok(Prepared {
            restorer,
            registry: self.registry.with_originals(originals),
            recorder,
            delivery,
            resolver,
            output_monitor: self.output_monitor(&topics),
            context: self.worker_context(topics, &input_monitor, restored.carryover),
            input_monitor,
        })
    }

    /// Runs the read-only checks in parallel, because each takes many round trips.
    fn read_cluster(&self, topics: &TopicDirectory) -> Result<ClusterView, KafkaError> {
        // This request reveals an outage sooner than the checks would.
        if let Some(topic) = self.pipeline.input_topics().first() {
            self.input.partitions(topic, WAIT)?;
        }
        let span = tracing::Span::current();
        let (input, delivery, contracts) = thread::scope(|scope| {
            let delivery = scope.spawn(|| span.in_scope(|| self.check_output(topics)));
            let contracts = scope.spawn(|| span.in_scope(|| self.read_contracts()));
            (self.check_input(), join(delivery), join(contracts))
        });
        let (input_monitor, group) = input?;
        Ok(ClusterView {
            input_monitor,
            group,
            delivery: delivery?,
            contracts: contracts?,
        })
    }

    fn check_input(&self) -> Result<(InputMonitor, GroupState), KafkaError> {
        let Self {
            pipeline, input, ..
        } = *self;
        let role = match pipeline.mode {
            Mode::Replay { .. } => TopicRole::DeadLetter,
            Mode::Follow | Mode::UntilEnd => TopicRole::Input,
        };
        let topics = pipeline.input_topics();
        for topic in &topics {
            await_topic(input, role, topic)?;
        }
        let group = GroupState::read(input, &pipeline.group(), &topics)?;
        let topic_ids = TopicIds::default();
        for topic in &group.topics {
            // Brokers before Kafka 2.8 give no id. The monitor goes on asking.
            if let Some(id) = &topic.id {
                topic_ids.confirm(&topic.name, id)?;
            }
        }
        let partitions = group.partitions();
        let ends = match pipeline.mode {
            Mode::Follow => None,
            Mode::UntilEnd => Some(settled_ends(input, &partitions, &pipeline.stop)?),
            Mode::Replay { .. } => Some((input.ends(&partitions, REQUEST_TIMEOUT)?, None)),
        };
        let mut end_offsets = None;
        if let Some((ends, shortfall)) = ends {
            let mut bounds = EndOffsets::new(input.starts(&partitions, REQUEST_TIMEOUT)?, ends);
            bounds.shortfall = shortfall;
            end_offsets = Some(Arc::new(bounds));
        }
        let monitor = InputMonitor {
            admin: input.clone(),
            topics,
            topic_ids: Arc::new(topic_ids),
            lags: Arc::default(),
            end_offsets,
            metrics: pipeline.metrics.clone(),
        };
        Ok((monitor, group))
    }

    /// Checks the output and dead-letter topics, and enters what it learns in `topics`.
    fn check_output(&self, topics: &TopicDirectory) -> Result<Delivery, KafkaError> {
        let dead_letter_topic = self.pipeline.dead_letter_topic();
        let mut written = Vec::new();
        let mut partitions = None;
        if let Some(topic) = self.fixed_output() {
            partitions = Some(await_topic(self.output, TopicRole::Output, topic)?);
            written.push(topic);
        }
        if let Some(topic) = &dead_letter_topic {
            let count = await_topic(self.output, TopicRole::DeadLetter, topic)?;
            topics.resolve(topic, Resolution::Ready(count), Instant::now());
            written.push(topic);
        }
        let configs = checks::visible_configs(self.output, &written, CONFIG_WAIT);
        checks::refuse_compacted(&configs)?;
        topics.set_limits(&written, &configs);
        Ok(Delivery {
            transactional_id: None,
            max_batch_bytes: checks::max_batch_bytes(configs.values()),
            partitions,
            may_repeat: false,
        })
    }

    /// The output topic, unless it is a template.
    fn fixed_output(&self) -> Option<&str> {
        match self.pipeline.rules.settings().template {
            None => Some(&self.pipeline.config.output.topic),
            Some(_) => None,
        }
    }

    fn read_contracts(&self) -> Result<Option<OutputContracts>, KafkaError> {
        let Pipeline { config, rules, .. } = self.pipeline;
        let Some(topic) = &config.contract_topic else {
            return Ok(None);
        };
        let terms = Terms::new(rules, &config.output.topic);
        OutputContracts::open(self.output.clone(), topic, &config.input.group, terms).map(Some)
    }

    fn start_check<'s>(&'s self, log: &'s ClaimLog) -> StartCheck<'s> {
        StartCheck {
            config: &self.pipeline.config,
            input: self.input,
            output: self.output,
            log,
        }
    }

    /// Fails if the stored state forbids the run, and otherwise restores it.
    fn restore(&self, log: &ClaimLog, group: &mut GroupState) -> Result<RestoredState, KafkaError> {
        let check = self.start_check(log);
        check.admit(group)?;
        let restorer = Restorer {
            check,
            rules: &self.pipeline.rules,
            registry: self.registry,
            input: self.input,
        };
        restorer.restore(group)
    }

    /// Fails if a racing instance has stored its state first. `None` if the contract is off.
    fn open_recorder(
        &self,
        resolver: &Resolver,
        restored: &RestoredState,
        group: &GroupState,
    ) -> Result<Option<Arc<StateRecorder>>, KafkaError> {
        let config = &self.pipeline.config;
        let (Some(log), Some(topic)) = (resolver.log(), &config.contract_topic) else {
            return Ok(None);
        };
        restored.confirm(self.start_check(log))?;
        let admins = [self.input, self.output];
        let recorder = StateRecorder::new(config, group, topic, admins, &restored.carryover, log)?;
        Ok(Some(Arc::new(recorder)))
    }

    fn original_schemas(&self) -> Option<OriginalSchemas> {
        let settings = self.pipeline.rules.settings();
        if settings.keyed.is_some() {
            return None;
        }
        let has_keys = settings.key == OutputKey::Original;
        OriginalSchemas::new(self.registry, &self.pipeline.config.input.topics, has_keys)
    }

    fn output_monitor(&self, topics: &Arc<TopicDirectory>) -> OutputMonitor {
        OutputMonitor {
            admin: self.output.clone(),
            topics: topics.clone(),
            output: self
                .fixed_output()
                .and_then(|topic| topics.ready().remove_entry(topic)),
            dead_letter_topic: self.pipeline.dead_letter_topic(),
            missed: BTreeSet::new(),
        }
    }

    fn worker_context(
        &self,
        topics: Arc<TopicDirectory>,
        monitor: &InputMonitor,
        carryover: Carryover,
    ) -> WorkerContext {
        let Pipeline { config, rules, .. } = self.pipeline;
        let form = rules
            .settings()
            .keyed_form()
            .filter(|_| !rules.settings().is_json());
        WorkerContext {
            topics,
            topic_ids: monitor.topic_ids.clone(),
            lags: monitor.lags.clone(),
            end_offsets: monitor.end_offsets.clone(),
            keyed_schemas: form
                .map(|form| KeyedSchemas::new(self.registry, form, &config.input.topics)),
            superseded: Arc::default(),
            carryover,
            findings: Arc::default(),
        }
    }
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The topic's partition count. Retries, since a new topic takes a moment to reach every broker.
fn await_topic(admin: &Admin, role: TopicRole, topic: &str) -> Result<u32, TopicError> {
    let mut tries = 1;
    loop {
        match checks::require_topic(admin, role, topic, WAIT) {
            Err(TopicError::Missing { .. }) if tries < 5 => tries += 1,
            outcome => return outcome,
        }
        thread::sleep(Duration::from_millis(200));
    }
}
