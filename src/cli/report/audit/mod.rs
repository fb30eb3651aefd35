//! The report as text for a terminal. Whatever comes from a record goes through `printable`.

mod faults;
mod release;

use std::fmt::{self, Formatter};

use console::style;
use lakekey_core::audit::report::{Clash, Report, Suspects};
use lakekey_core::text::{counted, grouped, percent, printable};

use super::layout::{MAX_TEXT, chart, example, heading, paragraph};

const MAX_LABEL: usize = 48;
/// With more output partitions than this, only the busiest are drawn.
const MAX_LOAD_ROWS: usize = 24;

/// Shows a report.
pub(crate) struct Text<'a>(pub &'a Report);

impl fmt::Display for Text<'_> {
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
        let fates = [
            ("delivered", self.0.delivered),
            ("rejected", self.0.rejected),
            ("dropped", self.0.dropped),
        ];
        let shown = fates
            .into_iter()
            .filter(|&(fate, count)| count > 0 || fate != "dropped");
        chart(
            f,
            shown
                .map(|(fate, count)| (fate.to_owned(), count))
                .collect(),
            self.0.records,
        )?;

        faults::sections(f, self.0)?;
        if self.0.paths.partition_paths > 0 {
            self.path_section(f)?;
            self.key_section(f)?;
            self.load_section(f)?;
        }
        if let Some(against) = &self.0.against {
            release::section(f, against, &self.0.hudi_version)?;
        }
        self.verdict(f)
    }
}

impl Text<'_> {
    fn path_section(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let paths = &self.0.paths;
        let at_least = if paths.partition_paths_exact {
            ""
        } else {
            "more than "
        };
        let median = counted(paths.median_path_records, "record");
        heading(
            f,
            "Partition paths",
            &format!(
                "{at_least}{}, with a median of {median}",
                grouped(paths.partition_paths)
            ),
        )?;
        let label = |path: &str| {
            if path.is_empty() {
                "(unpartitioned)".to_owned()
            } else {
                printable(path, MAX_LABEL)
            }
        };
        chart(
            f,
            paths
                .largest_paths
                .iter()
                .map(|size| (label(&size.path), size.records))
                .collect(),
            self.0.delivered,
        )?;
        let unlisted = paths.partition_paths - paths.largest_paths.len() as u64;
        if unlisted > 0 {
            writeln!(
                f,
                "  {}",
                style(format!("and {} more", grouped(unlisted))).dim()
            )?;
        }
        suspects(f, "In the default partition", &paths.default_partition)?;
        if paths.slash_in_value.records > 0 {
            suspects(f, "With a '/' in a value", &paths.slash_in_value)?;
        }
        Ok(())
    }

    fn key_section(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let keys = &self.0.keys;
        let about = if keys.key_sample > 1 { "about " } else { "" };
        heading(
            f,
            "Record keys",
            &format!(
                "{about}{} distinct, under a {} index",
                grouped(keys.distinct_keys),
                keys.index
            ),
        )?;
        let scattered = (
            "In more than one input partition",
            keys.keys_in_several_input_partitions,
            &keys.keys_in_several_input_partitions_examples,
        );
        let clashes = [
            (
                "Under more than one path",
                keys.keys_in_several_paths,
                &keys.keys_in_several_paths_examples,
            ),
            (
                "Made from different field values",
                keys.collapsed_keys,
                &keys.collapsed_keys_examples,
            ),
        ];
        for (title, count, examples) in clashes
            .into_iter()
            .chain((scattered.1 > 0).then_some(scattered))
        {
            writeln!(f, "  {title}: {about}{}", grouped(count))?;
            for Clash {
                record_key,
                first,
                second,
            } in examples
            {
                writeln!(
                    f,
                    "    key {}",
                    style(printable(record_key, MAX_TEXT)).cyan()
                )?;
                for sighting in [first, second] {
                    example(
                        f,
                        "      ",
                        &sighting.position,
                        sighting.value.as_deref().unwrap_or("(first seen here)"),
                    )?;
                }
            }
        }
        Ok(())
    }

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

    fn verdict(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.0.notes.is_empty() {
            writeln!(f, "\n{}", style("Notes").bold())?;
            self.0
                .notes
                .iter()
                .try_for_each(|note| paragraph(f, "  - ", note))?;
        }
        if self.0.findings.is_empty() {
            return writeln!(f, "\n{}", style("No findings.").green().bold());
        }
        writeln!(
            f,
            "\n{}",
            style(counted(self.0.findings.len() as u64, "finding"))
                .red()
                .bold()
        )?;
        (1..)
            .zip(&self.0.findings)
            .try_for_each(|(number, finding)| {
                paragraph(f, &format!("  {number}. "), &finding.message)
            })
    }
}

fn suspects(f: &mut Formatter<'_>, title: &str, suspects: &Suspects) -> fmt::Result {
    writeln!(
        f,
        "  {title}: {} ({})",
        counted(suspects.records, "record"),
        percent(suspects.share)
    )?;
    (suspects.examples.iter()).try_for_each(|each| {
        example(
            f,
            "    ",
            &each.position,
            each.value.as_deref().unwrap_or_default(),
        )
    })
}
