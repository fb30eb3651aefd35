//! Reads one file slice: its base file's rows, merged with its log files.

use std::ops::ControlFlow;

use lakekey_core::audit::table::report::{Coverage, FileProblem};
use lakekey_core::hudi::storage::LogMerge;
use lakekey_core::hudi::storage::log::{self, AvroBlocks, Block, BlockKind, LogError, LogIndex};
use lakekey_core::hudi::storage::slices::{DataFile, FileSlice};
use lakekey_core::hudi::storage::snapshot::Snapshot;
use lakekey_core::table::stored::Rows;

use super::error::ReadError;
use super::parquet::ParquetFile;
use super::ranges::{ObjectFile, Window};
use super::table::TableFiles;

/// A slice with more bytes of log blocks than this is merged in several passes, each for a share of
/// its keys.
const LOG_BYTES_PER_PASS: u64 = 64 << 20;

/// Why a slice was not read to its end.
enum Halt {
    Outage(ReadError),
    /// The visitor has had enough, or the slice is unsupported.
    Done,
}

pub(super) struct SliceReader<'a> {
    pub table: &'a TableFiles,
    pub snapshot: &'a Snapshot,
    pub slice: &'a FileSlice,
    /// Takes the slice's counts and its unreadable files.
    pub coverage: &'a mut Coverage,
}

