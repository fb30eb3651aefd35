//! The dead letters that a replay skips, because they would undo a newer event.

use std::collections::HashMap;

use lakekey_core::enrich::superseded::LogPosition;
use lakekey_core::enrich::{Reason, Rejection};
use lakekey_core::table::Origin;

/// Maps each superseded dead letter's input position to that of a newer event for its row. `None`
/// means that a newer event may have expired from both the input and the output.
#[derive(Default)]
pub(crate) struct Superseded(pub(crate) HashMap<LogPosition, Option<LogPosition>>);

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

    /// Each dead letter with the event that supersedes it, sorted by input position.
    pub(crate) fn list(&self) -> Vec<[String; 2]> {
        let mut pairs: Vec<_> = self.0.iter().collect();
        pairs.sort();
        let row = |(letter, winner): (&LogPosition, &Option<LogPosition>)| {
            let winner = winner.as_ref().map(LogPosition::to_string);
            [
                letter.to_string(),
                winner.unwrap_or("perhaps an expired event".into()),
            ]
        };
        pairs.into_iter().map(row).collect()
    }
}
