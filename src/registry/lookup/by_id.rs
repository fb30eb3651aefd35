//! Looks up a writer's schema by its id.
//!
//! A replica of the registry can lack a new schema for a moment. So "not found" counts only if the
//! registry repeats it at the end of a grace period. An outage restarts the grace period.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::enrich::Lookup;
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

use super::store::{Grace, MAX_PREFETCHES, SchemaStore};
use crate::registry::backend::Backend;
use crate::registry::error::Outage;
use crate::registry::retry_cache::RetryCache;
use crate::registry::schema_text::SchemaText;
use crate::registry::source::{Answer, SchemaKey, SchemaSource};

/// Limits concurrent prefetches, so that the rate limit lets each unknown id be retried within its
/// grace period.
const MAX_RUNNING_PREFETCHES: usize = 1_000;
const FIRST_RECHECK: Duration = Duration::from_millis(100);

/// All pipelines that use one registry share this cache.
#[derive(Clone)]
pub(crate) struct SchemasById {
    backend: Backend,
    grace_period: Duration,
    cache: Arc<RetryCache<SchemaStore>>,
    prefetches: Arc<Prefetches>,
}

/// The queue of the fetches that no record waits for yet.
struct Prefetches {
    permits: Semaphore,
    waiting: Mutex<HashMap<SchemaKey, Arc<Notify>>>,
}

impl Prefetches {
    /// Waits for a permit, or until a record needs the schema.
    async fn turn(&self, key: &SchemaKey, need: &Notify) -> Option<SemaphorePermit<'_>> {
        let permit = tokio::select! {
            permit = self.permits.acquire() => permit.ok(),
            () = need.notified() => None,
        };
        self.waiting.lock().remove(key);
        permit
    }
}

impl SchemasById {
    pub(crate) fn new(backend: Backend, grace_period: Duration) -> Self {
        Self {
            backend,
            grace_period,
            cache: RetryCache::new(SchemaStore::default()),
            prefetches: Arc::new(Prefetches {
                permits: Semaphore::new(MAX_RUNNING_PREFETCHES),
                waiting: Mutex::default(),
            }),
        }
    }

    /// Blocks for at most `wait`. A fetch that takes longer goes on in the background.
    pub(crate) fn lookup(&self, key: &SchemaKey, wait: Duration) -> Lookup<Arc<Schema>> {
        if let Some(need) = self.prefetches.waiting.lock().remove(key) {
            need.notify_one();
        }
        let spawn = |store: &mut SchemaStore| self.spawn_fetch(store, key, None);
        self.cache
            .get_or_spawn(key, wait, spawn)
            .unwrap_or(Lookup::Pending)
    }

    pub(crate) fn prefetch(&self, key: &SchemaKey) {
        let mut cache = self.cache.lock();
        let now = Instant::now();
        if !cache.store.contains(key, now) {
            cache.prefetch(key, now, MAX_PREFETCHES, |store| {
                let need = Arc::<Notify>::default();
                self.prefetches
                    .waiting
                    .lock()
                    .insert(key.clone(), need.clone());
                self.spawn_fetch(store, key, Some(need));
            });
        }
    }

    pub(crate) fn text(&self, key: &SchemaKey) -> Option<Arc<SchemaText>> {
        self.cache.lock().store.text(key)
    }

    /// The message for an ambiguous id among the keys that `filter` accepts.
    pub(crate) fn ambiguity(&self, filter: impl Fn(&SchemaKey) -> bool) -> Option<String> {
        self.cache.lock().store.ambiguity(filter)
    }

    pub(crate) fn has_id_in_grace(&self) -> bool {
        self.cache.lock().is_rechecking()
    }

    pub(crate) fn outage(&self) -> Option<String> {
        self.cache.outage()
    }

    fn spawn_fetch(&self, store: &mut SchemaStore, key: &SchemaKey, need: Option<Arc<Notify>>) {
        let grace = store.take_grace(key, Instant::now());
        let fetch = SchemaFetch {
            key: key.clone(),
            grace_period: self.grace_period,
            source: self.backend.source.clone(),
            cache: Arc::downgrade(&self.cache),
        };
        let prefetches = self.prefetches.clone();
        self.backend.runtime.spawn(async move {
            // A prefetch holds its permit throughout. Otherwise the request that ends an early grace
            // period would queue behind the first request of every other prefetch.
            let _permit = match need {
                Some(need) => prefetches.turn(&fetch.key, &need).await,
                None => None,
            };
            fetch.run(grace).await;
        });
    }
}

struct SchemaFetch {
    key: SchemaKey,
    grace_period: Duration,
    source: Arc<dyn SchemaSource>,
    cache: Weak<RetryCache<SchemaStore>>,
}

impl SchemaFetch {
    async fn run(self, mut grace: Grace) {
        let attempt = || self.attempt(std::mem::replace(&mut grace, Grace::Full));
        RetryCache::run_fetch(self.cache.clone(), self.key.clone(), attempt).await;
    }

    async fn attempt(&self, grace: Grace) -> Result<Answer, Outage> {
        let mut answer = self.fetch().await?;
        if grace == Grace::Skip || !answer.may_be_replica_lag() {
            return Ok(answer);
        }
        if let Some(cache) = self.cache.upgrade() {
            cache.lock().note_recheck(&self.key);
        }
        let since = Instant::now();
        let mut pause = FIRST_RECHECK;
        loop {
            let left = self.grace_period.saturating_sub(since.elapsed());
            tokio::time::sleep(pause.min(left)).await;
            pause = pause.saturating_mul(3);
            let is_over = since.elapsed() >= self.grace_period;
            if is_over || !self.source.http().is_some_and(|http| http.is_strained()) {
                answer = self.fetch().await?;
            }
            if is_over || !answer.may_be_replica_lag() {
                return Ok(answer);
            }
        }
    }

    async fn fetch(&self) -> Result<Answer, Outage> {
        let answer = self.source.fetch(&self.key).await;
        answer.map_err(|cause| Outage(format!("cannot fetch schema id {}: {cause}", self.key.id)))
    }
}
