//! `lakekey dlq`: shows dead letters, sends them through the enricher again, and discards them.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use lakekey_core::enrich::Enricher;
use lakekey_core::enrich::{Cures, Reason};
use lakekey_core::hudi::Extensions;
use lakekey_core::text::counted;

use crate::cli::args::FolderArg;
use crate::cli::folder::{self, Finding, Style};
use crate::cli::output::{print, safe_json, tolerate_closed_pipe};
use crate::cli::pipelines::Pipelines;
use crate::cli::report::cure;
use crate::cli::report::dead_letters::{DeadLetterTable, to_json};
use crate::config::{ConfigFile, PipelineConfig, TableSource};
use crate::error::Error;
use crate::inspect::dead_letters::{self, DeadLetterQuery, EditedFile, LetterDecoder};
use crate::pipeline::{LetterFilter, Mode, PipelineHandle, Selection, SharedClients};
use crate::{runtime, time};

/// How many dead letters the table lists, unless `--limit` says otherwise.
const DEFAULT_ROWS: u64 = 20;
const NONE_WAITS: &str = "no such dead letter waits";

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
  lakekey dlq replay -c orders.toml --file letters.jsonl
  lakekey dlq replay -c orders.toml --include-superseded"
    )]
    Replay(Replay),
    /// Settle waiting dead letters without sending them
    #[command(
        after_help = "`dlq list --all` still shows them, until their topic's retention ends.

Examples:
  lakekey dlq discard -c orders.toml --reason superseded"
    )]
    Discard(Discard),
}

#[derive(clap::Args)]
pub(crate) struct Discard {
    #[command(flatten)]
    config: FolderArg,
    #[command(flatten)]
    filter: Filter,
}

#[derive(clap::Args)]
pub(crate) struct Replay {
    #[command(flatten)]
    config: FolderArg,
    #[command(flatten)]
    filter: Filter,
    /// Only the letters in this output of `dlq list --json`, each with its edited `row`
    #[arg(long, value_name = "LETTERS")]
    file: Option<PathBuf>,
    /// Send superseded letters too, although they may undo newer events
    #[arg(long)]
    include_superseded: bool,
}

#[derive(clap::Args)]
struct Filter {
    /// Only this reason; may be repeated
    #[arg(long, value_parser = Reason::all().map(Reason::as_str).collect::<Vec<_>>(), hide_possible_values = true)]
    reason: Vec<String>,
    /// Only those from this input topic
    #[arg(long)]
    topic: Option<String>,
    /// Only those from this input partition
    #[arg(long, value_name = "N")]
    partition: Option<i32>,
}

