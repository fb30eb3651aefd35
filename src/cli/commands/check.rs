//! `lakekey check`: everything that can be known before the first write.

use std::path::PathBuf;

use lakekey_core::hudi::Extensions;

use crate::cli::args::ConfigsArg;
use crate::cli::progress;
use crate::cli::report::checklist::ChecklistPrinter;
use crate::error::Error;
use crate::inspect::Context;
use crate::inspect::check::{self, Finding};
use crate::{parallel, runtime};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey check -c orders.toml
  lakekey check -c orders.toml --offline
  lakekey check -c /etc/lakekey/tables")]
pub(crate) struct Args {
    #[command(flatten)]
    configs: ConfigsArg,
    /// Check only the configuration and a local table, with no network
    #[arg(long)]
    offline: bool,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let runtime = runtime::new()?;
    let context = Context {
        extensions,
        runtime: runtime.handle(),
        table_progress: progress::table_files,
    };
    let mut printer = ChecklistPrinter::default();
    let files = check::find_files(&args.configs.config, &mut |finding| printer.print(finding));
    if let [file] = &files[..] {
        check::pipeline(file, args.offline, &context, &mut |finding| {
            printer.print(finding)
        })?;
    } else {
        let check = |file: &PathBuf| {
            let mut findings = Vec::new();
            let outcome = check::pipeline(file, args.offline, &context, &mut |finding| {
                findings.push(finding)
            });
            findings.extend(outcome.err().map(Finding::of_cluster));
            findings
        };
        parallel::for_each(&files, check, |file, findings| {
            printer.print_pipeline(&file.display().to_string(), findings)
        });
    }
    if files.len() > 1 {
        printer.heading("Together");
        check::together(&files, extensions, &mut |finding| printer.print(finding));
    }
    printer.conclude()
}
