//! One flow from input topics to output topics: its workers, and the threads beside them.
//!
//! Each module imports only those before it: `mode`, `stop`, `checkpoint`, `topics`,
//! `tracked_inputs`, `replay`, `worker`, `state`, `process`, `simulation`.

mod checkpoint;
mod mode;
mod process;
mod replay;
#[cfg(test)]
mod simulation;
mod state;
mod stop;
mod topics;
mod tracked_inputs;
mod worker;

pub(crate) use mode::Mode;
pub(crate) use process::{Outlet, Pipeline, PipelineHandle, RepairedState, SharedClients, run};
pub(crate) use replay::selection::{LetterFilter, Selection};
pub(crate) use replay::unreplayed::Unreplayed;
pub(crate) use state::{Resumption, StartPosition, Starter, remembered_offsets};
pub(crate) use topics::checks as topic_checks;
pub(crate) use topics::own::InputShape;
