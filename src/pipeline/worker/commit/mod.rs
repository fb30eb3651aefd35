//! Makes progress durable. Each delivery guarantee is one [`Committer`].

mod at_least_once;
mod committer;
mod exactly_once;

pub(crate) use at_least_once::AtLeastOnce;
pub(crate) use committer::{Attempt, CommitPoll, Committer};
pub(crate) use exactly_once::ExactlyOnce;
