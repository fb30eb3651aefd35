//! The sections that an audit of records and an audit of a table have in common.

use std::fmt::{self, Formatter};

use console::style;
use lakekey_core::audit::report::{Clash, Finding, KeyCounts, Paths, Suspects};
use lakekey_core::text::{counted, grouped, percent, printable};

use crate::cli::report::layout::{MAX_TEXT, chart, example, heading, paragraph};

const MAX_LABEL: usize = 48;

pub(super) fn paths(f: &mut Formatter<'_>, paths: &Paths, total: u64, noun: &str) -> fmt::Result {
    let at_least = if paths.partition_paths_exact {
        ""
    } else {
        "more than "
    };
    let median = counted(paths.median_path_records, noun);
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
        total,
    )?;
    let unlisted = paths.partition_paths - paths.largest_paths.len() as u64;
    if unlisted > 0 {
        writeln!(
            f,
            "  {}",
            style(format!("and {} more", grouped(unlisted))).dim()
        )?;
    }
    suspects(
        f,
        "In the default partition",
        &paths.default_partition,
        noun,
    )?;
    if paths.slash_in_value.records > 0 {
        suspects(f, "With a '/' in a value", &paths.slash_in_value, noun)?;
    }
    Ok(())
}

/// `has_values` says whether the audit compared the field values that each key was made from.
pub(super) fn keys(f: &mut Formatter<'_>, keys: &KeyCounts, has_values: bool) -> fmt::Result {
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
    let mut clashes = |title: &str, count: u64, examples: &[Clash]| {
        writeln!(f, "  {title}: {about}{}", grouped(count))?;
        examples.iter().try_for_each(|each| clash(f, each))
    };
    clashes(
        "Under more than one path",
        keys.keys_in_several_paths,
        &keys.keys_in_several_paths_examples,
    )?;
    if has_values {
        clashes(
            "Made from different field values",
            keys.collapsed_keys,
            &keys.collapsed_keys_examples,
        )?;
    }
    if keys.keys_in_several_input_partitions > 0 {
        clashes(
            "In more than one input partition",
            keys.keys_in_several_input_partitions,
            &keys.keys_in_several_input_partitions_examples,
        )?;
    }
    if keys.keys_in_several_inputs > 0 {
        clashes(
            "In more than one input topic",
            keys.keys_in_several_inputs,
            &keys.keys_in_several_inputs_examples,
        )?;
    }
    Ok(())
}

fn clash(f: &mut Formatter<'_>, clash: &Clash) -> fmt::Result {
    let key = printable(&clash.record_key, MAX_TEXT);
    writeln!(f, "    key {}", style(key).cyan())?;
    for record in [&clash.first, &clash.second] {
        let value = record.value.as_deref().unwrap_or("(first seen here)");
        example(f, "      ", &record.position, value)?;
    }
    Ok(())
}

pub(super) fn conclusion(
    f: &mut Formatter<'_>,
    notes: &[String],
    findings: &[Finding],
) -> fmt::Result {
    if !notes.is_empty() {
        writeln!(f, "\n{}", style("Notes").bold())?;
        notes
            .iter()
            .try_for_each(|note| paragraph(f, "  - ", note))?;
    }
    if findings.is_empty() {
        return writeln!(f, "\n{}", style("No findings.").green().bold());
    }
    writeln!(
        f,
        "\n{}",
        style(counted(findings.len() as u64, "finding"))
            .red()
            .bold()
    )?;
    (1..)
        .zip(findings)
        .try_for_each(|(number, finding)| paragraph(f, &format!("  {number}. "), &finding.message))
}

fn suspects(f: &mut Formatter<'_>, title: &str, suspects: &Suspects, noun: &str) -> fmt::Result {
    writeln!(
        f,
        "  {title}: {} ({})",
        counted(suspects.records, noun),
        percent(suspects.share)
    )?;
    suspects.examples.iter().try_for_each(|each| {
        example(
            f,
            "    ",
            &each.position,
            each.value.as_deref().unwrap_or_default(),
        )
    })
}
