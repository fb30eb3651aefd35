//! What the counts of a table's audit mean.

use std::collections::BTreeSet;

use regex::Regex;

use super::report::{Cause, Difference, SourceReport, TableReport};
use crate::audit::paths::PathCensus;
use crate::audit::report::{Finding, share};
use crate::hudi::RecomputeScope;
use crate::text::{counted, grouped, percent};

/// A path with this many times the median's rows, and many rows, slows every commit to it.
const SKEW: u64 = 10;
const SKEW_ROWS: u64 = 1000;

/// Matches the paths of 1970. The last day of 1969 is where that starts in a western zone.
pub(super) fn paths_of_1970(is_formatted: bool) -> Regex {
    // Without a timestamp field, a bare 1970 may as well be a shop's number.
    let epoch = Regex::new(match is_formatted {
        true => r"(^|\D)(1970(\d\d){0,4}|\d{4}1970|19691231(\d\d)?|1969)(\D|$)",
        false => r"(^|[/=])(1970[-/]\d\d|1969[-/]12)[-/]\d\d",
    });
    epoch.expect("the patterns are constant")
}

pub(super) fn rows_under_1970(paths: &PathCensus, is_formatted: bool) -> u64 {
    let epoch = paths_of_1970(is_formatted);
    let sizes = paths.sizes().filter(|(path, _)| epoch.is_match(path));
    sizes.map(|(_, rows)| rows).sum()
}

pub(super) fn unprintable_paths(paths: &PathCensus) -> Vec<String> {
    let odd = paths.paths().filter(|path| path.contains(char::is_control));
    Vec::from_iter(BTreeSet::from_iter(odd.map(str::to_owned)))
}

impl Difference {
    pub fn describe(&self) -> String {
        let stored = &self.stored;
        let why = self.error.as_deref().unwrap_or_default();
        match &self.computed {
            Some(computed) => {
                format!("the table has {stored:?}, and the settings give {computed:?}")
            }
            None => format!("the table has {stored:?}, and the settings give none: {why}"),
        }
    }
}

impl Cause {
    pub fn describe(&self) -> String {
        let kinds = self.kinds.join(" and ");
        let settings = self.settings.join(", ");
        let mended = counted(self.mended_rows, "mismatching row");
        match self.fits_better {
            true => format!(
                "the likely cause is another {kinds}: with {settings}, {mended} would match"
            ),
            false => format!(
                "the table seems to hold rows of another {kinds} too: with {settings}, {mended} \
                 would match, and {} would no longer",
                counted(self.broken_rows, "other row")
            ),
        }
    }
}

pub(super) fn findings(report: &TableReport) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut add = |kind, count: u64, noun: &str, rest: &str| {
        if count > 0 {
            let message = format!("{} {rest}", counted(count, noun));
            found.push(Finding { kind, message });
        }
    };
    let damaged = report.coverage.damaged_files.len() as u64;
    add("damaged_files", damaged, "file", "could not be read");
    if let unsupported @ [first, ..] = &report.coverage.unsupported_files[..] {
        let rest = format!("unsupported, so not every row was seen: {}", first.error);
        add("unsupported_files", unsupported.len() as u64, "file", &rest);
    }
    if let Some(source) = &report.source {
        let rest = "of the source missing from the table";
        add("missing_rows", source.missing_rows, "row", rest);
        let rest = "in another version or folder than the source gives";
        add("stale_rows", source.stale_rows, "row", rest);
        let rest = "still in the table after the source's delete";
        add(
            "deleted_rows_present",
            source.deleted_rows_present,
            "row",
            rest,
        );
    }
    let harm = "than these settings give, so the next update of such a row would add a second row";
    let keys = format!("with another key {harm}");
    let paths = format!("under another path {harm}");
    add("key_mismatches", report.key_mismatches, "row", &keys);
    add("path_mismatches", report.path_mismatches, "row", &paths);
    let count = report.duplicates.duplicate_keys;
    add(
        "duplicate_keys",
        count,
        "key",
        "with several rows in one folder",
    );
    let count = report.keys.keys_in_several_paths;
    let rest = "in several paths; if a key names one thing, these are duplicates";
    add("keys_in_several_paths", count, "key", rest);
    let count = report.unprintable_paths.len() as u64;
    let rest = "with a control character, such as a tab, which many tools cannot list";
    add("unprintable_paths", count, "path", rest);
    if let [named, bare] = &report.key_forms[..] {
        let rest = format!(
            "with a key that names its field, and {} with a bare one: releases of Hudi that differ \
             have written this table, and an update finds only one form",
            grouped(bare.rows)
        );
        add("two_key_forms", named.rows, "row", &rest);
    }
    let rest = "under 1970, where Hudi files a null timestamp or one in the wrong unit";
    add("rows_under_1970", report.rows_under_1970, "row", rest);
    let rest = "under the default partition, for a partition value that was null or empty";
    add(
        "default_partition",
        report.paths.default_partition.records,
        "row",
        rest,
    );
    found
}

