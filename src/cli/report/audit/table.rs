//! The audit of a table, as text for a terminal.

use std::fmt::{self, Formatter};

use console::style;
use lakekey_core::audit::table::report::{Difference, TableReport};
use lakekey_core::text::{counted, grouped};

use super::sections;
use crate::cli::report::layout::{example, heading, paragraph};

/// More damaged files than this are named only in the JSON.
const MAX_DAMAGED: usize = 20;

pub(crate) struct TableText<'a>(pub &'a TableReport);

impl fmt::Display for TableText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        let coverage = &self.0.coverage;
        let sample = if coverage.is_sample {
            "a sample of "
        } else {
            ""
        };
        let rows = counted(report.rows, "live row");
        let files = counted(coverage.base_files, "base file");
        writeln!(
            f,
            "{}",
            style(format!("Audit of {sample}{rows} in {files}")).bold()
        )?;
        paragraph(f, "  ", &report.generator)?;
        if !coverage.damaged_files.is_empty() {
            heading(
                f,
                "Files that could not be read",
                &grouped(coverage.damaged_files.len() as u64),
            )?;
            for damaged in coverage.damaged_files.iter().take(MAX_DAMAGED) {
                example(f, "  ", &damaged.file, &damaged.error)?;
            }
        }
        differences(
            f,
            "Key mismatches",
            report.key_mismatches,
            &report.key_mismatch_examples,
        )?;
        differences(
            f,
            "Path mismatches",
            report.path_mismatches,
            &report.path_mismatch_examples,
        )?;
        match &report.likely_cause {
            Some(cause) => {
                heading(f, "Other settings", "tried on the rows")?;
                paragraph(f, "  ", &cause.describe())?;
            }
            None if report.key_mismatches + report.path_mismatches > 0 => {
                heading(
                    f,
                    "Other settings",
                    "no other zone, unit, format, writer or release fits",
                )?;
            }
            None => {}
        }
        if report.rows > 0 {
            sections::paths(f, &report.paths, report.rows, "row")?;
            writeln!(
                f,
                "  Under 1970: {}",
                counted(report.rows_under_1970, "row")
            )?;
            sections::keys(f, &report.keys, false)?;
        }
        for form in report
            .key_forms
            .iter()
            .filter(|_| report.key_forms.len() > 1)
        {
            let lead = format!("{} with a key like", counted(form.rows, "row"));
            example(f, "  ", &lead, form.example.as_deref().unwrap_or_default())?;
        }
        sections::conclusion(f, &report.notes, &report.findings)
    }
}

fn differences(
    f: &mut Formatter<'_>,
    title: &str,
    count: u64,
    examples: &[Difference],
) -> fmt::Result {
    heading(f, title, &grouped(count))?;
    examples
        .iter()
        .try_for_each(|each| example(f, "  ", &each.position, &each.describe()))
}
