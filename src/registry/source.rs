//! What a kind of registry must provide. Caching, waiting and retries are not its concern.

use std::pin::Pin;
use std::sync::Arc;

use lakekey_core::avro::{Encryption, MAX_SCHEMA_BYTES, References, Schema};
use lakekey_core::framing::SchemaRef;

use super::http::Http;

/// One try at a request. An error is the cause of an outage, and holds no secret.
pub(super) type Attempt<'a, T> = Pin<Box<dyn Future<Output = Result<T, String>> + Send + 'a>>;

/// One registry's protocol.
pub(super) trait SchemaSource: Send + Sync {
    /// The schema of that id, with everything that it refers to.
    fn fetch<'a>(&'a self, wanted: &'a Wanted) -> Attempt<'a, Answer>;

    /// A subject's versions, oldest first. There are none if there is no such subject.
    fn versions<'a>(&'a self, subject: &'a str) -> Attempt<'a, Vec<String>>;

    /// One version of a subject, or else the newest. `None` if there is none.
    fn version<'a>(
        &'a self,
        subject: &'a str,
        name: Option<&'a str>,
    ) -> Attempt<'a, Option<Version>>;

    /// Registers a schema under a subject, unless it is there.
    fn register<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Registered>;

    /// Whether the subject's rule admits the schema, or `None` if that cannot be asked.
    fn admits<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Option<bool>>;

    fn http(&self) -> &Http;
}

/// An id, with the subject of the messages that name it, which tells the context that it is from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Wanted {
    pub id: SchemaRef,
    pub subject: String,
}

/// A schema's id, and the schema.
pub(super) type Version = (SchemaRef, Answer);

/// The ids that a schema was given, the usual one first, or the registry's reason for refusing it.
pub(super) type Registered = Result<Vec<SchemaRef>, String>;

/// A schema as the registry holds it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub schema: String,
    pub references: Vec<Reference>,
    /// Whether the references would mean the same in a schema that is derived from this one.
    pub treatment: References,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Reference {
    pub link: Link,
    pub schema: String,
}

/// Where a schema finds a named type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Link {
    pub name: String,
    /// Apicurio's group.
    pub group: Option<String>,
    pub subject: String,
    pub version: String,
}

impl Text {
    pub(super) fn new(schema: String) -> Self {
        Self {
            schema,
            ..Self::default()
        }
    }

    pub(super) fn referenced(&self) -> Vec<&str> {
        self.references.iter().map(|each| &*each.schema).collect()
    }

    pub(super) fn bytes(&self) -> usize {
        let referenced = self.references.iter().map(|each| each.schema.len());
        self.schema.len() + referenced.sum::<usize>()
    }

    pub(super) fn parse(self, encryption: Option<&Encryption>) -> Answer {
        let schema = Schema::parse(&self.schema, &self.referenced()).map_err(|e| e.to_string());
        let schema = schema.and_then(|schema| match encryption {
            Some(rules) => schema.with_encryption(rules),
            None => Ok(schema),
        });
        schema.map_or_else(Answer::Unusable, |schema| Answer::Found {
            schema: Arc::new(schema),
            text: self,
        })
    }
}

/// The registry's word on a schema.
pub(super) enum Answer {
    Found {
        schema: Arc<Schema>,
        text: Text,
    },
    NotFound,
    /// It exists, and a schema that it refers to does not.
    Dangling(String),
    /// It exists, but is not Avro or cannot be read.
    Unusable(String),
}

impl Answer {
    pub(super) fn too_large() -> Self {
        Self::Unusable(format!(
            "with its references it is over the limit of {} MiB",
            MAX_SCHEMA_BYTES >> 20
        ))
    }

    /// The refusal of a schema of another type than Avro.
    pub(super) fn unless_avro(kind: Option<&str>) -> Option<Self> {
        let kind = kind.filter(|kind| !kind.eq_ignore_ascii_case("AVRO"))?;
        Some(Self::Unusable(format!(
            "its type is {kind:?}, and only Avro is supported"
        )))
    }

    /// Whether a replica that lags could have said it.
    pub(super) fn is_doubtful(&self) -> bool {
        matches!(self, Self::NotFound | Self::Dangling(_))
    }
}
