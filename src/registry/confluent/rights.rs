//! Tells a missing schema from a missing right, where a registry gives one answer to both.
//!
//! Karapace says "not found" of an id that one may not read, and Redpanda says "forbidden" of one
//! that does not exist. Either counts as missing only while the topic's other schemas can be read.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lakekey_core::framing::SchemaRef;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::client::{Body, Client, DENIED, Reply, Request, SCHEMA_NOT_FOUND};
use super::resolve::{self, NO_SUCH_VERSION};
use crate::registry::source::Wanted;

/// Shorter than any sensible grace, so that each end of a grace has a proof of its own.
const PROOF_LIFE: Duration = Duration::from_millis(500);

/// By subject.
#[derive(Default)]
pub(super) struct Rights {
    /// The latest id that was found.
    witnesses: Mutex<HashMap<String, SchemaRef>>,
    /// Held throughout a test, so that a flood shares one.
    proofs: tokio::sync::Mutex<HashMap<String, (Access, Instant)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// A schema of the topic can be fetched by its id.
    Proved,
    Denied,
    /// The topic has no subject that we can see, and none of its ids has been found.
    Unknown,
}

#[derive(Deserialize)]
struct Latest {
    id: u32,
}

impl Body for Latest {}
impl Body for Vec<IgnoredAny> {}

impl Rights {
    pub(super) fn note_found(&self, wanted: &Wanted) {
        self.witnesses().insert(wanted.subject.clone(), wanted.id);
    }

    /// An error says why "not found" cannot be believed.
    pub(super) async fn confirm_not_found(
        &self,
        client: &Client,
        wanted: &Wanted,
    ) -> Result<(), String> {
        let subject = &wanted.subject;
        let why = match self.access(client, wanted).await? {
            Access::Proved => return Ok(()),
            Access::Unknown if !client.0.has_credentials() => return Ok(()),
            Access::Unknown => format!(
                "lakekey sees no subject {subject} and no other schema of the topic; give it the \
                 right to read that subject, or register the subject if it does not exist"
            ),
            Access::Denied => format!("lakekey needs the right to read the subject {subject}"),
        };
        Err(format!(
            "{} answered \"not found\", which can stand for a missing right, and {why}",
            client.0.describe()
        ))
    }

    /// An error says why "forbidden" is not to be taken for "not found".
    pub(super) async fn explain_forbidden(
        &self,
        client: &Client,
        wanted: &Wanted,
    ) -> Result<(), String> {
        // Given the right to describe the registry, Redpanda tells the truth here.
        let request = Request {
            path: &["schemas", "ids", &resolve::in_url(wanted.id), "versions"],
            not_found: &[SCHEMA_NOT_FOUND, 404],
            may_be_forbidden: true,
            ..Request::default()
        };
        if self.access(client, wanted).await? == Access::Proved {
            match client.send::<Vec<IgnoredAny>>(&request).await? {
                Reply::Found(subjects) if !subjects.is_empty() => {}
                _ => return Ok(()),
            }
        }
        Err(format!(
            "{} answered 403 Forbidden; check the credentials, and give them the right to read \
             the schema's subject and {}",
            client.0.describe(),
            wanted.subject
        ))
    }

    async fn access(&self, client: &Client, wanted: &Wanted) -> Result<Access, String> {
        let mut proofs = self.proofs.lock().await;
        let subject = &wanted.subject;
        if let Some((access, _)) = (proofs.get(subject)).filter(|(_, at)| at.elapsed() < PROOF_LIFE)
        {
            return Ok(*access);
        }
        let access = self.test(client, subject).await?;
        proofs.insert(subject.clone(), (access, Instant::now()));
        Ok(access)
    }

    async fn test(&self, client: &Client, subject: &str) -> Result<Access, String> {
        let not_found = [&NO_SUCH_VERSION[..], &[404, DENIED]].concat();
        let request = Request {
            path: &["subjects", subject, "versions", "latest"],
            not_found: &not_found,
            may_be_forbidden: true,
            ..Request::default()
        };
        let witness = match client.send(&request).await? {
            Reply::Found(Latest { id }) => Some(SchemaRef::Id(id)),
            Reply::Forbidden => return Ok(Access::Denied),
            _ => self.witnesses().get(subject).copied(),
        };
        let Some(id) = witness else {
            return Ok(Access::Unknown);
        };
        let subject = subject.to_owned();
        Ok(
            match resolve::by_id(client, &Wanted { id, subject }).await? {
                Reply::Found(_) | Reply::TooLarge => Access::Proved,
                _ => Access::Denied,
            },
        )
    }

    fn witnesses(&self) -> MutexGuard<'_, HashMap<String, SchemaRef>> {
        self.witnesses
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
