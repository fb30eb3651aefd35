//! The ways in which a call to Kafka or a delivery fails.

use rdkafka::error::RDKafkaErrorCode as Code;

use crate::error::Error;

/// Why the brokers did not do something. It is never a record's fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum KafkaError {
    /// A retry may succeed.
    #[error("{0}")]
    Transient(String),
    /// Authentication or authorisation failed. A retry can succeed once an operator acts.
    #[error("{0}")]
    Denied(String),
    /// No retry can succeed.
    #[error(transparent)]
    Fatal(#[from] Error),
}

impl KafkaError {
    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::Transient(message.into())
    }

    pub(crate) fn of(code: Code, message: String) -> Self {
        match code {
            Code::Authentication
            | Code::SSL
            | Code::SaslAuthenticationFailed
            | Code::TopicAuthorizationFailed
            | Code::GroupAuthorizationFailed
            | Code::ClusterAuthorizationFailed
            | Code::TransactionalIdAuthorizationFailed => Self::Denied(message),
            // Under TLS 1.3 a refused certificate shows as a transport error after the handshake.
            _ if message.contains(" alert ") => Self::Denied(message),
            _ => Self::Transient(message),
        }
    }

    pub(crate) fn is_denied(&self) -> bool {
        matches!(self, Self::Denied(_))
    }

    /// Prefixes the message with "cannot `what`", unless the error is fatal.
    pub(crate) fn cannot(self, what: impl std::fmt::Display) -> Self {
        match self {
            Self::Transient(cause) => Self::Transient(format!("cannot {what}: {cause}")),
            Self::Denied(cause) => Self::Denied(format!("cannot {what}: {cause}")),
            fatal @ Self::Fatal(_) => fatal,
        }
    }
}

impl From<KafkaError> for Error {
    fn from(error: KafkaError) -> Self {
        match error {
            KafkaError::Transient(message) | KafkaError::Denied(message) => Self::Failed(message),
            KafkaError::Fatal(error) => error,
        }
    }
}

/// Whether a fetch met a batch that librdkafka cannot parse, and would skip.
pub(crate) fn is_unreadable(code: Code) -> bool {
    matches!(
        code,
        Code::BadMessage | Code::BadCompression | Code::NotImplemented
    )
}

/// The client's reason for such a batch. It also calls one invalid that is only too large.
pub(crate) fn why_unreadable(code: Code, reason: &str) -> String {
    match code {
        Code::BadCompression => format!(
            "{reason}; it is damaged, or it unpacks to more than receive.message.max.bytes, which \
             you can raise under [kafka]"
        ),
        _ => reason.into(),
    }
}

/// Why a record was not delivered.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DeliveryError {
    /// The broker or the client refused this record.
    #[error("{0}")]
    Record(String),
    /// The broker refused the record's batch, because of one or more of its records.
    #[error("{message}")]
    Batch { message: String, is_too_large: bool },
    /// The record was abandoned because another record failed.
    #[error("an earlier record failed")]
    Purged,
    #[error("the brokers do not know partition {partition} of the topic {topic}")]
    UnknownPartition { topic: String, partition: i32 },
    /// Nothing is wrong with the record.
    #[error(transparent)]
    Kafka(KafkaError),
}

/// A failed delivery report.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Undelivered {
    pub error: DeliveryError,
    /// A request that held it got no answer, so the record may be in the topic after all.
    pub may_be_written: bool,
}

/// Why a record was not even queued.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum SendError {
    /// Poll for delivery reports, then send the record again.
    QueueFull,
    Failed(DeliveryError),
}

/// Why a transactional call did not succeed.
#[derive(Debug)]
pub(crate) enum TransactionError {
    /// The call is still running in the background. Repeat it.
    Pending(KafkaError),
    /// The transaction has failed, and the producer may be unusable.
    Failed(KafkaError),
}
