//! The third step: the bytes, the headers and the partition of each write.

pub(super) mod delete;
pub(super) mod encoder;
pub(super) mod keyed_row;
