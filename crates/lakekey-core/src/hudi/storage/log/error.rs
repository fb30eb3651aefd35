//! Why a log file could not be read.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("{0}")]
    Damaged(String),
    /// Hudi can read it, but lakekey cannot.
    #[error("{0}")]
    Unsupported(String),
    /// The file's bytes did not arrive, which says nothing about them.
    #[error(transparent)]
    Input(io::Error),
}

impl From<io::Error> for LogError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::damaged("a length in it is wrong"),
            _ => Self::Input(error),
        }
    }
}

impl LogError {
    pub(super) fn damaged(why: impl ToString) -> Self {
        Self::Damaged(why.to_string())
    }
}
