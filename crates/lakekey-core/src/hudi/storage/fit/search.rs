//! A hill-climbing search: it applies the single change that leaves the fewest mismatches, and
//! repeats.

use super::candidates::{TimeHints, combined_changes, single_changes};
use super::change::{Edit, SettingsChange};
use crate::hudi::options::lookup::Properties;
use crate::hudi::options::names::{HASH_FIELDS, INDEX_TYPE};
use crate::hudi::options::release::Release;
use crate::hudi::storage::recompute::{RecomputeScope, Recomputer, WeightedRow};
use crate::hudi::table::HudiSettings;
use crate::hudi::table::Table;
use crate::table::stored::ColumnName;

const MAX_STEPS: usize = 5;
/// The first pass uses only this many rows, which is enough to rule out most changes.
const FIRST_ROWS: usize = 256;
/// A change is tried on all rows only if it improves on a sample of this many mismatches.
const PROBES: usize = 16;

pub(crate) struct SettingsSearch<'a> {
    pub columns: &'a [ColumnName],
    pub scope: RecomputeScope,
    /// The options that must stay as they are.
    pub fixed: &'a Properties,
    /// A release must be able to write this table version.
    pub table_version: u32,
    pub now_ms: i64,
}

/// The settings that a search has reached, and the changes that led to them.
#[derive(Clone)]
pub(crate) struct FittedSettings {
    pub settings: HudiSettings,
    pub changes: Vec<SettingsChange>,
}

impl FittedSettings {
    /// Starts from the settings that `table` was built from.
    pub(crate) fn of(table: &Table, settings: &HudiSettings, scope: RecomputeScope) -> Self {
        let mut settings = settings.clone();
        if !scope.is_keyed {
            settings.options.clone_from(&table.options);
        }
        // Buckets are not compared, and their options could make a candidate invalid.
        settings
            .options
            .retain(|name, _| name != INDEX_TYPE && name != HASH_FIELDS);
        Self::from(settings)
    }

    fn with(&self, change: SettingsChange) -> Self {
        let mut next = self.clone();
        change.apply(&mut next.settings);
        next.changes.retain(|earlier| !change.replaces(earlier));
        next.changes.push(change);
        next
    }
}

impl From<HudiSettings> for FittedSettings {
    fn from(settings: HudiSettings) -> Self {
        Self {
            settings,
            changes: Vec::new(),
        }
    }
}

