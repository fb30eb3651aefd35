//! Why a command ended badly. Each kind has its own exit code.

use crate::halt::{Halt, RESUME_HINT};

/// The heading of a table of changed settings.
pub(crate) const CHANGE_COLUMNS: [&str; 3] = ["setting", "stored value", "new value"];

/// A failure, with a message written for the person at the terminal.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Error {
    /// Something went wrong while running.
    #[error("{0}")]
    Failed(String),
    /// The run stopped on purpose at a record.
    #[error("{0}. {RESUME_HINT}")]
    Halted(Box<Halt>),
    /// The command line or the configuration is wrong.
    #[error("{0}")]
    Usage(String),
    /// The settings contradict the contract or the table.
    #[error("{0}")]
    Conflict(String),
}

impl Error {
    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Failed(_) | Self::Halted(_) => 1,
            Self::Usage(_) => 2,
            Self::Conflict(_) => 3,
        }
    }

    /// Changes the message, and keeps the exit code.
    pub(crate) fn reword(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Failed(message) => Self::Failed(reword(message)),
            halted @ Self::Halted(_) => Self::Failed(reword(halted.to_string())),
            Self::Usage(message) => Self::Usage(reword(message)),
            Self::Conflict(message) => Self::Conflict(reword(message)),
        }
    }

    /// A conflict with `subject`, shown as a table of setting, stored value and new value.
    pub(crate) fn conflict<'a>(
        subject: &str,
        rows: impl IntoIterator<Item = [&'a str; 3]>,
        remedy: &str,
    ) -> Self {
        let table = lakekey_core::text::table(CHANGE_COLUMNS, rows);
        Self::Conflict(format!(
            "Config conflict with {subject}:\n\n{table}\n{remedy}"
        ))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
