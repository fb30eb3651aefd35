//! What is remembered of each key, and what follows from it for the key's next event.

pub(super) mod columns;
mod need;
pub(super) mod plan;
mod seed;
pub(super) mod state;

pub use need::{Need, Tracking};
pub use seed::TableSeed;
pub use state::{KeyState, KeyStates, ReplayedLetter, STATE_FORMAT};
