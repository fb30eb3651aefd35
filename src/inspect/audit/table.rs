//! Audits the live rows of the configured table.

use indicatif::ProgressBar;
use lakekey_core::audit::table::report::{Coverage, Duplicates, TableReport};
use lakekey_core::audit::table::{CopyColumns, SliceNames, StoredCopy, TableAudit};
use lakekey_core::enrich::Rules;
use lakekey_core::hudi::timeline;
use lakekey_core::table::stored::Rows;
use parking_lot::Mutex;

use super::spill::Spill;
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
    let Some(table) = open_any_table(config)? else {
        return Ok(None);
    };
    let audit = TableAudit::new(rules.clone(), config.hudi.clone(), time::now_ms());
    let columns = CopyColumns::for_duplicates(rules.table());
    let rows = StoredRows::read(&table, &audit, &columns, limit, &progress())?;
    let mut duplicates = Duplicates::default();
    rows.spill.for_each_key(
        |copies: &mut Vec<_>, entry| copies.extend(StoredCopy::decode(entry)),
        |key, copies| duplicates.note(key, copies, &rows.slices),
        &ProgressBar::hidden(),
    )?;
    Ok(Some(audit.finish(rows.coverage, duplicates, None)))
}

/// A table's rows, ready to be grouped by their keys.
pub(super) struct StoredRows {
    pub spill: Spill,
    pub slices: SliceNames,
    pub coverage: Coverage,
}

impl StoredRows {
    /// Also passes each row to `audit`.
    pub(super) fn read(
        table: &TableFiles,
        audit: &TableAudit,
        columns: &CopyColumns,
        limit: Option<u64>,
        progress: &ProgressBar,
    ) -> Result<Self, Error> {
        let scan = TableScan {
            table,
            columns: columns.names(),
            limit,
            progress,
        };
        let slices = Mutex::new(SliceNames::default());
        let spill = Mutex::new(Spill::new());
        let coverage = scan.run(|name| {
            let spill = &spill;
            let file = audit.file(name);
            let slice = slices.lock().add(name);
            let mut entries = Vec::new();
            move |before, rows: &Rows| {
                audit.note(file, before, rows);
                entries.resize_with(rows.count(), Vec::new);
                for (number, entry) in entries.iter_mut().enumerate() {
                    entry.clear();
                    columns.encode(rows, number, slice, before, entry);
                }
                let mut spill = spill.lock();
                for (number, entry) in entries.iter().enumerate() {
                    spill.push(rows.record_keys.text(number), entry);
                }
            }
        });
        Ok(Self {
            coverage: coverage.map_err(|error| Error::Failed(error.to_string()))?,
            spill: spill.into_inner(),
            slices: slices.into_inner(),
        })
    }
}

/// Fails if the table's version is not supported.
pub(crate) fn open_table(config: &TableConfig) -> Result<Option<TableFiles>, Error> {
    match (&config.base, newer_version(config)) {
        (Some(base), Some(why)) => Err(Error::Failed(format!("{base} is unsupported: {why}"))),
        _ => open_any_table(config),
    }
}

/// The rules for an audit. No release fits a table of a newer version, which the report says.
pub(crate) fn rules_for_table(config: &TableConfig) -> Result<Rules, Error> {
    let mut config = config.clone();
    if newer_version(&config).is_some()
        && let Some(properties) = &mut config.hudi.table
    {
        properties.remove("hoodie.table.version");
    }
    config.rules()
}

fn newer_version(config: &TableConfig) -> Option<String> {
    timeline::folder(config.hudi.table.as_ref()?).err()
}

pub(super) fn open_any_table(config: &TableConfig) -> Result<Option<TableFiles>, Error> {
    let open = |base| TableFiles::open(base, &config.hudi);
    let table = config.base.as_ref().map(open).transpose();
    table.map_err(|error| Error::Failed(error.to_string()))
}
