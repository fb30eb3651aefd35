//! Converts JSON events to Avro datums as a table's writer does, and back.
//!
//! A JSON event then takes the same steps to its key as an Avro one. `walk.rs` makes the datum in
//! one pass, with no tree and no allocation.

mod connect;
mod converter;
mod error;
mod infer;
mod members;
mod numbers;
mod print;
mod remarks;
mod sample;
mod scalars;
mod stored;
#[cfg(test)]
mod tests;
mod times;
mod types;
mod walk;
mod workspace;

pub(crate) use converter::{Converter, Dialect};
pub(crate) use error::{ConvertError, ErrorKind, check_size};
pub use infer::{Inference, Inferred};
pub use members::bare_key;
pub(crate) use members::{Wrapper, find_member, for_each_member, with_member, without_bom};
pub(crate) use print::{Printer, locate};
pub use sample::JsonSample;
pub use stored::{stored_decimal, stored_time};
pub(crate) use times::iso_instant_ms;
pub use types::JsonTypes;
pub(crate) use workspace::{Demands, Workspace};
