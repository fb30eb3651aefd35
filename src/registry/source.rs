//! What each kind of registry must provide. Its callers do the caching, waiting and retrying.

use std::sync::Arc;

use async_trait::async_trait;
use lakekey_core::avro::{Encryption, MAX_SCHEMA_BYTES, Schema};
use lakekey_core::framing::SchemaRef;

use super::error::{Outage, RegisterError};
use super::http::Http;
use super::schema_text::SchemaText;

/// One registry's protocol. Each method makes one attempt.
#[async_trait]
pub(crate) trait SchemaSource: Send + Sync {
    /// The schema of that id, with everything that it refers to.
    async fn fetch(&self, key: &SchemaKey) -> Result<Answer, Outage>;

    /// A subject's versions, oldest first. There are none if there is no such subject.
    async fn versions(&self, subject: &str) -> Result<Vec<String>, Outage>;

    /// The named version of a subject, or without a name the latest. `None` if there is none.
    async fn version(&self, subject: &str, name: Option<&str>) -> Result<Option<Version>, Outage>;

    /// Registers a schema under a subject, unless it is there already. Returns the schema's ids,
    /// with the kind that serializers use by default first.
    async fn register(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Vec<SchemaRef>, RegisterError>;

    /// Whether the schema passes the subject's compatibility rule. `None` if that cannot be tested.
    async fn is_compatible(
        &self,
        subject: &str,
        schema: &SchemaText,
    ) -> Result<Option<bool>, Outage>;

    /// `None` if there is no registry.
    fn http(&self) -> Option<&Http>;
}

/// A schema id, with the subject of the messages that carry it. Ids are unique only within a schema
/// context, and the subject decides the context.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SchemaKey {
    pub id: SchemaRef,
    pub subject: String,
}

/// A version of a subject: its schema's id, and the schema.
pub(super) type Version = (SchemaRef, Answer);

/// The registry's answer to a request for a schema.
pub(crate) enum Answer {
    Found {
        schema: Arc<Schema>,
        text: SchemaText,
    },
    NotFound,
    /// The schema exists, but one that it refers to does not.
    MissingReference(String),
    /// The schema exists, but is not Avro or cannot be parsed.
    Unusable(String),
    /// The id can mean two schemas, and only the user can say which.
    Ambiguous(String),
}

impl Answer {
    pub(super) fn parse(text: SchemaText, encryption: Option<&Encryption>) -> Self {
        let schema = Schema::parse(&text.schema, &text.referenced()).map_err(|e| e.to_string());
        let schema = schema.and_then(|schema| match encryption {
            Some(rules) => schema.with_encryption(rules),
            None => Ok(schema),
        });
        match schema {
            Ok(schema) => Self::Found {
                schema: Arc::new(schema),
                text,
            },
            Err(why) => Self::Unusable(why),
        }
    }

    pub(super) fn too_large() -> Self {
        Self::Unusable(format!(
            "with its references it is over the limit of {} MiB",
            MAX_SCHEMA_BYTES >> 20
        ))
    }

    /// The answer for a schema whose type is not Avro. `None` for Avro.
    pub(super) fn reject_non_avro(kind: Option<&str>) -> Option<Self> {
        let kind = kind.filter(|kind| !kind.eq_ignore_ascii_case("AVRO"))?;
        Some(Self::Unusable(format!(
            "its type is {kind:?}, and only Avro is supported"
        )))
    }

    /// Whether a replica that lags behind the leader could give this answer for a valid schema.
    pub(super) fn may_be_replica_lag(&self) -> bool {
        matches!(
            self,
            Self::NotFound | Self::MissingReference(_) | Self::Ambiguous(_)
        )
    }
}
