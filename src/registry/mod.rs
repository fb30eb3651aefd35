//! Writer schemas from a schema registry.
//!
//! [`Registry`] caches, waits and retries for any [`SchemaSource`]. Each kind of registry is a
//! folder beside `confluent/`, and [`Registry::new`] chooses among them.
//!
//! Only the registry's own "schema not found" is the fault of a record, and only after a grace. Any
//! other failure is an outage: the lookup stays pending, the fetch is retried, and nothing about it
//! is remembered.

mod address;
mod apicurio;
mod cache;
mod confluent;
mod glue;
mod http;
mod inquiry;
mod jobs;
mod keyed;
mod newest;
mod references;
mod settings;
mod source;

#[cfg(test)]
mod tests;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::task::Poll;
use std::time::{Duration, Instant};

use backon::ExponentialBuilder;
use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, Message, Named, Rules, Schemas};
use lakekey_core::framing::{Framing, SchemaRef};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

pub(crate) use address::{Address, value_subject};
use apicurio::Apicurio;
use cache::{Cache, Next, Start};
use confluent::Confluent;
use glue::Glue;
use inquiry::Inquiry;
use jobs::Jobs;
pub(crate) use keyed::{KeyedSchemas, Prospect, Registration};
use newest::Newest;
pub(crate) use newest::no_reader_schema;
pub(crate) use settings::{OAuthSettings, Settings};
use source::{SchemaSource, Text, Wanted};

/// The jitter adds up to as much again, and keeps a fleet from hitting a recovering registry in step.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_millis(2500))
    .with_jitter()
    .without_max_times();

/// How long the enricher waits for a schema before it answers "pending".
const SCHEMA_WAIT: Duration = Duration::from_millis(50);

const DEFAULT_GRACE: Duration = Duration::from_secs(5);
/// How many foreseen ids are asked about side by side: as many as fit in one grace at full pace.
const CROWD: usize = 1_000;

/// A cache of schemas that worker threads share, filled by tasks on the runtime.
#[derive(Clone)]
pub(crate) struct Registry {
    source: Arc<dyn SchemaSource>,
    framing: Framing,
    grace: Duration,
    shared: Arc<Shared>,
    crowd: Arc<Semaphore>,
    newest: Arc<Newest>,
    /// By output subject and writer's schema.
    registrations: Arc<Jobs<(String, Wanted), Registration>>,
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
    /// After a wait it says "pending" even if the answer has come, so that a caller with many
    /// records to wait for gets to its other duties between them.
    fn lookup(&self, schema: Named<'_>) -> Lookup<Arc<Schema>> {
        let wanted = self.wanted(schema);
        let lookup = self.lookup_within(&wanted, Duration::ZERO);
        if matches!(lookup, Lookup::Pending) {
            self.lookup_within(&wanted, SCHEMA_WAIT);
        }
        lookup
    }

    fn newest(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>> {
        self.newest_for(topic, writer)
    }
}

impl Registry {
    /// Checks the settings and reads the TLS files. It makes no request.
    pub(crate) fn new(settings: &Settings, runtime: Handle) -> Result<Self, String> {
        Ok(Self {
            source: match settings.framing {
                Framing::Confluent => Arc::new(Confluent::new(settings)?),
                Framing::Apicurio(form) => Arc::new(Apicurio::new(settings, form.use_id)?),
                Framing::Glue => Arc::new(Glue::new(settings)?),
            },
            framing: settings.framing,
            grace: settings.not_found_grace.unwrap_or(DEFAULT_GRACE),
            shared: Arc::default(),
            crowd: Arc::new(Semaphore::new(CROWD)),
            newest: Arc::default(),
            registrations: Arc::default(),
            runtime,
        })
    }

    /// It shares the cache of schemas. What it has to register, and its failures there, are its own.
    pub(crate) fn for_another_pipeline(&self) -> Self {
        Self {
            newest: Arc::default(),
            registrations: Arc::default(),
            ..self.clone()
        }
    }

    pub(crate) fn value_subject(&self, topic: &str) -> String {
        value_subject(self.framing, topic)
    }

    fn wanted(&self, Named { id, topic, part }: Named<'_>) -> Wanted {
        let subject = address::subject(self.framing, topic, part);
        Wanted { id, subject }
    }

    /// Starts on a schema that a later record needs, so that graces run side by side.
    pub(crate) fn foresee(&self, schema: Named<'_>) {
        let wanted = self.wanted(schema);
        let start = self.shared.cache().foresee(&wanted, Instant::now());
        if let Some(start) = start {
            self.inquire(wanted, start, Some(self.crowd.clone()));
        }
    }

    /// The same, for a message.
    pub(crate) fn preview(&self, rules: &Rules, message: &Message<'_>) {
        if let Some(schema) = rules.settings().schema_of(message) {
            self.foresee(schema);
        }
    }

    /// Whether some id is in its grace.
    pub(crate) fn has_doubts(&self) -> bool {
        self.shared.cache().has_doubts()
    }

    fn inquire(&self, wanted: Wanted, start: Start, crowd: Option<Arc<Semaphore>>) {
        let inquiry = Inquiry {
            wanted,
            grace: self.grace,
            source: self.source.clone(),
            shared: Arc::downgrade(&self.shared),
        };
        self.runtime.spawn(inquiry.run(start, crowd));
    }

    /// Blocks for at most `wait`. A fetch that takes longer goes on in the background, for as long
    /// as someone keeps asking.
    fn lookup_within(&self, wanted: &Wanted, wait: Duration) -> Lookup<Arc<Schema>> {
        let started = Instant::now();
        let mut cache = self.shared.cache();
        loop {
            let now = Instant::now();
            match cache.lookup(wanted, now) {
                Next::Known(lookup) => return lookup,
                Next::Fetch(start) => self.inquire(wanted.clone(), start, None),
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
    pub(crate) fn register(&self, subject: &str, schema: &str) -> Result<SchemaRef, String> {
        let (source, subject) = (Arc::clone(&self.source), subject.to_owned());
        let text = Text::new(schema.into());
        let outcome = self.wait_for(async move { source.register(&subject, &text).await })?;
        let refused = |why| format!("{} refused the schema: {why}", self.describe());
        outcome.map(|ids| ids[0]).map_err(refused)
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
        self.source.http().describe()
    }
}
