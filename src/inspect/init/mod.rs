//! Drafts a configuration for a table and a topic, from what each of them holds.

mod draft;
mod json;
mod ordering;
mod propose;
mod request;
mod secrets;
mod table;
mod topic;

pub(crate) use propose::propose;
pub(crate) use request::InitRequest;
