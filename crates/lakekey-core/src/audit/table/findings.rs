//! What the counts of a table's audit mean.

use regex::Regex;

use super::report::{Cause, Difference, TableReport};
use crate::audit::paths::PathCensus;
use crate::audit::report::{Finding, share};
use crate::hudi::RecomputeScope;
use crate::text::{counted, grouped, percent};

/// A path with this many times the median's rows, and many rows, slows every commit to it.
const SKEW: u64 = 10;
const SKEW_ROWS: u64 = 1000;

/// The last day of 1969 is where the start of 1970 falls in a western zone.
pub(super) fn rows_under_1970(paths: &PathCensus, is_formatted: bool) -> u64 {
    // Without a timestamp field, a bare 1970 may as well be a shop's number.
    let epoch = Regex::new(match is_formatted {
        true => r"(^|\D)(1970(\d\d){0,4}|\d{4}1970|19691231(\d\d)?|1969)(\D|$)",
        false => r"(^|[/=])(1970[-/]\d\d|1969[-/]12)[-/]\d\d",
    });
    let epoch = epoch.expect("the patterns are constant");
    let sizes = paths.sizes().filter(|(path, _)| epoch.is_match(path));
    sizes.map(|(_, rows)| rows).sum()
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
    let harm = "than these settings give, so the next update of such a row would add a second row";
    let keys = format!("with another key {harm}");
    let paths = format!("under another path {harm}");
    add("key_mismatches", report.key_mismatches, "row", &keys);
    add("path_mismatches", report.path_mismatches, "row", &paths);
    // A log file may have deleted one of the two.
    if report.coverage.unread_log_files == 0 {
        let count = report.keys.keys_in_several_paths;
        let rest = "in several paths; if a key names one thing, these are duplicates";
        add("keys_in_several_paths", count, "key", rest);
    }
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
        notes.push("this is a sample, which seldom meets both rows of a key in two paths".into());
    }
    if let logs @ 1.. = report.coverage.unread_log_files {
        notes.push(format!(
            "the table is merge-on-read, and the audit did not read {}: it saw each row as of its \
             last compaction, and no row, update or delete that only a log file holds",
            counted(logs, "log file")
        ));
    }
    if !scope.has_keys {
        notes.push("keys were not compared, since a surrogate key comes from no column".into());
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
