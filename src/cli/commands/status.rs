//! `lakekey status`: one look at each pipeline.

use std::path::PathBuf;

use lakekey_core::hudi::Extensions;
use lakekey_core::text::counted;

use crate::cli::args::ConfigsArg;
use crate::cli::output::{print, safe_json};
use crate::cli::report::status as report;
use crate::cli::{folder, progress};
use crate::config::{ConfigFile, fleet};
use crate::error::Error;
use crate::inspect::Context;
use crate::inspect::status::{State, Status};
use crate::{parallel, runtime};

#[derive(clap::Args)]
#[command(
    after_help = "It exits with 1 only if it cannot find out a pipeline's state.

Examples:
  lakekey status -c tables
  lakekey status -c orders.toml --json"
)]
pub(crate) struct Args {
    #[command(flatten)]
    configs: ConfigsArg,
    /// Print a JSON array, with an object for each pipeline
    #[arg(long)]
    json: bool,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let runtime = runtime::new()?;
    let context = Context {
        extensions,
        runtime: runtime.handle(),
        table_progress: progress::table_files,
    };
    let read = |file: &PathBuf| match ConfigFile::outline(file, extensions)
        .and_then(|own| own.pipeline())
    {
        Ok(config) => Status::read(&config, &context),
        Err(error) => Status {
            name: folder::name_of(file),
            reason: Some(error.to_string()),
            ..Status::default()
        },
    };
    let mut all = Vec::new();
    parallel::for_each(
        &fleet::files(&args.configs.config)?.pipelines,
        read,
        |_, status| all.push(status),
    );
    print(&match args.json {
        true => format!(
            "{}\n",
            safe_json(&serde_json::to_string_pretty(&all).map_err(std::io::Error::from)?)
        ),
        false => report::table(&all),
    })?;
    match all
        .iter()
        .filter(|status| status.state == State::Unknown)
        .count()
    {
        0 => Ok(()),
        count => Err(Error::Failed(format!(
            "the state of {} is unknown",
            counted(count as u64, "pipeline")
        ))),
    }
}
