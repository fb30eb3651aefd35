//! Apicurio as a [`SchemaSource`].

use async_trait::async_trait;
use lakekey_core::framing::SchemaRef;
use reqwest::Method;

use super::artifacts::{Apicurio, VersionMetadata};
use super::client::Reply;
use super::unstated;
use crate::registry::error::{Outage, RegisterError};
use crate::registry::http::{Http, Request, Response};
use crate::registry::schema_text::SchemaText;
use crate::registry::source::{Answer, SchemaKey, SchemaSource, Version};

#[async_trait]
impl SchemaSource for Apicurio {
    async fn fetch(&self, key: &SchemaKey) -> Result<Answer, Outage> {
        match key.id {
            SchemaRef::Unstated(id) => unstated::fetch(self, id, &key.subject).await,
            id => self.by_id(id).await,
        }
    }

    async fn versions(&self, subject: &str) -> Result<Vec<String>, Outage> {
        let mut all = self.all_versions(subject).await?;
        all.retain(|meta| !matches!(meta.state.as_deref(), Some("DISABLED" | "DRAFT")));
        all.sort_by_key(|meta| meta.global_id);
        Ok(all.into_iter().map(|meta| meta.version).collect())
    }

    async fn version(&self, subject: &str, name: Option<&str>) -> Result<Option<Version>, Outage> {
        let path = match name {
            Some(name) => self.artifact(subject, &["versions", name, "meta"]),
            None => self.artifact(subject, &["meta"]),
        };
        let Some(meta) = self.client.get::<VersionMetadata>(&path, &[]).await? else {
            return Ok(None);
        };
        let id = self.ids(&meta)[0];
        Ok(Some(match Answer::reject_non_avro(meta.kind.as_deref()) {
            Some(refusal) => (id, refusal),
            None => (id, self.by_id(id).await?),
        }))
    }

    async fn register(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Vec<SchemaRef>, RegisterError> {
        let request = Request {
            method: Method::POST,
            path: &["groups", &self.group, "artifacts"],
            query: &[("ifExists", "RETURN_OR_UPDATE")],
            headers: &[
                ("content-type", "application/json"),
                ("x-registry-artifactid", subject),
                ("x-registry-artifacttype", "AVRO"),
            ],
            body: Some(schema.schema.clone()),
        };
        match self.client.send(&request, Response::json).await? {
            Reply::Found(meta) => Ok(self.ids(&meta)),
            Reply::Violation(why) | Reply::Refused(why) => Err(RegisterError::Refused(why)),
            Reply::NotFound => Err(RegisterError::Refused(format!(
                "it has no group {:?}",
                self.group
            ))),
        }
    }

    async fn is_compatible(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Option<bool>, Outage> {
        let request = Request {
            method: Method::PUT,
            path: &self.artifact(subject, &["test"]),
            headers: &[("content-type", "application/json")],
            body: Some(schema.schema.clone()),
            ..Request::default()
        };
        match self.client.send(&request, |_| Some(())).await? {
            Reply::Found(()) => Ok(Some(true)),
            Reply::NotFound => Ok(None),
            Reply::Violation(_) => Ok(Some(false)),
            Reply::Refused(why) => Err(Outage(format!("the registry would not test it: {why}"))),
        }
    }

    fn http(&self) -> Option<&Http> {
        Some(&self.client.0)
    }
}
