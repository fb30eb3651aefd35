//! The checklist, printed line by line as the answers come.

use std::collections::BTreeSet;

use console::{Color, style};
use lakekey_core::text::printable;

use crate::cli::output::print;
use crate::error::Error;
use crate::inspect::check::{Finding, Outcome};
use crate::telemetry::logging;

/// Prints findings, and counts them for the last line.
#[derive(Default)]
pub(crate) struct ChecklistPrinter {
    failures: u64,
    warnings: u64,
    /// The first failure with the highest exit code.
    worst: Option<Error>,
    /// They create the topics that lakekey may not.
    commands: BTreeSet<String>,
}

impl ChecklistPrinter {
    pub(crate) fn heading(&self, title: &str) {
        let _ = print(&format!("\n{}\n", style(printable(title, 500)).bold()));
    }

    /// Prints one of several pipelines: in one line if it is healthy.
    pub(crate) fn print_pipeline(&mut self, file: &str, findings: Vec<Finding>) {
        let is_notable =
            |finding: &Finding| matches!(finding.outcome, Outcome::Warn(_) | Outcome::Fail(_));
        if !findings.iter().any(is_notable) {
            let is_skipped = |finding: &&Finding| matches!(finding.outcome, Outcome::Skip(_));
            let skipped = Vec::from_iter(
                findings
                    .iter()
                    .filter(is_skipped)
                    .map(|own| own.subject.as_ref()),
            );
            let but = if skipped.is_empty() {
                String::new()
            } else {
                format!(", with {} skipped", skipped.join(", "))
            };
            return line("ok", Color::Green, "pipeline", &format!("{file}{but}"));
        }
        self.heading(file);
        findings.into_iter().for_each(|finding| self.print(finding));
        let _ = print("\n");
    }

    pub(crate) fn print(&mut self, finding: Finding) {
        let subject = finding.subject.as_ref();
        match finding.outcome {
            Outcome::Pass(detail) => line("ok", Color::Green, subject, &detail),
            Outcome::Skip(why) => line("skip", Color::Cyan, subject, &why),
            Outcome::Command(command) => drop(self.commands.insert(command)),
            Outcome::Warn(warning) => {
                self.warnings += 1;
                line("warn", Color::Yellow, subject, &warning);
            }
            Outcome::Fail(error) => {
                self.failures += 1;
                line("FAIL", Color::Red, subject, &error.to_string());
                if Some(error.exit_code()) > self.worst.as_ref().map(Error::exit_code) {
                    self.worst = Some(error);
                }
            }
        }
    }

    /// Ends the list, with the exit code of the worst failure.
    pub(crate) fn conclude(self) -> Result<(), Error> {
        if !self.commands.is_empty() {
            self.heading("These commands create the missing topics");
            print(&String::from_iter(
                self.commands.iter().map(|line| format!("{line}\n")),
            ))?;
        }
        let plural = |count| if count == 1 { "" } else { "s" };
        let failed = format!("{} check{} failed", self.failures, plural(self.failures));
        match self.worst {
            None if self.warnings == 0 => print("\nAll checks passed.\n"),
            None => print(&format!(
                "\nPassed, with {} warning{}.\n",
                self.warnings,
                plural(self.warnings)
            )),
            Some(Error::Failed(_) | Error::Halted(_)) => Err(Error::Failed(failed)),
            Some(Error::Usage(message)) => Err(Error::Usage(format!("{failed}: {message}"))),
            Some(Error::Conflict(_)) => Err(Error::Conflict(format!("{failed}: Config conflict"))),
        }
    }
}

fn line(mark: &str, colour: Color, subject: &str, detail: &str) {
    let lines: Vec<_> = logging::printable_lines(detail)
        .iter()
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
