//! Confluent's schema registry, and those that copy its API.

mod access;
mod client;
mod resolve;
mod rules;
mod subjects;
mod transport;

use std::sync::Arc;

use async_trait::async_trait;
use lakekey_core::framing::SchemaRef;

use super::error::{Outage, RegisterError};
use super::http::{Credentials, Http};
use super::schema_text::SchemaText;
use super::settings::RegistrySettings;
use super::source::{Answer, SchemaKey, SchemaSource, Version};
use access::AccessCheck;
use client::{Client, Reply};
use subjects::Subjects;

pub(super) struct Confluent {
    client: Arc<Client>,
    subjects: Subjects,
    access: AccessCheck,
}

impl Confluent {
    pub(super) fn new(settings: &RegistrySettings) -> Result<Self, String> {
        let credentials = Credentials::from_settings(settings)?;
        let endpoints = credentials.endpoints(&settings.urls)?;
        let client = Arc::new(Client(Http::new(settings, endpoints, credentials)?));
        Ok(Self {
            subjects: Subjects::new(client.clone())?,
            client,
            access: AccessCheck::default(),
        })
    }
}

#[async_trait]
impl SchemaSource for Confluent {
    async fn fetch(&self, key: &SchemaKey) -> Result<Answer, Outage> {
        let client = &self.client;
        let access = &self.access;
        match resolve::by_id(client, key).await? {
            Reply::Found(found) => {
                access.note_found(key);
                return resolve::complete(client, found).await;
            }
            Reply::TooLarge => return Ok(Answer::too_large()),
            Reply::NotFound | Reply::Refused(_) => access.confirm_not_found(client, key).await?,
            Reply::Forbidden => access.explain_forbidden(client, key).await?,
        }
        Ok(Answer::NotFound)
    }

    async fn versions(&self, subject: &str) -> Result<Vec<String>, Outage> {
        self.subjects.versions(subject).await
    }

    async fn version(&self, subject: &str, name: Option<&str>) -> Result<Option<Version>, Outage> {
        resolve::by_version(&self.client, subject, name).await
    }

    async fn register(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Vec<SchemaRef>, RegisterError> {
        self.subjects.register(subject, schema).await
    }

    async fn is_compatible(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Option<bool>, Outage> {
        self.subjects.is_compatible(subject, schema).await
    }

    fn http(&self) -> Option<&Http> {
        Some(&self.client.0)
    }
}
