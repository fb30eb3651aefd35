//! The types that all file formats share.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use crate::avro::schema::Schema;

pub(super) type Input = BufReader<Box<dyn Read>>;

/// Why a file cannot be read, or read any further. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(
        "this is not an Avro container file; for JSON Lines, give the schema with --schema FILE.avsc"
    )]
    NeedsSchema,
    #[error("{0}")]
    Format(String),
}

pub(super) fn malformed<T>(message: impl Into<String>) -> Result<T, FileError> {
    Err(FileError::Format(message.into()))
}

/// The schema of the records in a JSON file.
#[derive(Clone)]
pub struct JsonSchema {
    pub schema: Arc<Schema>,
    /// The last part of the name of each requested field. Only these refuse ambiguous values.
    pub wanted: Vec<String>,
}

/// A record's position in its file, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FilePosition {
    Line(u64),
    Record(u64),
}

impl fmt::Display for FilePosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Record(number) => write!(f, "record {number}"),
        }
    }
}

pub struct Record<'a> {
    pub position: FilePosition,
    /// `None` if `datum` is the record's JSON text.
    pub schema: Option<&'a Arc<Schema>>,
    /// An error is a JSON record that is broken or does not fit the schema. The next may be fine.
    pub datum: Result<&'a [u8], String>,
}

pub(super) fn parse_schema(text: &str) -> Result<Arc<Schema>, FileError> {
    Schema::parse(text, &[])
        .map(Arc::new)
        .or_else(|error| malformed(error.to_string()))
}
