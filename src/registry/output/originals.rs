//! Registers the input's schemas under the output's subjects, if the output holds original values.
//!
//! Confluent's `AvroConverter` looks up a schema's version under the subject of the topic that it
//! reads, and fails if there is none. Other readers need only the id. So a record waits for its
//! schema to be registered, but not after the registry has refused a schema or failed to answer.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use lakekey_core::framing::{Framing, Part};
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tracing::Instrument;

use super::registrar::Registrar;
use crate::registry::backend::Backend;
use crate::registry::error::RegisterError;
use crate::registry::retry_cache::SCHEMA_WAIT;
use crate::registry::schema_text::SchemaText;
use crate::registry::source::{Answer, SchemaKey};
use crate::registry::subject;

/// Records wait only for the first schemas, so that a topic with very many is not slowed down.
const MAX_AWAITED: usize = 100;
const MAX_SCHEMAS: usize = 1_000;
/// How long a template's new topic waits for its subject.
const TOPIC_WAIT: Duration = Duration::from_secs(2);
/// Backs off for minutes, because some proxies answer a read-only login as if they were down.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_max_delay(Duration::from_secs(300))
    .with_jitter()
    .without_max_times();

/// One pipeline's queue of registrations. Its threads share it.
#[derive(Clone)]
pub(crate) struct OriginalSchemas {
    progress: Arc<QueueProgress>,
    queue: UnboundedSender<RegistrationJob>,
}

#[derive(Default)]
struct QueueProgress {
    state: Mutex<QueueState>,
    changed: Condvar,
}

#[derive(Default)]
struct QueueState {
    topics: BTreeSet<String>,
    /// Each schema, with the number of jobs that must finish before its records may be written.
    schemas: HashMap<SchemaKey, (Arc<SchemaText>, usize)>,
    queued: usize,
    finished: usize,
    /// Whether the last attempt failed.
    is_failing: bool,
}

struct RegistrationJob {
    topic: String,
    key: SchemaKey,
    text: Arc<SchemaText>,
}

impl QueueProgress {
    /// Waits up to `wait`, and returns whether `count` jobs have finished or the registry is
    /// failing.
    fn wait_for_jobs(
        &self,
        mut state: MutexGuard<'_, QueueState>,
        count: usize,
        wait: Duration,
    ) -> bool {
        let must_wait = |state: &mut QueueState| state.finished < count && !state.is_failing;
        self.changed.wait_while_for(&mut state, must_wait, wait);
        !must_wait(&mut state)
    }

    fn update(&self, change: impl FnOnce(&mut QueueState)) {
        change(&mut self.state.lock());
        self.changed.notify_all();
    }
}

impl OriginalSchemas {
    /// Starts the task that registers. `None` unless the registry is Confluent's, because the other
    /// kinds' converters look up no subject.
    pub(crate) fn start(backend: &Backend, inputs: &[String], has_keys: bool) -> Option<Self> {
        if backend.framing != Framing::Confluent {
            return None;
        }
        let subjects = |part| {
            inputs
                .iter()
                .map(move |topic| confluent_subject(topic, part))
        };
        let (queue, jobs) = mpsc::unbounded_channel();
        let progress = Arc::<QueueProgress>::default();
        let source = backend.source.clone();
        let task = RegistrationTask {
            registrar: Registrar::new(source, None, subjects(Part::Value).collect()),
            key_subjects: subjects(Part::Key).filter(|_| has_keys).collect(),
            progress: progress.clone(),
        };
        backend.runtime.spawn(task.run(jobs).in_current_span());
        Some(Self { progress, queue })
    }

