//! Everything on standard error: logs as text or JSON, panics, progress and the last error.
//!
//! It all goes through a queue, so a reader that has stalled holds up no record and no stop.

mod escape;
mod label;
mod progress;
mod queue;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, IsTerminal, Write};
use std::panic::{self, PanicHookInfo};
use std::thread;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::prelude::*;

pub(crate) use escape::{note_value, printable_lines};
pub(crate) use label::span_of;
pub(crate) use progress::keep_clear_of;
use queue::STDERR;

/// How log lines are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// For people
    Text,
    /// One object per line
    Json,
}

/// Installs the panic hook, and the logger unless the embedding program has its own.
pub(crate) fn init(format: Format, level: Level) {
    panic::set_hook(Box::new(report_panic));
    // Our own events only: an HTTP client's could show credentials.
    let logger = tracing_subscriber::registry().with(Targets::new().with_target("lakekey", level));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| QueueWriter)
        .with_target(false);
    let _ = match format {
        Format::Text => {
            let colour = io::stderr().is_terminal() && console::colors_enabled_stderr();
            let lines = lines.fmt_fields(debug_fn(escape::field).delimited(" "));
            logger.with(lines.with_ansi(colour)).try_init()
        }
        Format::Json => {
            let json = lines.json().flatten_event(true).with_current_span(false);
            let json = json.with_span_list(false).map_event_format(label::Labelled);
            logger.with(json).try_init()
        }
    };
}

/// Waits, within a bound, until all that was logged is written. Call it before the process exits.
pub(crate) fn flush() {
    STDERR.flush();
}

/// Writes why the program ends, after every log line, and flushes.
pub(crate) fn last_error(format: Format, message: &str) {
    match format {
        Format::Text => {
            let lines = printable_lines(message);
            last_words(&format!("error: {}\n", lines.join("\n")));
        }
        Format::Json => STDERR.finish_with(|| tracing::error!("{message}")),
    }
}

/// Writes `text` as it stands, after every log line, and flushes.
pub(crate) fn last_words(text: &str) {
    STDERR.finish_with(|| STDERR.push_line(text.as_bytes()));
}

/// Rust's own hook writes straight to standard error, and would wait there for ever.
fn report_panic(panic: &PanicHookInfo<'_>) {
    let thread = thread::current();
    let name = thread.name().unwrap_or("<unnamed>");
    let backtrace = Backtrace::capture();
    let rest = match backtrace.status() {
        BacktraceStatus::Captured => format!("stack backtrace:\n{backtrace}"),
        _ => "note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace".into(),
    };
    let panic = printable_lines(&panic.to_string()).join("\n");
    last_words(&format!("\nthread '{name}' {panic}\n{rest}\n"));
}

/// The logger's writer. It relies on getting each line in a single write.
struct QueueWriter;

impl Write for QueueWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        progress::suspend(|| STDERR.push_line(line));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    /// The hook belongs to the process, so the test runs itself again as a child.
    #[test]
    fn a_panic_follows_the_log_and_waits_for_no_reader() {
        const IN_CHILD: &str = "LAKEKEY_TEST_PANIC";
        const LINES: usize = 5_000;
        if std::env::var_os(IN_CHILD).is_some() {
            init(Format::Text, Level::INFO);
            (0..LINES).for_each(|_| tracing::info!("enough to fill a pipe"));
            panic!("on purpose");
        }
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
            .env(IN_CHILD, "1")
            .stdout(Stdio::null());
        let log = String::from_utf8(command.output().unwrap().stderr).unwrap();
        let (before, after) = log.split_once("panicked at").unwrap();
        assert_eq!(before.matches("enough to fill a pipe").count(), LINES);
        assert!(after.contains("\non purpose\n"), "{after}");

        let (_unread, stderr) = io::pipe().unwrap();
        assert_eq!(command.stderr(stderr).status().unwrap().code(), Some(101));
    }
}
