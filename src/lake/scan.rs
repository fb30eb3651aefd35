//! Reads some columns of a table's live rows, several files at a time.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use indicatif::ProgressBar;
use lakekey_core::audit::table::report::{Coverage, DamagedFile};
use lakekey_core::table::stored::{ColumnName, Rows};
use parking_lot::Mutex;

use super::error::ReadError;
use super::objects::Object;
use super::parquet::BaseFile;
use super::table::TableFiles;

const MAX_THREADS: usize = 8;
/// A sample aims for this many rows from each file, and for at least `SAMPLE_FILES` files.
const SAMPLE_ROWS: u64 = 500;
const SAMPLE_FILES: u64 = 20;
/// If files are small, a sample opens up to this many times the planned number of files.
const SMALL_FILE_FACTOR: usize = 10;

pub(crate) struct TableScan<'a> {
    pub table: &'a TableFiles,
    pub columns: &'a [ColumnName],
    /// At most this many rows, from all over the table.
    pub limit: Option<u64>,
    /// Counts the files.
    pub progress: &'a ProgressBar,
}

struct ScanState {
    /// The files still to read, with the next one last.
    files: Vec<Object>,
    rows_left: u64,
    /// How many more files share the remaining rows of a sample.
    sample_files_left: u64,
    coverage: Coverage,
    outage: Option<ReadError>,
}

impl ScanState {
    fn next_file(&mut self) -> Option<Object> {
        let is_full = self.rows_left == 0;
        self.coverage.is_sample |= is_full && !self.files.is_empty();
        self.files.pop_if(|_| !is_full && self.outage.is_none())
    }

    /// How many of a file's rows to read.
    fn reserve_rows(&mut self, rows: u64) -> u64 {
        let reserved = rows.min(self.rows_left.div_ceil(self.sample_files_left.max(1)));
        self.rows_left -= reserved;
        self.sample_files_left = self.sample_files_left.saturating_sub(1);
        self.coverage.is_sample |= reserved < rows;
        self.coverage.base_files += 1;
        reserved
    }
}

impl TableScan<'_> {
    /// Calls `open` with the name of each file. The visitor that it returns gets each batch of
    /// rows, with the number of rows before that batch.
    pub(crate) fn run<V: FnMut(u64, &Rows)>(
        &self,
        open: impl Fn(&str) -> V + Sync,
    ) -> Result<Coverage, ReadError> {
        let state = Mutex::new(self.plan()?);
        // Threads that read over a network mostly wait, so there may be more of them than cores.
        let threads = match self.table.objects.location.is_remote() {
            true => MAX_THREADS,
            false => thread::available_parallelism().map_or(1, usize::from),
        };
        thread::scope(|scope| {
            for _ in 0..threads.min(MAX_THREADS) {
                scope.spawn(|| self.work(&state, &open));
            }
        });
        let mut state = state.into_inner();
        state
            .coverage
            .damaged_files
            .sort_by(|a, b| a.file.cmp(&b.file));
        state.outage.map_or(Ok(state.coverage), Err)
    }

    fn plan(&self) -> Result<ScanState, ReadError> {
        let wanted = self
            .limit
            .map(|rows| (rows / SAMPLE_ROWS).max(SAMPLE_FILES) as usize);
        let most = wanted.map(|files| files.saturating_mul(SMALL_FILE_FACTOR));
        let (mut files, mut coverage) = self.table.live_files(most)?;
        if let Some(most) = most {
            fastrand::Rng::with_seed(1).shuffle(&mut files);
            coverage.is_sample |= files.len() > most;
            files.truncate(most);
        }
        files.reverse();
        let sample_files_left = wanted.unwrap_or(0).min(files.len());
        // Small files are read first, so that larger ones can take up the rows that they lack.
        let first = files.len() - sample_files_left;
        files[first..].sort_by_key(|file| std::cmp::Reverse(file.bytes));
        self.progress.set_length(files.len() as u64);
        Ok(ScanState {
            files,
            rows_left: self.limit.unwrap_or(u64::MAX),
            sample_files_left: sample_files_left as u64,
            coverage,
            outage: None,
        })
    }

    fn work<V: FnMut(u64, &Rows)>(&self, state: &Mutex<ScanState>, open: &impl Fn(&str) -> V) {
        for object in std::iter::from_fn(|| state.lock().next_file()) {
            let read = || {
                let file = BaseFile::open(&self.table.objects, &object)?;
                let rows = state.lock().reserve_rows(file.rows());
                file.read(self.columns, rows, open(&object.name))
            };
            // The Parquet reader panics on some damaged files.
            let outcome = panic::catch_unwind(AssertUnwindSafe(read));
            match outcome.unwrap_or_else(|_| Err(ReadError::Invalid("it is damaged".into()))) {
                Ok(()) => {}
                Err(ReadError::Invalid(error)) => {
                    let file = object.name;
                    state
                        .lock()
                        .coverage
                        .damaged_files
                        .push(DamagedFile { file, error });
                }
                Err(outage) => state.lock().outage = Some(outage),
            }
            self.progress.inc(1);
        }
    }
}
