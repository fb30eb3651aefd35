//! One consumer and one producer on one thread, which keeps each input partition's order.
//!
//! `turn.rs` has the only loop that waits. Every turn takes in delivery reports, rebalances and the
//! stop signal, and then makes one short step in the current phase.
//!
//! Every failed delivery has one remedy: replace the producer and read again from a safe offset.
//! Sending a single record again would put it behind later ones.

mod draining;
mod rebalance;
mod recovering;
mod running;
mod state;
mod turn;

#[cfg(test)]
pub(crate) use state::Phase;
pub(crate) use state::{Worker, WorkerParts};
