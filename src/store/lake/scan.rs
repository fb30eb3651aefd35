//! Reads some columns of a table's live rows, several files at a time.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use indicatif::ProgressBar;
use lakekey_core::audit::table::report::{Coverage, DamagedFile};
use lakekey_core::table::stored::{ColumnName, Rows};

use super::objects::Object;
use super::parquet::BaseFile;
use super::{ReadError, Table};

const MAX_THREADS: usize = 8;
/// A sample takes this many rows of a file, and of no fewer files than the next, if it can.
const SAMPLE_ROWS: u64 = 500;
const SAMPLE_FILES: u64 = 20;
/// Where files are small, a sample opens up to this many times as many.
const SMALL_FILES: usize = 10;

pub(crate) struct Scan<'a> {
    pub table: &'a Table,
    pub columns: &'a [ColumnName],
    /// At most this many rows, from all over the table.
    pub limit: Option<u64>,
    /// Counts the files.
    pub progress: &'a ProgressBar,
}

struct State {
    /// The next is last.
    files: Vec<Object>,
    rows_left: u64,
    /// Among how many files a sample still has to share them.
    shares: u64,
    coverage: Coverage,
    outage: Option<ReadError>,
}

impl State {
    fn next_file(&mut self) -> Option<Object> {
        let is_full = self.rows_left == 0;
        self.coverage.is_sample |= is_full && !self.files.is_empty();
        self.files.pop_if(|_| !is_full && self.outage.is_none())
    }

    /// How many of a file's rows to read.
    fn claim(&mut self, rows: u64) -> u64 {
        let claimed = rows.min(self.rows_left.div_ceil(self.shares.max(1)));
        self.rows_left -= claimed;
        self.shares = self.shares.saturating_sub(1);
        self.coverage.is_sample |= claimed < rows;
        self.coverage.base_files += 1;
        claimed
    }
}

impl Scan<'_> {
    /// `open` gets the name of each file. What it returns takes the rows, with how many came before.
    pub(crate) fn run<V: FnMut(u64, &Rows)>(
        &self,
        open: impl Fn(&str) -> V + Sync,
    ) -> Result<Coverage, ReadError> {
        let state = Mutex::new(self.plan()?);
        let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
        // Over a network, a thread mostly waits.
        let threads = match self.table.objects.location.is_remote() {
            true => MAX_THREADS,
            false => thread::available_parallelism().map_or(1, usize::from),
        };
        thread::scope(|scope| {
            for _ in 0..threads.min(MAX_THREADS) {
                scope.spawn(|| self.work(&lock, &open));
            }
        });
        let mut state = state.into_inner().unwrap_or_else(PoisonError::into_inner);
        (state.coverage.damaged_files).sort_by(|a, b| a.file.cmp(&b.file));
        state.outage.map_or(Ok(state.coverage), Err)
    }

    fn plan(&self) -> Result<State, ReadError> {
        let wanted = (self.limit).map(|rows| (rows / SAMPLE_ROWS).max(SAMPLE_FILES) as usize);
        let most = wanted.map(|files| files.saturating_mul(SMALL_FILES));
        let (mut files, mut coverage) = self.table.live_files(most)?;
        if let Some(most) = most {
            fastrand::Rng::with_seed(1).shuffle(&mut files);
            coverage.is_sample |= files.len() > most;
            files.truncate(most);
        }
        files.reverse();
        let shares = wanted.unwrap_or(0).min(files.len());
        // What the small ones leave of their share goes to the larger.
        let first = files.len() - shares;
        files[first..].sort_by_key(|file| std::cmp::Reverse(file.bytes));
        self.progress.set_length(files.len() as u64);
        Ok(State {
            files,
            rows_left: self.limit.unwrap_or(u64::MAX),
            shares: shares as u64,
            coverage,
            outage: None,
        })
    }

    fn work<'s, V: FnMut(u64, &Rows)>(
        &self,
        lock: &impl Fn() -> MutexGuard<'s, State>,
        open: &impl Fn(&str) -> V,
    ) {
        for object in std::iter::from_fn(|| lock().next_file()) {
            let read = || {
                let file = BaseFile::open(&self.table.objects, &object)?;
                let rows = lock().claim(file.rows());
                file.read(self.columns, rows, open(&object.name))
            };
            // The Parquet reader asserts some of what a damaged file can break.
            let outcome = panic::catch_unwind(AssertUnwindSafe(read));
            match outcome.unwrap_or_else(|_| Err(ReadError::Invalid("it is damaged".into()))) {
                Ok(()) => {}
                Err(ReadError::Invalid(error)) => {
                    let file = object.name;
                    (lock().coverage.damaged_files).push(DamagedFile { file, error });
                }
                Err(outage) => lock().outage = Some(outage),
            }
            self.progress.inc(1);
        }
    }
}