    /// Registers the schemas seen so far, and all later ones, under these output topics' subjects.
    /// Blocks for at most `TOPIC_WAIT`.
    pub(crate) fn add_topics(&self, topics: &[&str]) {
        let mut state = self.progress.state.lock();
        let before = state.queued;
        for topic in topics {
            if state.topics.insert((*topic).into()) {
                for (key, (text, _)) in &state.schemas {
                    self.enqueue(topic, key, text);
                }
                state.queued += state.schemas.len();
            }
        }
        let count = state.queued;
        if count > before {
            self.progress.wait_for_jobs(state, count, TOPIC_WAIT);
        }
    }

    /// Queues a new schema for registration, and returns whether its records may be written yet.
    pub(crate) fn add_schema(&self, key: SchemaKey, text: Arc<SchemaText>) -> bool {
        let mut state = self.progress.state.lock();
        if !state.schemas.contains_key(&key) && state.schemas.len() < MAX_SCHEMAS {
            for topic in &state.topics {
                self.enqueue(topic, &key, &text);
            }
            state.queued += state.topics.len();
            let count = if state.schemas.len() < MAX_AWAITED {
                state.queued
            } else {
                0
            };
            state.schemas.insert(key.clone(), (text, count));
        }
        let count = state.schemas.get(&key).map_or(0, |(_, count)| *count);
        self.progress.wait_for_jobs(state, count, SCHEMA_WAIT)
    }

    fn enqueue(&self, topic: &str, key: &SchemaKey, text: &Arc<SchemaText>) {
        // Sending fails only while the program is shutting down.
        let _ = self.queue.send(RegistrationJob {
            topic: topic.into(),
            key: key.clone(),
            text: text.clone(),
        });
    }
}

fn confluent_subject(topic: &str, part: Part) -> String {
    subject::subject(Framing::Confluent, topic, part)
}

/// Runs the queued registrations, one at a time.
struct RegistrationTask {
    registrar: Registrar,
    key_subjects: Vec<String>,
    progress: Arc<QueueProgress>,
}

impl RegistrationTask {
    async fn run(self, mut jobs: UnboundedReceiver<RegistrationJob>) {
        while let Some(job) = jobs.recv().await {
            // An id is valid only in its own context, so the output's subject must be in the same
            // one.
            let name = |part| {
                format!(
                    "{}{}",
                    job.text.context,
                    confluent_subject(&job.topic, part)
                )
            };
            let subject = name(Part::Value);
            let text = Arc::new(job.text.for_registration());
            let attempt = || self.registrar.register(&subject, job.key.id, text.clone());
            let should_retry = |error: &RegisterError| {
                let RegisterError::Outage(cause) = error else {
                    return false;
                };
                self.note_failure(&format!("schema {} under {subject}: {cause}", job.key.id));
                !jobs.is_closed()
            };
            match attempt.retry(BACKOFF).when(should_retry).await {
                Ok(_) => {
                    if let Err(cause) = self.copy_keys(&name(Part::Key)).await {
                        tracing::debug!("cannot register the schemas of the Kafka keys: {cause}");
                    }
                    self.progress.update(|state| state.is_failing = false);
                }
                Err(RegisterError::Refused(why)) => self.note_failure(&why),
                Err(RegisterError::Outage(_)) => return,
            }
            self.progress.update(|state| state.finished += 1);
        }
    }

    /// Kafka keys are not decoded, so every version of the inputs' key subjects is copied.
    async fn copy_keys(&self, subject: &str) -> Result<(), RegisterError> {
        let source = &self.registrar.source;
        for input in &self.key_subjects {
            for name in source.versions(input).await? {
                if let Some((_, Answer::Found { text, .. })) =
                    source.version(input, Some(&name)).await?
                {
                    source.register(subject, &text.for_registration()).await?;
                }
            }
        }
        Ok(())
    }

    fn note_failure(&self, what: &str) {
        if !self.progress.state.lock().is_failing {
            tracing::warn!(
                "cannot register {what}. Records flow all the same, and only a Connect sink with \
                 Confluent's AvroConverter needs the schema there"
            );
        }
        self.progress.update(|state| state.is_failing = true);
    }
}
