//! `lakekey audit`: prints a report on files, the input topics or the table.

use std::fmt::Display;
use std::path::PathBuf;

use lakekey_core::audit::report::Finding;
use lakekey_core::hudi::Extensions;
use lakekey_core::text::{counted, printable};
use serde::Serialize;

use super::comparison::ComparisonArgs;
use crate::cli::folder::{self, Style};
use crate::cli::output::{print, safe_json};
use crate::cli::progress;
use crate::cli::report::audit::{RecordsText, TableText};
use crate::config::ConfigFile;
use crate::error::Error;
use crate::inspect::audit::{self, RecordAudit};
use crate::inspect::init::{self, InitRequest};
use crate::inspect::{Context, DataPaths};
use crate::runtime;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey audit -c orders.toml orders.avro
  lakekey audit -c orders.toml --limit 1000000
  lakekey audit -c orders.toml --against 1.2.1 --strict orders.avro
  lakekey audit --table s3://lake/orders
  lakekey audit -c orders.toml --table
  lakekey audit -c orders.toml --table --source")]
pub(crate) struct Args {
    /// The configuration file, or a folder of them
    #[arg(
        short,
        long,
        value_name = "PATH",
        env = "LAKEKEY_CONFIG",
        required_unless_present = "table"
    )]
    config: Option<PathBuf>,
    /// The Avro schema of JSON records
    #[arg(long, value_name = "FILE.avsc", requires = "data")]
    schema: Option<PathBuf>,
    /// Audit a table's rows, which needs no broker: those of `[hudi] table`, or of the table at PATH,
    /// which needs no file either
    #[arg(long, value_name = "PATH", num_args = 0..=1, conflicts_with_all = ["data", "against", "partitions"])]
    table: Option<Option<String>>,
    /// Also compare the table with what the input topics say that it should hold
    #[arg(long, requires = "table", conflicts_with = "limit")]
    source: bool,
    #[command(flatten)]
    comparison: ComparisonArgs,
    /// Stop after this many records; of a table, take them from all over it
    #[arg(long, visible_alias = "sample", value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Also show what would change under this Hudi release
    #[arg(long, value_name = "RELEASE")]
    against: Option<String>,
    /// The number of output partitions [default: the output topic's; for files, 12 is assumed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    partitions: Option<u32>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Exit with 1 if there is any finding
    #[arg(long)]
    strict: bool,
    /// Avro container files, or JSON Lines with --schema; `-` is standard input. With none, the
    /// input topics are read from their start, with no group joined and nothing committed
    data: Vec<PathBuf>,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let table = args.table.as_ref().and_then(Option::as_deref);
    let Some(path) = &args.config else {
        let table =
            table.ok_or_else(|| Error::Usage("give --table a PATH, or -c a file".into()))?;
        return audit_table(args, &settings_of(table, extensions)?).map(drop);
    };
    let style = if args.json {
        Style::Json
    } else {
        Style::TextInTurn
    };
    folder::for_each(path, style, |file| {
        let config = ConfigFile::outline(file, extensions)?
            .with_table_at(table)
            .read_table()?;
        match args.table {
            Some(_) => audit_table(args, &config),
            None => audit_records(args, &config),
        }
    })
}

/// The settings that fit the table's rows best.
fn settings_of(table: &str, extensions: &Extensions) -> Result<ConfigFile, Error> {
    let runtime = runtime::new()?;
    let context = Context {
        extensions,
        runtime: runtime.handle(),
        table_progress: progress::table_files,
    };
    let request = InitRequest {
        table: Some(table),
        ..InitRequest::default()
    };
    // The report on a table that cannot be read says why, and needs no more than its path.
    init::propose(&request, &context)
        .unwrap_or_else(|_| request.first_draft())
        .load()
}

fn audit_records(args: &Args, config: &ConfigFile) -> Result<folder::Finding, Error> {
    let runtime = runtime::new()?;
    let audit = RecordAudit {
        config,
        limit: args.limit,
        against: args.against.as_deref(),
        partitions: args.partitions,
        progress: &match args.data.is_empty() {
            true => progress::topic_records(),
            false => progress::file_records(),
        },
        runtime: runtime.handle(),
    };
    let report = match args.data.is_empty() {
        true => audit.topics()?,
        false => audit.files(DataPaths {
            files: &args.data,
            schema: args.schema.as_deref(),
        })?,
    };
    conclude(
        args,
        &report,
        &RecordsText(&report),
        &report.findings,
        counted(report.records, "record"),
    )
}

fn audit_table(args: &Args, config: &ConfigFile) -> Result<folder::Finding, Error> {
    let report = if args.source {
        let runtime = runtime::new()?;
        let audit = args.comparison.audit(config, runtime.handle());
        audit.run(|_, _, _| {})?.report
    } else {
        let rules = audit::rules_for_table(config.table())?;
        let report = audit::table(config.table(), &rules, args.limit, progress::table_files)?;
        report.ok_or_else(|| Error::Usage(audit::NO_TABLE.into()))?
    };
    let finding = conclude(
        args,
        &report,
        &TableText(&report),
        &report.findings,
        counted(report.rows, "row"),
    )?;
    match &report.coverage.damaged_files[..] {
        [] if args.strict && report.coverage.is_sample => Err(Error::Failed(
            "--strict passes only an audit of every row, and --limit left some out".into(),
        )),
        [] => Ok(finding),
        all @ [first, ..] => Err(Error::Failed(format!(
            "the audit could not read {}, such as {}",
            counted(all.len() as u64, "file"),
            printable(&first.file, 500)
        ))),
    }
}

fn conclude(
    args: &Args,
    report: &impl Serialize,
    text: &dyn Display,
    findings: &[Finding],
    extent: String,
) -> Result<folder::Finding, Error> {
    if args.json {
        let json = serde_json::to_string_pretty(report).map_err(std::io::Error::from)?;
        print(&format!("{}\n", safe_json(&json)))?;
    } else {
        print(&text.to_string())?;
    }
    if args.strict && !findings.is_empty() {
        let kinds: Vec<_> = findings.iter().map(|finding| finding.kind).collect();
        return Err(Error::Failed(format!(
            "the audit has findings: {}",
            kinds.join(", ")
        )));
    }
    Ok(match findings {
        [] => folder::Finding::Healthy(format!("no findings in {extent}")),
        _ => folder::Finding::Notable,
    })
}
