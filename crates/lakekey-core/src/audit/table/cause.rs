//! Finds the likely cause of mismatches, by trying other settings on the rows.

use std::collections::{BTreeMap, BTreeSet};

use super::report::Cause;
use crate::hudi::{
    FittedSettings, HudiSettings, RecomputeScope, SettingsChange, SettingsSearch, Table,
    WeightedRow,
};
use crate::table::stored::{ColumnName, Sample};

pub(super) struct Evidence<'a> {
    pub columns: &'a [ColumnName],
    pub scope: RecomputeScope,
    pub right: &'a Sample,
    pub wrong: &'a Sample,
}

impl Evidence<'_> {
    pub(super) fn likely_cause(
        &self,
        table: &Table,
        settings: &HudiSettings,
        now_ms: i64,
    ) -> Option<Cause> {
        let wrong: Vec<_> = self.wrong.weighted().collect();
        let right: Vec<_> = self.right.weighted().collect();
        wrong.first()?;
        let search = |scope| SettingsSearch {
            columns: self.columns,
            scope,
            fixed: const { &BTreeMap::new() },
            table_version: 0,
            now_ms,
        };
        let of_paths = search(RecomputeScope {
            has_keys: false,
            ..self.scope
        });
        let search = search(self.scope);
        let start = FittedSettings::of(table, settings, self.scope);
        // First look for settings that fit all rows. Failing that, fit the mismatching ones alone,
        // which another writer may have written.
        [[&wrong[..], &right].concat(), wrong.clone()]
            .iter()
            .find_map(|rows| {
                let fit = search.best(start.clone(), rows);
                let left = |search: &SettingsSearch<'_>, fit: &FittedSettings, rows| {
                    let left: Vec<WeightedRow<'_>> = search.mismatching(&fit.settings, rows);
                    left.iter().map(|(_, weight)| weight).sum::<f64>().round() as u64
                };
                let all = left(&search, &start, &wrong);
                let mended = all - left(&search, &fit, &wrong);
                let broken = left(&search, &fit, &right);
                let kinds = fit.changes.iter().flat_map(|change| change.kinds.clone());
                (2 * mended > all).then(|| Cause {
                    kinds: kinds.collect::<BTreeSet<_>>().into_iter().collect(),
                    settings: SettingsChange::lines(&fit.changes),
                    mended_rows: mended,
                    broken_rows: broken,
                    fits_better: 10 * broken < mended,
                    mends_paths: 2 * left(&of_paths, &fit, &wrong)
                        < left(&of_paths, &start, &wrong),
                })
            })
    }
}
