//! The first step: from a record's bytes to a [`change::Change`] to one row.
//!
//! `avro.rs` is the reader of Avro. Another input format is one more file that takes a
//! [`projection::Projection`] and gives a `Change`.

pub(super) mod avro;
pub(super) mod change;
pub(super) mod debezium;
pub(super) mod form;
pub(super) mod placeholders;
pub(super) mod projection;
