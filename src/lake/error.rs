//! Why a file of the lake could not be read.

use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ReadError {
    /// The store does not answer, or denies access. The file itself may be fine.
    #[error("{0}")]
    Outage(String),
    /// The file is missing or damaged.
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
