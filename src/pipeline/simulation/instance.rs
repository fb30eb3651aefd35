//! One process: real workers, with the model standing in for the monitor and the resolver.

use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, Named, Reason, Rejection, Schemas};
use lakekey_core::framing::SchemaRef;

use super::consumer::Consumer;
use super::group::Standing;
use super::log::{INPUT, SCHEMA};
use super::producer::Producer;
use super::transactions::{Client, TRANSACTION_TIMEOUT};
use super::world::{Shared, trace};
use crate::config::{Guarantee, PipelineConfig};
use crate::error::Error;
use crate::kafka::{KafkaError, Offsets, Rebalance, SizeLimit};
use crate::pipeline::assemble::{self, Clients, Directories};
use crate::pipeline::dispatch::SchemaCache;
use crate::pipeline::input::{EndOffsets, TopicIds};
use crate::pipeline::topics::Topics;
use crate::pipeline::worker::{Phase, Worker};
use crate::pipeline::{Mode, Pipeline};
use crate::time::Backoff;

pub const DEAD_LETTERS: &str = "dlq";
pub const OUTPUT: &str = "out";
const OUTPUT_PARTITIONS: u32 = 2;
pub const LIMIT: SizeLimit = SizeLimit {
    max_message_bytes: 100_000,
    is_uncompressed: false,
};
/// How many turns a worker may take to act once its time is up.
const GRACE_TURNS: u32 = 10;

/// The enricher asks only for the schemas that it has not met.
struct Registry(Shared);

impl Schemas for Registry {
    fn lookup(&self, _: Named<'_>) -> Lookup<Arc<Schema>> {
        static PARSED: LazyLock<Arc<Schema>> =
            LazyLock::new(|| Schema::parse(SCHEMA, &[]).unwrap().into());
        if self.outage().is_none() {
            return Lookup::Ready(PARSED.clone());
        }
        self.0.borrow_mut().time += Duration::from_millis(50);
        Lookup::Pending
    }

    fn newest(&self, _: &str, _: SchemaRef) -> Option<Arc<Schema>> {
        unreachable!("the simulation reads with the writer's schema")
    }
}

impl SchemaCache for Registry {
    fn outage(&self) -> Option<String> {
        let world = self.0.borrow();
        (world.time < world.registry_down_until).then(|| "the registry is down".into())
    }

    fn has_doubts(&self) -> bool {
        false
    }

    fn foresee(&self, _: Named<'_>) {}
}

struct Thread {
    worker: Worker<Producer>,
    member: usize,
    /// When the worker could first see the revocation that it has yet to answer.
    revoked_at: Option<Duration>,
    late_turns: u32,
}

pub struct Instance {
    world: Shared,
    pub pipeline: Arc<Pipeline>,
    directories: Directories,
    threads: Vec<Thread>,
    outcome: Result<(), Error>,
    /// The end of a bounded run.
    pub ends: Offsets,
    pub frozen_until: Duration,
}

impl Instance {
    pub fn start(shared: &Shared, name: usize, config: PipelineConfig, mode: Mode) -> Self {
        let pipeline = Pipeline::new(config, mode).unwrap();
        let world = shared.borrow();
        let bounds = |p| (Clone::clone(&p), world.input.log(&p));
        let logs: Vec<_> = world.input.partitions().map(bounds).collect();
        let starts = logs.iter().map(|(p, log)| (p.clone(), log.start)).collect();
        let ends: Offsets = logs.iter().map(|(p, log)| (p.clone(), log.end())).collect();
        let directories = Directories {
            topics: Arc::new(Topics::new(Duration::ZERO, &pipeline.metrics)),
            topic_ids: Arc::new(TopicIds::new("model".into(), "group".into())),
            lags: Arc::default(),
            keyed_schemas: None,
            findings: Arc::default(),
            superseded: Arc::default(),
            end_offsets: (mode == Mode::UntilEnd)
                .then(|| Arc::new(EndOffsets::new(starts, ends.clone()))),
        };
        directories
            .topic_ids
            .confirm(INPUT, &world.input.id())
            .unwrap();
        drop(world);
        let thread = |index| {
            let member = shared.borrow_mut().group.add(&pipeline.metrics);
            let is_transactional = pipeline.config.output.guarantee == Guarantee::ExactlyOnce;
            let seed = shared.borrow_mut().random.u64(..);
            let clients = Clients {
                consumer: Consumer::new(shared, member),
                producer: Producer::new(
                    shared,
                    is_transactional.then(|| Client::new((name, index))),
                ),
                transaction_timeout: TRANSACTION_TIMEOUT,
                schemas: Box::new(Registry(shared.clone())),
                clock: Box::new(shared.clone()),
                backoff: Backoff::with_seed(seed),
                share: None,
            };
            let mut world = shared.borrow_mut();
            trace!(world, "instance {name} starts member {member} to {mode:?}");
            drop(world);
            Thread {
                worker: assemble::worker(&pipeline, index, directories.clone(), clients),
                member,
                revoked_at: None,
                late_turns: 0,
            }
        };
        Self {
            threads: (0..pipeline.config.workers).map(thread).collect(),
            world: shared.clone(),
            pipeline,
            directories,
            outcome: Ok(()),
            ends,
            frozen_until: Duration::ZERO,
        }
    }

    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.threads.iter().map(|thread| thread.member)
    }

