//! A cache that background tasks fill, so that a worker never waits long for the registry.
//!
//! Each key has at most one fetch running. The fetch is retried through an outage for as long as
//! callers keep looking the key up. A [`Store`] decides which results are kept, and for how long.

use std::collections::HashMap;
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use lru::LruCache;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::runtime::Handle;
use tracing::Instrument;

use super::error::Outage;

/// How long a worker waits for the registry before it treats a lookup as pending.
pub(super) const SCHEMA_WAIT: Duration = Duration::from_millis(50);

/// A failing fetch stops after this long without a lookup, because the partition that needed the
/// result may have moved to another instance.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// The jitter can double a delay. It keeps many instances from retrying at the same moment.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_millis(2500))
    .with_jitter()
    .without_max_times();

const MAX_LRU_ENTRIES: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

/// Keeps the results of fetches. It does no I/O, and time is an argument.
pub(crate) trait Store: Send + 'static {
    type Key: Hash + Eq + Clone + Send + Sync;
    /// What a fetch returns.
    type Fetched: Send;
    /// What a lookup returns.
    type Value;

    fn get(&mut self, key: &Self::Key, now: Instant) -> Cached<Self::Value>;

    fn put(&mut self, key: Self::Key, fetched: Self::Fetched, now: Instant);
}

pub(crate) enum Cached<V> {
    Fresh(V),
    /// The value is used while a newer one is fetched.
    Stale(V),
    Missing,
    /// There is no value, and fetching again would not give one.
    Blocked,
}

pub(crate) struct RetryCache<S: Store> {
    state: Mutex<CacheState<S>>,
    fetched: Condvar,
}

pub(super) struct CacheState<S: Store> {
    pub store: S,
    fetches: HashMap<S::Key, Fetch>,
}

struct Fetch {
    last_lookup: Instant,
    status: FetchStatus,
    /// Whether a stale value is in use meanwhile, so that a failure holds up no record.
    is_refresh: bool,
}

enum FetchStatus {
    Started,
    Failing(Outage),
    /// The registry has answered, and will be asked again before the answer counts.
    Rechecking,
}

impl<S: Store> RetryCache<S> {
    pub(super) fn new(store: S) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::new(CacheState::new(store)),
            fetched: Condvar::new(),
        })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, CacheState<S>> {
        self.state.lock()
    }

    /// The value of `key`, if there is one within `wait`. A missing or stale value is fetched on
    /// `runtime`, by repeating `attempt`.
    pub(super) fn get<F: Future<Output = Result<S::Fetched, Outage>> + Send + 'static>(
        self: &Arc<Self>,
        key: &S::Key,
        wait: Duration,
        runtime: &Handle,
        attempt: impl FnMut() -> F + Clone + Send + 'static,
    ) -> Option<S::Value> {
        self.get_or_spawn(key, wait, |_| {
            let fetch = Self::run_fetch(Arc::downgrade(self), key.clone(), attempt.clone());
            runtime.spawn(fetch.in_current_span());
        })
    }

    /// Like [`Self::get`], but `spawn` starts the task, which must call [`Self::run_fetch`].
    pub(super) fn get_or_spawn(
        &self,
        key: &S::Key,
        wait: Duration,
        spawn: impl Fn(&mut S),
    ) -> Option<S::Value> {
        let started = Instant::now();
        let mut state = self.lock();
        loop {
            let now = Instant::now();
            let value = state.lookup(key, now, &spawn);
            let left = wait.saturating_sub(now - started);
            if value.is_some() || left.is_zero() {
                return value;
            }
            self.fetched.wait_for(&mut state, left);
        }
    }

    /// Repeats `attempt` until it succeeds, and stores the result. Gives up once the cache is
    /// dropped or nobody looks `key` up.
    pub(super) async fn run_fetch<F: Future<Output = Result<S::Fetched, Outage>>>(
        cache: Weak<Self>,
        key: S::Key,
        attempt: impl FnMut() -> F,
    ) {
        let should_retry = |outage: &Outage| match cache.upgrade() {
            Some(cache) => cache.lock().note_failure(&key, outage, Instant::now()),
            None => false,
        };
        if let Ok(fetched) = attempt.retry(BACKOFF).when(should_retry).await
            && let Some(cache) = cache.upgrade()
        {
            cache.lock().finish_fetch(key, fetched, Instant::now());
            cache.fetched.notify_all();
        }
    }

    /// Why some key that is needed has no value.
    pub(super) fn outage(&self) -> Option<String> {
        self.lock().outage()
    }
}

impl<S: Store> CacheState<S> {
    pub(super) fn new(store: S) -> Self {
        Self {
            store,
            fetches: HashMap::new(),
        }
    }

