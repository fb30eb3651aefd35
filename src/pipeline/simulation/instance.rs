//! One process: real workers, with a model of the monitor and of the resolver.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use lakekey_core::enrich::{Reason, Rejection};

use super::clients::consumer::Consumer;
use super::clients::producer::Producer;
use super::clients::registry::MockRegistry;
use super::clients::restorer::MockRestorer;
use super::model::group::{Membership, SESSION_TIMEOUT};
use super::model::input::INPUT;
use super::model::output::{DEAD_LETTERS, LIMIT, OUTPUT, OUTPUT_PARTITIONS};
use super::model::state::STATE_TOPIC;
use super::model::transactions::{TRANSACTION_TIMEOUT, TransactionClient, TransactionalId};
use super::model::world::{SharedWorld, World, trace};
use crate::config::{Guarantee, PipelineConfig};
use crate::error::Error;
use crate::kafka::{KafkaError, Offsets, Rebalance};
use crate::pipeline::mode::Mode;
use crate::pipeline::process::Pipeline;
use crate::pipeline::process::assemble::{self, Clients};
use crate::pipeline::process::worker_context::WorkerContext;
use crate::pipeline::topics::{Resolution, TopicDirectory};
use crate::pipeline::tracked_inputs::{TrackedInput, TrackedInputs};
use crate::pipeline::worker::carryover::Carryover;
use crate::pipeline::worker::event_loop::{Phase, Worker};
use crate::pipeline::worker::input::{EndOffsets, Unread};
use crate::time::Backoff;

/// How many turns a worker may take to act once its time is up.
const GRACE_TURNS: u32 = 10;

struct WorkerThread {
    worker: Worker<Producer>,
    member: usize,
    /// When the worker could first see the revocation that it has yet to answer.
    revoked_at: Option<Duration>,
    late_turns: u32,
}

impl WorkerThread {
    fn start(
        shared: &SharedWorld,
        pipeline: &Pipeline,
        context: &WorkerContext,
        (name, index): TransactionalId,
    ) -> Self {
        let mut world = shared.borrow_mut();
        let member = world.group.add(&pipeline.metrics);
        let seed = world.random.u64(..);
        trace!(
            world,
            "instance {name} starts member {member} to {:?}", pipeline.mode
        );
        drop(world);
        let is_transactional = pipeline.config.output.guarantee == Guarantee::ExactlyOnce;
        let transactions = is_transactional.then(|| TransactionClient::new((name, index)));
        let clients = Clients {
            consumer: Consumer::new(shared, member),
            producer: Producer::new(shared, member, transactions),
            transaction_timeout: TRANSACTION_TIMEOUT,
            safe_session: SESSION_TIMEOUT - Duration::from_millis(300),
            schemas: Box::new(MockRegistry(shared.clone())),
            restorer: Some(Box::new(MockRestorer {
                world: shared.clone(),
                instance: name,
            })),
            clock: Box::new(shared.clone()),
            backoff: Backoff::with_seed(seed),
            share: None,
        };
        Self {
            worker: assemble::worker(pipeline, index, context.clone(), clients),
            member,
            revoked_at: None,
            late_turns: 0,
        }
    }
}

/// What the checks at start would find in the model.
fn worker_context(world: &World, pipeline: &Pipeline) -> WorkerContext {
    let input = &world.input;
    let mut unread = Unread::default();
    if world.group.offsets.is_empty() {
        unread.fresh.extend(input.partitions());
    }
    let is_bounded = pipeline.mode == Mode::UntilEnd;
    let context = WorkerContext {
        topics: Arc::new(TopicDirectory::new(Duration::ZERO, &pipeline.metrics)),
        topic_ids: Arc::default(),
        lags: Arc::default(),
        keyed_schemas: None,
        findings: Arc::default(),
        superseded: Arc::default(),
        carryover: Carryover {
            unread: Arc::new(unread),
            tracked: pipeline
                .rules
                .may_track()
                .then(|| tracked_inputs(world, pipeline).into()),
            ..Carryover::default()
        },
        end_offsets: is_bounded.then(|| Arc::new(EndOffsets::new(input.starts(), input.ends()))),
    };
    context.topic_ids.confirm(INPUT, &input.id()).unwrap();
    context.carryover.pause.set(world.replay.pause);
    context
}

