//! The second step: a change's key and path, the checks on it, and the list of its writes.

pub(super) mod admission;
mod dates;
pub(super) mod decider;
pub(super) mod deletes;
pub(super) mod kafka_key;
mod logged_delete;
mod ordering;
mod schema_flaws;
mod stand_in;
pub(super) mod storable;
pub(super) mod times;
pub(super) mod writes;
