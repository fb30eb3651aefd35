//! Audits the live rows of the configured table.

use indicatif::ProgressBar;
use lakekey_core::audit::table::TableAudit;
use lakekey_core::audit::table::report::TableReport;
use lakekey_core::enrich::Rules;

use crate::config::TableConfig;
use crate::error::Error;
use crate::lake::{TableFiles, TableScan};
use crate::time;

/// `None` if the configuration names no table, or only a copy of its `hoodie.properties`.
pub(crate) fn table(
    config: &TableConfig,
    rules: &Rules,
    limit: Option<u64>,
    progress: fn() -> ProgressBar,
) -> Result<Option<TableReport>, Error> {
    let Some(table) = open_table(config)? else {
        return Ok(None);
    };
    let audit = TableAudit::new(rules.clone(), config.hudi.clone(), time::now_ms());
    let scan = TableScan {
        table: &table,
        columns: audit.columns(),
        limit,
        progress: &progress(),
    };
    let coverage = scan.run(|name| {
        let audit = &audit;
        let file = audit.file(name);
        move |before, rows: &_| audit.note(file, before, rows)
    });
    let coverage = coverage.map_err(|error| Error::Failed(error.to_string()))?;
    Ok(Some(audit.finish(coverage)))
}

pub(crate) fn open_table(config: &TableConfig) -> Result<Option<TableFiles>, Error> {
    let (Some(base), Some(properties)) = (&config.base, &config.hudi.table) else {
        return Ok(None);
    };
    let table =
        TableFiles::open(base, properties).map_err(|error| Error::Failed(error.to_string()))?;
    Ok(Some(table))
}
