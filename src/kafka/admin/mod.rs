//! Blocking requests to a cluster, about its topics, their offsets and its groups.

mod connection;
mod group;
mod offsets;
mod topics;

pub(crate) use connection::Admin;
pub(crate) use group::GroupOffsets;
pub(crate) use topics::{Creation, NewTopic, TopicConfig};
