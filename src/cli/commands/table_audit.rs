//! Gives the live rows of the configured table to an audit, for `audit --table` and `check`.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lakekey_core::audit::table::TableAudit;
use lakekey_core::audit::table::report::TableReport;
use lakekey_core::enrich::Rules;

use crate::config::TableConfig;
use crate::error::Error;
use crate::store::lake::{Scan, Table};
use crate::time;

/// `None` if the configuration names no table, or only a copy of its `hoodie.properties`.
pub(super) fn run(
    config: &TableConfig,
    rules: &Rules,
    limit: Option<u64>,
) -> Result<Option<TableReport>, Error> {
    let Some(table) = open(config)? else {
        return Ok(None);
    };
    let audit = TableAudit::new(rules.clone(), config.hudi.clone(), time::now_ms());
    let scan = Scan {
        table: &table,
        columns: audit.columns(),
        limit,
        progress: &progress(),
    };
    let coverage = scan.run(|name| {
        let (audit, file) = (&audit, audit.file(name));
        move |before, rows: &_| audit.note(file, before, rows)
    });
    let coverage = coverage.map_err(|error| Error::Failed(error.to_string()))?;
    Ok(Some(audit.finish(coverage)))
}

pub(super) fn open(config: &TableConfig) -> Result<Option<Table>, Error> {
    let table = config.base.as_ref().zip(config.hudi.table.as_ref());
    let table = table.map(|(base, properties)| Table::open(base, properties));
    table
        .transpose()
        .map_err(|error| Error::Failed(error.to_string()))
}

/// Draws on standard error, and only if that is a terminal.
pub(super) fn progress() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:40} {human_pos} of {human_len} files, {eta} left");
    ProgressBar::new(0)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_finish(ProgressFinish::AndClear)
}
