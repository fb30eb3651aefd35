//! Reads Parquet, in base files and in the blocks of log files.

mod column;
mod file;
mod whole_rows;

pub(super) use file::ParquetFile;