    pub fn stop(&self) {
        self.pipeline
            .stop
            .request(self.world.borrow().now().instant);
    }

    /// Lets one of its threads do something. Gives the outcome once all workers have ended.
    pub fn step(&mut self) -> Option<Result<(), Error>> {
        let choice = self.world.borrow_mut().random.usize(..60);
        match choice {
            0 => self.monitor(),
            1..10 => self.resolve(),
            _ => self.turn(choice % self.threads.len()),
        }
        self.threads.is_empty().then(|| self.outcome.clone())
    }

    fn fail(&mut self, error: Error) {
        self.outcome = self.outcome.clone().and(Err(error));
        self.stop();
    }

    fn monitor(&mut self) {
        let world = self.world.borrow();
        if world.are_brokers_down() || self.pipeline.stop.is_requested() {
            return;
        }
        (world.deleted_topics.iter()).for_each(|topic| self.directories.topics.invalidate(topic));
        if let Some(end_offsets) = &self.directories.end_offsets {
            let end = |p| (Clone::clone(&p), world.input.log(&p).end());
            end_offsets.observe(&world.input.partitions().map(end).collect());
        }
        let identity = self.directories.topic_ids.confirm(INPUT, &world.input.id());
        drop(world);
        identity.unwrap_or_else(|error| self.fail(error));
    }

    fn resolve(&self) {
        let (world, topics) = (self.world.borrow(), &self.directories.topics);
        for topic in topics.wanted_limits() {
            let is_told = world.tells_limits && !world.are_brokers_down();
            topics.set_limit(&topic, is_told.then_some(LIMIT), world.now().instant);
        }
        let Some(topic) = topics.wanted(Duration::ZERO).into_iter().next() else {
            return;
        };
        let answer = match (world.deleted_topics.contains(&topic), &*topic) {
            _ if world.are_brokers_down() => Err(KafkaError::transient("the brokers are down")),
            (false, _) => Ok(Ok(OUTPUT_PARTITIONS)),
            (true, OUTPUT | DEAD_LETTERS) => Err(KafkaError::transient("it no longer exists")),
            (true, _) => Ok(Err(Rejection::new(
                Reason::MissingTopic,
                "it does not exist",
            ))),
        };
        topics.resolve(&topic, answer, world.now().instant);
    }

    fn turn(&mut self, index: usize) {
        self.check_promptness(index);
        let thread = &mut self.threads[index];
        let (member, before) = (thread.member, phase_name(thread.worker.phase()));
        let flow = thread.worker.turn();
        let after = phase_name(thread.worker.phase());
        let mut world = self.world.borrow_mut();
        if after != before {
            trace!(world, "member {member} is {after}");
        }
        let ControlFlow::Break(outcome) = flow else {
            return;
        };
        trace!(world, "member {member} ends with {outcome:?}");
        let state = &mut world.group.members[member];
        state.is_subscribed = false;
        let (standing, owned) = (state.standing, std::mem::take(&mut state.owned));
        if outcome.is_ok() && standing == Standing::Member {
            owned
                .iter()
                .for_each(|p| world.oracle.stopped_cleanly(member, p));
        }
        world.group.set_standing(member, Standing::Outside);
        drop(world);
        self.threads.remove(index);
        outcome.unwrap_or_else(|error| self.fail(error));
    }

    /// Whatever it waits for, a worker answers a rebalance and obeys a stop in time.
    fn check_promptness(&mut self, index: usize) {
        let (world, thread) = (&mut *self.world.borrow_mut(), &mut self.threads[index]);
        let next = world.group.members[thread.member].rebalances.front();
        if !matches!(next, Some(Rebalance::Revoke(_))) {
            thread.revoked_at = None;
        } else if thread.revoked_at.is_none() {
            thread.revoked_at = Some(world.time);
            world.revoked_in.insert(phase_name(thread.worker.phase()));
        }
        let limit = TRANSACTION_TIMEOUT.max(self.pipeline.config.output.drain_timeout);
        let slack = Duration::from_secs(1);
        let overdue = if thread
            .revoked_at
            .is_some_and(|at| world.time > at + limit + slack)
        {
            "a rebalance is not answered"
        } else if (self.pipeline.stop.deadline()).is_some_and(|at| world.now().instant > at + slack)
        {
            "a stop is not obeyed"
        } else {
            thread.late_turns = 0;
            return;
        };
        thread.late_turns += 1;
        if thread.late_turns > GRACE_TURNS {
            (world.oracle).fail(format!("stall: {overdue} by member {}", thread.member));
        }
    }

    /// Its members stay in the group until their sessions end.
    pub fn kill(self) {
        let mut world = self.world.borrow_mut();
        for member in self.members() {
            trace!(world, "member {member} is killed");
            world.group.members[member].died_at = Some(world.time);
        }
    }
}

fn phase_name(phase: Phase) -> &'static str {
    match phase {
        Phase::Starting { .. } => "Starting",
        Phase::Running => "Running",
        Phase::Draining { .. } => "Draining",
        Phase::Recovering { .. } => "Recovering",
        Phase::Done => "Done",
    }
}
