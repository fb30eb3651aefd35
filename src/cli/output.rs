//! Writes to standard output.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt::Write as _;
use std::io::{self, Write};

use crate::error::Error;

/// Succeeds even if the reader has closed the pipe, as `head` does.
pub(super) fn print(text: &str) -> Result<(), Error> {
    match CAPTURED.with_borrow_mut(|captured| captured.as_mut().map(|all| all.push_str(text))) {
        Some(()) => Ok(()),
        None => tolerate_closed_pipe(io::stdout().lock().write_all(text.as_bytes())),
    }
}

thread_local! {
    static CAPTURED: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns what it would have printed on this thread.
pub(super) fn captured<T>(work: impl FnOnce() -> T) -> (T, String) {
    CAPTURED.set(Some(String::new()));
    (work(), CAPTURED.take().unwrap_or_default())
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
