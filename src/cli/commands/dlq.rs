//! `lakekey dlq`: shows dead letters, and sends them through the enricher again.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use base64::prelude::{BASE64_STANDARD, Engine};
use lakekey_core::enrich::Reason;
use lakekey_core::enrich::dead_letter::{self, DeadLetter};
use lakekey_core::table::hudi::Extensions;
use lakekey_core::text::{self, grouped, printable};
use serde_json::json;

use super::ConfigArg;
use super::data::safe_json;
use crate::error::Error;
use crate::kafka::{Cluster, InputRecord, Record, Scan, Side};
use crate::pipeline::{Commons, Member, Mode, Unreplayed};

/// Rows of the table for people, unless `--limit` says otherwise.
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
    let (Command::List(List { config, .. }) | Command::Replay(Replay { config, .. })) = command;
    let config = config.outline(extensions)?.pipeline()?;
    let topic = (config
        .dead_letter
        .as_ref()
        .map(|dead_letter| dead_letter.topic.clone()))
    .ok_or_else(|| Error::Usage("the configuration has no [dead_letter] table".into()))?;
    let runtime = super::runtime()?;
    let list = match command {
        Command::List(list) => list,
        Command::Replay(replay) => {
            let includes_superseded = replay.include_superseded;
            let member = Member::new(
                config,
                Mode::Replay {
                    includes_superseded,
                },
            );
            return super::run::drive(&[member].into(), Commons::new(runtime.handle()));
        }
    };
    let cluster = Cluster::connect(&config.kafka, Side::Output, runtime.handle())?;
    let group = dead_letter::replay_group(&config.input.group);
    let mut scan = Scan::of_topics(&cluster, std::slice::from_ref(&topic), &group)?;
    let narrow = || Unreplayed::narrow(&mut scan, &config.input.topics);
    let unreplayed = (!list.all).then(narrow).transpose()?;
    if list.json {
        list.print_json(scan, unreplayed.as_ref())
    } else {
        list.print_table(scan, unreplayed.as_ref(), &topic)
    }
}

impl List {
    fn select<'a>(
        &self,
        record: &'a Record<'_>,
        unreplayed: Option<&Unreplayed<'_>>,
    ) -> Option<DeadLetter<'a>> {
        DeadLetter::read(record).filter(|letter| {
            unreplayed.is_none_or(|waiting| waiting.holds(record, letter))
                && (self.reason.is_empty() || self.reason.iter().any(|r| *r == letter.reason))
                && self
                    .topic
                    .as_ref()
                    .is_none_or(|topic| topic == letter.origin.topic)
                && self
                    .partition
                    .is_none_or(|partition| partition == letter.origin.partition)
        })
    }

    fn print_json(&self, scan: Scan, unreplayed: Option<&Unreplayed<'_>>) -> Result<(), Error> {
        let mut out = BufWriter::new(io::stdout().lock());
        let mut remaining = self.limit.unwrap_or(u64::MAX);
        let written = scan.for_each(|record| {
            let Some(letter) = self.select(&record, unreplayed) else { return ControlFlow::Continue(()) };
            if remaining == 0 {
                return ControlFlow::Break(Ok(()));
            }
            remaining -= 1;
            let source = letter.origin;
            let object = json!({
                "reason": letter.reason,
                "message": letter.message,
                "source": {"topic": source.topic, "partition": source.partition, "offset": source.offset},
                "partition": record.partition(),
                "offset": record.offset(),
                "time": time_of(&record),
                "key": record.key().map(|key| BASE64_STANDARD.encode(key)),
                "value": record.value().map(|value| BASE64_STANDARD.encode(value)),
            });
            writeln!(out, "{}", safe_json(&object.to_string())).map_or_else(|error| ControlFlow::Break(Err(error)), ControlFlow::Continue)
        })?;
        super::tolerate_closed_pipe(written.unwrap_or(Ok(())).and_then(|()| out.flush()))
    }

    fn print_table(
        &self,
        scan: Scan,
        unreplayed: Option<&Unreplayed<'_>>,
        topic: &str,
    ) -> Result<(), Error> {
        let mut counts = BTreeMap::<String, u64>::new();
        let mut rows = Vec::new();
        scan.for_each(|record| {
            if let Some(letter) = self.select(&record, unreplayed) {
                *counts.entry(printable(&letter.reason, 40)).or_default() += 1;
                if (rows.len() as u64) < self.limit.unwrap_or(DEFAULT_ROWS) {
                    let source = letter.origin;
                    rows.push([
                        format!("{}/{}@{}", source.topic, source.partition, source.offset),
                        time_of(&record).unwrap_or_default(),
                        record.key().map_or("-".into(), |key| {
                            printable(&String::from_utf8_lossy(key), 24)
                        }),
                        letter.reason.into(),
                        letter.message.into(),
                    ]);
                }
            }
            ControlFlow::<()>::Continue(())
        })?;
        let (total, shown) = (counts.values().sum::<u64>(), rows.len() as u64);
        if total == 0 {
            return super::print(&format!("No dead letters to show in {topic}.\n"));
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let mut report = format!("Dead letters in {topic}: {}\n\n", grouped(total));
        report += &text::table(
            ["reason", "count"],
            counts.into_iter().map(|(r, n)| [r, grouped(n)]),
        );
        if shown > 0 {
            report += "\n";
            report += &text::table(["source", "time", "key", "reason", "message"], rows);
        }
        if shown < total {
            report += &format!(
                "\n{} more; use --limit, --reason or --json.\n",
                grouped(total - shown)
            );
        }
        super::print(&report)
    }
}

fn time_of(record: &Record<'_>) -> Option<String> {
    Some(format!(
        "{:.0}",
        jiff::Timestamp::from_millisecond(record.timestamp_ms()?).ok()?
    ))
}
