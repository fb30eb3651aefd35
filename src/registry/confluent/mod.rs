//! Confluent's schema registry, and those that copy its API.

mod client;
mod connection;
mod flood;
mod resolve;
mod subjects;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use lakekey_core::framing::SchemaRef;

use super::Settings;
use super::source::{Admission, Answer, Attempt, Registration, SchemaSource, Text, Version};
use client::Client;
use flood::FloodGuard;

/// The first URL, without credentials.
pub(crate) fn public_url(settings: &Settings) -> Option<String> {
    let endpoints = connection::endpoints(settings, &connection::Credentials::InUrlIfAny).ok()?;
    Some(endpoints.first()?.shown.trim_end_matches('/').into())
}

pub(super) struct Confluent {
    client: Client,
    guard: Mutex<FloodGuard>,
}

impl Confluent {
    pub(super) fn new(settings: &Settings) -> Result<Self, String> {
        Ok(Self {
            client: Client::new(settings)?,
            guard: Mutex::default(),
        })
    }

    fn guard(&self) -> MutexGuard<'_, FloodGuard> {
        self.guard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SchemaSource for Confluent {
    fn admit(&self, id: SchemaRef, now: Instant) -> Admission {
        // The registry's ids are Java ints. It answers a larger one with a plain 404, which would
        // pass for an outage and hold up the partition for ever.
        if matches!(id, SchemaRef::Id(number) if i32::try_from(number).is_err()) {
            return Admission::Missing(format!("schema id {id} is larger than any in a registry"));
        }
        match self.guard().admit(id, now) {
            Some(after) => Admission::Ask { after },
            None => Admission::Missing(format!(
                "schema id {id} is presumed not to be in the registry: \
                 it came in a flood of unknown ids, and many lower ones are missing"
            )),
        }
    }

    fn fetch(&self, id: SchemaRef) -> Attempt<'_, Answer> {
        Box::pin(async move {
            let found = resolve::by_id(&self.client, id).await?;
            let mut guard = self.guard();
            let Some(answer) = found else {
                guard.missed(id, Instant::now());
                let may_be_next = guard.may_be_next(id);
                return Ok(Answer::NotFound { may_be_next });
            };
            guard.found(id);
            Ok(answer)
        })
    }

    fn versions<'a>(&'a self, subject: &'a str) -> Attempt<'a, Vec<u32>> {
        Box::pin(subjects::versions(&self.client, subject))
    }

    fn version<'a>(
        &'a self,
        subject: &'a str,
        number: Option<u32>,
    ) -> Attempt<'a, Option<Version>> {
        Box::pin(resolve::by_version(&self.client, subject, number))
    }

    fn register<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Registration> {
        Box::pin(subjects::register(&self.client, subject, schema))
    }

    fn admits<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Option<bool>> {
        Box::pin(subjects::admits(&self.client, subject, schema))
    }

    fn describe(&self) -> String {
        self.client.describe()
    }
}
