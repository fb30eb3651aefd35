//! Reads Apicurio's artifacts, their versions and their references.

use std::time::Duration;

use lakekey_core::avro::{MAX_SCHEMA_BYTES, References};
use lakekey_core::framing::{SchemaRef, UseId};
use serde::Deserialize;

use super::client::{API, API_3, Client};
use crate::registry::error::Outage;
use crate::registry::references::{self, LinkTarget, Resolution};
use crate::registry::schema_text::Link;
use crate::registry::settings::RegistrySettings;
use crate::registry::source::Answer;

const DEFAULT_GROUP: &str = "default";
const PAGE_SIZE: &str = "500";

pub(crate) struct Apicurio {
    pub(super) client: Client,
    client_3: Client,
    pub(super) group: String,
    use_id: UseId,
    pub(super) grace: Duration,
}

/// The metadata of an artifact's version.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct VersionMetadata {
    pub version: String,
    pub global_id: u64,
    pub content_id: u64,
    #[serde(rename = "type", alias = "artifactType")]
    pub kind: Option<String>,
    pub state: Option<String>,
}

#[derive(Deserialize)]
struct VersionPage {
    count: usize,
    versions: Vec<VersionMetadata>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ArtifactReference {
    name: String,
    group_id: Option<String>,
    artifact_id: String,
    version: String,
}

impl Apicurio {
    pub(crate) fn new(settings: &RegistrySettings, use_id: UseId) -> Result<Self, String> {
        Ok(Self {
            client: Client::new(settings, API)?,
            client_3: Client::new(settings, API_3)?,
            group: settings.group_id.clone().unwrap_or(DEFAULT_GROUP.into()),
            use_id,
            grace: settings.grace(),
        })
    }

    /// Both ids of a version, with the kind that `use_id` names first.
    pub(super) fn ids(&self, meta: &VersionMetadata) -> Vec<SchemaRef> {
        let mut ids = vec![
            SchemaRef::GlobalId(meta.global_id),
            SchemaRef::ContentId(meta.content_id),
        ];
        if self.use_id == UseId::ContentId {
            ids.reverse();
        }
        ids
    }

    /// All versions, including disabled ones and drafts. There are none if there is no such
    /// artifact.
    pub(super) async fn all_versions(&self, subject: &str) -> Result<Vec<VersionMetadata>, Outage> {
        match self.list(&self.client, subject).await {
            // Apicurio 3 cannot show a draft in version 2 of its API, and fails the whole list.
            Err(outage) => match self.list(&self.client_3, subject).await {
                Ok(all) if !all.is_empty() => Ok(all),
                _ => Err(outage),
            },
            listed => listed,
        }
    }

    async fn list(&self, client: &Client, subject: &str) -> Result<Vec<VersionMetadata>, Outage> {
        let path = self.artifact(subject, &["versions"]);
        let mut all = Vec::new();
        loop {
            let query = [("offset", &*all.len().to_string()), ("limit", PAGE_SIZE)];
            let Some(page) = client.get::<VersionPage>(&path, &query).await? else {
                return Ok(Vec::new());
            };
            let is_last = page.versions.is_empty();
            all.extend(page.versions);
            if is_last || all.len() >= page.count {
                return Ok(all);
            }
        }
    }

    async fn target(&self, path: &[&str]) -> Result<LinkTarget, Outage> {
        let Some(schema) = self.client.content(path).await? else {
            return Ok(LinkTarget::NotFound);
        };
        if schema.len() > MAX_SCHEMA_BYTES {
            return Ok(LinkTarget::TooLarge);
        }
        let path = [path, &["references"]].concat();
        let Some(references) = self
            .client
            .get::<Vec<ArtifactReference>>(&path, &[])
            .await?
        else {
            return Ok(LinkTarget::NotFound);
        };
        let link = |reference: ArtifactReference| Link {
            name: reference.name,
            group: Some(reference.group_id.unwrap_or(DEFAULT_GROUP.into())),
            subject: reference.artifact_id,
            version: reference.version,
        };
        Ok(LinkTarget::Found(
            schema,
            references.into_iter().map(link).collect(),
        ))
    }

    pub(super) async fn by_id(&self, id: SchemaRef) -> Result<Answer, Outage> {
        let kind = match id {
            SchemaRef::ContentId(_) => "contentIds",
            _ => "globalIds",
        };
        // Apicurio's ids are signed 64-bit numbers.
        let number = id.number().unwrap_or_default().cast_signed().to_string();
        let (schema, links) = match self.target(&["ids", kind, &number]).await? {
            LinkTarget::Found(schema, links) => (schema, links),
            LinkTarget::NotFound => return Ok(Answer::NotFound),
            LinkTarget::TooLarge => return Ok(Answer::too_large()),
        };
        let fetch = |link: Link| async move {
            let group = link.group.unwrap_or_default();
            let artifact = link.subject;
            let path = [
                "groups",
                &group,
                "artifacts",
                &artifact,
                "versions",
                &link.version,
            ];
            self.target(&path).await
        };
        Ok(match references::follow(schema, links, fetch).await? {
            Resolution::Complete(mut text) => {
                // Apicurio 2.3 cannot check the compatibility of a schema that has references.
                text.reference_mode = References::Inlined;
                Answer::parse(text, None)
            }
            Resolution::Failed(answer) => answer,
        })
    }

    pub(super) fn artifact<'a>(&'a self, subject: &'a str, rest: &[&'a str]) -> Vec<&'a str> {
        [&["groups", &self.group, "artifacts", subject], rest].concat()
    }
}
