//! The third step: the bytes, the headers and the partition of each write.

pub(super) mod delete;
pub(super) mod encoder;
mod json_row;
pub(super) mod keyed_row;
pub(super) mod stored_row;