    /// The stored value. Calls `spawn` if a fetch is needed and none is running.
    pub(super) fn lookup(
        &mut self,
        key: &S::Key,
        now: Instant,
        spawn: impl FnOnce(&mut S),
    ) -> Option<S::Value> {
        let stale = match self.store.get(key, now) {
            Cached::Fresh(value) => return Some(value),
            Cached::Blocked => return None,
            Cached::Stale(value) => Some(value),
            Cached::Missing => None,
        };
        self.ensure_fetch(key, now, spawn).is_refresh = stale.is_some();
        stale
    }

    /// Calls `spawn` for a key that will be needed soon, unless `limit` fetches are running.
    pub(super) fn prefetch(
        &mut self,
        key: &S::Key,
        now: Instant,
        limit: usize,
        spawn: impl FnOnce(&mut S),
    ) {
        if self.fetches.len() < limit {
            self.ensure_fetch(key, now, spawn);
        }
    }

    fn ensure_fetch(
        &mut self,
        key: &S::Key,
        now: Instant,
        spawn: impl FnOnce(&mut S),
    ) -> &mut Fetch {
        let fetch = self.fetches.entry(key.clone()).or_insert_with(|| {
            spawn(&mut self.store);
            Fetch {
                last_lookup: now,
                status: FetchStatus::Started,
                is_refresh: false,
            }
        });
        fetch.last_lookup = now;
        fetch
    }

    pub(super) fn finish_fetch(&mut self, key: S::Key, fetched: S::Fetched, now: Instant) {
        self.fetches.remove(&key);
        self.store.put(key, fetched, now);
    }

    /// Records why a fetch failed, and returns whether to retry it.
    fn note_failure(&mut self, key: &S::Key, outage: &Outage, now: Instant) -> bool {
        match self.fetches.get_mut(key) {
            Some(fetch) if now.saturating_duration_since(fetch.last_lookup) < IDLE_TIMEOUT => {
                fetch.status = FetchStatus::Failing(outage.clone());
                true
            }
            _ => {
                self.fetches.remove(key);
                false
            }
        }
    }

    pub(super) fn note_recheck(&mut self, key: &S::Key) {
        if let Some(fetch) = self.fetches.get_mut(key) {
            fetch.status = FetchStatus::Rechecking;
        }
    }

    pub(super) fn is_rechecking(&self) -> bool {
        self.fetches
            .values()
            .any(|fetch| matches!(fetch.status, FetchStatus::Rechecking))
    }

    /// Of several causes, the same one is reported each time.
    fn outage(&self) -> Option<String> {
        let causes = self
            .fetches
            .values()
            .filter_map(|fetch| match &fetch.status {
                FetchStatus::Failing(Outage(cause)) if !fetch.is_refresh => Some(cause),
                _ => None,
            });
        causes.min().cloned()
    }
}

/// Keeps the most recently used values. One that is older than `max_age` is stale.
pub(crate) struct LruStore<K, V> {
    values: LruCache<K, (V, Instant)>,
    max_age: Duration,
}

impl<K: Hash + Eq, V> LruStore<K, V> {
    pub(super) fn new(max_age: Duration) -> Self {
        Self {
            values: LruCache::sparse(MAX_LRU_ENTRIES),
            max_age,
        }
    }
}

impl<K, V> Store for LruStore<K, V>
where
    K: Hash + Eq + Clone + Send + Sync + 'static,
    V: Clone + Send + 'static,
{
    type Key = K;
    type Fetched = V;
    type Value = V;

    fn get(&mut self, key: &K, now: Instant) -> Cached<V> {
        match self.values.get(key) {
            Some((value, at)) if now - *at > self.max_age => Cached::Stale(value.clone()),
            Some((value, _)) => Cached::Fresh(value.clone()),
            None => Cached::Missing,
        }
    }

    fn put(&mut self, key: K, value: V, now: Instant) {
        self.values.put(key, (value, now));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAX_AGE: Duration = Duration::from_secs(10);

    #[test]
    fn an_outage_ends_when_nobody_wants_the_value() {
        let mut cache = CacheState::new(LruStore::<_, ()>::new(MAX_AGE));
        let now = Instant::now();
        let down = Outage("down".into());
        cache.lookup(&1, now, |_| {});
        assert!(cache.note_failure(&1, &down, now));
        assert_eq!(cache.outage().unwrap(), "down");
        assert!(!cache.note_failure(&1, &down, now + IDLE_TIMEOUT));
        assert_eq!(cache.outage(), None);
    }

    #[test]
    fn a_stale_value_is_used_during_one_refresh_whose_failure_is_no_outage() {
        let mut cache = CacheState::new(LruStore::new(MAX_AGE));
        let now = Instant::now();
        cache.finish_fetch(1, "old", now);
        let later = now + MAX_AGE * 2;
        let mut fetches = 0;
        for (at, expected) in [(now, 0), (later, 1), (later, 1)] {
            assert_eq!(cache.lookup(&1, at, |_| fetches += 1), Some("old"));
            assert_eq!(fetches, expected);
        }
        assert!(cache.note_failure(&1, &Outage("down".into()), later));
        assert_eq!(cache.outage(), None);
    }
}
