//! Fetches a schema with everything that it refers to, and parses it.

use lakekey_core::avro::References;
use lakekey_core::framing::SchemaRef;
use schema_registry_converter::schema_registry_common::RawRegisteredSchema;

use super::client::{
    Client, Reply, Request, SCHEMA_NOT_FOUND, SUBJECT_NOT_FOUND, Stored, VERSION_NOT_FOUND,
};
use crate::registry::references::{self, Target};
use crate::registry::source::{Answer, Link, Version, Wanted};

pub(super) const NO_SUCH_VERSION: [u32; 3] =
    [SUBJECT_NOT_FOUND, VERSION_NOT_FOUND, SCHEMA_NOT_FOUND];

/// An id as Java's deserializer writes it in a URL, where the upper half of all ids is negative.
pub(super) fn in_url(id: SchemaRef) -> String {
    match id {
        SchemaRef::Id(number) => number.cast_signed().to_string(),
        other => other.to_string(),
    }
}

/// Given the subject, the registry looks for the id in each context that has such a subject.
pub(super) async fn by_id(client: &Client, wanted: &Wanted) -> Result<Reply<Stored>, String> {
    let (id, subject) = (in_url(wanted.id), [("subject", &*wanted.subject)]);
    let (kind, query) = match wanted.id {
        SchemaRef::Guid(_) => ("guids", &[][..]),
        _ => ("ids", &subject[..]),
    };
    let request = Request {
        path: &["schemas", kind, &id],
        query,
        // No registry has a negative id, and each has its own way to say so.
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
) -> Result<Option<Version>, String> {
    match version(client, subject, name.unwrap_or("latest"), &[]).await? {
        Reply::Found(found) => {
            let id = (found.raw.id)
                .ok_or_else(|| format!("the registry gave no id for subject {subject:?}"))?;
            Ok(Some((SchemaRef::Id(id), complete(client, found).await?)))
        }
        Reply::TooLarge => Ok(Some((SchemaRef::Id(0), Answer::too_large()))),
        _ => Ok(None),
    }
}

async fn version(
    client: &Client,
    subject: &str,
    version: &str,
    query: &[(&str, &str)],
) -> Result<Reply<Stored>, String> {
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

/// A reference that names no context is in that of the schema which holds it.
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

pub(super) async fn complete(client: &Client, stored: Stored) -> Result<Answer, String> {
    let Stored { mut raw, rule_set } = stored;
    if let Some(refusal) = Answer::unless_avro(raw.schema_type.as_deref()) {
        return Ok(refusal);
    }
    let fetch = |link: Link| async move {
        // Records outlive the soft deletion of the schemas they were written with.
        let query = [("deleted", "true")];
        Ok(
            match version(client, &link.subject, &link.version, &query).await? {
                Reply::Found(Stored { mut raw, .. }) => {
                    let links = links(&mut raw, &link.subject);
                    Target::Found(raw.schema.unwrap_or_default(), links)
                }
                Reply::TooLarge => Target::TooLarge,
                _ => Target::NotFound,
            },
        )
    };
    let subject = raw.subject.take().unwrap_or_default();
    let links = links(&mut raw, &subject);
    let mut text = match references::follow(raw.schema.unwrap_or_default(), links, fetch).await? {
        Ok(text) => text,
        Err(answer) => return Ok(answer),
    };
    if (text.references.iter()).any(|each| context_of(&each.link.subject).is_some()) {
        text.treatment = References::Inlined;
    }
    let tagged = raw.metadata.and_then(|metadata| metadata.tags);
    let encryption = rule_set.map(|rules| rules.encryption(tagged.unwrap_or_default()));
    Ok(text.parse(encryption.as_ref()))
}