pub(super) fn notes(report: &TableReport, scope: RecomputeScope) -> Vec<String> {
    let mut notes = Vec::new();
    if report.rows == 0 {
        notes.push("no row was read, so the settings are unproved".into());
    }
    if report.coverage.is_sample {
        notes.push("this is a sample, which seldom meets both rows of a key".into());
    }
    if let logs @ [first, ..] = &report.coverage.corrupt_blocks[..] {
        notes.push(format!(
            "{}, such as {}, had the leftovers of a failed write, which Hudi skips too",
            counted(logs.len() as u64, "log file"),
            first.file
        ));
    }
    notes.extend(
        report
            .source
            .iter()
            .flat_map(|source| source_notes(report, source)),
    );
    if !scope.has_keys {
        notes.push(
            "keys were not compared, since they are surrogates or the table stores none".into(),
        );
    }
    if !scope.has_paths {
        notes.push("paths were not compared, since the table drops its partition columns".into());
    }
    if let kept @ 1.. = report.kept_in_first_path {
        notes.push(format!(
            "the global index has kept {} under an earlier path, which is no mismatch",
            counted(kept, "row")
        ));
    }
    let paths = &report.paths;
    let median = report.paths.median_path_records;
    if let Some(largest) = paths.largest_paths.first()
        && largest.records >= SKEW_ROWS.max(SKEW * median)
        && !report.coverage.is_sample
    {
        notes.push(format!(
            "the paths are skewed: {} holds {} of the rows, and {} times as many as the median path",
            largest.path,
            percent(share(largest.records, report.rows)),
            grouped(largest.records / median.max(1))
        ));
    }
    notes
}

fn source_notes(report: &TableReport, source: &SourceReport) -> Vec<String> {
    let mut notes = Vec::new();
    let mut add = |count: u64, noun: &str, rest: &str| {
        if count > 0 {
            notes.push(format!("{} {rest}", counted(count, noun)));
        }
    };
    let rest = "not judged, for an event that the writer has not come to yet";
    add(source.pending_keys, "key", rest);
    let rest = "not judged, for a stored version that is newer than any event";
    add(source.keys_ahead_of_source, "key", rest);
    add(
        source.unkeyed_records,
        "record",
        "of the input named no row",
    );
    if !source.has_unique_keys {
        let rest = "in several paths judged as a row in each; if a key names one row in the whole \
                    table, pass --unique-keys";
        add(report.keys.keys_in_several_paths, "key", rest);
    }
    if !source.rewritten_columns.is_empty() {
        let names = source.rewritten_columns.join(", ");
        notes.push(format!(
            "the writer seems to change {names}, so that was not compared"
        ));
    }
    if !report.coverage.is_whole() {
        notes.push("some of the missing rows may be in the files that were not read".into());
    }
    notes
}
