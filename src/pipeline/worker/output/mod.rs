//! The writing end of a worker. It sends records and tracks their delivery reports, since an input
//! offset may be committed only once every earlier record of its partition is acknowledged.

mod breaker;
mod buffers;
mod dead_letters;
mod failures;
mod open_topics;
mod poll;
mod recovery;
mod send;
mod state;
mod state_writes;

pub(crate) use breaker::Breaker;
pub(crate) use buffers::FirstWrite;
pub(crate) use open_topics::{Naming, OutputTopic};
pub(crate) use recovery::stopped_at;
pub(crate) use send::{ConsumedBy, Sending};
pub(crate) use state::Output;
