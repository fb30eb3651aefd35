//! JSON input: which converter reads it, and the schema of each key and value.

pub(super) mod keys;
pub(super) mod reader;
pub(super) mod review;
pub(super) mod rules;
