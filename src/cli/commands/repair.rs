//! `lakekey repair`: prints, sends or saves the changes that mend the table.

use std::path::PathBuf;

use lakekey_core::hudi::Extensions;
use serde::Serialize;

use super::comparison::ComparisonArgs;
use crate::cli::args::FolderArg;
use crate::cli::folder::{self, Finding, Style};
use crate::cli::output::{print, safe_json};
use crate::cli::report::repair as report;
use crate::config::ConfigFile;
use crate::error::Error;
use crate::inspect::repair::{Plan, Sent, Summary};
use crate::runtime;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey repair -c orders.toml
  lakekey repair -c orders.toml --yes
  lakekey repair -c orders.toml --out plan.jsonl")]
pub(crate) struct Args {
    #[command(flatten)]
    config: FolderArg,
    /// Send the changes to the output, for the table's writer to apply
    #[arg(long)]
    yes: bool,
    /// Where to save the rows before they are deleted [default: lakekey-deleted-TIME.jsonl]
    #[arg(long, value_name = "FILE", requires = "yes")]
    save: Option<PathBuf>,
    /// Write the whole plan to this file, for the Spark step, and send nothing
    #[arg(long, value_name = "FILE", conflicts_with = "yes")]
    out: Option<PathBuf>,
    #[command(flatten)]
    comparison: ComparisonArgs,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Outcome {
    #[serde(flatten)]
    summary: Summary,
    sent: Option<Sent>,
    saved: Option<PathBuf>,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    if args.config.config.is_dir() && (args.out.is_some() || args.save.is_some()) {
        return Err(Error::Usage(
            "--out and --save are for one table; give -c that pipeline's file".into(),
        ));
    }
    let style = if args.json {
        Style::Json
    } else {
        Style::TextInTurn
    };
    folder::for_each(&args.config.config, style, |file| {
        repair(args, &ConfigFile::load(file, extensions)?)
    })
}

fn repair(args: &Args, config: &ConfigFile) -> Result<Finding, Error> {
    let pipeline = args.yes.then(|| config.pipeline()).transpose()?;
    let runtime = runtime::new()?;
    let plan = Plan::new(&args.comparison.audit(config, runtime.handle()))?;
    let summary = plan.summary(args.out.is_some())?;
    let say = |text: String| if args.json { Ok(()) } else { print(&text) };
    say(report::plan(&summary))?;

    let (mut sent, mut saved) = (None, None);
    if let Some(file) = &args.out {
        plan.write_for_spark(file)?;
        say(report::written(file))?;
    } else if let Some(pipeline) = pipeline {
        if summary.deletes > 0 {
            let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3f");
            let file = args
                .save
                .clone()
                .unwrap_or(format!("lakekey-deleted-{time}.jsonl").into());
            plan.save_deleted_rows(saved.insert(file))?;
        }
        let done = sent.insert(plan.send(pipeline, runtime.handle())?);
        say(report::sent(done, saved.as_deref()))?;
    } else if summary.deletes + summary.upserts > 0 {
        say("\nNothing was changed. Add --yes to send these to the output.\n".into())?;
    }
    let finding = match summary.wrong_keys {
        0 => Finding::Healthy("no row was found wrong".into()),
        _ => Finding::Notable,
    };
    if args.json {
        let json = serde_json::to_string_pretty(&Outcome {
            summary,
            sent,
            saved,
        });
        print(&format!(
            "{}\n",
            safe_json(&json.map_err(std::io::Error::from)?)
        ))?;
    }
    Ok(finding)
}
