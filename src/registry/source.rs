//! What a kind of registry must provide. Caching, waiting and retries are not its concern.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::avro::Schema;
use lakekey_core::framing::{Registered, SchemaRef};

/// One try at a request. An error is the cause of an outage, and holds no secret.
pub(super) type Attempt<'a, T> = Pin<Box<dyn Future<Output = Result<T, String>> + Send + 'a>>;

/// One registry's protocol, and its rules for ids.
pub(super) trait SchemaSource: Send + Sync {
    /// Whether to ask about an id that is not cached. It must not block.
    fn admit(&self, id: SchemaRef, now: Instant) -> Admission;

    /// The schema of that id, with everything that it refers to.
    fn fetch(&self, id: SchemaRef) -> Attempt<'_, Answer>;

    /// The numbers of a subject's versions. There are none if there is no such subject.
    fn versions<'a>(&'a self, subject: &'a str) -> Attempt<'a, Vec<u32>>;

    /// One version of a subject, or else the newest. `None` if there is none.
    fn version<'a>(&'a self, subject: &'a str, number: Option<u32>)
    -> Attempt<'a, Option<Version>>;

    /// Registers a schema under a subject, unless it is there.
    fn register<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Registration>;

    /// Whether the subject's rule admits the schema, or `None` if there is no such subject.
    fn admits<'a>(&'a self, subject: &'a str, schema: &'a Text) -> Attempt<'a, Option<bool>>;

    /// Where the registry is, without credentials.
    fn describe(&self) -> String;
}

/// A schema's id, and the schema.
pub(super) type Version = (u32, Answer);

/// An error is the registry's reason for refusing.
pub(crate) type Registration = Result<Registered, String>;

/// A schema as the registry holds it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub schema: String,
    pub references: Vec<Reference>,
}

#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
pub(super) struct Reference {
    pub name: String,
    pub subject: String,
    pub version: u32,
    #[serde(skip)]
    pub schema: String,
}

impl Text {
    pub(super) fn referenced(&self) -> Vec<&str> {
        self.references.iter().map(|each| &*each.schema).collect()
    }

    pub(super) fn bytes(&self) -> usize {
        let referenced = self.references.iter().map(|each| each.schema.len());
        self.schema.len() + referenced.sum::<usize>()
    }
}

pub(super) enum Admission {
    Ask {
        after: Duration,
    },
    /// The registry cannot have it. This is the dead letter's message.
    Missing(String),
}

/// The registry's word on a schema.
pub(super) enum Answer {
    Found {
        schema: Arc<Schema>,
        text: Text,
    },
    NotFound {
        /// Whether a schema that is registered now could get this id.
        may_be_next: bool,
    },
    /// It exists, but is not Avro or cannot be read.
    Unusable(String),
}
