//! Checks the key generator's settings, and compares them with the table's properties and rows.

use indicatif::ProgressBar;
use lakekey_core::audit::table::report::TableReport;
use lakekey_core::enrich::Rules;
use lakekey_core::text::{counted, grouped};

use super::findings::{Checklist, Subject};
use crate::config::TableConfig;
use crate::error::Error;
use crate::inspect::audit;

const SAMPLE: u64 = 10_000;

/// Returns the rules for the other checks, unless the settings are invalid.
pub(super) fn check(
    list: &mut Checklist,
    config: &TableConfig,
    progress: fn() -> ProgressBar,
) -> Option<Rules> {
    let rules = match config.rules() {
        Ok(rules) => rules,
        Err(conflict @ Error::Conflict(_)) => {
            list.fail(Subject::Table, conflict);
            // The options may be valid without the table, and then the other checks can use them.
            let mut alone = config.clone();
            alone.hudi.table = None;
            return alone.rules().ok();
        }
        Err(error) => {
            list.fail(Subject::Keys, error);
            return None;
        }
    };
    let generator = rules.table();
    list.pass(Subject::Keys, &generator.describe());
    let spread = rules.router().spread;
    let spread = if spread == 1 {
        String::new()
    } else {
        format!(", spread {spread}")
    };
    list.pass(
        Subject::Routing,
        &format!("{}{spread}", rules.router().routing.as_str()),
    );
    for warning in &rules.warnings() {
        list.warn(Subject::Settings, warning);
    }
    let unconfirmed = generator.unconfirmed_by_table();
    match &config.hudi.table {
        None => list.skip(
            Subject::Table,
            "set [hudi] table to compare with an existing table",
        ),
        Some(_) if unconfirmed.is_empty() => list.pass(Subject::Table, "hoodie.properties agrees"),
        Some(_) => {
            let detail = format!(
                "hoodie.properties agrees, but cannot confirm: {}",
                unconfirmed.join(", ")
            );
            list.pass(Subject::Table, &detail);
        }
    }
    check_rows(list, config, &rules, progress);
    Some(rules)
}

fn check_rows(
    list: &mut Checklist,
    config: &TableConfig,
    rules: &Rules,
    progress: fn() -> ProgressBar,
) {
    let Some(stored) = &config.hudi.table else {
        return;
    };
    if stored
        .get("hoodie.populate.meta.fields")
        .is_some_and(|v| v.eq_ignore_ascii_case("false"))
    {
        return list.skip(Subject::Rows, "the table stores no keys to compare with");
    }
    let report = audit::table(config, rules, Some(SAMPLE), progress);
    let report = match list.require(Subject::Rows, report) {
        Some(Some(report)) => report,
        Some(None) => {
            return list.skip(Subject::Rows, "give the table's base path, to try its rows");
        }
        None => return,
    };
    for damaged in report.coverage.damaged_files.iter().take(3) {
        let why = format!("{} could not be read: {}", damaged.file, damaged.error);
        list.fail(Subject::Rows, Error::Failed(why));
    }
    report_mismatches(list, &report);
}

fn report_mismatches(list: &mut Checklist, report: &TableReport) {
    let rows = counted(report.rows, "stored row");
    let mismatches = report.key_mismatches.max(report.path_mismatches);
    if report.rows == 0 && !report.coverage.damaged_files.is_empty() {
        return;
    } else if report.rows == 0 {
        return list.skip(
            Subject::Rows,
            "the table has no base file to try, so the settings are unproved",
        );
    } else if mismatches == 0 {
        return list.pass(
            Subject::Rows,
            &format!("the settings give the keys and paths of {rows}"),
        );
    }
    let keys = grouped(report.key_mismatches);
    let paths = grouped(report.path_mismatches);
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
    // If no settings fit every row, settings that fit most rows deserve only a warning.
    let has_better = report
        .likely_cause
        .as_ref()
        .is_some_and(|cause| cause.fits_better);
    match has_better || 2 * mismatches > report.rows {
        true => list.fail(Subject::Rows, Error::Conflict(lines.join("\n"))),
        false => list.warn(Subject::Rows, &lines.join("\n")),
    }
}
