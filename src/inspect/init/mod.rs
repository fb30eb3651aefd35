//! Drafts a configuration for a table and a topic, from what each of them holds.

mod draft;
mod events;
mod folder;
mod json;
mod new_table;
mod options;
mod ordering;
mod partitioning;
mod propose;
mod request;
mod secrets;
mod table;
mod topic;

pub(crate) use folder::{FolderRequest, TopicOutcome};
pub(crate) use propose::propose;
pub(crate) use request::InitRequest;