impl SliceReader<'_> {
    /// Passes the live rows to `visit` in batches, until it breaks. Only an outage is an error.
    pub(super) fn read(
        mut self,
        mut visit: impl FnMut(&mut Rows) -> ControlFlow<()>,
    ) -> Result<(), ReadError> {
        self.coverage.base_files += u64::from(self.slice.base_file.is_some());
        let outcome = match self.slice.log_files.is_empty() {
            true => self.read_base(&mut visit),
            false => self.read_merged(&mut visit),
        };
        match outcome {
            Err(Halt::Outage(outage)) => Err(outage),
            Ok(()) | Err(Halt::Done) => Ok(()),
        }
    }

    fn read_base(
        &mut self,
        mut visit: impl FnMut(&mut Rows) -> ControlFlow<()>,
    ) -> Result<(), Halt> {
        let Some(base) = &self.slice.base_file else {
            return Ok(());
        };
        let columns = self.snapshot.columns(!self.slice.log_files.is_empty());
        let file = ObjectFile::new(&self.table.objects, &base.name, 0..base.bytes);
        let read = ParquetFile::open(file).and_then(|file| {
            file.read(columns, |rows| match self.complete(rows) {
                Ok(()) => visit(rows).map_break(Ok),
                Err(why) => ControlFlow::Break(Err(ReadError::Invalid(why))),
            })
        });
        match read.and_then(Option::transpose) {
            Ok(None) => Ok(()),
            Ok(Some(())) => Err(Halt::Done),
            Err(error) => self.note(base, error),
        }
    }

    fn read_merged(
        &mut self,
        mut visit: impl FnMut(&mut Rows) -> ControlFlow<()>,
    ) -> Result<(), Halt> {
        let (slice, snapshot) = (self.slice, self.snapshot);
        let indexes = self.index_logs()?;
        let blocks = log::live_blocks(&indexes, &self.table.timeline);
        let sizes = blocks.iter().map(|(_, b)| b.content.end - b.content.start);
        let passes = sizes.sum::<u64>().div_ceil(LOG_BYTES_PER_PASS).max(1);
        let mut avro = AvroBlocks::new(snapshot.columns(true));
        for pass in 0..passes {
            let mut merge = LogMerge::new(snapshot, pass, passes)
                .map_err(|why| self.give_up(&slice.log_files[0].file, why))?;
            for run in blocks.chunk_by(|a, b| a.0 == b.0) {
                let log = &slice.log_files[run[0].0].file;
                let file = ObjectFile::new(&self.table.objects, &log.name, 0..log.bytes);
                let mut window = file.whole();
                for (_, block) in run {
                    let error =
                        match self.merge_block(log, &mut window, block, &mut avro, &mut merge) {
                            Ok(Ok(())) => continue,
                            Ok(Err(error)) => error,
                            Err(LogError::Unsupported(why)) => return Err(self.give_up(log, why)),
                            Err(error) => file.explain(&error),
                        };
                    let at = block.offset;
                    self.note(
                        log,
                        error.reword(|why| format!("the block at byte {at}: {why}")),
                    )?;
                }
            }
            if pass == 0 {
                self.coverage.log_files += slice.log_files.len() as u64;
            }
            self.read_base(|rows| visit(&mut merge.merge_base(rows)))?;
            if merge.finish().any(|mut rows| visit(&mut rows).is_break()) {
                return Err(Halt::Done);
            }
        }
        Ok(())
    }

    fn index_logs(&mut self) -> Result<Vec<LogIndex>, Halt> {
        let mut indexes = Vec::new();
        for log in &self.slice.log_files {
            let DataFile { name, bytes } = &log.file;
            let file = ObjectFile::new(&self.table.objects, name, 0..*bytes);
            let index = match LogIndex::read(&mut file.whole(), *bytes) {
                Ok(index) => index,
                Err(error) => {
                    self.note(&log.file, file.explain(&error))?;
                    LogIndex::default()
                }
            };
            match (index.loss(log), index.corrupt.first()) {
                (Some(why), _) => self.note(&log.file, why.into())?,
                (None, Some(block)) => self.coverage.corrupt_blocks.push(FileProblem {
                    file: name.clone(),
                    error: format!(
                        "a write that failed left a corrupt block at byte {}",
                        block.start
                    ),
                }),
                (None, None) => {}
            }
            indexes.push(index);
        }
        Ok(indexes)
    }

    /// The inner error is about the block's rows, and the outer one about its bytes.
    fn merge_block(
        &self,
        log: &DataFile,
        window: &mut Window,
        block: &Block,
        avro: &mut AvroBlocks,
        merge: &mut LogMerge<'_>,
    ) -> Result<Result<(), ReadError>, LogError> {
        merge.start_block(block);
        let mut add = |rows: &mut Rows| {
            if let Err(why) = self.complete(rows) {
                return ControlFlow::Break(ReadError::Invalid(why));
            }
            merge.add_records(rows);
            ControlFlow::Continue(())
        };
        let failure = match block.kind {
            BlockKind::Avro => avro.read(window, block, add)?,
            BlockKind::Parquet => {
                let file = ObjectFile::new(&self.table.objects, &log.name, block.content.clone());
                let columns = self.snapshot.columns(true);
                let read = ParquetFile::open(file).and_then(|file| file.read(columns, &mut add));
                read.unwrap_or_else(Some)
            }
            BlockKind::Deletes => {
                log::read_deletes(window, block, |delete| merge.add_delete(delete))?;
                None
            }
            BlockKind::Rollback => None,
            BlockKind::Foreign(number) => {
                let kind = match number {
                    4 => "HFile".into(),
                    _ => format!("type {number}"),
                };
                let why = format!("it has a block of {kind}, and only Avro and Parquet are read");
                return Err(LogError::Unsupported(why));
            }
        };
        Ok(failure.map_or(Ok(()), Err))
    }

    fn complete(&self, rows: &mut Rows) -> Result<(), String> {
        let (folder, _) = self.slice.name().rsplit_once('/').unwrap_or_default();
        self.snapshot.complete(rows, folder)
    }

    /// Lists a damaged file once, however many of its blocks are damaged.
    fn note(&mut self, file: &DataFile, error: ReadError) -> Result<(), Halt> {
        let ReadError::Invalid(error) = error else {
            return Err(Halt::Outage(error));
        };
        let damaged = &mut self.coverage.damaged_files;
        if damaged.iter().all(|known| known.file != file.name) {
            let file = file.name.clone();
            damaged.push(FileProblem { file, error });
        }
        Ok(())
    }

    /// No row of the slice is given, since its log files may have changed any of them.
    fn give_up(&mut self, file: &DataFile, error: String) -> Halt {
        let file = file.name.clone();
        let coverage = &mut *self.coverage;
        coverage.unsupported_files.push(FileProblem { file, error });
        coverage.unread_log_files += self.slice.log_files.len() as u64;
        Halt::Done
    }
}
