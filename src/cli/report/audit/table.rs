//! The audit of a table, as text for a terminal.

use std::fmt::{self, Formatter};

use console::style;
use lakekey_core::audit::table::report::{
    Difference, Duplicates, FileProblem, RowCause, SourceReport, TableReport, WrongRow,
};
use lakekey_core::text::{counted, grouped, percent};

use super::sections;
use crate::cli::report::layout::{example, heading, paragraph};

/// More files than this are named only in the JSON.
const MAX_FILES: usize = 20;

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
        let mut files = counted(coverage.base_files, "base file");
        if coverage.log_files > 0 {
            files += &format!(" and {}", counted(coverage.log_files, "log file"));
        }
        writeln!(
            f,
            "{}",
            style(format!("Audit of {sample}{rows} in {files}")).bold()
        )?;
        paragraph(f, "  ", &report.generator)?;
        problems(f, "Files that could not be read", &coverage.damaged_files)?;
        problems(f, "Unsupported files", &coverage.unsupported_files)?;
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
            duplicates(f, &report.duplicates)?;
        }
        for form in report
            .key_forms
            .iter()
            .filter(|_| report.key_forms.len() > 1)
        {
            let lead = format!("{} with a key like", counted(form.rows, "row"));
            example(f, "  ", &lead, form.example.as_deref().unwrap_or_default())?;
        }
        if let Some(found) = &report.source {
            source(f, found)?;
        }
        sections::conclusion(f, &report.notes, &report.findings)
    }
}

fn source(f: &mut Formatter<'_>, found: &SourceReport) -> fmt::Result {
    let summary = format!(
        "{} judged by {}, which covers {} of the table's rows",
        counted(found.judged_keys, "key"),
        counted(found.source_records, "record"),
        percent(found.judged_share)
    );
    heading(f, "Against the source", &summary)?;
    let deleted = (
        found.deleted_rows_present,
        &found.deleted_rows_present_examples,
    );
    for (title, (count, examples)) in [
        (
            "Missing rows",
            (found.missing_rows, &found.missing_rows_examples),
        ),
        ("Stale rows", (found.stale_rows, &found.stale_rows_examples)),
        ("Deleted rows that live on", deleted),
    ] {
        writeln!(f, "  {title}: {}", grouped(count))?;
        for row in examples {
            example(f, "    ", &row.record_key, &wrong_row(row))?;
        }
    }
    let causes = found.causes.iter();
    let causes =
        causes.map(|(cause, count)| format!("{} for {}", describe(*cause), grouped(*count)));
    match Vec::from_iter(causes).join(", ") {
        none if none.is_empty() => Ok(()),
        causes => paragraph(f, "  Causes: ", &causes),
    }
}

fn wrong_row(row: &WrongRow) -> String {
    let path = row
        .partition_path
        .iter()
        .map(|path| format!("under {path:?}"));
    let column = row.column.iter().map(|name| format!("with another {name}"));
    let event = format!("last changed at {}", row.event);
    let reason = row.reason.map(|reason| format!(" ({reason})"));
    format!(
        "{}; the cause is {}{}",
        Vec::from_iter(path.chain(column).chain([event])).join(", "),
        describe(row.cause),
        reason.unwrap_or_default()
    )
}

fn describe(cause: RowCause) -> &'static str {
    match cause {
        RowCause::DeadLetter => "a dead letter",
        RowCause::Move => "a move",
        RowCause::KeyOnlyDelete => "a key-only delete",
        RowCause::BadValue => "a value that needs mending",
        RowCause::Ordering => "a greater ordering value in the table",
        RowCause::Unknown => "unknown",
    }
}

fn problems(f: &mut Formatter<'_>, title: &str, files: &[FileProblem]) -> fmt::Result {
    if !files.is_empty() {
        heading(f, title, &grouped(files.len() as u64))?;
    }
    let mut shown = files.iter().take(MAX_FILES);
    shown.try_for_each(|each| example(f, "  ", &each.file, &each.error))
}

fn duplicates(f: &mut Formatter<'_>, found: &Duplicates) -> fmt::Result {
    writeln!(
        f,
        "  Twice in one folder: {}",
        grouped(found.duplicate_keys)
    )?;
    let mut examples = found.duplicate_keys_examples.iter();
    examples
        .try_for_each(|each| example(f, "    ", &each.record_key, &each.positions.join(" and ")))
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
