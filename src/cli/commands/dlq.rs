//! `lakekey dlq`: shows dead letters, and sends them through the enricher again.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use lakekey_core::enrich::Reason;
use lakekey_core::hudi::Extensions;

use crate::cli::args::ConfigArg;
use crate::cli::output::{print, safe_json, tolerate_closed_pipe};
use crate::cli::pipelines;
use crate::cli::report::dead_letters::{DeadLetterTable, to_json};
use crate::error::Error;
use crate::inspect::dead_letters::{self, DeadLetterQuery};
use crate::pipeline::{Mode, PipelineHandle, SharedClients};
use crate::runtime;

/// How many dead letters the table lists, unless `--limit` says otherwise.
const DEFAULT_ROWS: u64 = 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the dead letters that are not yet replayed, with counts by reason
    #[command(after_help = "Examples:
  lakekey dlq list -c orders.toml
  lakekey dlq list -c orders.toml --reason wrong_unit --json")]
    List(List),
    /// Send dead letters through the current settings; those that still fail stay dead letters
    #[command(
        after_help = "A letter that a delivered event for its row wins over is passed over and listed. It stays a dead
letter, with the reason `superseded`.

Examples:
  lakekey dlq replay -c orders.toml
  lakekey dlq replay -c orders.toml --include-superseded"
    )]
    Replay(Replay),
}

#[derive(clap::Args)]
pub(crate) struct Replay {
    #[command(flatten)]
    config: ConfigArg,
    /// Send superseded letters too, although they may undo newer events
    #[arg(long)]
    include_superseded: bool,
}

#[derive(clap::Args)]
pub(crate) struct List {
    #[command(flatten)]
    config: ConfigArg,
    /// Only this reason; may be repeated
    #[arg(long, value_parser = Reason::all().map(Reason::as_str).collect::<Vec<_>>(), hide_possible_values = true)]
    reason: Vec<String>,
    /// Only those from this input topic
    #[arg(long)]
    topic: Option<String>,
    /// Only those from this input partition
    #[arg(long, value_name = "N")]
    partition: Option<i32>,
    /// Include those already replayed, and those of other enrichers' inputs
    #[arg(long)]
    all: bool,
    /// Show at most this many records [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// One JSON object per record, with its key and value in base64
    #[arg(long)]
    json: bool,
}

pub(crate) fn execute(command: &Command, extensions: &Extensions) -> Result<(), Error> {
    match command {
        Command::List(args) => list(args, extensions),
        Command::Replay(args) => replay(args, extensions),
    }
}

fn replay(args: &Replay, extensions: &Extensions) -> Result<(), Error> {
    let config = args.config.outline(extensions)?.pipeline()?;
    dead_letters::topic(&config)?;
    let runtime = runtime::new()?;
    let mode = Mode::Replay {
        includes_superseded: args.include_superseded,
    };
    let handle = PipelineHandle::new(config, mode);
    pipelines::run_all(&[handle].into(), SharedClients::new(runtime.handle()))
}

fn list(args: &List, extensions: &Extensions) -> Result<(), Error> {
    let config = args.config.outline(extensions)?.pipeline()?;
    let runtime = runtime::new()?;
    let query = DeadLetterQuery {
        config: &config,
        reasons: &args.reason,
        input_topic: args.topic.as_deref(),
        input_partition: args.partition,
        includes_all: args.all,
        runtime: runtime.handle(),
    };
    if args.json {
        return print_json(&query, args.limit.unwrap_or(u64::MAX));
    }
    let mut table = DeadLetterTable::new(args.limit.unwrap_or(DEFAULT_ROWS));
    query.for_each(|letter, record| {
        table.add(letter, record);
        ControlFlow::<()>::Continue(())
    })?;
    print(&table.render(dead_letters::topic(&config)?))
}

fn print_json(query: &DeadLetterQuery<'_>, limit: u64) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut remaining = limit;
    let written = query.for_each(|letter, record| {
        if remaining == 0 {
            return ControlFlow::Break(Ok(()));
        }
        remaining -= 1;
        let json = to_json(&letter, record).to_string();
        match writeln!(out, "{}", safe_json(&json)) {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => ControlFlow::Break(Err(error)),
        }
    })?;
    tolerate_closed_pipe(written.unwrap_or(Ok(())).and_then(|()| out.flush()))
}
