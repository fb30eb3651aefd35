//! The latest schema of each input topic, for `reader_schema = "latest"` and for the keyed row of
//! a tombstone.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::enrich::{Lookup, Reason, Rejection};
use lakekey_core::framing::SchemaRef;
use parking_lot::Mutex;

use crate::registry::backend::Backend;
use crate::registry::error::Outage;
use crate::registry::retry_cache::{LruStore, RetryCache, SCHEMA_WAIT};
use crate::registry::source::{Answer, SchemaSource};

/// A new version that no record uses yet is noticed within about this time.
const REFRESH: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct LatestSchemas {
    backend: Backend,
    /// By subject. Both kinds of refresh write here.
    schemas: Arc<Mutex<HashMap<String, LatestSchema>>>,
    /// A subject is refreshed once for each writer's schema that its records use.
    writer_refreshes: Arc<RetryCache<LruStore<(String, SchemaRef), ()>>>,
    periodic_refreshes: Arc<RetryCache<LruStore<String, ()>>>,
    /// By subject. `None` if the subject has no usable version.
    ids: Arc<RetryCache<LruStore<String, Option<SchemaRef>>>>,
}

struct LatestSchema {
    id: SchemaRef,
    schema: Arc<Schema>,
    requested_at: Instant,
}

impl LatestSchemas {
    pub(crate) fn new(backend: Backend) -> Self {
        Self {
            backend,
            schemas: Arc::default(),
            writer_refreshes: RetryCache::new(LruStore::new(Duration::MAX)),
            periodic_refreshes: RetryCache::new(LruStore::new(REFRESH)),
            ids: RetryCache::new(LruStore::new(REFRESH)),
        }
    }

    /// The topic's latest schema, fetched after `writer` was first seen. `None` while pending.
    pub(crate) fn schema(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>> {
        let subject = self.backend.value_subject(topic);
        let attempt = {
            let source = self.backend.source.clone();
            let schemas = self.schemas.clone();
            let subject = subject.clone();
            move || refresh(source.clone(), schemas.clone(), subject.clone())
        };
        let runtime = &self.backend.runtime;
        let key = (subject.clone(), writer);
        self.writer_refreshes
            .get(&key, SCHEMA_WAIT, runtime, attempt.clone())?;
        self.periodic_refreshes
            .get(&subject, Duration::ZERO, runtime, attempt);
        Some(self.schemas.lock().get(&subject)?.schema.clone())
    }

    pub(crate) fn id(&self, topic: &str) -> Lookup<SchemaRef> {
        let subject = self.backend.value_subject(topic);
        let attempt = {
            let source = self.backend.source.clone();
            let subject = subject.clone();
            move || fetch_latest_id(source.clone(), subject.clone())
        };
        match self
            .ids
            .get(&subject, SCHEMA_WAIT, &self.backend.runtime, attempt)
        {
            None => Lookup::Pending,
            Some(Some(id)) => Lookup::Ready(id),
            Some(None) => Lookup::Rejected(Rejection::new(
                Reason::UnknownSchema,
                format!("the registry has no usable version of {subject}"),
            )),
        }
    }

    pub(crate) fn outage(&self) -> Option<String> {
        self.writer_refreshes
            .outage()
            .or_else(|| self.periodic_refreshes.outage())
            .or_else(|| self.ids.outage())
    }
}

/// A missing or unusable reader schema is not a record's fault, so it counts as an outage.
async fn refresh(
    source: Arc<dyn SchemaSource>,
    schemas: Arc<Mutex<HashMap<String, LatestSchema>>>,
    subject: String,
) -> Result<(), Outage> {
    let requested_at = Instant::now();
    let (id, mut schema) = fetch_latest(&*source, &subject)
        .await
        .and_then(|found| found.ok_or_else(|| no_reader_schema(&subject)))
        .map_err(|cause| Outage(format!("cannot fetch the reader schema: {cause}")))?;
    let mut schemas = schemas.lock();
    match schemas.get(&subject) {
        Some(known) if known.requested_at > requested_at => return Ok(()),
        // The enricher detects a new schema by comparing pointers.
        Some(known) if known.id == id => schema = known.schema.clone(),
        _ => {}
    }
    schemas.insert(
        subject,
        LatestSchema {
            id,
            schema,
            requested_at,
        },
    );
    Ok(())
}

async fn fetch_latest_id(
    source: Arc<dyn SchemaSource>,
    subject: String,
) -> Result<Option<SchemaRef>, Outage> {
    match source.version(&subject, None).await? {
        Some((id, Answer::Found { .. })) => Ok(Some(id)),
        _ => Ok(None),
    }
}

pub(crate) fn no_reader_schema(subject: &str) -> String {
    format!(
        "the registry has no subject {subject}, which reader_schema = \"latest\" needs; give the \
         path of an .avsc file instead"
    )
}

/// `None` if there is no such subject. Callers treat an outage and an unusable schema alike.
pub(crate) async fn fetch_latest(
    source: &dyn SchemaSource,
    subject: &str,
) -> Result<Option<(SchemaRef, Arc<Schema>)>, String> {
    let version = source.version(subject, None).await;
    match version.map_err(|outage| outage.to_string())? {
        Some((id, Answer::Found { schema, .. })) => Ok(Some((id, schema))),
        Some((_, Answer::Unusable(cause) | Answer::MissingReference(cause))) => Err(format!(
            "the latest schema of subject {subject:?} cannot be used: {cause}"
        )),
        Some((_, Answer::NotFound | Answer::Ambiguous(_))) | None => Ok(None),
    }
}
