//! Writes to standard output.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use crate::error::Error;

/// Succeeds even if the reader has closed the pipe, as `head` does.
pub(super) fn print(text: &str) -> Result<(), Error> {
    tolerate_closed_pipe(io::stdout().lock().write_all(text.as_bytes()))
}

pub(super) fn tolerate_closed_pipe(written: io::Result<()>) -> Result<(), Error> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// JSON must escape only the first 32 control characters. This escapes the others that a terminal
/// acts on, and leaves the value the same.
pub(super) fn safe_json(json: &str) -> Cow<'_, str> {
    let is_unsafe = |c| c >= ' ' && lakekey_core::text::is_unprintable(c);
    if !json.contains(is_unsafe) {
        return json.into();
    }
    let mut safe = String::new();
    for c in json.chars() {
        let _ = if is_unsafe(c) {
            write!(safe, "\\u{:04x}", u32::from(c))
        } else {
            safe.write_char(c)
        };
    }
    safe.into()
}
