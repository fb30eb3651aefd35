//! Keeps users' text from forging a line of standard error, or driving the terminal.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use lakekey_core::text::{is_unprintable, printable};
use parking_lot::Mutex;
use tracing::field::Field;
use tracing_subscriber::fmt::format::Writer;

/// User-given values that contain a line break. The longest sorts first, since it may contain a
/// shorter one.
static MULTILINE_VALUES: Mutex<BTreeSet<(Reverse<usize>, String)>> = Mutex::new(BTreeSet::new());

/// Remembers a setting, an argument or a file name that contains a line break. An error may have
/// several lines, and this tells its own line breaks from those in a value that it quotes.
pub(crate) fn note_value(value: &str) {
    // A path may be normalised before it is shown, so remember each component too.
    let forms = value.split('/').chain([value]);
    for form in forms.filter(|form| form.contains('\n') && form.len() > 1) {
        let mut known = MULTILINE_VALUES.lock();
        known.insert((Reverse(form.len()), form.into()));
    }
}

/// The lines of a message, each safe to print.
pub(crate) fn printable_lines(message: &str) -> Vec<String> {
    let known = MULTILINE_VALUES.lock();
    let message = known.iter().fold(message.to_owned(), |text, (_, value)| {
        text.replace(value, &printable(value, usize::MAX))
    });
    let lines = message.split('\n');
    lines.map(|line| printable(line, usize::MAX)).collect()
}

/// Writes one field of a text line, be it an event's or a span's.
pub(super) fn field(out: &mut Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    let value = printable(&format!("{value:?}"), usize::MAX);
    match field.name() {
        "message" => out.write_str(&value),
        name => write!(out, "{name}={value}"),
    }
}

/// Escapes the unprintable characters that JSON allows, since JSON escapes only those below U+0020.
pub(super) fn json(line: &str) -> String {
    let mut safe = String::with_capacity(line.len());
    for c in line.chars() {
        match c >= ' ' && is_unprintable(c) {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
    }
    safe
}
