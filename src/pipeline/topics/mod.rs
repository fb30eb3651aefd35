//! The directory of output topics. Workers look a topic up as they do a schema, and a resolver on
//! another thread asks the brokers.

mod catalogue;
mod contracts;
mod limits;
mod resolver;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Lookup, Reason, Rejection};

use crate::kafka::KafkaError;
use crate::telemetry::metrics::Metrics;
pub(super) use contracts::ContractKeeper;
pub(super) use limits::KnownLimit;
use limits::Limits;
pub(super) use resolver::{Resolver, ResolverParts, too_few_partitions};

/// How long a rejection answers for its topic, which may be created at any time.
const REJECTION_LIFE: Duration = Duration::from_secs(1);
/// Bounds the memory that a flood of paths can take.
const MAX_REJECTIONS: usize = 4096;
/// No more topics are asked for ahead of their records.
const MAX_FORESEEN: usize = 1000;
/// How many topics are looked up, created and claimed together.
const ROUND: usize = 100;

/// The partition count to route over, or why the topic's records are dead letters.
pub(super) type Answer = Result<Result<u32, Rejection>, KafkaError>;

/// Why a record cannot go to the topic that a template names for it.
pub(super) fn rejection(topic: &str, reason: Reason, why: &str) -> Rejection {
    Rejection::new(
        reason,
        format!("the record's topic would be {topic}, {why}"),
    )
}

/// Shared by the workers, the resolver and the monitor.
pub(super) struct Topics {
    /// How long a look-up waits for the resolver.
    wait: Duration,
    metrics: Metrics,
    /// Counts invalidations, so that a worker can tell at little cost that there was none.
    generation: AtomicU64,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Set once no worker is left to ask.
    is_closed: bool,
    /// The partition count that each writable topic is routed over.
    ready: BTreeMap<String, u32>,
    rejected: HashMap<String, (Rejection, Instant)>,
    /// The topics that records are waiting for, each with why the last attempt failed.
    wanted: VecDeque<(String, Option<KafkaError>)>,
    /// The generation that each topic's latest invalidation began.
    invalidated: BTreeMap<String, u64>,
    /// How many partitions each topic has beyond its pinned count.
    unused: BTreeMap<String, u32>,
    limits: Limits,
}

impl State {
    /// Queues a topic that has no answer, and returns whether it is new to the queue.
    fn want(&mut self, topic: &str, now: Instant) -> bool {
        let is_new = self.answer(topic, now) == Lookup::Pending
            && self.wanted.iter().all(|(name, _)| name != topic);
        if is_new {
            self.wanted.push_back((topic.into(), None));
        }
        is_new
    }

    fn answer(&self, topic: &str, now: Instant) -> Lookup<u32> {
        match (self.ready.get(topic), self.rejected.get(topic)) {
            (Some(partitions), _) => Lookup::Ready(*partitions),
            (_, Some((rejection, until))) if now < *until => Lookup::Rejected(rejection.clone()),
            _ => Lookup::Pending,
        }
    }
}

