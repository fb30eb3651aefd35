//! The arguments that several commands share.

use std::path::PathBuf;

use lakekey_core::hudi::Extensions;

use crate::config::ConfigFile;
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
}

/// The `-c` of the commands that apply to each pipeline of a folder.
#[derive(clap::Args)]
pub(crate) struct FolderArg {
    /// The configuration file, or a folder of them
    #[arg(short, long, value_name = "PATH", env = "LAKEKEY_CONFIG")]
    pub config: PathBuf,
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
    pub config: Vec<PathBuf>,
}
