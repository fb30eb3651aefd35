//! The schemas of keyed rows, which are registered when a record first needs them.

use std::sync::Arc;

use lakekey_core::enrich::{KeyedForm, NamedSchema};
use lakekey_core::framing::SchemaRef;

use super::registrar::Registrar;
use crate::registry::backend::Backend;
use crate::registry::error::{Outage, RegisterError};
use crate::registry::retry_cache::{LruStore, RetryCache, SCHEMA_WAIT};
use crate::registry::source::SchemaKey;

/// A schema's id, or the registry's reason for refusing it. An outage gives no `Registration`.
pub(crate) type Registration = Result<SchemaRef, String>;

/// By output subject and writer's schema.
pub(crate) type Registrations = RetryCache<LruStore<(String, SchemaKey), Registration>>;

/// The schemas of one pipeline's keyed rows. Its workers share it.
#[derive(Clone)]
pub(crate) struct KeyedSchemas {
    backend: Backend,
    registrations: Arc<Registrations>,
    registrar: Arc<Registrar>,
}

/// Whether the output's subject would accept the schema of an input's keyed rows.
pub(crate) enum Compatibility {
    NewSubject,
    Compatible,
    Incompatible,
    /// The registry cannot test a schema without registering it.
    Untested,
}

impl KeyedSchemas {
    pub(crate) fn with_cache(
        backend: &Backend,
        registrations: Arc<Registrations>,
        form: KeyedForm,
        inputs: &[String],
    ) -> Self {
        let subjects = inputs.iter().map(|topic| backend.value_subject(topic));
        let registrar = Registrar::new(backend.source.clone(), Some(form), subjects.collect());
        Self {
            backend: backend.clone(),
            registrations,
            registrar: Arc::new(registrar),
        }
    }

    /// The schema in the output `topic` for rows that were written with `writer`. `None` while its
    /// registration is pending.
    pub(crate) fn lookup(&self, topic: &str, writer: NamedSchema<'_>) -> Option<Registration> {
        let key = (
            self.backend.value_subject(topic),
            self.backend.key_of(writer),
        );
        let registrar = self.registrar.clone();
        let (subject, writer) = key.clone();
        let attempt = move || {
            let registrar = registrar.clone();
            let subject = subject.clone();
            let writer = writer.clone();
            async move {
                // A refusal is cached like an id. Only an outage is retried.
                let registration = match register(&registrar, &subject, &writer).await {
                    Ok(id) => Ok(id),
                    Err(RegisterError::Refused(why)) => Err(why),
                    Err(RegisterError::Outage(cause)) => {
                        return Err(Outage(format!(
                            "cannot register a schema under {subject}: {cause}"
                        )));
                    }
                };
                Ok(registration)
            }
        };
        self.registrations
            .get(&key, SCHEMA_WAIT, &self.backend.runtime, attempt)
    }

    /// Tests the schema that [`Self::lookup`] would register. Blocks for one attempt.
    pub(crate) fn compatibility(
        &self,
        topic: &str,
        writer: NamedSchema<'_>,
    ) -> Result<Compatibility, String> {
        let registrar = self.registrar.clone();
        let subject = self.backend.value_subject(topic);
        let writer = self.backend.key_of(writer);
        self.backend.block_on(async move {
            let outcome = test_compatibility(&registrar, &subject, &writer).await;
            outcome.map_err(|error| error.to_string())
        })
    }
}

async fn test_compatibility(
    registrar: &Registrar,
    subject: &str,
    writer: &SchemaKey,
) -> Result<Compatibility, RegisterError> {
    let source = &registrar.source;
    let answer = source.fetch(writer).await?;
    let text = registrar.derive(answer).map_err(RegisterError::Refused)?;
    if source.versions(subject).await?.is_empty() {
        return Ok(Compatibility::NewSubject);
    }
    Ok(match source.is_compatible(subject, &text).await? {
        None => Compatibility::Untested,
        Some(true) => Compatibility::Compatible,
        Some(false) => Compatibility::Incompatible,
    })
}

async fn register(
    registrar: &Registrar,
    subject: &str,
    key: &SchemaKey,
) -> Result<SchemaRef, RegisterError> {
    let writer = key.id;
    let answer = registrar.source.fetch(key).await?;
    // A record was read with this schema, so the answer must come from a lagging replica.
    if answer.may_be_replica_lag() {
        return Err(Outage(format!("schema id {writer} was not found")).into());
    }
    let text = registrar.derive(answer).map_err(|why| {
        RegisterError::Refused(format!("schema id {writer} gives no keyed rows: {why}"))
    })?;
    let registered = registrar.register(subject, writer, text).await;
    let ids = registered.map_err(|error| error.map_refusal(explain_refusal))?;
    // A keyed row names its schema by the same kind of id as the input record.
    let same_kind = ids.iter().find(|id| id.is_same_kind(writer));
    Ok(*same_kind.unwrap_or(&ids[0]))
}

fn explain_refusal(why: String) -> String {
    format!(
        "the registry refused the keyed rows of {why}. Nothing is lost. If the subject's \
         compatibility rule is the cause, give it the input subject's rule, or choose a new \
         output topic, and start again"
    )
}
