//! Lists a subject's versions, and adds to them.

use lakekey_core::framing::Registered;
use schema_registry_converter::schema_registry_common::RawRegisteredSchema;
use serde::Deserialize;

use super::client::{Body, Client, Reply, Request, SUBJECT_NOT_FOUND, VERSION_NOT_FOUND};
use crate::registry::source::{Registration, Text};

#[derive(Deserialize)]
struct Compatibility {
    is_compatible: bool,
}

impl Body for Compatibility {}
impl Body for Vec<u32> {}

pub(super) async fn versions(client: &Client, subject: &str) -> Result<Vec<u32>, String> {
    let request = Request {
        path: &["subjects", subject, "versions"],
        query: None,
        not_found: &[SUBJECT_NOT_FOUND],
        schema: None,
    };
    match client.send(&request).await? {
        Reply::Found(numbers) => Ok(numbers),
        Reply::NotFound | Reply::TooLarge | Reply::Refused(_) => Ok(Vec::new()),
    }
}

pub(super) async fn register(
    client: &Client,
    subject: &str,
    schema: &Text,
) -> Result<Registration, String> {
    let request = Request {
        path: &["subjects", subject, "versions"],
        query: None,
        not_found: &[],
        schema: Some(schema),
    };
    match client.send(&request).await? {
        Reply::Found(RawRegisteredSchema {
            id: Some(id), guid, ..
        }) => {
            let guid = guid.and_then(|text| uuid::Uuid::try_parse(&text).ok());
            let guid = guid.map(uuid::Uuid::into_bytes);
            Ok(Ok(Registered { id, guid }))
        }
        Reply::Refused(why) => Ok(Err(why)),
        _ => Err(format!("the registry gave no id for subject {subject:?}")),
    }
}

pub(super) async fn admits(
    client: &Client,
    subject: &str,
    schema: &Text,
) -> Result<Option<bool>, String> {
    let request = Request {
        path: &["compatibility", "subjects", subject, "versions", "latest"],
        query: None,
        not_found: &[SUBJECT_NOT_FOUND, VERSION_NOT_FOUND],
        schema: Some(schema),
    };
    match client.send(&request).await? {
        Reply::Found(Compatibility { is_compatible }) => Ok(Some(is_compatible)),
        Reply::NotFound | Reply::TooLarge => Ok(None),
        Reply::Refused(why) => Err(format!("the registry would not test it: {why}")),
    }
}
