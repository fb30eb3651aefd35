//! Apicurio Registry, by its own API. A subject is an artifact of one group.

mod client;

use lakekey_core::avro::{MAX_SCHEMA_BYTES, References};
use lakekey_core::framing::{SchemaRef, UseId};
use reqwest::{Method, StatusCode};
use serde::Deserialize;

use super::Settings;
use super::http::{Http, Request, Response};
use super::references::{self, Target};
use super::source::{Answer, Attempt, Link, Registered, SchemaSource, Text, Version, Wanted};
pub(super) use client::{API, root_of};
use client::{Client, Reply};

const DEFAULT_GROUP: &str = "default";
const PAGE: &str = "500";

pub(super) struct Apicurio {
    client: Client,
    group: String,
    use_id: UseId,
}

/// What Apicurio says of a version.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    version: String,
    global_id: u64,
    content_id: u64,
    #[serde(rename = "type")]
    kind: Option<String>,
    state: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    count: usize,
    versions: Vec<Meta>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    name: String,
    group_id: Option<String>,
    artifact_id: String,
    version: String,
}

impl Apicurio {
    pub(super) fn new(settings: &Settings, use_id: UseId) -> Result<Self, String> {
        Ok(Self {
            client: Client::new(settings)?,
            group: settings.group_id.clone().unwrap_or(DEFAULT_GROUP.into()),
            use_id,
        })
    }

    /// The one that the settings name comes first.
    fn ids(&self, meta: &Meta) -> Vec<SchemaRef> {
        let id = |kind: UseId| match kind {
            UseId::GlobalId => kind.of(meta.global_id),
            UseId::ContentId => kind.of(meta.content_id),
        };
        vec![id(self.use_id), id(self.use_id.other())]
    }

    async fn target(&self, path: &[&str]) -> Result<Target, String> {
        let Some(schema) = self.client.content(path).await? else {
            return Ok(Target::NotFound);
        };
        if schema.len() > MAX_SCHEMA_BYTES {
            return Ok(Target::TooLarge);
        }
        let path = [path, &["references"]].concat();
        let Some(references) = self.client.get::<Vec<Reference>>(&path, &[]).await? else {
            return Ok(Target::NotFound);
        };
        let link = |reference: Reference| Link {
            name: reference.name,
            group: Some(reference.group_id.unwrap_or(DEFAULT_GROUP.into())),
            subject: reference.artifact_id,
            version: reference.version,
        };
        Ok(Target::Found(
            schema,
            references.into_iter().map(link).collect(),
        ))
    }

    async fn by_id(&self, id: SchemaRef) -> Result<Answer, String> {
        let kind = match id {
            SchemaRef::ContentId(_) => "contentIds",
            _ => "globalIds",
        };
        // Its ids are Java's longs.
        let number = id.number().unwrap_or_default().cast_signed().to_string();
        let (schema, links) = match self.target(&["ids", kind, &number]).await? {
            Target::Found(schema, links) => (schema, links),
            Target::NotFound => return Ok(Answer::NotFound),
            Target::TooLarge => return Ok(Answer::too_large()),
        };
        let fetch = |link: Link| async move {
            let (group, artifact) = (link.group.unwrap_or_default(), link.subject);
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
            // Apicurio 2.3 cannot hold a schema with references against a compatibility rule.
            Ok(text) => Text {
                treatment: References::Inlined,
                ..text
            }
            .parse(None),
            Err(answer) => answer,
        })
    }

    fn artifact<'a>(&'a self, subject: &'a str, rest: &[&'a str]) -> Vec<&'a str> {
        [&["groups", &self.group, "artifacts", subject], rest].concat()
    }
}

impl SchemaSource for Apicurio {
    fn fetch<'a>(&'a self, wanted: &'a Wanted) -> Attempt<'a, Answer> {
        Box::pin(self.by_id(wanted.id))
    }

    fn versions<'a>(&'a self, subject: &'a str) -> Attempt<'a, Vec<String>> {
        Box::pin(async move {
            let (path, mut all) = (self.artifact(subject, &["versions"]), Vec::<Meta>::new());
            loop {
                let query = [("offset", &*all.len().to_string()), ("limit", PAGE)];
                let Some(page) = self.client.get::<Page>(&path, &query).await? else {
                    return Ok(Vec::new());
                };
                let is_last = page.versions.is_empty();
                all.extend(page.versions);
                if is_last || all.len() >= page.count {
                    break;
                }
            }
            all.retain(|meta| meta.state.as_deref() != Some("DISABLED"));
            all.sort_by_key(|meta| meta.global_id);
            Ok(all.into_iter().map(|meta| meta.version).collect())
        })
    }

    fn version<'a>(
        &'a self,
        subject: &'a str,
        name: Option<&'a str>,
    ) -> Attempt<'a, Option<Version>> {
        Box::pin(async move {
            let path = match name {
                Some(name) => self.artifact(subject, &["versions", name, "meta"]),
                None => self.artifact(subject, &["meta"]),
            };
            let Some(meta) = self.client.get::<Meta>(&path, &[]).await? else {
                return Ok(None);
            };
            let id = self.ids(&meta)[0];
            Ok(Some(match Answer::unless_avro(meta.kind.as_deref()) {
                Some(refusal) => (id, refusal),
                None => (id, self.by_id(id).await?),
            }))
        })
    }

    fn register<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Registered> {
        Box::pin(async move {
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
                Reply::Found(meta) => Ok(Ok(self.ids(&meta))),
                Reply::Refused(_, why) => Ok(Err(why)),
                Reply::NotFound => Ok(Err(format!("it has no group {:?}", self.group))),
            }
        })
    }

    fn admits<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Option<bool>> {
        Box::pin(async move {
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
                Reply::Refused(StatusCode::CONFLICT, _) => Ok(Some(false)),
                Reply::Refused(_, why) => Err(format!("the registry would not test it: {why}")),
            }
        })
    }

    fn http(&self) -> &Http {
        &self.client.0
    }
}