fn tracked_inputs(world: &World, pipeline: &Pipeline) -> TrackedInputs {
    let partitions = world.input.logs.len() as u32;
    let input = TrackedInput {
        generations: world.state.generations,
        state_topic: 0,
        partitions,
    };
    TrackedInputs {
        state_topic: STATE_TOPIC.into(),
        inputs: [(INPUT.into(), input)].into(),
        forget_deleted_after: pipeline.config.tracking.forget_deleted_after,
        count_partitions: Box::new(move |_| Ok(partitions)),
        replay: None,
        refuted: 0.into(),
    }
}

pub struct Instance {
    world: SharedWorld,
    pub pipeline: Arc<Pipeline>,
    context: WorkerContext,
    threads: Vec<WorkerThread>,
    outcome: Result<(), Error>,
    /// The offsets at which a bounded run ends.
    pub ends: Offsets,
    pub frozen_until: Duration,
}

impl Instance {
    pub fn start(shared: &SharedWorld, name: usize, config: PipelineConfig, mode: Mode) -> Self {
        let pipeline = Pipeline::new(config, mode).unwrap();
        let world = shared.borrow();
        let ends = world.input.ends();
        let context = worker_context(&world, &pipeline);
        drop(world);
        let thread = |index| WorkerThread::start(shared, &pipeline, &context, (name, index));
        Self {
            threads: (0..pipeline.config.workers).map(thread).collect(),
            world: shared.clone(),
            pipeline,
            context,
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
        self.context.carryover.pause.set(world.replay.pause);
        world
            .deleted_topics
            .iter()
            .for_each(|topic| self.context.topics.invalidate(topic));
        if let Some(end_offsets) = &self.context.end_offsets {
            end_offsets.observe(&world.input.ends());
        }
        let identity = self.context.topic_ids.confirm(INPUT, &world.input.id());
        drop(world);
        identity.unwrap_or_else(|error| self.fail(error));
    }

    fn resolve(&self) {
        let world = self.world.borrow();
        let topics = &self.context.topics;
        for topic in topics.wanted_limits() {
            let is_told = world.shows_limits && !world.are_brokers_down();
            topics.set_limit(&topic, is_told.then_some(LIMIT), world.now().instant);
        }
        let Some(topic) = topics.wanted(Duration::ZERO).into_iter().next() else {
            return;
        };
        let answer = match (world.deleted_topics.contains(&topic), &*topic) {
            _ if world.are_brokers_down() => {
                Resolution::Failed(KafkaError::transient("the brokers are down"))
            }
            (false, _) => Resolution::Ready(OUTPUT_PARTITIONS),
            (true, OUTPUT | DEAD_LETTERS) => {
                Resolution::Failed(KafkaError::transient("it no longer exists"))
            }
            (true, _) => {
                Resolution::Rejected(Rejection::new(Reason::MissingTopic, "it does not exist"))
            }
        };
        topics.resolve(&topic, answer, world.now().instant);
    }

    fn turn(&mut self, index: usize) {
        self.check_promptness(index);
        let thread = &mut self.threads[index];
        let member = thread.member;
        let before = phase_name(thread.worker.phase());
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
        let membership = state.membership;
        let owned = std::mem::take(&mut state.owned);
        if outcome.is_ok() && membership == Membership::Member {
            owned
                .iter()
                .for_each(|p| world.oracle.stopped_cleanly(member, p));
        }
        world.group.set_membership(member, Membership::Outside);
        drop(world);
        self.threads.remove(index);
        outcome.unwrap_or_else(|error| self.fail(error));
    }

    /// Checks that a worker answers a rebalance and obeys a stop in time, whatever it waits for.
    fn check_promptness(&mut self, index: usize) {
        let world = &mut *self.world.borrow_mut();
        let thread = &mut self.threads[index];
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
        } else if self
            .pipeline
            .stop
            .deadline()
            .is_some_and(|at| world.now().instant > at + slack)
        {
            "a stop is not obeyed"
        } else {
            thread.late_turns = 0;
            return;
        };
        thread.late_turns += 1;
        if thread.late_turns > GRACE_TURNS {
            world
                .oracle
                .fail(format!("stall: {overdue} by member {}", thread.member));
        }
    }

    /// Ends the process at once. Its members stay in the group until their sessions time out.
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
