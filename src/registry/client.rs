//! One pipeline's handle to a schema registry.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{KeyedForm, Lookup, Message, NamedSchema, Rules, Schemas};
use lakekey_core::framing::{Part, SchemaRef};
use tokio::runtime::Handle;

use super::backend::Backend;
use super::error::RegisterError;
use super::lookup::{LatestSchemas, SchemasById, fetch_latest};
use super::output::{KeyedSchemas, OriginalSchemas, Registrations};
use super::retry_cache::{LruStore, RetryCache, SCHEMA_WAIT};
use super::schema_text::SchemaText;
use super::settings::RegistrySettings;
use super::subject::subject;

/// Looks schemas up for worker threads, which share it. Tasks on the runtime make the requests.
#[derive(Clone)]
pub(crate) struct Registry {
    pub(super) backend: Backend,
    pub(super) by_id: SchemasById,
    latest: LatestSchemas,
    registrations: Arc<Registrations>,
    /// Set if the input's schemas must also be registered under the output's subjects.
    originals: Option<OriginalSchemas>,
}

impl Schemas for Registry {
    /// After a wait this returns "pending" even if the schema has arrived, so that a worker with
    /// many records to wait for can attend to its other duties between them.
    fn lookup(&self, schema: NamedSchema<'_>) -> Lookup<Arc<Schema>> {
        let key = self.backend.key_of(schema);
        let lookup = self.by_id.lookup(&key, Duration::ZERO);
        if matches!(lookup, Lookup::Pending) {
            self.by_id.lookup(&key, SCHEMA_WAIT);
        }
        if let Some(originals) = &self.originals
            && schema.part == Part::Value
            && let Some(text) = self.by_id.text(&key)
            && !originals.add_schema(key, text)
        {
            return Lookup::Pending;
        }
        lookup
    }

    fn newest(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>> {
        self.latest.schema(topic, writer)
    }

    fn latest_id(&self, topic: &str) -> Lookup<SchemaRef> {
        self.latest.id(topic)
    }
}

impl Registry {
    /// Checks the settings and reads the TLS files. It makes no request.
    pub(crate) fn new(settings: &RegistrySettings, runtime: Handle) -> Result<Self, String> {
        let backend = Backend::new(settings, runtime)?;
        let by_id = SchemasById::new(backend.clone(), settings.grace());
        Ok(Self::assemble(backend, by_id))
    }

    /// A handle that shares the connection and the cache of schemas by id. Its registrations, and
    /// their failures, are separate.
    pub(crate) fn for_another_pipeline(&self) -> Self {
        Self::assemble(self.backend.clone(), self.by_id.clone())
    }

    fn assemble(backend: Backend, by_id: SchemasById) -> Self {
        Self {
            latest: LatestSchemas::new(backend.clone()),
            registrations: RetryCache::new(LruStore::new(Duration::MAX)),
            originals: None,
            backend,
            by_id,
        }
    }

    /// A handle that adds each value's schema to `originals` before the schema is first used.
    pub(crate) fn with_originals(&self, originals: Option<OriginalSchemas>) -> Self {
        Self {
            originals,
            ..self.clone()
        }
    }

    pub(crate) fn value_subject(&self, topic: &str) -> String {
        self.backend.value_subject(topic)
    }

    /// Starts to fetch a schema that a later record needs, so that grace periods overlap.
    pub(crate) fn prefetch_schema(&self, schema: NamedSchema<'_>) {
        self.by_id.prefetch(&self.backend.key_of(schema));
    }

    /// Starts to fetch the schema that `message` needs.
    pub(crate) fn prefetch(&self, rules: &Rules, message: &Message<'_>) {
        if let Some(schema) = rules.settings().schema_of(message) {
            self.prefetch_schema(schema);
        }
    }

    /// Whether some id was not found and is in its grace period.
    pub(crate) fn has_ids_in_grace(&self) -> bool {
        self.by_id.has_id_in_grace()
    }

    /// Why a schema that is needed cannot be fetched or registered right now.
    pub(crate) fn outage(&self) -> Option<String> {
        self.by_id
            .outage()
            .or_else(|| self.latest.outage())
            .or_else(|| self.registrations.outage())
    }

    /// What the user must set because a schema id of this topic is ambiguous.
    pub(crate) fn ambiguity(&self, topic: &str) -> Option<String> {
        let subjects =
            [Part::Key, Part::Value].map(|part| subject(self.backend.framing, topic, part));
        self.by_id.ambiguity(|key| subjects.contains(&key.subject))
    }

    /// Repeats `attempt` until its record's schema has arrived. An outage that outlasts `timeout`
    /// is an error, because it must not be reported as bad records.
    pub(crate) fn await_schema(
        &self,
        timeout: Duration,
        mut attempt: impl FnMut() -> Poll<()>,
    ) -> Result<(), String> {
        let mut since = None;
        while attempt().is_pending() {
            if let Some(ambiguity) = self.by_id.ambiguity(|_| true) {
                return Err(ambiguity);
            }
            if since.get_or_insert_with(Instant::now).elapsed() > timeout
                && let Some(cause) = self.outage()
            {
                return Err(cause);
            }
        }
        Ok(())
    }

    /// A subject's latest schema, or `None` if there is no such subject. Blocks for one attempt.
    pub(crate) fn latest(&self, subject: &str) -> Result<Option<(SchemaRef, Arc<Schema>)>, String> {
        let source = self.backend.source.clone();
        let subject = subject.to_owned();
        self.backend
            .block_on(async move { fetch_latest(&*source, &subject).await })
    }

    /// Registers a schema under a subject, and returns its id. Blocks for one attempt.
    pub(crate) fn register(&self, subject: &str, schema: &str) -> Result<SchemaRef, String> {
        let source = self.backend.source.clone();
        let subject = subject.to_owned();
        let text = SchemaText::new(schema.into());
        let urls = self.describe();
        self.backend.block_on(async move {
            match source.register(&subject, &text).await {
                Ok(ids) => Ok(ids[0]),
                Err(RegisterError::Refused(why)) => {
                    Err(format!("{urls} refused the schema: {why}"))
                }
                Err(RegisterError::Outage(outage)) => Err(outage.to_string()),
            }
        })
    }

    /// The URLs, without credentials.
    pub(crate) fn describe(&self) -> String {
        self.backend
            .source
            .http()
            .map_or("none".into(), |http| http.describe())
    }
}

impl KeyedSchemas {
    pub(crate) fn new(registry: &Registry, form: KeyedForm, inputs: &[String]) -> Self {
        Self::with_cache(
            &registry.backend,
            registry.registrations.clone(),
            form,
            inputs,
        )
    }
}

impl OriginalSchemas {
    /// `None` if the registry needs none. `has_keys` says that the output keeps the input's keys.
    pub(crate) fn new(registry: &Registry, inputs: &[String], has_keys: bool) -> Option<Self> {
        Self::start(&registry.backend, inputs, has_keys)
    }
}
