//! Why a JSON event gives no datum.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, LinePosition};

/// Kafka's usual limit on a message is 1 MB.
const MAX_BYTES: usize = 16 << 20;
/// The parser's own limit for a value that it skips.
pub(super) const MAX_DEPTH: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// The text is not JSON, is past a limit, or repeats a member that must be unique.
    Malformed,
    /// The writer would fail on a value, or lose it.
    BadValue,
    /// The writer takes the value, but lakekey does not reproduce its text in a key.
    Unsupported,
}

#[derive(Debug, Clone)]
pub(crate) struct ConvertError {
    pub kind: ErrorKind,
    pub message: String,
    /// The byte at which the fault was found.
    pub at: usize,
}

impl ConvertError {
    #[cold]
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>, at: usize) -> Box<Self> {
        let message = message.into();
        Box::new(Self { kind, message, at })
    }

    #[cold]
    pub(super) fn too_deep(at: usize) -> Box<Self> {
        let message = format!("the JSON is nested more than {MAX_DEPTH} levels deep");
        Self::new(ErrorKind::Malformed, message, at)
    }

    /// Fails unless `text` is one JSON value.
    pub(crate) fn check_syntax(text: &[u8]) -> Result<(), Box<Self>> {
        let mut parser = Jiter::new(text);
        parser.next_skip()?;
        Ok(parser.finish()?)
    }

    /// The message with its place in `text`, of which the part from `start` on was read.
    pub(crate) fn describe(&self, text: &[u8], start: usize) -> String {
        let LinePosition { line, column } = LinePosition::find(text, start + self.at);
        format!("{} (line {line}, column {column})", self.message)
    }
}

impl From<JiterError> for Box<ConvertError> {
    #[cold]
    fn from(error: JiterError) -> Self {
        if error.error_type == JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) {
            return ConvertError::too_deep(error.index);
        }
        let message = format!("the value is not valid JSON: {}", error.error_type);
        ConvertError::new(ErrorKind::Malformed, message, error.index)
    }
}

pub(crate) fn check_size(text: &[u8]) -> Result<(), String> {
    match text.len() {
        size if size > MAX_BYTES => Err(format!(
            "the JSON has {size} bytes, and the limit is {} MiB",
            MAX_BYTES >> 20
        )),
        _ => Ok(()),
    }
}