impl SettingsSearch<'_> {
    pub(crate) fn best(&self, start: FittedSettings, rows: &[WeightedRow<'_>]) -> FittedSettings {
        let step = rows.len().div_ceil(FIRST_ROWS).max(1);
        let first: Vec<_> = rows.iter().copied().step_by(step).collect();
        let rough = self.climb(start, &first, true);
        self.climb(rough, rows, false)
    }

    fn climb(
        &self,
        mut fit: FittedSettings,
        rows: &[WeightedRow<'_>],
        may_combine: bool,
    ) -> FittedSettings {
        for _ in 0..MAX_STEPS {
            let wrong = self.mismatching(&fit.settings, rows);
            if wrong.is_empty() {
                break;
            }
            let spaced = wrong.iter().copied().step_by(wrong.len().div_ceil(PROBES));
            let probes: Vec<_> = spaced.collect();
            let times = self.time_hints(&fit.settings, &probes);
            let changes = single_changes(&fit.settings, times.as_ref(), &probes, self.now_ms);
            let mut next = self.step(&fit, changes, &probes, rows);
            // If unit, format and zone are all wrong, no single change fixes any row.
            let is_mostly_wrong = 2 * wrong.len() > rows.len();
            if next.is_none()
                && may_combine
                && is_mostly_wrong
                && let Some(times) = &times
            {
                let changes = combined_changes(&fit.settings, times, self.now_ms);
                next = self.step(&fit, changes, &probes, rows);
            }
            match next {
                Some(next) => fit = next,
                None => break,
            }
        }
        fit
    }

    /// Applies the change that removes the most mismatches. The first wins a tie.
    fn step(
        &self,
        fit: &FittedSettings,
        changes: Vec<SettingsChange>,
        probes: &[WeightedRow<'_>],
        rows: &[WeightedRow<'_>],
    ) -> Option<FittedSettings> {
        let on_probes = self.misses(&fit.settings, probes);
        let mut least = self.misses(&fit.settings, rows);
        let mut best = None;
        for change in changes.into_iter().filter(|change| self.allows(change)) {
            let next = fit.with(change);
            if self
                .misses_below(&next.settings, probes, on_probes)
                .is_some()
                && let Some(misses) = self.misses_below(&next.settings, rows, least)
            {
                least = misses;
                best = Some(next);
            }
        }
        best
    }

    /// The other time zones that would reproduce the rows at least as well.
    pub(super) fn equally_good_zones(
        &self,
        settings: &HudiSettings,
        rows: &[WeightedRow<'_>],
    ) -> Vec<String> {
        let canonical =
            |settings: &HudiSettings| Some(self.build_table(settings)?.canonical_settings());
        let own = canonical(settings);
        let misses = self.misses(settings, rows);
        let times = self.time_hints(settings, &[]);
        let mut changes = single_changes(settings, times.as_ref(), &[], self.now_ms);
        changes.retain(|change| {
            let mut other = settings.clone();
            change.apply(&mut other);
            change.kinds == ["zone"]
                && self.allows(change)
                && self.misses_below(&other, rows, misses + 0.5).is_some()
                && canonical(&other) != own
        });
        changes.iter().map(|change| change.value().into()).collect()
    }

    fn allows(&self, change: &SettingsChange) -> bool {
        change.edits.iter().all(|edit| match edit {
            Edit::Option(name, value) => self.fixed.get(*name).is_none_or(|fixed| fixed == value),
            Edit::Version(name) => Release::nearest(name)
                .is_ok_and(|(release, _)| release.table_version >= self.table_version),
            Edit::Writer(_) | Edit::JvmZone(_) => true,
        })
    }

    /// `None` unless the settings are valid and put a formatted time in the path.
    fn time_hints(&self, settings: &HudiSettings, wrong: &[WeightedRow<'_>]) -> Option<TimeHints> {
        let table = self.build_table(settings).filter(Table::has_timestamps)?;
        Some(match self.recomputer(&table) {
            Some(recomputer) => TimeHints::new(recomputer, wrong),
            None => TimeHints::default(),
        })
    }

    pub(crate) fn mismatching<'r>(
        &self,
        settings: &HudiSettings,
        rows: &[WeightedRow<'r>],
    ) -> Vec<WeightedRow<'r>> {
        let table = self.build_table(settings);
        let mut recomputer = table.as_ref().and_then(|table| self.recomputer(table));
        let is_wrong = |(row, _): &WeightedRow<'_>| {
            recomputer
                .as_mut()
                .is_none_or(|recomputer| recomputer.compare(row, 0).any())
        };
        rows.iter().copied().filter(is_wrong).collect()
    }

    /// The weighted number of wrong keys and wrong paths.
    pub(super) fn misses(&self, settings: &HudiSettings, rows: &[WeightedRow<'_>]) -> f64 {
        self.misses_below(settings, rows, f64::INFINITY)
            .unwrap_or(f64::INFINITY)
    }

    fn misses_below(
        &self,
        settings: &HudiSettings,
        rows: &[WeightedRow<'_>],
        bound: f64,
    ) -> Option<f64> {
        let table = self.build_table(settings)?;
        let mut recomputer = self.recomputer(&table)?;
        let mut misses = 0.0;
        for (row, weight) in rows {
            let mismatch = recomputer.compare(row, 0);
            // A key that cannot be made must not count as a path that is right.
            let path = mismatch.path || (mismatch.key && recomputer.error.is_some());
            misses += weight * f64::from(u8::from(mismatch.key) + u8::from(path));
            if misses >= bound {
                return None;
            }
        }
        (misses < bound).then_some(misses)
    }

    fn build_table(&self, settings: &HudiSettings) -> Option<Table> {
        Table::build(settings, &settings.options, self.now_ms).ok()
    }

    fn recomputer<'g>(&self, table: &'g Table) -> Option<Recomputer<'g>> {
        Recomputer::new(table, self.columns, self.scope)
    }
}
