//! `lakekey checkpoint`: the offsets from which a writer can read the input instead of the output.

use lakekey_core::hudi::Extensions;

use crate::cli::args::ConfigArg;
use crate::cli::output::print;
use crate::error::Error;
use crate::inspect;
use crate::kafka::checkpoint;
use crate::runtime;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  lakekey checkpoint -c orders.toml")]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let config = args.config.outline(extensions)?.pipeline()?;
    let runtime = runtime::new()?;
    let position = inspect::checkpoint::read(&config, runtime.handle())?;
    if position.is_running {
        let group = &config.input.group;
        tracing::warn!("the group {group} is still running, so these offsets will move");
    }
    print(&(checkpoint::format(&position.offsets).join("\n") + "\n"))
}
