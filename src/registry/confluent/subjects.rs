//! Lists, registers and tests the versions of a subject.

use std::sync::Arc;

use lakekey_core::framing::SchemaRef;
use schema_registry_converter::async_impl::schema_registry::{
    SrSettings, get_all_versions, perform_sr_call,
};
use schema_registry_converter::schema_registry_common::SrCall;
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::client::{Body, Client, Reply, Request, SUBJECT_NOT_FOUND, VERSION_NOT_FOUND};
use super::resolve::no_id;
use super::transport::{self, CallError, escape};
use crate::registry::error::{Outage, RegisterError};
use crate::registry::schema_text::{Reference, SchemaText};

pub(super) struct Subjects {
    client: Arc<Client>,
    converter: SrSettings,
}

#[derive(Deserialize)]
struct CompatibilityReply {
    is_compatible: bool,
}

impl Body for CompatibilityReply {}

impl Subjects {
    pub(super) fn new(client: Arc<Client>) -> Result<Self, String> {
        Ok(Self {
            converter: transport::settings(client.clone())?,
            client,
        })
    }

    pub(super) async fn versions(&self, subject: &str) -> Result<Vec<String>, Outage> {
        let listed = get_all_versions(&self.converter, escape(subject)).await;
        let mut numbers = match listed.map_err(CallError::from) {
            Ok(numbers) => numbers,
            Err(CallError::NoValue) => Vec::new(),
            Err(CallError::Failed(error)) => return Err(Outage(error.to_string())),
        };
        numbers.sort_unstable();
        Ok(numbers.iter().map(u32::to_string).collect())
    }

    /// The crate's `post_schema` is not used, because it would register the references too.
    pub(super) async fn register(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Vec<SchemaRef>, RegisterError> {
        let escaped = escape(subject);
        let body = body_of(schema);
        let call = SrCall::PostNew(&escaped, &body);
        let registered = match perform_sr_call(&self.converter, call)
            .await
            .map_err(CallError::from)
        {
            Ok(registered) => registered,
            Err(CallError::NoValue) => return Err(no_id(subject).into()),
            Err(CallError::Failed(error)) => return Err(error),
        };
        let id = registered.id.ok_or_else(|| no_id(subject))?;
        let mut ids = vec![SchemaRef::Id(id)];
        if let Some(guid) = registered.guid
            && let Ok(guid) = Uuid::try_parse(&guid)
        {
            ids.push(SchemaRef::Guid(guid.into_bytes()));
        }
        Ok(ids)
    }

    pub(super) async fn is_compatible(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Option<bool>, Outage> {
        let request = Request {
            path: &["compatibility", "subjects", subject, "versions", "latest"],
            not_found: &[SUBJECT_NOT_FOUND, VERSION_NOT_FOUND],
            body: Some(&body_of(schema)),
            ..Request::default()
        };
        match self.client.send(&request).await? {
            Reply::Found(CompatibilityReply { is_compatible }) => Ok(Some(is_compatible)),
            Reply::Refused(why) => Err(Outage(format!("the registry would not test it: {why}"))),
            _ => Ok(None),
        }
    }
}

fn body_of(text: &SchemaText) -> String {
    let reference = |Reference { link, .. }: &Reference| {
        let version = link.version.parse::<u32>().ok();
        json!({ "name": link.name, "subject": link.subject, "version": version })
    };
    let mut body = json!({ "schema": text.schema });
    if !text.references.is_empty() {
        body["references"] = text.references.iter().map(reference).collect();
    }
    body.to_string()
}
