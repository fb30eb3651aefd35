//! Recomputes the key and the path of each stored row, and compares them with Hudi's.

use parking_lot::{Mutex, MutexGuard};

use super::cause::Evidence;
use super::census::{RowCensus, stored};
use super::findings;
use super::report::{Coverage, Duplicates, SourceReport, TableReport};
use crate::audit::keys::hash;
use crate::audit::position::Position;
use crate::enrich::Rules;
use crate::hudi::{HudiSettings, Index, RecomputeScope, Recomputer};
use crate::table::stored::{ColumnName, Rows};

/// An audit of one table. Threads share it, and each passes the rows of different files.
pub struct TableAudit {
    rules: Rules,
    settings: HudiSettings,
    scope: RecomputeScope,
    columns: Vec<ColumnName>,
    now_ms: i64,
    census: Mutex<RowCensus>,
}

impl TableAudit {
    /// `rules` must have been compiled from `settings`.
    pub fn new(rules: Rules, settings: HudiSettings, now_ms: i64) -> Self {
        let census = RowCensus::new(rules.table().index());
        Self {
            scope: RecomputeScope::new(&settings, rules.settings().keyed.is_some()),
            columns: rules.table().columns(),
            rules,
            settings,
            now_ms,
            census: Mutex::new(census),
        }
    }

    /// Names a file, whose rows then have positions.
    pub fn file(&self, name: &str) -> Position {
        self.census().inputs.add(format!("{name} row"))
    }

    fn census(&self) -> MutexGuard<'_, RowCensus> {
        self.census.lock()
    }

    /// Takes a batch of a slice's rows, whose first fields are the table's own columns. `before` is
    /// the number of rows ahead of it.
    pub fn note(&self, file: Position, before: u64, rows: &Rows) {
        let table = self.rules.table();
        let mut recomputer = Recomputer::new(table, &self.columns, self.scope)
            .expect("these are the table's own columns");
        let numbers = 0..rows.count();
        let mismatches: Vec<_> = numbers
            .map(|number| recomputer.compare(rows, number))
            .collect();
        let hashes: Vec<_> = (0..rows.count())
            .map(|n| hash(rows.record_keys.text(n)))
            .collect();
        let label = table.one_field_label();
        let first = file.at(before + 1);

        let census = &mut *self.census();
        let path = |number| rows.partition_paths.text(number);
        let mut start = 0;
        for end in (1..=rows.count()).filter(|&n| n == rows.count() || path(n) != path(n - 1)) {
            census.count(rows, start..end, &hashes, first);
            start = end;
        }
        for (number, mismatch) in mismatches.into_iter().enumerate() {
            if let Some((label, is_named)) = &label {
                let is_named = match mismatch.key {
                    true => rows.record_keys.text(number).starts_with(label.as_bytes()),
                    false => *is_named,
                };
                let form = &mut census.forms[usize::from(is_named)];
                form.example
                    .get_or_insert_with(|| stored(rows, number).record_key);
                form.rows += 1;
            }
            match mismatch.any() {
                false => census.right.offer(rows, number),
                true => {
                    census.wrong.offer(rows, number);
                    let stored = stored(rows, number);
                    let position = first.plus(number as u64);
                    census.count_mismatch(mismatch, &stored, position, || {
                        recomputer.compare(rows, number);
                        (
                            recomputer.keys.clone(),
                            recomputer.error.take().map(|e| e.message),
                        )
                    });
                }
            }
        }
    }

    /// Whether the index leaves an updated row under its old path.
    pub fn keeps_paths(&self) -> bool {
        match self.rules.table().index() {
            Index::Global { updates_path } => !updates_path,
            Index::PerPartition | Index::Bucket => self.settings.has_record_index(),
        }
    }

    pub fn finish(
        self,
        coverage: Coverage,
        duplicates: Duplicates,
        source: Option<SourceReport>,
    ) -> TableReport {
        let may_keep_rows = self.keeps_paths();
        let mut census = self.census.into_inner();
        let table = self.rules.table();
        let evidence = Evidence {
            columns: &self.columns,
            scope: self.scope,
            right: &census.right,
            wrong: &census.wrong,
        };
        let mut cause = evidence.likely_cause(table, &self.settings, self.now_ms);
        // Some indexes leave an updated row under its old path. A wrong time zone gives the same
        // mismatches, so the index is blamed only if no other settings explain them.
        let is_explained = cause
            .as_ref()
            .is_some_and(|cause| cause.fits_better && cause.mends_paths);
        let mut kept_in_first_path = 0;
        if may_keep_rows && !is_explained && census.wrong_paths.count < census.rows {
            kept_in_first_path = std::mem::take(&mut census.wrong_paths).count;
            cause = cause.filter(|_| census.wrong_keys.count > 0);
        }
        let [bare, named] = census.forms;
        let mut report = TableReport {
            hudi_version: self.settings.version,
            generator: table.describe(),
            coverage,
            rows: census.rows,
            key_mismatches: census.wrong_keys.count,
            path_mismatches: census.wrong_paths.count,
            kept_in_first_path,
            key_mismatch_examples: census.wrong_keys.examples,
            path_mismatch_examples: census.wrong_paths.examples,
            likely_cause: cause,
            key_forms: [named, bare]
                .into_iter()
                .filter(|form| form.rows > 0)
                .collect(),
            rows_under_1970: findings::rows_under_1970(&census.paths, table.has_timestamps()),
            unprintable_paths: findings::unprintable_paths(&census.paths),
            duplicates,
            source,
            paths: census.paths.finish(),
            keys: census.keys.finish(),
            findings: Vec::new(),
            notes: Vec::new(),
        };
        report.findings = findings::findings(&report);
        report.notes = findings::notes(&report, self.scope);
        report
    }
}
