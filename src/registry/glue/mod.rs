//! The AWS Glue Schema Registry. A subject is a schema of one registry, and there are no references.

mod client;

use std::sync::OnceLock;
use std::time::Duration;

use lakekey_core::framing::SchemaRef;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Settings;
use super::http::Http;
use super::source::{Answer, Attempt, Registered, SchemaSource, Text, Version, Wanted};
pub(super) use client::region;
use client::{Client, Reply};

/// AWS makes this one when a schema is created with no registry named.
const DEFAULT_REGISTRY: &str = "default-registry";
/// Glue holds a new version against the schema's rule in the background.
const PAUSES_WHILE_PENDING: [Duration; 5] = [Duration::from_secs(1); 5];

pub(super) struct Glue {
    client: Client,
    /// That of the settings, or else that of the first schema that a record names.
    registry: OnceLock<String>,
}

/// What Glue says of a version. Only `GetSchemaVersion` gives its definition.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    schema_version_id: Option<String>,
    schema_definition: Option<String>,
    schema_arn: Option<String>,
    data_format: Option<String>,
    version_number: Option<u64>,
    #[serde(alias = "SchemaVersionStatus")]
    status: Option<String>,
}

impl Described {
    fn id(&self) -> Result<SchemaRef, String> {
        let id = Uuid::try_parse(self.schema_version_id.as_deref().unwrap_or_default());
        (id.map(|id| SchemaRef::Guid(id.into_bytes())))
            .map_err(|_| "Glue gave no id of a schema version".into())
    }

    fn has_status(&self, status: &str) -> bool {
        self.status.as_deref().unwrap_or("AVAILABLE") == status
    }

    fn answer(self) -> Result<Answer, String> {
        let schema = self
            .schema_definition
            .ok_or("Glue gave no schema definition")?;
        let refusal = Answer::unless_avro(self.data_format.as_deref());
        Ok(refusal.unwrap_or_else(|| Text::new(schema).parse(None)))
    }
}

impl Glue {
    pub(super) fn new(settings: &Settings) -> Result<Self, String> {
        Ok(Self {
            client: Client::new(settings)?,
            registry: (settings.registry_name.clone()).map_or_else(OnceLock::new, OnceLock::from),
        })
    }

    fn registry(&self) -> &str {
        self.registry.get().map_or(DEFAULT_REGISTRY, |name| name)
    }

    fn schema_id(&self, subject: &str) -> Value {
        json!({ "RegistryName": self.registry(), "SchemaName": subject })
    }

    async fn describe(&self, input: Value) -> Result<Option<Described>, String> {
        Ok(match self.client.call("GetSchemaVersion", input).await? {
            Reply::Found(version) => Some(version),
            Reply::NotFound | Reply::Refused(_) => None,
        })
    }

    async fn numbered(
        &self,
        subject: &str,
        number: Option<u64>,
    ) -> Result<Option<Described>, String> {
        let number = match number {
            Some(number) => json!({ "VersionNumber": number }),
            None => json!({ "LatestVersion": true }),
        };
        let input = json!({ "SchemaId": self.schema_id(subject), "SchemaVersionNumber": number });
        self.describe(input).await
    }

    /// Finds the version, or adds it, or creates its schema with it, as AWS's serializer does.
    async fn submit(&self, subject: &str, schema: &str) -> Result<Reply<Described>, String> {
        let version = json!({ "SchemaId": self.schema_id(subject), "SchemaDefinition": schema });
        // The input's own rule already governs what its keyed rows can be.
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
            match self.client.call::<Described>(action, input).await? {
                Reply::NotFound => {}
                // The rule may have changed since.
                Reply::Found(old) if action.starts_with("Get") && old.has_status("FAILURE") => {}
                reply => return Ok(reply),
            }
        }
        Ok(Reply::NotFound)
    }
}

impl SchemaSource for Glue {
    fn fetch<'a>(&'a self, wanted: &'a Wanted) -> Attempt<'a, Answer> {
        Box::pin(async move {
            let input = json!({ "SchemaVersionId": wanted.id.to_string() });
            let Some(version) = self.describe(input).await? else {
                return Ok(Answer::NotFound);
            };
            // It ends in "schema/REGISTRY/NAME".
            if let Some(name) = version
                .schema_arn
                .as_ref()
                .and_then(|arn| arn.split('/').nth(1))
            {
                self.registry.get_or_init(|| name.into());
            }
            version.answer()
        })
    }

    fn versions<'a>(&'a self, subject: &'a str) -> Attempt<'a, Vec<String>> {
        Box::pin(async move {
            let latest = self.numbered(subject, None).await?;
            let count = latest.and_then(|latest| latest.version_number).unwrap_or(0);
            Ok((1..=count).map(|number| number.to_string()).collect())
        })
    }

    /// A version that the schema's rule refused keeps its number, and does not count.
    fn version<'a>(
        &'a self,
        subject: &'a str,
        name: Option<&'a str>,
    ) -> Attempt<'a, Option<Version>> {
        Box::pin(async move {
            let mut number = name.and_then(|name| name.parse().ok());
            loop {
                match self.numbered(subject, number).await? {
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
        })
    }

    fn register<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Registered> {
        Box::pin(async move {
            let mut version = match self.submit(subject, &schema.schema).await? {
                Reply::Found(version) => version,
                Reply::NotFound => {
                    return Ok(Err(format!("it has no registry {:?}", self.registry())));
                }
                Reply::Refused(why) => return Ok(Err(why)),
            };
            let id = version.id()?;
            for pause in PAUSES_WHILE_PENDING {
                if version.has_status("PENDING") {
                    tokio::time::sleep(pause).await;
                    let input = json!({ "SchemaVersionId": id.to_string() });
                    version = self.describe(input).await?.unwrap_or(version);
                }
            }
            match version.status.as_deref() {
                None | Some("AVAILABLE") => Ok(Ok(vec![id])),
                Some("FAILURE") => Ok(Err("the version failed Glue's compatibility check".into())),
                Some(_) => Err(format!("version {id} is not available yet")),
            }
        })
    }

    /// Glue has no way to try a schema without registering it.
    fn admits<'a>(&'a self, _: &'a str, _: &'a Text) -> Attempt<'a, Option<bool>> {
        Box::pin(async { Ok(None) })
    }

    fn http(&self) -> &Http {
        &self.client.0
    }
}
