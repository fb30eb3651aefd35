//! Tells a missing schema from a missing right, where a registry gives one answer to both.
//!
//! Karapace answers "not found" for an id that the login may not read, and Redpanda answers
//! "forbidden" for an id that does not exist. Either answer means a missing schema only if the
//! topic's other schemas can be read.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use lakekey_core::framing::SchemaRef;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::client::{Body, Client, DENIED, Reply, Request, SCHEMA_NOT_FOUND};
use super::resolve::{self, NO_SUCH_VERSION};
use crate::registry::error::Outage;
use crate::registry::source::SchemaKey;

/// Shorter than any sensible grace period, so that access is probed at both its start and its end.
const RESULT_TTL: Duration = Duration::from_millis(500);

/// Both maps are keyed by subject.
#[derive(Default)]
pub(super) struct AccessCheck {
    /// The id that was last fetched successfully.
    found_ids: Mutex<HashMap<String, SchemaRef>>,
    /// Locked throughout a probe, so that a flood of unknown ids shares one probe.
    results: tokio::sync::Mutex<HashMap<String, (Access, Instant)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// A schema of the topic can be fetched by its id.
    Granted,
    Denied,
    /// The topic has no visible subject, and none of its ids has been found.
    Unknown,
}

#[derive(Deserialize)]
struct LatestVersion {
    id: u32,
}

impl Body for LatestVersion {}
impl Body for Vec<IgnoredAny> {}

impl AccessCheck {
    pub(super) fn note_found(&self, key: &SchemaKey) {
        self.found_ids.lock().insert(key.subject.clone(), key.id);
    }

    /// Fails if "not found" may stand for a missing right.
    pub(super) async fn confirm_not_found(
        &self,
        client: &Client,
        key: &SchemaKey,
    ) -> Result<(), Outage> {
        let subject = &key.subject;
        let why = match self.access(client, key).await? {
            Access::Granted => return Ok(()),
            Access::Unknown if !client.0.has_credentials() => return Ok(()),
            Access::Unknown => format!(
                "lakekey sees no subject {subject} and no other schema of the topic; give it the \
                 right to read that subject, or register the subject if it does not exist"
            ),
            Access::Denied => format!("lakekey needs the right to read the subject {subject}"),
        };
        Err(Outage(format!(
            "{} answered \"not found\", which can stand for a missing right, and {why}",
            client.0.describe()
        )))
    }

    /// Succeeds if "forbidden" stands for an id that does not exist.
    pub(super) async fn explain_forbidden(
        &self,
        client: &Client,
        key: &SchemaKey,
    ) -> Result<(), Outage> {
        // If the login may describe the registry, Redpanda reveals here whether the id exists.
        let request = Request {
            path: &["schemas", "ids", &resolve::in_url(key.id), "versions"],
            not_found: &[SCHEMA_NOT_FOUND, 404],
            may_be_forbidden: true,
            ..Request::default()
        };
        if self.access(client, key).await? == Access::Granted {
            match client.send::<Vec<IgnoredAny>>(&request).await? {
                Reply::Found(subjects) if !subjects.is_empty() => {}
                _ => return Ok(()),
            }
        }
        Err(Outage(format!(
            "{} answered 403 Forbidden; check the credentials, and give them the right to read \
             the schema's subject and {}",
            client.0.describe(),
            key.subject
        )))
    }

    async fn access(&self, client: &Client, key: &SchemaKey) -> Result<Access, Outage> {
        let mut results = self.results.lock().await;
        let subject = &key.subject;
        if let Some((access, _)) = results
            .get(subject)
            .filter(|(_, at)| at.elapsed() < RESULT_TTL)
        {
            return Ok(*access);
        }
        let access = self.probe(client, subject).await?;
        results.insert(subject.clone(), (access, Instant::now()));
        Ok(access)
    }

    async fn probe(&self, client: &Client, subject: &str) -> Result<Access, Outage> {
        let not_found = [&NO_SUCH_VERSION[..], &[404, DENIED]].concat();
        let request = Request {
            path: &["subjects", subject, "versions", "latest"],
            not_found: &not_found,
            may_be_forbidden: true,
            ..Request::default()
        };
        let known_id = match client.send(&request).await? {
            Reply::Found(LatestVersion { id }) => Some(SchemaRef::Id(id)),
            Reply::Forbidden => return Ok(Access::Denied),
            _ => self.found_ids.lock().get(subject).copied(),
        };
        let Some(id) = known_id else {
            return Ok(Access::Unknown);
        };
        let subject = subject.to_owned();
        Ok(
            match resolve::by_id(client, &SchemaKey { id, subject }).await? {
                Reply::Found(_) | Reply::TooLarge => Access::Granted,
                _ => Access::Denied,
            },
        )
    }
}
