//! Searches for the settings under which Hudi gives stored rows the keys and paths that they have.
//!
//! It climbs: of all single changes it takes the one that leaves the fewest mismatches, and repeats.

mod changes;
mod proposal;
mod zones;

use std::collections::BTreeMap;

use super::options::{HASH_FIELDS, INDEX_TYPE};
use super::recompute::{Recomputer, Scope};
use super::{Generator, Settings};
use crate::table::stored::{ColumnName, Rows};
pub(crate) use changes::Change;
pub use proposal::{Proposal, columns_named_by};

const MAX_STEPS: usize = 5;
/// Most changes are ruled out on this many rows.
const FIRST_ROWS: usize = 256;
/// A change must mend one of this many mismatches to be tried on more.
const PROBES: usize = 16;

/// A row, and how many rows of the table it stands for.
pub(crate) type Weighted<'a> = (&'a Rows, f64);

pub(crate) struct Search<'a> {
    pub columns: &'a [ColumnName],
    pub scope: Scope,
    /// The options that must stay as they are.
    pub fixed: &'a BTreeMap<String, String>,
    /// A release must be able to write this table version.
    pub table_version: u32,
    pub now_ms: i64,
}

/// Where a search stands.
#[derive(Clone)]
pub(crate) struct Fit {
    pub settings: Settings,
    pub changes: Vec<Change>,
}

impl Fit {
    /// Starts from the settings that `generator` was made of.
    pub(crate) fn of(generator: &Generator, settings: &Settings, scope: Scope) -> Self {
        let mut settings = settings.clone();
        if !scope.is_keyed {
            settings.options.clone_from(&generator.options);
        }
        // Buckets are not compared, and their settings can only be in the way.
        (settings.options).retain(|name, _| name != INDEX_TYPE && name != HASH_FIELDS);
        Self::from(settings)
    }

    fn with(&self, change: Change) -> Self {
        let mut next = self.clone();
        change.apply(&mut next.settings);
        (next.changes).retain(|earlier| !change.replaces(earlier));
        next.changes.push(change);
        next
    }
}

impl From<Settings> for Fit {
    fn from(settings: Settings) -> Self {
        Self {
            settings,
            changes: Vec::new(),
        }
    }
}

impl Search<'_> {
    pub(crate) fn best(&self, start: Fit, rows: &[Weighted<'_>]) -> Fit {
        let step = rows.len().div_ceil(FIRST_ROWS).max(1);
        let first: Vec<_> = rows.iter().copied().step_by(step).collect();
        let rough = self.climb(start, &first, true);
        self.climb(rough, rows, false)
    }

    fn climb(&self, mut fit: Fit, rows: &[Weighted<'_>], may_leap: bool) -> Fit {
        for _ in 0..MAX_STEPS {
            let wrong = self.mismatching(&fit.settings, rows);
            if wrong.is_empty() {
                break;
            }
            let spaced = wrong.iter().copied().step_by(wrong.len().div_ceil(PROBES));
            let probes: Vec<_> = spaced.collect();
            let next = self.step(&fit, self.changes(&fit.settings, &probes), &probes, rows);
            // No single change mends anything where unit, format and zone are all wrong.
            let is_lost = may_leap && 2 * wrong.len() > rows.len();
            let leap = || {
                let changes = is_lost.then(|| self.leaps(&fit.settings, &probes))?;
                self.step(&fit, changes, &probes, rows)
            };
            match next.or_else(leap) {
                Some(next) => fit = next,
                None => break,
            }
        }
        fit
    }

    /// The change that gains most, and of equals the first.
    fn step(
        &self,
        fit: &Fit,
        changes: Vec<Change>,
        probes: &[Weighted<'_>],
        rows: &[Weighted<'_>],
    ) -> Option<Fit> {
        let [on_probes, mut least] = [probes, rows].map(|rows| self.misses(&fit.settings, rows));
        let mut best = None;
        for change in changes.into_iter().filter(|change| self.allows(change)) {
            let next = fit.with(change);
            if self
                .misses_below(&next.settings, probes, on_probes)
                .is_some()
                && let Some(misses) = self.misses_below(&next.settings, rows, least)
            {
                (least, best) = (misses, Some(next));
            }
        }
        best
    }

    /// The changes of one kind that mean something else, and yet fit the rows as well.
    fn rivals(&self, settings: &Settings, kind: &str, rows: &[Weighted<'_>]) -> Vec<Change> {
        let meaning = |settings| self.generator(settings).map(|g| g.canonical_settings());
        let (own, misses) = (meaning(settings), self.misses(settings, rows));
        let mut changes = self.changes(settings, &[]);
        changes.retain(|change| {
            let mut other = settings.clone();
            change.apply(&mut other);
            change.kinds == [kind]
                && self.allows(change)
                && self.misses_below(&other, rows, misses + 0.5).is_some()
                && self.generator(&other).map(|g| g.canonical_settings()) != own
        });
        changes
    }

    pub(crate) fn mismatching<'r>(
        &self,
        settings: &Settings,
        rows: &[Weighted<'r>],
    ) -> Vec<Weighted<'r>> {
        let generator = self.generator(settings);
        let mut again = (generator.as_ref()).and_then(|generator| self.recomputer(generator));
        let is_wrong = |(row, _): &Weighted<'_>| {
            (again.as_mut()).is_none_or(|again| again.compare(row, 0).any())
        };
        rows.iter().copied().filter(is_wrong).collect()
    }

    /// Wrong keys and wrong paths together.
    fn misses(&self, settings: &Settings, rows: &[Weighted<'_>]) -> f64 {
        (self.misses_below(settings, rows, f64::INFINITY)).unwrap_or(f64::INFINITY)
    }

    fn misses_below(&self, settings: &Settings, rows: &[Weighted<'_>], bound: f64) -> Option<f64> {
        let generator = self.generator(settings)?;
        let mut again = self.recomputer(&generator)?;
        let mut misses = 0.0;
        for (row, weight) in rows {
            let mismatch = again.compare(row, 0);
            // A key that cannot be made must not count as a path that is right.
            let path = mismatch.path || (mismatch.key && again.error.is_some());
            misses += weight * f64::from(u8::from(mismatch.key) + u8::from(path));
            if misses >= bound {
                return None;
            }
        }
        (misses < bound).then_some(misses)
    }

    fn generator(&self, settings: &Settings) -> Option<Generator> {
        Generator::build(settings, &settings.options, self.now_ms).ok()
    }

    fn recomputer<'g>(&self, generator: &'g Generator) -> Option<Recomputer<'g>> {
        Recomputer::new(generator, self.columns, self.scope)
    }
}
