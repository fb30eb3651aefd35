//! Avro's schema resolution: rewrites a datum as a reader with another schema sees it.
//!
//! It follows Java's Avro, which is what lake writers run, where that departs from the
//! specification. A mismatch fails only the records that reach it.

mod action;
mod compile;
mod matching;
mod run;
#[cfg(test)]
mod tests;

pub(crate) use action::Resolution;
pub(crate) use run::ResolutionScratch;
