//! Fetches a schema with everything that it refers to, and parses it.

use lakekey_core::avro::References;
use lakekey_core::framing::SchemaRef;
use schema_registry_converter::schema_registry_common::RawRegisteredSchema;

use super::client::{
    Client, Reply, Request, SCHEMA_NOT_FOUND, SUBJECT_NOT_FOUND, StoredSchema, VERSION_NOT_FOUND,
};
use crate::registry::error::Outage;
use crate::registry::references::{self, LinkTarget, Resolution};
use crate::registry::schema_text::Link;
use crate::registry::source::{Answer, SchemaKey, Version};

pub(super) const NO_SUCH_VERSION: [u32; 3] =
    [SUBJECT_NOT_FOUND, VERSION_NOT_FOUND, SCHEMA_NOT_FOUND];

/// An id as Java's deserializer writes it in a URL: as a signed 32-bit number.
pub(super) fn in_url(id: SchemaRef) -> String {
    match id {
        SchemaRef::Id(number) => number.cast_signed().to_string(),
        other => other.to_string(),
    }
}

/// Given the subject, the registry looks for the id in each context that has such a subject.
pub(super) async fn by_id(client: &Client, key: &SchemaKey) -> Result<Reply<StoredSchema>, Outage> {
    let id = in_url(key.id);
    let subject = [("subject", &*key.subject)];
    let (kind, query) = match key.id {
        SchemaRef::Guid(_) => ("guids", &[][..]),
        _ => ("ids", &subject[..]),
    };
    let request = Request {
        path: &["schemas", kind, &id],
        query,
        // No registry has a negative id, and each kind reports one with a different code.
        not_found: match id.starts_with('-') {
            true => &[SCHEMA_NOT_FOUND, 400, 404, 422],
            false => &[SCHEMA_NOT_FOUND],
        },
        may_be_forbidden: true,
        ..Request::default()
    };
    client.send(&request).await
}

pub(super) async fn by_version(
    client: &Client,
    subject: &str,
    name: Option<&str>,
) -> Result<Option<Version>, Outage> {
    match version(client, subject, name.unwrap_or("latest"), &[]).await? {
        Reply::Found(found) => {
            let id = found.raw.id.ok_or_else(|| no_id(subject))?;
            Ok(Some((SchemaRef::Id(id), complete(client, found).await?)))
        }
        Reply::TooLarge => Ok(Some((SchemaRef::Id(0), Answer::too_large()))),
        _ => Ok(None),
    }
}

pub(super) fn no_id(subject: &str) -> Outage {
    Outage(format!("the registry gave no id for subject {subject:?}"))
}

async fn version(
    client: &Client,
    subject: &str,
    version: &str,
    query: &[(&str, &str)],
) -> Result<Reply<StoredSchema>, Outage> {
    let request = Request {
        path: &["subjects", subject, "versions", version],
        query,
        not_found: &NO_SUCH_VERSION,
        ..Request::default()
    };
    client.send(&request).await
}

/// The `:.name:` before a subject that is not in the default context.
fn context_of(subject: &str) -> Option<&str> {
    let length = subject.strip_prefix(":.")?.find(':')?;
    Some(&subject[..length + 3])
}

/// A reference without a context is in the context of the schema that holds it.
fn links(schema: &mut RawRegisteredSchema, subject: &str) -> Vec<Link> {
    let references = schema.references.take().unwrap_or_default().into_iter();
    references
        .map(|reference| Link {
            name: reference.name,
            group: None,
            subject: match (context_of(&reference.subject), context_of(subject)) {
                (None, Some(context)) => format!("{context}{}", reference.subject),
                _ => reference.subject,
            },
            version: reference.version.to_string(),
        })
        .collect()
}

/// Fetches the references of a stored schema, and parses it.
pub(super) async fn complete(client: &Client, stored: StoredSchema) -> Result<Answer, Outage> {
    let StoredSchema { mut raw, rule_set } = stored;
    if let Some(refusal) = Answer::reject_non_avro(raw.schema_type.as_deref()) {
        return Ok(refusal);
    }
    let fetch = |link: Link| async move {
        // Records outlive the soft deletion of the schemas they were written with.
        let query = [("deleted", "true")];
        Ok(
            match version(client, &link.subject, &link.version, &query).await? {
                Reply::Found(StoredSchema { mut raw, .. }) => {
                    let links = links(&mut raw, &link.subject);
                    LinkTarget::Found(raw.schema.unwrap_or_default(), links)
                }
                Reply::TooLarge => LinkTarget::TooLarge,
                _ => LinkTarget::NotFound,
            },
        )
    };
    let subject = raw.subject.take().unwrap_or_default();
    let links = links(&mut raw, &subject);
    let mut text = match references::follow(raw.schema.unwrap_or_default(), links, fetch).await? {
        Resolution::Complete(text) => text,
        Resolution::Failed(answer) => return Ok(answer),
    };
    if text
        .references
        .iter()
        .any(|each| context_of(&each.link.subject).is_some())
    {
        text.reference_mode = References::Inlined;
    }
    text.context = context_of(&subject).unwrap_or_default().into();
    let tagged = raw.metadata.and_then(|metadata| metadata.tags);
    let encryption = rule_set.map(|rules| rules.encryption(tagged.unwrap_or_default()));
    Ok(Answer::parse(text, encryption.as_ref()))
}
