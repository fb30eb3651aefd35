//! Reads a pipeline's dead letters, decodes them, and takes them back after an edit.

mod decoder;
mod edits;
mod query;

pub(crate) use decoder::LetterDecoder;
pub(crate) use edits::EditedFile;
pub(crate) use query::{DeadLetterQuery, topic};
