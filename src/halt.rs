//! A deliberate stop at one record, which `lakekey resume` can lift.

use lakekey_core::enrich::ColumnHistory;
use serde::{Deserialize, Serialize};

/// Ends the message of every deliberate stop.
pub(crate) const RESUME_HINT: &str =
    "`lakekey resume -c FILE` says what going on means, and lets the next run go on";

/// The record that a run stopped at, and why. It is stored as JSON in the contract topic, where
/// `resume` and the next run find it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("stopped at topic {topic} partition {partition} offset {offset}: {why}")]
pub(crate) struct Halt {
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub why: String,
    pub cause: HaltCause,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HaltCause {
    /// The record is bad, and the settings allow it no dead letter.
    BadRecord,
    /// Too many records became dead letters.
    Breaker,
    /// The source table was truncated.
    Truncate,
    /// A new schema would change the stored columns. Holds the column history that accepts it.
    SchemaChange(ColumnHistory),
    /// Keys may have changed their input partition, and their state has not followed them.
    Repartitioned,
    /// The state topic lacks changes, and the input no longer has them.
    LostState,
}

impl HaltCause {
    /// Whether the next run might not meet the cause again, and so must stop at its start.
    pub(crate) fn is_lasting(&self) -> bool {
        matches!(self, Self::Breaker | Self::Repartitioned)
    }
}
