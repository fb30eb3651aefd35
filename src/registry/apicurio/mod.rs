//! Apicurio Registry, through its own API. A subject is an artifact in one group.

mod artifacts;
mod client;
mod source;
mod unstated;

pub(super) use artifacts::Apicurio;
pub(super) use client::{API, root_of};
