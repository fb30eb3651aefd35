//! What a replay of dead letters needs besides a worker.

pub(super) mod pause;
pub(super) mod search;
pub(super) mod selection;
pub(super) mod states;
pub(super) mod superseded;
pub(super) mod tracked;
pub(super) mod unreplayed;
