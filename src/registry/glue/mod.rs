//! The AWS Glue Schema Registry. A subject is a schema in one registry. Glue has no references.

mod client;

use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use lakekey_core::framing::SchemaRef;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::error::{Outage, RegisterError};
use super::http::Http;
use super::schema_text::SchemaText;
use super::settings::RegistrySettings;
use super::source::{Answer, SchemaKey, SchemaSource, Version};
pub(super) use client::region;
use client::{Client, Reply};

/// AWS creates this registry when a schema is created without naming one.
const DEFAULT_REGISTRY: &str = "default-registry";
/// Glue checks a new version's compatibility in the background.
const PAUSES_WHILE_PENDING: [Duration; 5] = [Duration::from_secs(1); 5];

pub(super) struct Glue {
    client: Client,
    /// The registry's name: from the settings, or else from the first schema that a record uses.
    registry: OnceLock<String>,
}

/// A schema version in Glue's replies. Only `GetSchemaVersion` includes the definition.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SchemaVersion {
    schema_version_id: Option<String>,
    schema_definition: Option<String>,
    schema_arn: Option<String>,
    data_format: Option<String>,
    version_number: Option<u64>,
    #[serde(alias = "SchemaVersionStatus")]
    status: Option<String>,
}

impl SchemaVersion {
    fn id(&self) -> Result<SchemaRef, Outage> {
        let id = Uuid::try_parse(self.schema_version_id.as_deref().unwrap_or_default());
        id.map(|id| SchemaRef::Guid(id.into_bytes()))
            .map_err(|_| Outage("Glue gave no id of a schema version".into()))
    }

    fn has_status(&self, status: &str) -> bool {
        self.status.as_deref().unwrap_or("AVAILABLE") == status
    }

    fn answer(self) -> Result<Answer, Outage> {
        let schema = self
            .schema_definition
            .ok_or_else(|| Outage("Glue gave no schema definition".into()))?;
        let refusal = Answer::reject_non_avro(self.data_format.as_deref());
        Ok(refusal.unwrap_or_else(|| Answer::parse(SchemaText::new(schema), None)))
    }
}

impl Glue {
    pub(super) fn new(settings: &RegistrySettings) -> Result<Self, String> {
        Ok(Self {
            client: Client::new(settings)?,
            registry: settings
                .registry_name
                .clone()
                .map_or_else(OnceLock::new, OnceLock::from),
        })
    }

    fn registry(&self) -> &str {
        self.registry.get().map_or(DEFAULT_REGISTRY, |name| name)
    }

    fn schema_id(&self, subject: &str) -> Value {
        json!({ "RegistryName": self.registry(), "SchemaName": subject })
    }

    async fn get_version(&self, input: Value) -> Result<Option<SchemaVersion>, Outage> {
        Ok(match self.client.call("GetSchemaVersion", input).await? {
            Reply::Found(version) => Some(version),
            Reply::NotFound | Reply::Refused(_) => None,
        })
    }

    async fn version_by_number(
        &self,
        subject: &str,
        number: Option<u64>,
    ) -> Result<Option<SchemaVersion>, Outage> {
        let number = match number {
            Some(number) => json!({ "VersionNumber": number }),
            None => json!({ "LatestVersion": true }),
        };
        let input = json!({ "SchemaId": self.schema_id(subject), "SchemaVersionNumber": number });
        self.get_version(input).await
    }

    /// Finds the version, or adds it, or creates its schema with it, as AWS's serializer does.
    async fn submit(&self, subject: &str, schema: &str) -> Result<Reply<SchemaVersion>, Outage> {
        let version = json!({ "SchemaId": self.schema_id(subject), "SchemaDefinition": schema });
        // The input's compatibility rule already limits how its keyed rows can change.
        let mut first = json!({
            "SchemaName": subject,
            "DataFormat": "AVRO",
            "Compatibility": "NONE",
            "SchemaDefinition": schema,
        });
        if self.registry() != DEFAULT_REGISTRY {
            first["RegistryId"] = json!({ "RegistryName": self.registry() });
        }
        for (action, input) in [
            ("GetSchemaByDefinition", version.clone()),
            ("RegisterSchemaVersion", version),
            ("CreateSchema", first),
        ] {
            match self.client.call::<SchemaVersion>(action, input).await? {
                Reply::NotFound => {}
                // The compatibility rule may have changed since this version failed.
                Reply::Found(old) if action.starts_with("Get") && old.has_status("FAILURE") => {}
                reply => return Ok(reply),
            }
        }
        Ok(Reply::NotFound)
    }
}

#[async_trait]
impl SchemaSource for Glue {
    async fn fetch(&self, key: &SchemaKey) -> Result<Answer, Outage> {
        let input = json!({ "SchemaVersionId": key.id.to_string() });
        let Some(version) = self.get_version(input).await? else {
            return Ok(Answer::NotFound);
        };
        // The ARN ends in "schema/REGISTRY/NAME".
        if let Some(name) = version
            .schema_arn
            .as_ref()
            .and_then(|arn| arn.split('/').nth(1))
        {
            self.registry.get_or_init(|| name.into());
        }
        version.answer()
    }

    async fn versions(&self, subject: &str) -> Result<Vec<String>, Outage> {
        let latest = self.version_by_number(subject, None).await?;
        let count = latest.and_then(|latest| latest.version_number).unwrap_or(0);
        Ok((1..=count).map(|number| number.to_string()).collect())
    }

    /// A version that failed its compatibility check keeps its number, and is skipped here.
    async fn version(&self, subject: &str, name: Option<&str>) -> Result<Option<Version>, Outage> {
        let mut number = name.and_then(|name| name.parse().ok());
        loop {
            match self.version_by_number(subject, number).await? {
                Some(found) if found.has_status("AVAILABLE") => {
                    return Ok(Some((found.id()?, found.answer()?)));
                }
                found => number = found.and_then(|found| found.version_number).or(number),
            }
            number = number.filter(|number| *number > 1).map(|number| number - 1);
            if name.is_some() || number.is_none() {
                return Ok(None);
            }
        }
    }

    async fn register(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Vec<SchemaRef>, RegisterError> {
        let mut version = match self.submit(subject, &schema.schema).await? {
            Reply::Found(version) => version,
            Reply::NotFound => {
                return Err(RegisterError::Refused(format!(
                    "it has no registry {:?}",
                    self.registry()
                )));
            }
            Reply::Refused(why) => return Err(RegisterError::Refused(why)),
        };
        let id = version.id()?;
        for pause in PAUSES_WHILE_PENDING {
            if version.has_status("PENDING") {
                tokio::time::sleep(pause).await;
                let input = json!({ "SchemaVersionId": id.to_string() });
                version = self.get_version(input).await?.unwrap_or(version);
            }
        }
        match version.status.as_deref() {
            None | Some("AVAILABLE") => Ok(vec![id]),
            Some("FAILURE") => Err(RegisterError::Refused(
                "the version failed Glue's compatibility check".into(),
            )),
            Some(_) => Err(Outage(format!("version {id} is not available yet")).into()),
        }
    }

    /// Glue has no way to try a schema without registering it.
    async fn is_compatible(&self, _: &str, _: &SchemaText) -> Result<Option<bool>, Outage> {
        Ok(None)
    }

    fn http(&self) -> Option<&Http> {
        Some(&self.client.0)
    }
}
