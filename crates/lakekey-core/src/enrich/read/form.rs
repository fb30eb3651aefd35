//! Where the records of a schema keep their row.

use super::debezium;
use crate::avro::Schema;
use crate::enrich::settings::Unwrap;

pub(crate) const UNWRAP_ADVICE: &str =
    "; the schema looks like a Debezium envelope, so set [input] unwrap = \"debezium\"";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// The record is the row.
    Flat,
    /// The record is read as a row, although it looks like an envelope.
    UnopenedEnvelope,
    /// The row is the record's `after`, or a delete's `before`.
    Envelope,
    Heartbeat,
}

impl Form {
    pub(crate) fn of(schema: &Schema, unwrap: Unwrap) -> Self {
        match unwrap {
            Unwrap::None if schema.looks_like_debezium() => Self::UnopenedEnvelope,
            Unwrap::None => Self::Flat,
            Unwrap::Debezium if debezium::is_heartbeat(schema) => Self::Heartbeat,
            Unwrap::Debezium => Self::Envelope,
        }
    }

    /// The steps from a record to the row that it writes.
    pub(crate) fn row(self) -> Vec<String> {
        match self {
            Self::Envelope => vec!["after".into()],
            _ => Vec::new(),
        }
    }
}
