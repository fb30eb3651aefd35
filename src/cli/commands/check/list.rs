//! The checklist, printed line by line as the answers come.

use console::{Color, style};
use lakekey_core::text::printable;

use crate::cli::commands::print;
use crate::error::Error;

/// Prints results and remembers the gravest failure.
#[derive(Default)]
pub(super) struct Checklist {
    /// The subject of each failure.
    failures: Vec<String>,
    /// How many of them belong to earlier files.
    earlier: usize,
    warnings: usize,
    gravest: Option<Error>,
}

impl Checklist {
    /// Begins the checks of another file.
    pub(super) fn section(&mut self, title: &str) {
        self.earlier = self.failures.len();
        let _ = print(&format!("\n{}\n", style(printable(title, 500)).bold()));
    }

    pub(super) fn pass(&mut self, subject: &str, detail: &str) {
        line("ok", Color::Green, subject, detail);
    }

    pub(super) fn skip(&mut self, subject: &str, why: &str) {
        line("skip", Color::Cyan, subject, why);
    }

    pub(super) fn warn(&mut self, subject: &str, warning: &str) {
        self.warnings += 1;
        line("warn", Color::Yellow, subject, warning);
    }

    pub(super) fn fail(&mut self, subject: &str, error: Error) {
        self.failures.push(subject.into());
        line("FAIL", Color::Red, subject, &error.to_string());
        if self
            .gravest
            .as_ref()
            .is_none_or(|known| known.exit_code() < error.exit_code())
        {
            self.gravest = Some(error);
        }
    }

    pub(super) fn has_failed(&self, subject: &str) -> bool {
        self.failures[self.earlier..]
            .iter()
            .any(|failed| failed == subject)
    }

    /// The value, or `None` with the failure listed.
    pub(super) fn require<T>(
        &mut self,
        subject: &str,
        outcome: Result<T, impl Into<Error>>,
    ) -> Option<T> {
        outcome
            .map_err(|error| self.fail(subject, error.into()))
            .ok()
    }

    /// Ends the list, with the exit code of the gravest failure.
    pub(super) fn conclude(self) -> Result<(), Error> {
        let plural = |count| if count == 1 { "" } else { "s" };
        let failed = format!(
            "{} check{} failed",
            self.failures.len(),
            plural(self.failures.len())
        );
        match self.gravest {
            None if self.warnings == 0 => print("\nAll checks passed.\n"),
            None => print(&format!(
                "\nPassed, with {} warning{}.\n",
                self.warnings,
                plural(self.warnings)
            )),
            Some(Error::Failed(_)) => Err(Error::Failed(failed)),
            Some(Error::Usage(message)) => Err(Error::Usage(format!("{failed}: {message}"))),
            Some(Error::Conflict(_)) => Err(Error::Conflict(format!("{failed}: Config conflict"))),
        }
    }
}

fn line(mark: &str, colour: Color, subject: &str, detail: &str) {
    let lines: Vec<_> = detail
        .lines()
        .filter(|l| !l.is_empty())
        .map(|l| printable(l, 1000))
        .collect();
    let detail = lines.join(&format!("\n{:21}", ""));
    // The exit code still tells the outcome if standard output is gone.
    let _ = print(&format!(
        "{:4}  {subject:13}  {detail}\n",
        style(mark).fg(colour).bold()
    ));
}
