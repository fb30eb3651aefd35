//! The directory of output topics, where workers ask and the resolver answers.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Lookup, Reason, Rejection};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::limits::{KnownLimit, LimitCache};
use crate::kafka::{KafkaError, TopicConfig};
use crate::telemetry::metrics::Metrics;

/// How long a rejection is cached. The topic may be created at any time.
const REJECTION_TTL: Duration = Duration::from_secs(1);
/// Bounds the cache, since a template can name a topic for every partition path.
const MAX_REJECTIONS: usize = 4096;
/// Prefetching stops when this many topics are queued.
const MAX_QUEUED: usize = 1000;
/// How many topics are looked up, created and claimed together.
const TOPICS_PER_ROUND: usize = 100;

/// The resolver's answer for one topic.
pub(crate) enum Resolution {
    /// The partition count to route over.
    Ready(u32),
    /// The topic's records become dead letters.
    Rejected(Rejection),
    /// The attempt failed, and will be repeated.
    Failed(KafkaError),
}

/// Why a record cannot go to the topic that a template names for it.
pub(crate) fn rejection(topic: &str, reason: Reason, why: &str) -> Rejection {
    Rejection::new(
        reason,
        format!("the record's topic would be {topic}, {why}"),
    )
}

/// Shared by the workers, the resolver and the monitor.
pub(crate) struct TopicDirectory {
    /// How long a look-up waits for the resolver.
    wait: Duration,
    metrics: Metrics,
    /// Counts invalidations, so that a worker can see without the lock that there was none.
    generation: AtomicU64,
    state: Mutex<DirectoryState>,
    changed: Condvar,
}

#[derive(Default)]
struct DirectoryState {
    /// Set when the last worker has ended.
    is_closed: bool,
    /// The partition count that each writable topic is routed over.
    ready: BTreeMap<String, u32>,
    rejected: HashMap<String, (Rejection, Instant)>,
    /// The topics that records are waiting for, each with why the last attempt failed.
    wanted: VecDeque<(String, Option<KafkaError>)>,
    /// The generation in which each topic was last invalidated.
    invalidated: BTreeMap<String, u64>,
    /// How many partitions each topic has beyond its pinned count.
    unused: BTreeMap<String, u32>,
    limits: LimitCache,
}

