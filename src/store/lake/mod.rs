//! A lake's files, on a local disk or in an object store. Nothing here writes.

mod location;
mod objects;
mod parquet;
mod s3;
mod scan;
mod table;

pub(crate) use location::Location;
pub(crate) use scan::Scan;
pub(crate) use table::Table;

use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ReadError {
    /// The store does not answer, or does not let us in. It says nothing about the file.
    #[error("{0}")]
    Outage(String),
    /// The file is missing or wrong.
    #[error("{0}")]
    Invalid(String),
}

impl ReadError {
    pub(crate) fn reword(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Outage(message) => Self::Outage(reword(message)),
            Self::Invalid(message) => Self::Invalid(reword(message)),
        }
    }
}

impl From<String> for ReadError {
    fn from(message: String) -> Self {
        Self::Invalid(message)
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Outage(message) => Self::Failed(message),
            ReadError::Invalid(message) => Self::Usage(message),
        }
    }
}
