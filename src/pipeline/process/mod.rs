//! Starts a pipeline in its process, watches it, and ends it.

mod announce;
pub(super) mod assemble;
mod connect;
mod handle;
mod identity;
mod missing_topics;
mod monitor;
mod open_transactions;
mod outlet;
mod pipeline;
mod preflight;
mod replay_start;
mod shared_clients;
mod startup;
mod supervisor;
mod tracking;
mod waiting_letters;
pub(super) mod worker_context;

pub(crate) use handle::PipelineHandle;
pub(crate) use outlet::{Outlet, RepairedState};
pub(crate) use pipeline::Pipeline;
pub(crate) use shared_clients::SharedClients;
pub(crate) use supervisor::run;
