//! Encodes JSON values as Avro: the records of a JSON file, and the defaults of a schema.

mod encode;
mod scalars;
#[cfg(test)]
mod tests;
mod union;

pub(crate) use encode::encode_value;
pub(super) use encode::{encode, encode_default};
