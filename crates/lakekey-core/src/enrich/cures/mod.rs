//! Finds the rules of `[mend]` that would cure rejected records.
//!
//! `guesses.rs` proposes rules from the records' values. `trial.rs` runs the records through an
//! enricher that has those rules, and keeps only what cured some.

mod guesses;
mod trial;

pub use trial::{Cure, Cures};
