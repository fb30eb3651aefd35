//! One module for each subcommand.

pub(crate) mod audit;
pub(crate) mod check;
pub(crate) mod checkpoint;
pub(crate) mod contract;
mod data;
pub(crate) mod demo;
pub(crate) mod dlq;
mod feed;
pub(crate) mod health;
pub(crate) mod init;
mod interrupt;
pub(crate) mod keys;
pub(crate) mod run;
pub(crate) mod sample;
pub(crate) mod sample_registry;
mod table_audit;
pub(crate) mod writer_config;

use std::io::{self, Write};
use std::path::PathBuf;

use lakekey_core::table::hudi::Extensions;

use crate::config::{ConfigFile, TableSource, fleet};
use crate::error::Error;

/// The `-c FILE` that most commands take.
#[derive(clap::Args)]
pub(crate) struct ConfigArg {
    /// The configuration file
    #[arg(short, long, value_name = "FILE", env = "LAKEKEY_CONFIG")]
    config: PathBuf,
}

impl ConfigArg {
    pub(crate) fn load(&self, extensions: &Extensions) -> Result<ConfigFile, Error> {
        ConfigFile::load(&self.config, extensions)
    }

    /// For a command that has no use for the table, whose store may be down.
    pub(crate) fn outline(
        &self,
        extensions: &Extensions,
    ) -> Result<ConfigFile<TableSource>, Error> {
        ConfigFile::outline(&self.config, extensions)
    }
}

/// The `-c` of the commands that take several pipelines.
#[derive(clap::Args)]
pub(crate) struct ConfigsArg {
    /// A pipeline's configuration file, or a folder of them; may be repeated
    #[arg(
        short,
        long,
        value_name = "PATH",
        env = "LAKEKEY_CONFIG",
        required = true
    )]
    config: Vec<PathBuf>,
}

impl ConfigsArg {
    pub(crate) fn files(&self) -> Result<Vec<PathBuf>, Error> {
        fleet::files(&self.config)
    }
}

/// The runtime for HTTP, signals and the registry. Records never pass through it.
pub(crate) fn runtime() -> Result<tokio::runtime::Runtime, Error> {
    Ok(tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?)
}

/// Writes to standard output. A reader that has gone away, as `head` does, is no failure.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    tolerate_closed_pipe(io::stdout().lock().write_all(text.as_bytes()))
}

fn tolerate_closed_pipe(written: io::Result<()>) -> Result<(), Error> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