impl From<&Filter> for LetterFilter {
    fn from(args: &Filter) -> Self {
        Self {
            reasons: args.reason.clone(),
            input_topic: args.topic.clone(),
            input_partition: args.partition,
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct List {
    #[command(flatten)]
    config: FolderArg,
    #[command(flatten)]
    filter: Filter,
    /// Include those already replayed, and those of other enrichers' inputs
    #[arg(long)]
    all: bool,
    /// Show at most this many records [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// One JSON object per record, with its key and value in base64 and its decoded `row`
    #[arg(long)]
    json: bool,
}

pub(crate) fn execute(command: &Command, extensions: &Extensions) -> Result<(), Error> {
    let (Command::List(List { config: files, .. })
    | Command::Replay(Replay { config: files, .. })
    | Command::Discard(Discard { config: files, .. })) = command;
    let is_folder = files.config.is_dir();
    if is_folder && matches!(command, Command::Replay(Replay { file: Some(_), .. })) {
        return Err(Error::Usage(
            "--file holds one pipeline's letters; give -c that pipeline's file".into(),
        ));
    }
    folder::for_each(&files.config, Style::TextInTurn, |file| {
        let config = ConfigFile::outline(file, extensions)?.pipeline()?;
        let select = |filter: &Filter, discards| Selection {
            filter: filter.into(),
            listed: None,
            discards,
        };
        match command {
            _ if is_folder && config.dead_letter.is_none() => {
                Ok(Finding::Healthy("it has no dead-letter topic".into()))
            }
            Command::List(args) => list(args, &config),
            Command::Replay(args) => settle(
                config,
                select(&args.filter, false),
                args.file.as_deref(),
                args.include_superseded,
                is_folder,
            ),
            Command::Discard(args) => {
                settle(config, select(&args.filter, true), None, true, is_folder)
            }
        }
    })
}

fn settle(
    config: PipelineConfig<TableSource>,
    mut selection: Selection,
    file: Option<&Path>,
    includes_superseded: bool,
    is_in_folder: bool,
) -> Result<Finding, Error> {
    dead_letters::topic(&config)?;
    let runtime = runtime::new()?;
    let query = DeadLetterQuery {
        config: &config,
        filter: &selection.filter.clone(),
        includes_all: false,
        runtime: runtime.handle(),
    };
    if let Some(file) = file
        && let settled @ 1.. = EditedFile::read(file)?.select(&query, &mut selection)?
    {
        print(&format!(
            "Left out {} of the file that no longer wait, or are not selected.\n",
            counted(settled as u64, "letter")
        ))?;
    }
    // A run that selects nothing would only write every letter again.
    let is_empty = match &selection.listed {
        Some(listed) => listed.is_empty(),
        None => {
            (is_in_folder || selection.is_partial())
                && query.for_each(|_, _| ControlFlow::Break(()))?.is_none()
        }
    };
    if is_empty {
        print("No waiting dead letter is selected.\n")?;
        return Ok(Finding::Healthy(NONE_WAITS.into()));
    }
    let handle = PipelineHandle::new(
        config,
        Mode::Replay {
            includes_superseded,
        },
    )
    .with_selection(selection);
    let mut pipelines = Pipelines::new(SharedClients::new(runtime.handle()), false)?;
    pipelines.start(&[handle.into()]);
    pipelines.finish(Vec::new())?;
    Ok(Finding::Notable)
}

fn list(args: &List, config: &PipelineConfig<TableSource>) -> Result<Finding, Error> {
    let runtime = runtime::new()?;
    let query = DeadLetterQuery {
        config,
        filter: &(&args.filter).into(),
        includes_all: args.all,
        runtime: runtime.handle(),
    };
    let mut decoder = LetterDecoder::new(config, runtime.handle())?;
    let finding = match args.json {
        true => print_json(&query, &mut decoder, args.limit.unwrap_or(u64::MAX))
            .map(|()| Finding::Notable)?,
        false => print_table(&query, &mut decoder, args.limit.unwrap_or(DEFAULT_ROWS))?,
    };
    if let Some(cause) = decoder.outage {
        tracing::warn!("some letters could not be decoded: {cause}");
    }
    Ok(finding)
}

fn print_table(
    query: &DeadLetterQuery<'_>,
    decoder: &mut LetterDecoder<'_>,
    limit: u64,
) -> Result<Finding, Error> {
    let mut finding = Finding::Healthy(NONE_WAITS.into());
    let mut table = DeadLetterTable::new(limit);
    let mut judges = None;
    // The letters are listed even if the table's files cannot be read.
    let new_judges = || {
        let table = query.config.table.read().map_err(Error::from);
        let rules = table.and_then(|table| table.rules());
        let rules =
            rules.inspect_err(|error| tracing::warn!("no rule to mend letters was tried: {error}"));
        rules
            .ok()
            .map(|rules| (Cures::new(&rules, time::now_ms()), Enricher::new(rules)))
    };
    query.for_each(|letter, record| {
        let judges = judges.get_or_insert_with(new_judges).as_mut();
        let (cures, enricher) = judges.map(|(cures, enricher)| (cures, enricher)).unzip();
        if let Some(cures) = cures.filter(|_| Cures::may_help(Reason::named(&letter.reason))) {
            cures.add(|| decoder.content(&letter, record));
        }
        table.add(&letter, record, || decoder.key(&letter, record, enricher));
        finding = Finding::Notable;
        ControlFlow::<()>::Continue(())
    })?;
    let mut text = table.render(dead_letters::topic(query.config)?);
    if let Some(found) = judges.flatten().and_then(|(cures, _)| cures.finish()) {
        text += &format!(
            "\n{}\nAdd them to the file, and run `lakekey dlq replay`.\n",
            cure::render(&found, "letters")
        );
    }
    print(&text).map(|()| finding)
}

fn print_json(
    query: &DeadLetterQuery<'_>,
    decoder: &mut LetterDecoder<'_>,
    limit: u64,
) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut remaining = limit;
    let written = query.for_each(|letter, record| {
        if remaining == 0 {
            return ControlFlow::Break(Ok(()));
        }
        remaining -= 1;
        let json = to_json(&letter, record, decoder.content(&letter, record).as_ref());
        match writeln!(out, "{}", safe_json(&json)) {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => ControlFlow::Break(Err(error)),
        }
    })?;
    tolerate_closed_pipe(written.unwrap_or(Ok(())).and_then(|()| out.flush()))
}
