//! Reads chosen columns of one Parquet file, a page of each at a time.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use lakekey_core::hudi::storage::snapshot::{BATCH_ROWS, META_COLUMNS};
use lakekey_core::table::stored::{ColumnName, Rows};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::column::ColumnSource;
use crate::lake::error::ReadError;
use crate::lake::ranges::ObjectFile;

pub(crate) struct ParquetFile {
    file: Arc<ObjectFile>,
    metadata: ParquetMetaData,
}

impl ParquetFile {
    pub(crate) fn open(file: Arc<ObjectFile>) -> Result<Self, ReadError> {
        let parse = || ParquetMetaDataReader::new().parse_and_finish(&file.whole());
        let metadata = guarded(&file, parse)?;
        Ok(Self { file, metadata })
    }

    /// Passes the rows to `visit` in batches, until it breaks.
    pub(crate) fn read<B>(
        &self,
        columns: &[ColumnName],
        mut visit: impl FnMut(&mut Rows) -> ControlFlow<B>,
    ) -> Result<Option<B>, ReadError> {
        let schema = self.metadata.file_metadata().schema_descr();
        let meta = META_COLUMNS.map(|name| vec![name.to_owned()]);
        let names = meta.iter().chain(columns);
        let mut sources: Vec<_> = names.map(|name| ColumnSource::find(schema, name)).collect();
        let mut rows = Rows {
            record_keys: sources[0].column(),
            partition_paths: sources[1].column(),
            fields: sources[2..].iter().map(ColumnSource::column).collect(),
        };
        for group in self.metadata.row_groups() {
            guarded(&self.file, || {
                let mut sources = sources.iter_mut();
                sources.try_for_each(|source| source.start(&self.file, group))
            })?;
            let mut left = group.num_rows().max(0) as usize;
            while left > 0 {
                let count = left.min(BATCH_ROWS);
                let meta = [&mut rows.record_keys, &mut rows.partition_paths];
                let columns = meta.into_iter().chain(&mut rows.fields);
                guarded(&self.file, || {
                    let mut pairs = sources.iter_mut().zip(columns);
                    pairs.try_for_each(|(source, column)| source.fill(count, column))
                })?;
                if let ControlFlow::Break(value) = visit(&mut rows) {
                    return Ok(Some(value));
                }
                left -= count;
            }
        }
        Ok(None)
    }
}

/// Runs a call of the Parquet reader, which panics on some damaged files.
fn guarded<T>(
    file: &ObjectFile,
    read: impl FnOnce() -> Result<T, ParquetError>,
) -> Result<T, ReadError> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    let outcome = outcome.unwrap_or_else(|_| Err(ParquetError::General("it is damaged".into())));
    outcome.map_err(|error| file.explain(&error))
}
