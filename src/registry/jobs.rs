//! Questions that a worker cannot wait for. A task repeats each until the registry answers.

use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use backon::Retryable;
use lru::LruCache;
use tokio::runtime::Handle;
use tracing::Instrument;

use super::BACKOFF;
use super::cache::INTEREST;

const MAX_JOBS: NonZeroUsize = NonZeroUsize::new(10_000).unwrap();

pub(super) struct Jobs<K, V> {
    jobs: Mutex<LruCache<K, Job<V>>>,
    answered: Condvar,
}

struct Job<V> {
    answer: Option<(V, Instant)>,
    is_running: bool,
    failure: Option<String>,
    wanted_at: Instant,
}

/// How to ask.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// How long to block for a first answer.
    pub wait: Duration,
    /// An older answer is still given, and the question is asked again.
    pub max_age: Duration,
}

impl<K: Hash + Eq, V> Default for Jobs<K, V> {
    fn default() -> Self {
        Self {
            jobs: Mutex::new(LruCache::sparse(MAX_JOBS)),
            answered: Condvar::new(),
        }
    }
}

impl<K: Hash + Eq + Clone + Send + Sync + 'static, V: Clone + Send + 'static> Jobs<K, V> {
    /// The answer, if there is one in time. An error of `attempt` is the cause of an outage.
    pub(super) fn ask<F: Future<Output = Result<V, String>> + Send + 'static>(
        self: &Arc<Self>,
        key: &K,
        patience: Patience,
        runtime: &Handle,
        attempt: impl FnMut() -> F + Send + 'static,
    ) -> Option<V> {
        let (mut jobs, now) = (self.lock(), Instant::now());
        let job = jobs.get_or_insert_mut(key.clone(), || Job {
            answer: None,
            is_running: false,
            failure: None,
            wanted_at: now,
        });
        job.wanted_at = now;
        let is_stale = (job.answer.as_ref()).is_none_or(|(_, at)| now - *at > patience.max_age);
        if is_stale && !std::mem::replace(&mut job.is_running, true) {
            runtime.spawn(self.clone().run(key.clone(), attempt).in_current_span());
        }
        let lacks_answer =
            |jobs: &mut LruCache<K, Job<V>>| jobs.peek(key).is_some_and(|job| job.answer.is_none());
        let woken = (self.answered).wait_timeout_while(jobs, patience.wait, lacks_answer);
        let (jobs, _) = woken.unwrap_or_else(PoisonError::into_inner);
        Some(jobs.peek(key)?.answer.as_ref()?.0.clone())
    }

    /// Why some question has no answer.
    pub(super) fn outage(&self) -> Option<String> {
        let jobs = self.lock();
        let waiting = jobs.iter().filter(|(_, job)| job.answer.is_none());
        waiting.filter_map(|(_, job)| job.failure.clone()).min()
    }

    async fn run<F: Future<Output = Result<V, String>>>(
        self: Arc<Self>,
        key: K,
        attempt: impl FnMut() -> F,
    ) {
        let is_wanted = |cause: &String| {
            self.lock().peek_mut(&key).is_some_and(|job| {
                job.failure = Some(cause.clone());
                job.wanted_at.elapsed() < INTEREST
            })
        };
        let outcome = attempt.retry(BACKOFF).when(is_wanted).await;
        if let Some(job) = self.lock().peek_mut(&key) {
            (job.is_running, job.failure) = (false, None);
            if let Ok(answer) = outcome {
                job.answer = Some((answer, Instant::now()));
            }
        }
        self.answered.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, LruCache<K, Job<V>>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
