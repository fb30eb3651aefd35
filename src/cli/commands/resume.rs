//! `lakekey resume`: lets a pipeline run again after it has stopped itself.

use lakekey_core::hudi::Extensions;

use crate::cli::args::FolderArg;
use crate::cli::folder::{self, Finding, Style};
use crate::cli::output::print;
use crate::config::ConfigFile;
use crate::error::Error;
use crate::kafka::{Admin, Side};
use crate::pipeline::Resumption;
use crate::runtime;

/// Ends the loop if a running instance keeps storing new reasons to stop.
const MAX_REASONS: usize = 1000;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey resume -c orders.toml --dry-run
  lakekey resume -c orders.toml")]
pub(crate) struct Args {
    #[command(flatten)]
    config: FolderArg,
    /// Only show the reason and what going on would mean
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    folder::for_each(&args.config.config, Style::Text, |file| {
        resume(&ConfigFile::load(file, extensions)?, args.dry_run)
    })
}

fn resume(file: &ConfigFile, is_dry_run: bool) -> Result<Finding, Error> {
    let config = file.pipeline()?;
    let runtime = runtime::new()?;
    let resumption = Resumption {
        config: &config,
        input: &Admin::connect(&config.kafka, Side::Input, runtime.handle())?,
        output: &Admin::connect(&config.kafka, Side::Output, runtime.handle())?,
    };
    for count in 0..MAX_REASONS {
        let reason = match is_dry_run {
            true => resumption.reason()?,
            false => resumption.lift()?,
        };
        let Some(reason) = reason else {
            print(match (count, &config.contract_topic) {
                (1.., _) => "The next run goes on.\n",
                (0, Some(_)) => "Nothing keeps the next run from going on.\n",
                (0, None) => {
                    "Nothing is wrong with the group's offsets. The contract is switched off, so a \
                     stop at a record is not stored and cannot be resumed.\n"
                }
            })?;
            return Ok(match count {
                0 => Finding::Healthy("nothing keeps it from going on".into()),
                _ => Finding::Notable,
            });
        };
        print(&format!(
            "Why it stopped: {}.\nWhat going on means: {}\n\n",
            reason.cause, reason.consequence
        ))?;
        if is_dry_run {
            return print("Nothing was changed.\n").map(|()| Finding::Notable);
        }
    }
    Err(Error::Failed(
        "the pipeline keeps stopping itself; stop every instance first".into(),
    ))
}
