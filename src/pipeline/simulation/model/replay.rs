//! The dead letters, and the state of their replay.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::input::{Event, EventKind};
use crate::contract::state::Pause;

/// A replay's pause, as the contract topic would hold it, and what replays have done.
#[derive(Default)]
pub struct Replay {
    pub pause: Pause,
    /// The letters that it has chosen and not yet written. `None` while it waits for the pause.
    pub chosen: Option<Vec<Rc<Event>>>,
    /// The dead letters that wait, by the id of their event.
    pub letters: BTreeMap<usize, Rc<Event>>,
    /// The rows whose latest write is a replayed letter, each with that letter.
    pub last_replayed: BTreeMap<String, Rc<Event>>,
    /// Rows that are not checked, because a missing topic turned one of their good events into a
    /// dead letter.
    pub unchecked_rows: BTreeSet<String>,
}

impl Replay {
    /// Notes a record that has become visible.
    pub fn note_write(&mut self, event: &Rc<Event>, is_letter: bool) {
        match (event.kind, is_letter) {
            (EventKind::TooLarge | EventKind::Undecodable, true) => {
                self.letters.insert(event.id, event.clone());
            }
            (EventKind::Good, false) => {
                self.last_replayed.remove(&event.row);
            }
            (EventKind::Good, true) => {
                self.unchecked_rows.insert(event.row.clone());
            }
            _ => {}
        }
    }
}
