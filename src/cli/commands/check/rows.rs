//! Holds the settings against a sample of the table's rows.

use lakekey_core::enrich::Rules;
use lakekey_core::text::{counted, grouped};

use super::Checklist;
use crate::cli::commands::table_audit;
use crate::config::TableConfig;
use crate::error::Error;

const SAMPLE: u64 = 10_000;

pub(super) fn check(list: &mut Checklist, config: &TableConfig, rules: &Rules) {
    let Some(stored) = &config.hudi.table else {
        return;
    };
    if (stored.get("hoodie.populate.meta.fields")).is_some_and(|v| v.eq_ignore_ascii_case("false"))
    {
        return list.skip("rows", "the table stores no keys to compare with");
    }
    let report = match list.require("rows", table_audit::run(config, rules, Some(SAMPLE))) {
        Some(Some(report)) => report,
        Some(None) => return list.skip("rows", "give the table's base path, to try its rows"),
        None => return,
    };
    for damaged in report.coverage.damaged_files.iter().take(3) {
        let why = format!("{} could not be read: {}", damaged.file, damaged.error);
        list.fail("rows", Error::Failed(why));
    }
    let rows = counted(report.rows, "stored row");
    let mismatches = report.key_mismatches.max(report.path_mismatches);
    if report.rows == 0 {
        return list.skip(
            "rows",
            "the table has no base file to try, so the settings are unproved",
        );
    } else if mismatches == 0 {
        return list.pass(
            "rows",
            &format!("the settings give the keys and paths of {rows}"),
        );
    }
    let (keys, paths) = (
        grouped(report.key_mismatches),
        grouped(report.path_mismatches),
    );
    let mut lines = vec![format!(
        "of {rows}, the settings give {keys} another key and {paths} another path"
    )];
    let examples = [
        &report.key_mismatch_examples,
        &report.path_mismatch_examples,
    ];
    lines.extend(
        examples
            .iter()
            .filter_map(|all| Some(all.first()?.describe())),
    );
    lines.extend(report.likely_cause.iter().map(|cause| cause.describe()));
    lines.push("`lakekey audit --table` has the details".into());
    // Where no settings give all rows their keys, those that give most are the best there are.
    let has_better = report.likely_cause.is_some_and(|cause| cause.fits_better);
    match has_better || 2 * mismatches > report.rows {
        true => list.fail("rows", Error::Conflict(lines.join("\n"))),
        false => list.warn("rows", &lines.join("\n")),
    }
}
