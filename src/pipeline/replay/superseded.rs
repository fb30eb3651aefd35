//! The dead letters that a replay skips, because they would undo a newer event.

use std::collections::BTreeMap;

use lakekey_core::enrich::superseded::LogPosition;
use lakekey_core::enrich::{Reason, Rejection};
use lakekey_core::table::Origin;

/// Maps each superseded dead letter's input position to that of a newer event for its row. `None`
/// means that a newer event may have expired from both the input and the output.
#[derive(Default)]
pub(crate) struct Superseded(pub(crate) BTreeMap<LogPosition, Option<LogPosition>>);

impl Superseded {
    pub(crate) fn rejection(&self, origin: Origin<'_>) -> Option<Rejection> {
        let why = match self.0.get(&origin.into())? {
            Some(winner) => format!("the event at {winner} is for the same row and wins over it"),
            None => "what followed it has left both the input and the output, so it may undo a \
                     newer event"
                .into(),
        };
        let message = format!("{why}; `lakekey dlq replay --include-superseded` sends it even so");
        Some(Rejection::new(Reason::Superseded, message))
    }

    /// The first letters by input position, each with the event that supersedes it.
    pub(crate) fn list(&self, limit: usize) -> Vec<[String; 2]> {
        let row = |(letter, winner): (&LogPosition, &Option<LogPosition>)| {
            let winner = winner.as_ref().map(LogPosition::to_string);
            [
                letter.to_string(),
                winner.unwrap_or("perhaps an expired event".into()),
            ]
        };
        self.0.iter().take(limit).map(row).collect()
    }
}
