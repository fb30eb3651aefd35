//! `lakekey keys`: Hudi's key and path for each record of some files.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use lakekey_core::enrich::{DropReason, Verdict};
use lakekey_core::hudi::Extensions;
use lakekey_core::text::{grouped, printable};
use serde::Serialize;

use crate::cli::args::ConfigArg;
use crate::cli::output::safe_json;
use crate::error::Error;
use crate::inspect::DataPaths;
use crate::inspect::keys::{self, KeyEvent, KeySummary};
use crate::runtime;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey keys -c orders.toml orders.avro
  head orders.jsonl | lakekey keys -c orders.toml --schema orders.avsc -")]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// The Avro schema of JSON records
    #[arg(long, value_name = "FILE.avsc")]
    schema: Option<PathBuf>,
    /// Avro container files, or JSON Lines with --schema or `format = "json"`; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
}

/// One line of output.
#[derive(Serialize, Default)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    record_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bucket: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bad_timestamp: Option<&'static str>,
}

impl<'a> Line<'a> {
    /// Gives Hudi's key and path even if lakekey's policy rejects the record.
    fn new(verdict: &'a Verdict<'_>) -> Self {
        match verdict.hudi_answer() {
            Some(Ok(keys)) => Self {
                record_key: Some(&keys.record_key),
                partition_path: Some(&keys.partition_path),
                bucket: keys.bucket,
                bad_timestamp: keys.bad_timestamp.as_ref().map(|bad| bad.reason.as_str()),
                ..Self::default()
            },
            Some(Err(rejection)) => Self {
                error: Some(rejection.reason.as_str()),
                message: Some(rejection.to_string()),
                bad_timestamp: rejection.bad_timestamp.map(|reason| reason.as_str()),
                ..Self::default()
            },
            None => Self {
                error: Some(DropReason::NoRow.as_str()),
                message: Some(
                    "a truncate, a logical message, a heartbeat or a null has no row".into(),
                ),
                ..Self::default()
            },
        }
    }
}

/// Why printing ended early.
enum Stop {
    /// The reader has closed the pipe, as `head` does.
    ClosedPipe,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Failed(Error::Failed(format!("cannot write the output: {error}"))),
        }
    }
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let config = args.config.load(extensions)?;
    let runtime = runtime::new()?;
    let paths = DataPaths {
        files: &args.data,
        schema: args.schema.as_deref(),
    };
    let mut out = BufWriter::new(io::stdout().lock());
    let read = keys::read(&config, paths, runtime.handle(), |event| {
        print_event(&mut out, event).map_err(Stop::from)
    });
    let flushed = out.flush().map_err(Stop::from);
    match read.and_then(|summary| flushed.map(|()| summary)) {
        Ok(summary) => warn_of_rejections(&summary),
        Err(Stop::ClosedPipe) => {}
        Err(Stop::Failed(error)) => return Err(error),
    }
    Ok(())
}

fn print_event(out: &mut impl Write, event: KeyEvent<'_>) -> io::Result<()> {
    match event {
        KeyEvent::Warning(warning) => tracing::warn!("{warning}"),
        KeyEvent::Record(verdict) => {
            let line = serde_json::to_string(&Line::new(verdict))?;
            writeln!(out, "{}", safe_json(&line))?;
        }
        KeyEvent::InputDrained => out.flush()?,
    }
    Ok(())
}

/// Errors are easy to miss among many lines, and an unsafe path does not show in its line.
fn warn_of_rejections(summary: &KeySummary) {
    if summary.records == 0 {
        tracing::warn!("the input holds no records");
    }
    for (reason, rejected) in &summary.rejected {
        tracing::warn!(
            "{} of {} records would be held back as {}, the first at {}: {}",
            grouped(rejected.count),
            grouped(summary.records),
            reason.as_str(),
            rejected.first_position,
            printable(&rejected.first_message, 500)
        );
    }
}
