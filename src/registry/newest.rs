//! The newest schema of each input topic, for `reader_schema = "latest"`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::framing::SchemaRef;

use super::jobs::{Jobs, Patience};
use super::source::{Answer, SchemaSource};
use super::{Registry, SCHEMA_WAIT};

/// A version that no record has been written with is noticed within about this time.
const REFRESH: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Newest {
    /// One look for each writer's schema that a topic shows, and one that recurs.
    pub looks: Arc<Jobs<(String, Option<SchemaRef>), ()>>,
    by_subject: Mutex<HashMap<String, Sighting>>,
}

struct Sighting {
    id: SchemaRef,
    schema: Arc<Schema>,
    asked_at: Instant,
}

impl Registry {
    pub(super) fn newest_for(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>> {
        let look = |writer, wait, max_age| {
            let (source, newest) = (self.source.clone(), self.newest.clone());
            let key = (topic.to_owned(), writer);
            let subject = self.value_subject(topic);
            let attempt = move || newest.clone().look(source.clone(), subject.clone());
            (self.newest.looks).ask(&key, Patience { wait, max_age }, &self.runtime, attempt)
        };
        look(Some(writer), SCHEMA_WAIT, Duration::MAX)?;
        look(None, Duration::ZERO, REFRESH);
        let sightings = self.newest.by_subject.lock();
        let sightings = sightings.unwrap_or_else(PoisonError::into_inner);
        Some(sightings.get(&self.value_subject(topic))?.schema.clone())
    }
}

impl Newest {
    /// A missing subject is no fault of a record's, so it counts as an outage.
    async fn look(
        self: Arc<Self>,
        source: Arc<dyn SchemaSource>,
        subject: String,
    ) -> Result<(), String> {
        let asked_at = Instant::now();
        let (id, mut schema) = (latest(&*source, &subject).await)
            .and_then(|found| found.ok_or_else(|| no_reader_schema(&subject)))
            .map_err(|cause| format!("cannot fetch the reader schema: {cause}"))?;
        let mut sightings = self
            .by_subject
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        match sightings.get(&subject) {
            Some(known) if known.asked_at > asked_at => return Ok(()),
            Some(known) if known.id == id => schema = known.schema.clone(),
            _ => {}
        }
        sightings.insert(
            subject,
            Sighting {
                id,
                schema,
                asked_at,
            },
        );
        Ok(())
    }
}

pub(crate) fn no_reader_schema(subject: &str) -> String {
    format!(
        "the registry has no subject {subject}, which reader_schema = \"latest\" needs; give the \
         path of an .avsc file instead"
    )
}

pub(super) async fn latest(
    source: &dyn SchemaSource,
    subject: &str,
) -> Result<Option<(SchemaRef, Arc<Schema>)>, String> {
    match source.version(subject, None).await? {
        Some((id, Answer::Found { schema, .. })) => Ok(Some((id, schema))),
        Some((_, Answer::Unusable(cause) | Answer::Dangling(cause))) => Err(format!(
            "the latest schema of subject {subject:?} cannot be used: {cause}"
        )),
        Some((_, Answer::NotFound)) | None => Ok(None),
    }
}
