//! The topics that a pipeline writes. Workers look a topic up in a directory, as they do a schema,
//! and a resolver on another thread asks the brokers.

pub(crate) mod checks;
mod cluster_topics;
mod contracts;
mod directory;
mod limits;
pub(crate) mod own;
mod resolver;

pub(super) use contracts::OutputContracts;
pub(super) use directory::{Resolution, TopicDirectory, rejection};
pub(super) use limits::KnownLimit;
pub(super) use resolver::{Resolver, ResolverParts};