impl DirectoryState {
    /// Queues a topic that has no answer, and returns whether it is new to the queue.
    fn enqueue(&mut self, topic: &str, now: Instant) -> bool {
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

impl TopicDirectory {
    pub(crate) fn new(wait: Duration, metrics: &Metrics) -> Self {
        Self {
            wait,
            metrics: metrics.clone(),
            generation: AtomicU64::new(0),
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    fn wait_while<'a>(
        &self,
        mut state: MutexGuard<'a, DirectoryState>,
        wait: Duration,
        condition: impl FnMut(&mut DirectoryState) -> bool,
    ) -> MutexGuard<'a, DirectoryState> {
        if wait.is_zero() {
            return state;
        }
        self.changed.wait_while_for(&mut state, condition, wait);
        state
    }

    /// The partition count to route over, or why the topic's records are dead letters. The first
    /// call does not wait, so that the caller can [`Self::prefetch_topic`] other topics.
    pub(crate) fn lookup(&self, topic: &str, now: Instant) -> Lookup<u32> {
        let mut state = self.state.lock();
        if state.enqueue(topic, now) {
            return Lookup::Pending;
        }
        self.changed.notify_all();
        let is_pending = |state: &mut DirectoryState| state.answer(topic, now) == Lookup::Pending;
        self.wait_while(state, self.wait, is_pending)
            .answer(topic, now)
    }

    /// Queues a topic that a later record needs.
    pub(crate) fn prefetch_topic(&self, topic: &str, now: Instant) {
        let mut state = self.state.lock();
        if state.wanted.len() < MAX_QUEUED {
            state.enqueue(topic, now);
        }
    }

    /// The topic's last known size limit, however old.
    pub(crate) fn last_limit(&self, topic: &str) -> Poll<KnownLimit> {
        self.ask_limits(|limits| limits.last(topic))
    }

    /// The topic's size limit, fresh enough to reject a record by.
    pub(crate) fn current_limit(&self, topic: &str, now: Instant) -> Poll<KnownLimit> {
        self.ask_limits(|limits| limits.current(topic, now))
    }

    fn ask_limits(&self, ask: impl Fn(&mut LimitCache) -> Poll<KnownLimit>) -> Poll<KnownLimit> {
        let mut state = self.state.lock();
        let were_wanted = state.limits.are_wanted();
        let answer = ask(&mut state.limits);
        if answer.is_pending() || (state.limits.are_wanted() && !were_wanted) {
            self.changed.notify_all();
        }
        let is_pending = |state: &mut DirectoryState| ask(&mut state.limits).is_pending();
        let mut state = self.wait_while(state, self.wait, is_pending);
        ask(&mut state.limits)
    }

    /// Discards the cached limits. A refused batch suggests that one of them was lowered.
    pub(crate) fn discard_limits(&self) {
        self.state.lock().limits.forget();
    }

    pub(crate) fn wanted_limits(&self) -> Vec<String> {
        self.state.lock().limits.wanted()
    }

    pub(crate) fn set_limit(&self, topic: &str, limit: KnownLimit, now: Instant) {
        self.state.lock().limits.insert(topic, limit, now);
        self.changed.notify_all();
    }

    /// Stores the limits of `topics`. One that `configs` lacks is stored as unknown.
    pub(crate) fn set_limits(&self, topics: &[&str], configs: &BTreeMap<String, TopicConfig>) {
        for topic in topics {
            let limit = configs.get(*topic).map(|config| config.limit);
            self.set_limit(topic, limit, Instant::now());
        }
    }

    /// Why a topic that a record waits for has no answer, if an attempt has failed.
    pub(crate) fn error(&self) -> Option<KafkaError> {
        self.state
            .lock()
            .wanted
            .iter()
            .find_map(|(_, error)| error.clone())
    }

    /// The next topics to resolve. Blocks for up to `wait` while there is nothing to do.
    pub(crate) fn wanted(&self, wait: Duration) -> Vec<String> {
        let is_idle = |state: &mut DirectoryState| {
            state.wanted.is_empty() && !state.limits.are_wanted() && !state.is_closed
        };
        let state = self.wait_while(self.state.lock(), wait, is_idle);
        let next = state.wanted.iter().take(TOPICS_PER_ROUND);
        next.map(|(topic, _)| topic.clone()).collect()
    }

    pub(crate) fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state.lock().is_closed
    }

    /// Takes the resolver's answer. After an error the topic goes to the back of the queue.
    pub(crate) fn resolve(&self, topic: &str, answer: Resolution, now: Instant) {
        let mut state = self.state.lock();
        state.wanted.retain(|(name, _)| name != topic);
        match answer {
            Resolution::Ready(partitions) => {
                state.ready.insert(topic.into(), partitions);
            }
            Resolution::Rejected(rejection) => {
                if state.rejected.len() >= MAX_REJECTIONS {
                    state.rejected.clear();
                }
                state
                    .rejected
                    .insert(topic.into(), (rejection, now + REJECTION_TTL));
            }
            Resolution::Failed(error) => state.wanted.push_back((topic.into(), Some(error))),
        }
        self.changed.notify_all();
    }

    pub(crate) fn ready(&self) -> BTreeMap<String, u32> {
        self.state.lock().ready.clone()
    }

    /// Forgets a topic that is gone or has shrunk, so that its next record causes a new look-up.
    pub(crate) fn invalidate(&self, topic: &str) {
        let mut state = self.state.lock();
        if state.ready.remove(topic).is_some() {
            tracing::warn!("the topic {topic} is gone, or has lost partitions");
            let generation = self.generation.fetch_add(1, Ordering::Release) + 1;
            state.invalidated.insert(topic.into(), generation);
            drop(state);
            self.set_unused(topic, 0);
        }
    }

    pub(crate) fn generation(&self) -> u64 {
        self.generation.load(Ordering::Acquire)
    }

    pub(crate) fn was_invalidated(&self, topic: &str, since_generation: u64) -> bool {
        self.state.lock().invalidated.get(topic) > Some(&since_generation)
    }

    /// Takes the present partition count of an output topic, and warns if it has grown.
    pub(crate) fn observe(&self, topic: &str, pinned: u32, present: u32) {
        let unused = present.saturating_sub(pinned);
        if self.set_unused(topic, unused) != Some(unused) && unused > 0 {
            tracing::warn!(
                "{topic} has {present} partitions, but routing stays pinned to {pinned} so that no \
                 key moves; `lakekey contract replace` takes the others into use"
            );
        }
    }

    fn set_unused(&self, topic: &str, count: u32) -> Option<u32> {
        let unused = &mut self.state.lock().unused;
        let before = unused.insert(topic.into(), count);
        self.metrics
            .unused_partitions
            .set(unused.values().sum::<u32>().into());
        before
    }
}
