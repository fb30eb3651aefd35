//! Lists a subject's versions, and adds to them.

use lakekey_core::framing::SchemaRef;
use serde::Deserialize;

use super::client::{Body, Client, Reply, Request, SUBJECT_NOT_FOUND, Stored, VERSION_NOT_FOUND};
use crate::registry::source::{Registered, Text};

#[derive(Deserialize)]
struct Compatibility {
    is_compatible: bool,
}

impl Body for Compatibility {}
impl Body for Vec<u32> {}

pub(super) async fn versions(client: &Client, subject: &str) -> Result<Vec<String>, String> {
    let request = Request {
        path: &["subjects", subject, "versions"],
        not_found: &[SUBJECT_NOT_FOUND],
        ..Request::default()
    };
    let Reply::Found(mut numbers) = client.send::<Vec<u32>>(&request).await? else {
        return Ok(Vec::new());
    };
    numbers.sort_unstable();
    Ok(numbers.iter().map(u32::to_string).collect())
}

pub(super) async fn register(
    client: &Client,
    subject: &str,
    schema: &Text,
) -> Result<Registered, String> {
    let request = Request {
        path: &["subjects", subject, "versions"],
        schema: Some(schema),
        ..Request::default()
    };
    match client.send(&request).await? {
        Reply::Found(Stored { raw, .. }) => {
            let guid = raw.guid.and_then(|text| uuid::Uuid::try_parse(&text).ok());
            let guid = guid.map(|guid| SchemaRef::Guid(guid.into_bytes()));
            Ok(Ok(raw
                .id
                .map(SchemaRef::Id)
                .into_iter()
                .chain(guid)
                .collect()))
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
        not_found: &[SUBJECT_NOT_FOUND, VERSION_NOT_FOUND],
        schema: Some(schema),
        ..Request::default()
    };
    match client.send(&request).await? {
        Reply::Found(Compatibility { is_compatible }) => Ok(Some(is_compatible)),
        Reply::Refused(why) => Err(format!("the registry would not test it: {why}")),
        _ => Ok(None),
    }
}
