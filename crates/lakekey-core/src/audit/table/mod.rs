//! An audit of the rows that a table holds: the settings against them, and their own health.

mod cause;
mod findings;
pub mod report;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::keys::{KeyCensus, MAX_KEYS, hash};
use super::paths::PathCensus;
use super::position::{Inputs, Position};
use super::report::EXAMPLES;
use crate::enrich::Rules;
use crate::java::text::push_utf8;
use crate::table::Keys;
use crate::table::hudi::{DEFAULT_PARTITION, Mismatch, Recomputer, Scope, Settings};
use crate::table::stored::{ColumnName, Rows, Sample};
use report::{Coverage, Difference, KeyForm, TableReport};

/// How many rows that match, and how many that do not, are kept to try other settings on.
const KEPT_ROWS: usize = 2048;

/// Threads share it, and each gives it the rows of other files.
pub struct TableAudit {
    rules: Rules,
    settings: Settings,
    scope: Scope,
    columns: Vec<ColumnName>,
    now_ms: i64,
    census: Mutex<Census>,
}

struct Census {
    rows: u64,
    inputs: Inputs,
    keys: KeyCensus,
    paths: PathCensus,
    wrong_keys: Differences,
    wrong_paths: Differences,
    right: Sample,
    wrong: Sample,
    /// Bare, then named.
    forms: [KeyForm; 2],
}

#[derive(Default)]
struct Differences {
    count: u64,
    examples: Vec<Difference>,
}

impl TableAudit {
    /// `rules` were made of `settings`.
    pub fn new(rules: Rules, settings: Settings, now_ms: i64) -> Self {
        let census = Census {
            rows: 0,
            inputs: Inputs::default(),
            keys: KeyCensus::new(MAX_KEYS, rules.generator().index()),
            paths: PathCensus::default(),
            wrong_keys: Differences::default(),
            wrong_paths: Differences::default(),
            right: Sample::of_at_most(KEPT_ROWS),
            wrong: Sample::of_at_most(KEPT_ROWS),
            forms: Default::default(),
        };
        Self {
            scope: Scope::new(&settings, rules.settings().keyed.is_some()),
            columns: rules.generator().columns(),
            rules,
            settings,
            now_ms,
            census: Mutex::new(census),
        }
    }

    /// The fields of the rows that [`Self::note`] takes.
    pub fn columns(&self) -> &[ColumnName] {
        &self.columns
    }

    /// Names a file, whose rows then have positions.
    pub fn file(&self, name: &str) -> Position {
        self.census().inputs.add(format!("{name} row"))
    }

    fn census(&self) -> MutexGuard<'_, Census> {
        self.census.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the rows that follow the first `before` of a file.
    pub fn note(&self, file: Position, before: u64, rows: &Rows) {
        let generator = self.rules.generator();
        let mut again = Recomputer::new(generator, &self.columns, self.scope)
            .expect("these are the generator's own columns");
        let numbers = 0..rows.count();
        let mismatches: Vec<_> = numbers.map(|number| again.compare(rows, number)).collect();
        let hashes: Vec<_> = (0..rows.count())
            .map(|n| hash(rows.record_keys.text(n)))
            .collect();
        let (label, first) = (generator.one_field_label(), file.at(before + 1));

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
                (form.example).get_or_insert_with(|| stored(rows, number).record_key);
                form.rows += 1;
            }
            match mismatch.any() {
                false => census.right.offer(rows, number),
                true => {
                    census.wrong.offer(rows, number);
                    let (stored, position) = (stored(rows, number), first.plus(number as u64));
                    census.count_mismatch(mismatch, &stored, position, || {
                        again.compare(rows, number);
                        (again.keys.clone(), again.error.take().map(|e| e.message))
                    });
                }
            }
        }
    }

    pub fn finish(self, coverage: Coverage) -> TableReport {
        let census = self.census.into_inner();
        let mut census = census.unwrap_or_else(PoisonError::into_inner);
        let generator = self.rules.generator();
        let evidence = cause::Evidence {
            columns: &self.columns,
            scope: self.scope,
            right: &census.right,
            wrong: &census.wrong,
        };
        let mut cause = evidence.likely_cause(generator, &self.settings, self.now_ms);
        // A global index may leave a row where it was, but so it would seem under a wrong zone too.
        let may_keep_rows = generator.is_global() || self.settings.has_record_index();
        let is_explained =
            (cause.as_ref()).is_some_and(|cause| cause.fits_better && cause.mends_paths);
        let mut kept_in_first_path = 0;
        if may_keep_rows && !is_explained && census.wrong_paths.count < census.rows {
            kept_in_first_path = std::mem::take(&mut census.wrong_paths).count;
            cause = cause.filter(|_| census.wrong_keys.count > 0);
        }
        let [bare, named] = census.forms;
        let mut report = TableReport {
            hudi_version: self.settings.version,
            generator: generator.describe(),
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
            rows_under_1970: findings::rows_under_1970(&census.paths, generator.has_timestamps()),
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

/// The key and the path that Hudi gave a row.
fn stored(rows: &Rows, number: usize) -> Keys {
    let mut keys = Keys::default();
    push_utf8(&mut keys.record_key, rows.record_keys.text(number));
    push_utf8(&mut keys.partition_path, rows.partition_paths.text(number));
    keys.default_partition = keys.partition_path.contains(DEFAULT_PARTITION);
    keys
}

impl Census {
    /// Counts a run of rows that share a path. `hashes` and `first` are those of all the rows.
    fn count(&mut self, rows: &Rows, run: Range<usize>, hashes: &[u64], first: Position) {
        let (keys, position) = (stored(rows, run.start), first.plus(run.start as u64));
        self.rows += run.len() as u64;
        (self.paths).note(&keys, run.len() as u64, || self.inputs.describe(position));
        for number in (self.keys).note_new(&hashes[run.clone()], &keys.partition_path, position) {
            let (keys, position) = (
                stored(rows, run.start + number),
                position.plus(number as u64),
            );
            (self.keys).note(&keys, "", position, &self.paths, &self.inputs);
        }
    }

    fn count_mismatch(
        &mut self,
        mismatch: Mismatch,
        stored: &Keys,
        position: Position,
        mut recompute: impl FnMut() -> (Keys, Option<String>),
    ) {
        let mut count = |found: &mut Differences, part: fn(&Keys) -> &String| {
            found.count += 1;
            if found.examples.len() < EXAMPLES {
                let (keys, error) = recompute();
                found.examples.push(Difference {
                    position: self.inputs.describe(position),
                    stored: part(stored).clone(),
                    computed: error.is_none().then(|| part(&keys).clone()),
                    error,
                });
            }
        };
        if mismatch.key {
            count(&mut self.wrong_keys, |keys| &keys.record_key);
        }
        if mismatch.path {
            count(&mut self.wrong_paths, |keys| &keys.partition_path);
        }
    }
}
