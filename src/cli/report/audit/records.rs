//! The audit of files or topics, as text for a terminal.

use std::fmt::{self, Formatter};

use console::style;
use lakekey_core::audit::report::Report;
use lakekey_core::text::{counted, grouped};

use super::{faults, release, sections};
use crate::cli::report::cure;
use crate::cli::report::layout::{chart, heading, paragraph};

/// With more output partitions than this, only the busiest are drawn.
const MAX_LOAD_ROWS: usize = 24;

pub(crate) struct RecordsText<'a>(pub &'a Report);

impl fmt::Display for RecordsText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let limit = if self.0.stopped_at_limit {
            ", stopped by --limit"
        } else {
            ""
        };
        writeln!(
            f,
            "{}{limit}",
            style(format!("Audit of {}", counted(self.0.records, "record"))).bold()
        )?;
        paragraph(f, "  ", &self.0.generator)?;
        writeln!(f)?;
        let outcomes = [
            ("delivered", self.0.delivered),
            ("rejected", self.0.rejected),
            ("dropped", self.0.dropped),
        ];
        let shown = outcomes
            .into_iter()
            .filter(|&(outcome, count)| count > 0 || outcome != "dropped");
        chart(
            f,
            shown
                .map(|(outcome, count)| (outcome.to_owned(), count))
                .collect(),
            self.0.records,
        )?;

        for (count, what) in [
            (self.0.mended, "were mended"),
            (
                self.0.unknown_members,
                "have a member that the schema lacks",
            ),
        ] {
            if count > 0 {
                writeln!(f, "  Of those delivered, {} {what}.", grouped(count))?;
            }
        }
        faults::sections(f, self.0)?;
        if let Some(found) = &self.0.mend {
            write!(f, "\n{}", cure::render(found, "rejected records"))?;
        }
        if self.0.paths.partition_paths > 0 {
            sections::paths(f, &self.0.paths, self.0.delivered, "record")?;
            sections::keys(f, &self.0.keys, true)?;
            self.load_section(f)?;
        }
        if let Some(against) = &self.0.against {
            release::section(f, against, &self.0.hudi_version)?;
        }
        sections::conclusion(f, &self.0.notes, &self.0.findings)
    }
}

impl RecordsText<'_> {
    fn load_section(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let load = &self.0.load;
        let assumed = if load.partitions_assumed {
            " assumed (set --partitions)"
        } else {
            ""
        };
        let spread = if load.routing == "partition-path" {
            format!(", spread {}", load.spread)
        } else {
            String::new()
        };
        heading(
            f,
            "Output partitions",
            &format!(
                "{}{assumed}, routed by {}{spread}",
                load.partitions, load.routing
            ),
        )?;
        let mut rows: Vec<_> = load
            .records
            .iter()
            .enumerate()
            .map(|(number, count)| (number.to_string(), *count))
            .collect();
        let unlisted = rows.len().saturating_sub(MAX_LOAD_ROWS);
        if unlisted > 0 {
            rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            rows.truncate(MAX_LOAD_ROWS);
        }
        chart(f, rows, self.0.delivered)?;
        if unlisted > 0 {
            let idle = load.records.iter().filter(|&&count| count == 0).count();
            writeln!(
                f,
                "  {}",
                style(format!("and {unlisted} more; {idle} in all get nothing")).dim()
            )?;
        }
        Ok(())
    }
}
