//! Fetches a schema with everything that it refers to, and parses it.

use std::collections::HashSet;
use std::sync::Arc;

use lakekey_core::avro::{MAX_SCHEMA_BYTES, Schema};
use lakekey_core::framing::SchemaRef;
use schema_registry_converter::schema_registry_common::{RawRegisteredSchema, RegisteredReference};

use super::client::{
    Client, Reply, Request, SCHEMA_NOT_FOUND, SUBJECT_NOT_FOUND, VERSION_NOT_FOUND,
};
use crate::registry::source::{Answer, Reference, Text, Version};

const MAX_REFERENCES: usize = 1_000;

/// `None` if the registry has no such schema. An error is the cause of an outage.
pub(super) async fn by_id(client: &Client, id: SchemaRef) -> Result<Option<Answer>, String> {
    let kind = match id {
        SchemaRef::Id(_) => "ids",
        SchemaRef::Guid(_) => "guids",
    };
    let path = ["schemas", kind, &id.to_string()];
    match client
        .send(&Request {
            schema: None,
            path: &path,
            query: None,
            not_found: &[SCHEMA_NOT_FOUND],
        })
        .await?
    {
        Reply::Found(found) => complete(client, found).await.map(Some),
        Reply::NotFound | Reply::Refused(_) => Ok(None),
        Reply::TooLarge => Ok(Some(too_large())),
    }
}

pub(super) async fn by_version(
    client: &Client,
    subject: &str,
    number: Option<u32>,
) -> Result<Option<Version>, String> {
    let name = number.map_or("latest".into(), |number| number.to_string());
    match version(client, subject, &name, None).await? {
        Reply::Found(found) => {
            let id = found.id;
            let id =
                id.ok_or_else(|| format!("the registry gave no id for subject {subject:?}"))?;
            Ok(Some((id, complete(client, found).await?)))
        }
        Reply::NotFound | Reply::Refused(_) => Ok(None),
        Reply::TooLarge => Ok(Some((0, too_large()))),
    }
}

async fn version(
    client: &Client,
    subject: &str,
    version: &str,
    query: Option<&str>,
) -> Result<Reply<RawRegisteredSchema>, String> {
    let path = ["subjects", subject, "versions", version];
    let not_found = &[SUBJECT_NOT_FOUND, VERSION_NOT_FOUND, SCHEMA_NOT_FOUND];
    client
        .send(&Request {
            schema: None,
            path: &path,
            query,
            not_found,
        })
        .await
}

fn too_large() -> Answer {
    Answer::Unusable(format!(
        "with its references it is over the limit of {} MiB",
        MAX_SCHEMA_BYTES >> 20
    ))
}

fn references(found: &mut RawRegisteredSchema) -> Vec<RegisteredReference> {
    found.references.take().unwrap_or_default()
}

/// Follows references depth first, fetching each once.
async fn complete(client: &Client, mut root: RawRegisteredSchema) -> Result<Answer, String> {
    let unusable = |cause| Ok(Answer::Unusable(cause));
    if let Some(kind) = root
        .schema_type
        .as_ref()
        .filter(|kind| !kind.eq_ignore_ascii_case("AVRO"))
    {
        return unusable(format!("its type is {kind:?}, and only Avro is supported"));
    }
    let mut text = Text {
        schema: root.schema.take().unwrap_or_default(),
        references: Vec::new(),
    };
    let mut seen = HashSet::new();
    // Each level is a schema on the way from the root, and its references that are still to do.
    let mut trail = vec![(None, references(&mut root))];

    while let Some((_, to_do)) = trail.last_mut() {
        let Some(reference) = to_do.pop() else {
            trail.pop();
            continue;
        };
        let next = (reference.subject, reference.version);
        let (subject, number) = &next;
        if trail
            .iter()
            .any(|(ancestor, _)| ancestor.as_ref() == Some(&next))
        {
            return unusable(format!(
                "its references form a cycle through subject {subject:?} version {number}"
            ));
        }
        if !seen.insert(next.clone()) {
            continue;
        }
        if seen.len() > MAX_REFERENCES {
            return unusable(format!("it has more than {MAX_REFERENCES} references"));
        }
        // Records outlive the soft deletion of the schemas they were written with.
        let mut found = match version(client, subject, &number.to_string(), Some("deleted=true"))
            .await?
        {
            Reply::Found(found) => found,
            Reply::TooLarge => return Ok(too_large()),
            Reply::NotFound | Reply::Refused(_) => {
                return unusable(format!(
                    "it refers to subject {subject:?} version {number}, which is not in the registry"
                ));
            }
        };
        text.references.push(Reference {
            name: reference.name,
            subject: subject.clone(),
            version: *number,
            schema: found.schema.take().unwrap_or_default(),
        });
        if text.bytes() > MAX_SCHEMA_BYTES {
            return Ok(too_large());
        }
        trail.push((Some(next), references(&mut found)));
    }

    match Schema::parse(&text.schema, &text.referenced()) {
        Ok(schema) => Ok(Answer::Found {
            schema: Arc::new(schema),
            text,
        }),
        Err(error) => unusable(error.to_string()),
    }
}
