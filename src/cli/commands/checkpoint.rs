//! `lakekey checkpoint`: the offsets from which a writer can read the input instead of the output.

use std::path::Path;

use lakekey_core::hudi::Extensions;

use crate::cli::args::FolderArg;
use crate::cli::folder::{self, Finding, Style};
use crate::cli::output::print;
use crate::config::ConfigFile;
use crate::error::Error;
use crate::inspect;
use crate::kafka::checkpoint;
use crate::runtime;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  lakekey checkpoint -c orders.toml")]
pub(crate) struct Args {
    #[command(flatten)]
    config: FolderArg,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    folder::for_each(&args.config.config, Style::Text, |file| {
        show(file, extensions)
    })
}

fn show(file: &Path, extensions: &Extensions) -> Result<Finding, Error> {
    let config = ConfigFile::outline(file, extensions)?.pipeline()?;
    let runtime = runtime::new()?;
    let position = inspect::checkpoint::read(&config, runtime.handle())?;
    if position.is_running {
        let group = &config.input.group;
        tracing::warn!("the group {group} is still running, so these offsets will move");
    }
    let lines = checkpoint::format(&position.offsets);
    print(&(lines.join("\n") + "\n"))?;
    Ok(Finding::Healthy(lines.join(" ")))
}
