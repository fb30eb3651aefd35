//! Reads chosen columns of one base file, a page of each at a time.

mod column;
mod ranges;

use std::sync::Arc;

use lakekey_core::table::stored::{ColumnName, Rows};
use lakekey_core::value::{ColumnType, Logical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::error::ReadError;
use super::objects::{Object, Objects};
use column::ColumnSource;
use ranges::ObjectFile;

/// Few enough to stay in the processor's cache.
const BATCH_ROWS: u64 = 2048;
const META_COLUMNS: [&str; 2] = ["_hoodie_record_key", "_hoodie_partition_path"];
const NO_META_COLUMNS: &str = "it holds rows without _hoodie_record_key, as a table with \
    hoodie.populate.meta.fields off does, so there is nothing to compare with";

pub(super) struct BaseFile {
    file: Arc<ObjectFile>,
    metadata: ParquetMetaData,
}

impl BaseFile {
    pub(super) fn open(objects: &Objects, object: &Object) -> Result<Self, ReadError> {
        let file = Arc::new(ObjectFile::new(objects.clone(), object));
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file.up_to(object.bytes));
        Ok(Self {
            metadata: metadata.map_err(|error| file.explain(&error))?,
            file,
        })
    }

    pub(super) fn rows(&self) -> u64 {
        let groups = self.metadata.row_groups().iter();
        groups.fold(0, |rows, group| {
            rows.saturating_add(group.num_rows() as u64)
        })
    }

    /// Passes the first `limit` rows to `visit` in batches, each with the number of rows before it.
    pub(super) fn read(
        &self,
        columns: &[ColumnName],
        limit: u64,
        visit: impl FnMut(u64, &Rows),
    ) -> Result<(), ReadError> {
        self.read_groups(columns, limit, visit)
            .map_err(|error| self.file.explain(&error))
    }

    fn read_groups(
        &self,
        columns: &[ColumnName],
        limit: u64,
        mut visit: impl FnMut(u64, &Rows),
    ) -> Result<(), ParquetError> {
        let schema = self.metadata.file_metadata().schema_descr();
        let meta = META_COLUMNS.map(|name| vec![name.to_owned()]);
        let names = meta.iter().chain(columns);
        let mut sources: Vec<_> = names.map(|name| ColumnSource::find(schema, name)).collect();
        let mut rows = Rows {
            record_keys: sources[0].column(),
            partition_paths: sources[1].column(),
            fields: sources[2..].iter().map(ColumnSource::column).collect(),
        };
        let mut before = 0;
        for group in self.metadata.row_groups() {
            let end = limit.min(before + group.num_rows() as u64);
            for source in &mut sources {
                source.start(&self.file, group)?;
            }
            while before < end {
                let count = BATCH_ROWS.min(end - before) as usize;
                let nulls = sources[0].fill(count, &mut rows.record_keys)?;
                if nulls > 0 || rows.record_keys.kind() != ColumnType::Plain(Logical::None) {
                    return Err(ParquetError::General(NO_META_COLUMNS.into()));
                }
                let others = [&mut rows.partition_paths]
                    .into_iter()
                    .chain(&mut rows.fields);
                for (source, column) in sources[1..].iter_mut().zip(others) {
                    source.fill(count, column)?;
                }
                visit(before, &rows);
                before += count as u64;
            }
        }
        Ok(())
    }
}
