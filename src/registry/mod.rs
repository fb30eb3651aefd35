//! Writer schemas from a schema registry.
//!
//! [`Registry`] caches, waits and retries for any [`SchemaSource`]. Each kind of registry is a
//! folder beside `confluent/`, and [`Registry::new`] chooses among them.
//!
//! Only the registry's own "schema not found" is the fault of a record. Any other failure is an
//! outage: the lookup stays pending, the fetch is retried, and nothing about it is remembered.

mod cache;
mod confluent;
mod jobs;
mod keyed;
mod newest;
mod settings;
mod source;

#[cfg(test)]
mod tests;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::task::Poll;
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, Schemas};
use lakekey_core::framing::SchemaRef;
use tokio::runtime::Handle;

use cache::{Cache, Next};
use confluent::Confluent;
pub(crate) use confluent::public_url;
use jobs::Jobs;
pub(crate) use keyed::{KeyedSchemas, Prospect};
use newest::Newest;
pub(crate) use newest::no_reader_schema;
pub(crate) use settings::Settings;
pub(crate) use source::Registration;
use source::{SchemaSource, Text};

/// The jitter adds up to as much again, and keeps a fleet from hitting a recovering registry in step.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_millis(2500))
    .with_jitter()
    .without_max_times();

/// How long the enricher waits for a schema before it answers "pending".
const SCHEMA_WAIT: Duration = Duration::from_millis(50);

/// A cache of schemas that worker threads share, filled by tasks on the runtime.
#[derive(Clone)]
pub(crate) struct Registry {
    source: Arc<dyn SchemaSource>,
    shared: Arc<Shared>,
    newest: Arc<Newest>,
    /// By output subject and writer's schema.
    registrations: Arc<Jobs<(String, SchemaRef), Registration>>,
    runtime: Handle,
}

#[derive(Default)]
struct Shared {
    cache: Mutex<Cache>,
    answered: Condvar,
}

impl Shared {
    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Schemas for Registry {
    fn lookup(&self, id: SchemaRef) -> Lookup<Arc<Schema>> {
        self.lookup_within(id, SCHEMA_WAIT)
    }

    fn newest(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>> {
        self.newest_for(topic, writer)
    }
}

/// The subject of a topic's values.
pub(crate) fn value_subject(topic: &str) -> String {
    format!("{topic}-value")
}

impl Registry {
    /// Checks the settings and reads the TLS files. It makes no request.
    pub(crate) fn new(settings: &Settings, runtime: Handle) -> Result<Self, String> {
        Ok(Self {
            source: Arc::new(Confluent::new(settings)?),
            shared: Arc::default(),
            newest: Arc::default(),
            registrations: Arc::default(),
            runtime,
        })
    }

    /// Blocks for at most `wait`. A fetch that takes longer goes on in the background, for as long
    /// as someone keeps asking.
    fn lookup_within(&self, id: SchemaRef, wait: Duration) -> Lookup<Arc<Schema>> {
        let started = Instant::now();
        let mut cache = self.shared.cache();
        loop {
            let now = Instant::now();
            match cache.lookup(id, now, || self.source.admit(id, now)) {
                Next::Known(lookup) => return lookup,
                Next::Fetch { after } => {
                    let shared = Arc::downgrade(&self.shared);
                    self.runtime
                        .spawn(fetch(id, after, Arc::clone(&self.source), shared));
                }
                Next::Wait => {}
            }
            let left = wait.saturating_sub(now - started);
            if left.is_zero() {
                return Lookup::Pending;
            }
            let woken = self.shared.answered.wait_timeout(cache, left);
            cache = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Why a schema that is needed cannot be fetched right now.
    pub(crate) fn outage(&self) -> Option<String> {
        let of_lookups = self.shared.cache().outage();
        (of_lookups.or_else(|| self.newest.looks.outage())).or_else(|| self.registrations.outage())
    }

    /// Offers a record again until its schema has come. An outage that lasts is an error, since it
    /// must not be reported as bad records.
    pub(crate) fn await_schema(
        &self,
        patience: Duration,
        mut offer: impl FnMut() -> Poll<()>,
    ) -> Result<(), String> {
        let mut since = None;
        while offer().is_pending() {
            let waited = since.get_or_insert_with(Instant::now).elapsed();
            if let Some(cause) = self.outage().filter(|_| waited > patience) {
                return Err(cause);
            }
        }
        Ok(())
    }

    /// The newest schema of a subject, or `None` if there is no such subject. Blocks for one try.
    pub(crate) fn latest(&self, subject: &str) -> Result<Option<(SchemaRef, Arc<Schema>)>, String> {
        let (source, subject) = (Arc::clone(&self.source), subject.to_owned());
        self.wait_for(async move { newest::latest(&*source, &subject).await })
    }

    /// Registers a schema under a subject, and returns its id. Blocks for one try.
    pub(crate) fn register(&self, subject: &str, schema: &str) -> Result<u32, String> {
        let (source, subject) = (Arc::clone(&self.source), subject.to_owned());
        let text = Text {
            schema: schema.into(),
            references: Vec::new(),
        };
        let outcome = self.wait_for(async move { source.register(&subject, &text).await })?;
        let refused = |why| format!("{} refused the schema: {why}", self.describe());
        outcome.map(|registered| registered.id).map_err(refused)
    }

    fn wait_for<T: Send + 'static>(
        &self,
        call: impl Future<Output = Result<T, String>> + Send + 'static,
    ) -> Result<T, String> {
        let (sender, receiver) = mpsc::channel();
        self.runtime
            .spawn(async move { sender.send(call.await).is_ok() });
        receiver
            .recv()
            .map_err(|_| "the program is shutting down".to_owned())?
    }

    /// The URLs, without credentials.
    pub(crate) fn describe(&self) -> String {
        self.source.describe()
    }
}

/// Asks until the registry answers, or nobody wants the answer any more.
async fn fetch(
    id: SchemaRef,
    after: Duration,
    source: Arc<dyn SchemaSource>,
    shared: Weak<Shared>,
) {
    if !after.is_zero() {
        tokio::time::sleep(after).await;
    }
    let is_wanted = |cause: &String| {
        shared
            .upgrade()
            .is_some_and(|shared| shared.cache().note_failure(id, cause, Instant::now()))
    };
    let outcome = (|| source.fetch(id)).retry(BACKOFF).when(is_wanted).await;
    if let (Ok(answer), Some(shared)) = (outcome, shared.upgrade()) {
        shared.cache().store(id, answer, Instant::now());
        shared.answered.notify_all();
    }
}
