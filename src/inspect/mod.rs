//! What the commands find out about one pipeline: its settings, topics, files and table.
//!
//! Each module takes a pipeline's configuration and gives typed results. None of them prints.

pub(crate) mod audit;
pub(crate) mod check;
pub(crate) mod checkpoint;
pub(crate) mod connector;
mod context;
pub(crate) mod contract;
mod data_files;
pub(crate) mod dead_letters;
pub(crate) mod init;
pub(crate) mod keys;
pub(crate) mod repair;
pub(crate) mod status;
pub(crate) mod writer_options;

pub(crate) use context::Context;
pub(crate) use data_files::DataPaths;
