//! The likely cause of mismatches: other settings, tried on the rows.

use std::collections::{BTreeMap, BTreeSet};

use super::report::Cause;
use crate::table::hudi::{Change, Fit, Generator, Scope, Search, Settings, Weighted};
use crate::table::stored::{ColumnName, Sample};

pub(super) struct Evidence<'a> {
    pub columns: &'a [ColumnName],
    pub scope: Scope,
    pub right: &'a Sample,
    pub wrong: &'a Sample,
}

impl Evidence<'_> {
    pub(super) fn likely_cause(
        &self,
        generator: &Generator,
        settings: &Settings,
        now_ms: i64,
    ) -> Option<Cause> {
        let wrong: Vec<_> = self.wrong.weighted().collect();
        let right: Vec<_> = self.right.weighted().collect();
        wrong.first()?;
        let search = |scope| Search {
            columns: self.columns,
            scope,
            fixed: const { &BTreeMap::new() },
            table_version: 0,
            now_ms,
        };
        let of_paths = search(Scope {
            has_keys: false,
            ..self.scope
        });
        let (search, start) = (search(self.scope), Fit::of(generator, settings, self.scope));
        // The settings of the whole table, or else those of some other writer that it has had.
        [[&wrong[..], &right].concat(), wrong.clone()]
            .iter()
            .find_map(|rows| {
                let fit = search.best(start.clone(), rows);
                let left = |search: &Search<'_>, fit: &Fit, rows| {
                    let left: Vec<Weighted<'_>> = search.mismatching(&fit.settings, rows);
                    left.iter().map(|(_, weight)| weight).sum::<f64>().round() as u64
                };
                let all = left(&search, &start, &wrong);
                let mended = all - left(&search, &fit, &wrong);
                let broken = left(&search, &fit, &right);
                let kinds = fit.changes.iter().flat_map(|change| change.kinds.clone());
                (2 * mended > all).then(|| Cause {
                    kinds: kinds.collect::<BTreeSet<_>>().into_iter().collect(),
                    settings: Change::lines(&fit.changes),
                    mended_rows: mended,
                    broken_rows: broken,
                    fits_better: 10 * broken < mended,
                    mends_paths: 2 * left(&of_paths, &fit, &wrong)
                        < left(&of_paths, &start, &wrong),
                })
            })
    }
}
