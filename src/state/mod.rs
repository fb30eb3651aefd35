//! Where the state of tracked keys is kept: a compacted topic that is the truth, and a local store
//! that is a copy of it.

mod folder;
mod local;
mod record;
mod restorer;
mod seed;
mod store;
mod topic;
mod topic_reader;

pub(crate) use folder::StateFolder;
#[cfg(test)]
pub(crate) use record::StateKey;
pub(crate) use record::{Marker, Scope};
pub(crate) use restorer::{Restorer, RestorerParts};
pub(crate) use store::{
    KeyStore, Restore, RestoreStatus, Restored, StateChange, StoreError, Ticket, TopicPosition,
};
pub(crate) use topic::StateTopic;
