//! Reads some columns of a table's snapshot, several file slices at a time.

use std::ops::ControlFlow;
use std::thread;

use indicatif::ProgressBar;
use lakekey_core::audit::table::report::{Coverage, FileProblem};
use lakekey_core::hudi::storage::slices::FileSlice;
use lakekey_core::hudi::storage::snapshot::Snapshot;
use lakekey_core::table::stored::{ColumnName, Rows};
use parking_lot::Mutex;

use super::error::ReadError;
use super::slice::SliceReader;
use super::table::TableFiles;
use crate::time;

const MAX_THREADS: usize = 8;
/// A sample aims for this many rows from each slice, and for at least `SAMPLE_SLICES` slices.
const SAMPLE_ROWS: u64 = 500;
const SAMPLE_SLICES: u64 = 20;
/// If slices are small, a sample opens up to this many times the planned number of them.
const SMALL_SLICE_FACTOR: usize = 10;

/// Gives the rows that Spark's snapshot query would: the record key, the partition path, and the
/// values of `columns`.
pub(crate) struct TableScan<'a> {
    pub table: &'a TableFiles,
    pub columns: &'a [ColumnName],
    /// At most this many rows, from all over the table.
    pub limit: Option<u64>,
    /// Counts the file slices.
    pub progress: &'a ProgressBar,
}

struct ScanState {
    /// The slices still to read, with the next one last.
    slices: Vec<FileSlice>,
    /// Set for a sample.
    rows_left: Option<u64>,
    /// How many more slices share the remaining rows of a sample.
    sample_slices_left: u64,
    coverage: Coverage,
    outage: Option<ReadError>,
}

impl ScanState {
    /// Also returns how many of its rows to read at most, which a sample reserves for it.
    fn next_slice(&mut self) -> Option<(FileSlice, u64)> {
        let goes_on = self.rows_left != Some(0) && self.outage.is_none();
        let slice = self.slices.pop_if(|_| goes_on)?;
        let Some(rows_left) = &mut self.rows_left else {
            return Some((slice, u64::MAX));
        };
        let quota = rows_left.div_ceil(self.sample_slices_left.max(1));
        *rows_left -= quota;
        self.sample_slices_left = self.sample_slices_left.saturating_sub(1);
        Some((slice, quota))
    }
}

impl TableScan<'_> {
    /// Calls `open` with the name of each slice, on several threads. The visitor that it returns
    /// gets each batch of rows, with the number of rows before that batch.
    ///
    /// A file that cannot be read is no error: see [`Coverage::is_whole`].
    pub(crate) fn run<V: FnMut(u64, &Rows)>(
        &self,
        open: impl Fn(&str) -> V + Sync,
    ) -> Result<Coverage, ReadError> {
        self.run_on(|_| true, open)
    }

    /// Like [`Self::run`], for the slices whose names `is_wanted` accepts.
    pub(crate) fn run_on<V: FnMut(u64, &Rows)>(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        open: impl Fn(&str) -> V + Sync,
    ) -> Result<Coverage, ReadError> {
        let snapshot = Snapshot::new(&self.table.settings, self.columns, time::now_ms());
        let snapshot = match self.table.unsupported.clone().map_or(snapshot, Err) {
            Ok(snapshot) => snapshot,
            Err(error) => {
                let file = ".hoodie/hoodie.properties".into();
                return Ok(Coverage {
                    unsupported_files: vec![FileProblem { file, error }],
                    ..Coverage::default()
                });
            }
        };
        let state = Mutex::new(self.plan(is_wanted)?);
        // Threads that read over a network mostly wait, so there may be more of them than cores.
        let threads = match self.table.objects.location.is_remote() {
            true => MAX_THREADS,
            false => thread::available_parallelism().map_or(1, usize::from),
        };
        thread::scope(|scope| {
            for _ in 0..threads.min(MAX_THREADS) {
                scope.spawn(|| self.work(&snapshot, &state, &open));
            }
        });
        let mut state = state.into_inner();
        state.coverage.is_sample |= !state.slices.is_empty();
        state.coverage.sort();
        state.outage.map_or(Ok(state.coverage), Err)
    }

    fn plan(&self, is_wanted: impl Fn(&str) -> bool) -> Result<ScanState, ReadError> {
        let wanted = self
            .limit
            .map(|rows| (rows / SAMPLE_ROWS).max(SAMPLE_SLICES) as usize);
        let most = wanted.map(|slices| slices.saturating_mul(SMALL_SLICE_FACTOR));
        let (mut slices, mut coverage) = self.table.live_slices(most)?;
        slices.retain(|slice| is_wanted(slice.name()));
        if let Some(most) = most {
            fastrand::Rng::with_seed(1).shuffle(&mut slices);
            coverage.is_sample |= slices.len() > most;
            slices.truncate(most);
        }
        slices.reverse();
        let sample_slices_left = wanted.unwrap_or(0).min(slices.len());
        // Small slices are read first, so that larger ones can take up the rows that they lack.
        let first = slices.len() - sample_slices_left;
        let bytes = |slice: &FileSlice| slice.files().map(|file| file.bytes).sum::<u64>();
        slices[first..].sort_by_key(|slice| std::cmp::Reverse(bytes(slice)));
        self.progress.set_length(slices.len() as u64);
        Ok(ScanState {
            slices,
            rows_left: self.limit,
            sample_slices_left: sample_slices_left as u64,
            coverage,
            outage: None,
        })
    }

    fn work<V: FnMut(u64, &Rows)>(
        &self,
        snapshot: &Snapshot,
        state: &Mutex<ScanState>,
        open: &impl Fn(&str) -> V,
    ) {
        for (slice, quota) in std::iter::from_fn(|| state.lock().next_slice()) {
            let mut coverage = Coverage::default();
            let reader = SliceReader {
                table: self.table,
                snapshot,
                slice: &slice,
                coverage: &mut coverage,
            };
            let mut visit = open(slice.name());
            let mut before = 0;
            let mut is_cut = false;
            let outcome = reader.read(|rows| {
                let count = rows.count() as u64;
                let taken = count.min(quota - before);
                if taken > 0 {
                    rows.truncate(taken as usize);
                    visit(before, rows);
                }
                before += taken;
                is_cut = taken < count;
                match is_cut {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            });
            let state = &mut *state.lock();
            state.coverage.add(coverage);
            state.coverage.is_sample |= is_cut;
            state.rows_left = state.rows_left.map(|rows| rows + (quota - before));
            state.outage = state.outage.take().or(outcome.err());
            self.progress.inc(1);
        }
    }
}
