//! `lakekey sample-registry`: the mock schema registry on its own.

use std::net::SocketAddr;

use crate::cli::output::print;
use crate::cli::signals::Interrupt;
use crate::demo::MockRegistry;
use crate::error::Error;
use crate::runtime;

const AFTER_HELP: &str = "\
It keeps schemas in memory, checks no compatibility and has no authentication.
Its URL is the first line of standard output.

Example:
  lakekey sample-registry --listen 127.0.0.1:0";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// The address to serve on; port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8081")]
    listen: SocketAddr,
}

pub(crate) fn execute(args: &Args) -> Result<(), Error> {
    let runtime = runtime::new()?;
    let stop = Interrupt::watch(runtime.handle())?;
    let registry = MockRegistry::start(args.listen, runtime.handle())
        .map_err(|error| Error::Failed(format!("cannot listen on {}: {error}", args.listen)))?;
    print(&format!("{}\n", registry.url()))?;
    stop.wait(runtime.handle());
    Ok(())
}