impl Topics {
    pub(super) fn new(wait: Duration, metrics: &Metrics) -> Self {
        Self {
            wait,
            metrics: metrics.clone(),
            generation: AtomicU64::new(0),
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        wait: Duration,
        condition: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        if wait.is_zero() {
            return state;
        }
        let waited = self.changed.wait_timeout_while(state, wait, condition);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// The partition count to route over, or why the topic's records are dead letters. The first
    /// call does not wait, so that the caller can [`Self::foresee`] other topics.
    pub(super) fn lookup(&self, topic: &str, now: Instant) -> Lookup<u32> {
        let mut state = self.state();
        if state.want(topic, now) {
            return Lookup::Pending;
        }
        self.changed.notify_all();
        let is_pending = |state: &mut State| state.answer(topic, now) == Lookup::Pending;
        (self.wait_while(state, self.wait, is_pending)).answer(topic, now)
    }

    /// Queues a topic that a later record needs.
    pub(super) fn foresee(&self, topic: &str, now: Instant) {
        let mut state = self.state();
        if state.wanted.len() < MAX_FORESEEN {
            state.want(topic, now);
        }
    }

    /// The topic's size limit as last heard.
    pub(super) fn last_limit(&self, topic: &str) -> Poll<KnownLimit> {
        self.ask_limits(|limits| limits.last(topic))
    }

    /// The topic's size limit, heard lately enough to refuse a record by.
    pub(super) fn current_limit(&self, topic: &str, now: Instant) -> Poll<KnownLimit> {
        self.ask_limits(|limits| limits.current(topic, now))
    }

    fn ask_limits(&self, ask: impl Fn(&mut Limits) -> Poll<KnownLimit>) -> Poll<KnownLimit> {
        let mut state = self.state();
        let were_wanted = state.limits.are_wanted();
        let answer = ask(&mut state.limits);
        if answer.is_pending() || (state.limits.are_wanted() && !were_wanted) {
            self.changed.notify_all();
        }
        ask(&mut (self.wait_while(state, self.wait, |s| ask(&mut s.limits).is_pending())).limits)
    }

    /// A broker has refused a batch, so some limit may have been lowered.
    pub(super) fn doubt_limits(&self) {
        self.state().limits.forget();
    }

    pub(super) fn wanted_limits(&self) -> Vec<String> {
        self.state().limits.wanted()
    }

    pub(super) fn set_limit(&self, topic: &str, limit: KnownLimit, now: Instant) {
        self.state().limits.enter(topic, limit, now);
        self.changed.notify_all();
    }

    /// Why a topic that a record waits for has no answer, if an attempt has failed.
    pub(super) fn error(&self) -> Option<KafkaError> {
        (self.state().wanted.iter()).find_map(|(_, error)| error.clone())
    }

    /// The next topics that records wait for, once anything is wanted or `wait` is over.
    pub(super) fn wanted(&self, wait: Duration) -> Vec<String> {
        let is_idle = |state: &mut State| {
            state.wanted.is_empty() && !state.limits.are_wanted() && !state.is_closed
        };
        let state = self.wait_while(self.state(), wait, is_idle);
        let next = state.wanted.iter().take(ROUND);
        next.map(|(topic, _)| topic.clone()).collect()
    }

    pub(super) fn close(&self) {
        self.state().is_closed = true;
        self.changed.notify_all();
    }

    fn is_closed(&self) -> bool {
        self.state().is_closed
    }

    /// Takes the resolver's answer. After an error the topic goes to the back of the queue.
    pub(super) fn resolve(&self, topic: &str, answer: Answer, now: Instant) {
        let mut state = self.state();
        state.wanted.retain(|(name, _)| name != topic);
        match answer {
            Ok(Ok(partitions)) => drop(state.ready.insert(topic.into(), partitions)),
            Ok(Err(rejection)) => {
                if state.rejected.len() >= MAX_REJECTIONS {
                    state.rejected.clear();
                }
                (state.rejected).insert(topic.into(), (rejection, now + REJECTION_LIFE));
            }
            Err(error) => state.wanted.push_back((topic.into(), Some(error))),
        }
        self.changed.notify_all();
    }

    pub(super) fn ready(&self) -> BTreeMap<String, u32> {
        self.state().ready.clone()
    }

    /// Forgets a topic that is gone or has shrunk, so that its next record has it looked up again.
    pub(super) fn invalidate(&self, topic: &str) {
        let mut state = self.state();
        if state.ready.remove(topic).is_some() {
            tracing::warn!("the topic {topic} is gone, or has lost partitions");
            let generation = self.generation.fetch_add(1, Ordering::Release) + 1;
            state.invalidated.insert(topic.into(), generation);
            drop(state);
            self.set_unused(topic, 0);
        }
    }

    pub(super) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub(super) fn was_invalidated(&self, topic: &str, since_generation: u64) -> bool {
        self.state().invalidated.get(topic) > Some(&since_generation)
    }

    /// Takes the present partition count of an output topic, and warns if it has grown.
    pub(super) fn observe(&self, topic: &str, pinned: u32, present: u32) {
        let unused = present.saturating_sub(pinned);
        if self.set_unused(topic, unused) != Some(unused) && unused > 0 {
            tracing::warn!(
                "{topic} has {present} partitions, but routing stays pinned to {pinned} so that no \
                 key moves; `lakekey contract replace` takes the others into use"
            );
        }
    }

    fn set_unused(&self, topic: &str, count: u32) -> Option<u32> {
        let unused = &mut self.state().unused;
        let before = unused.insert(topic.into(), count);
        (self.metrics.unused_partitions).set(unused.values().sum::<u32>().into());
        before
    }
}
