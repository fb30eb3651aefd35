//! JSON as Avro's tools write and accept it.

mod parse;
mod value;

pub use parse::JsonError;
pub(crate) use parse::{MAX_JSON_DEPTH, Problem};
pub use value::Json;
