//! Turns each consumed record into queued writes.

mod dead_letter_policy;
mod dispatcher;
mod halts;
mod task;
mod warnings;
mod writer;

pub(crate) use dispatcher::{Dispatcher, DispatcherParts};
