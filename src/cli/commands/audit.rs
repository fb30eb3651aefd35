//! `lakekey audit`: feeds files, the input topics or the table to an audit, and prints its report.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use lakekey_core::audit::report::Finding;
use lakekey_core::audit::{Audit, Options, Partitions, Position};
use lakekey_core::avro::files::Place;
use lakekey_core::enrich::{Reason, Rejection, Rules};
use lakekey_core::route::Routing;
use lakekey_core::table::hudi::Extensions;
use lakekey_core::text::{counted, printable};
use serde::Serialize;

use super::data::{self, Files};
use super::{ConfigArg, table_audit};
use crate::cli::report::audit::{TableText, Text};
use crate::config::{PlannedOutput, TableConfig};
use crate::error::Error;
use crate::kafka::{self, Cluster, InputRecord, REQUEST_TIMEOUT, Record, Scan, Side};
use crate::registry::Registry;
use crate::store::contract::{Contract, Store};
use crate::time;

const ASSUMED_PARTITIONS: u32 = 12;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey audit -c orders.toml orders.avro
  lakekey audit -c orders.toml --limit 1000000
  lakekey audit -c orders.toml --against 1.2.1 --strict orders.avro
  lakekey audit -c orders.toml --table")]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// The Avro schema of JSON records
    #[arg(long, value_name = "FILE.avsc", requires = "data")]
    schema: Option<PathBuf>,
    /// Audit the rows that `[hudi] table` holds, which needs no broker
    #[arg(long, conflicts_with_all = ["data", "against", "partitions"])]
    table: bool,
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
    let config = args.config.load(extensions)?;
    if args.table {
        return audit_table(args, config.table());
    }
    let table = &match args.data.is_empty() {
        true => config.table().clone(),
        false => data::table_for_files(&config)?,
    };
    let planned = config.planned_output();
    let rules = table.rules()?;
    let against = args
        .against
        .as_ref()
        .map(|release| under_release(table, release))
        .transpose()?;
    let start = |known: Option<u32>| {
        let count = args.partitions.or(known).or(planned.new_topic_partitions);
        let partitions = match count {
            // Records in files have no input partition, so their load cannot be judged.
            _ if rules.router().routing == Routing::InputPartition && !args.data.is_empty() => {
                Partitions::Assumed(1)
            }
            Some(count) => Partitions::Known(count),
            None => Partitions::Assumed(ASSUMED_PARTITIONS),
        };
        let audit = Audit::new(
            rules.clone(),
            Options {
                hudi_version: table.hudi.version.clone(),
                partitions,
                max_topics: planned.max_topics,
                against,
                now_ms: time::now_ms(),
            },
        );
        Feed {
            audit,
            limit: args.limit.unwrap_or(u64::MAX),
            stopped_at_limit: false,
            progress: spinner(),
        }
    };

    let feed = if args.data.is_empty() {
        let (source, group) = (config.source()?, config.reader_group());
        let runtime = super::runtime()?;
        let registry =
            Registry::new(&source.registry, runtime.handle().clone()).map_err(Error::Usage)?;
        let input = Cluster::connect(&source.kafka, Side::Input, runtime.handle())?;
        // A name of its own, so that no setting or slip can touch the real group's offsets.
        let scan = Scan::of_topics(&input, &source.topics, &format!("{group}-audit"))?;
        let mut feed = start(
            args.partitions
                .or_else(|| output_partitions(&planned, &source.kafka, &group, runtime.handle())),
        );
        feed.topics(scan, &registry, &rules)?;
        feed
    } else {
        let topic = config.first_topic();
        let files = Files::new(&args.data, args.schema.as_deref(), topic.as_deref(), &rules)?;
        let mut feed = start(None);
        feed.files(&files, &args.data)?;
        feed
    };
    feed.progress.finish_and_clear();

    let report = feed.audit.finish(feed.stopped_at_limit);
    conclude(args, &report, &Text(&report), &report.findings)
}

fn audit_table(args: &Args, config: &TableConfig) -> Result<(), Error> {
    let report = table_audit::run(config, &config.rules()?, args.limit)?.ok_or_else(|| {
        Error::Usage("--table needs the table's base path: set `table` in [hudi]".into())
    })?;
    conclude(args, &report, &TableText(&report), &report.findings)?;
    match &report.coverage.damaged_files[..] {
        [] => Ok(()),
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
) -> Result<(), Error> {
    if args.json {
        let json = serde_json::to_string_pretty(report).map_err(std::io::Error::from)?;
        super::print(&format!("{}\n", data::safe_json(&json)))?;
    } else {
        super::print(&text.to_string())?;
    }
    if args.strict && !findings.is_empty() {
        let kinds: Vec<_> = findings.iter().map(|finding| finding.kind).collect();
        return Err(Error::Failed(format!(
            "the audit has findings: {}",
            kinds.join(", ")
        )));
    }
    Ok(())
}

fn under_release(table: &TableConfig, release: &str) -> Result<(String, Rules), Error> {
    let mut table = table.clone();
    table.hudi.version = release.to_owned();
    match table.rules() {
        Ok(rules) => Ok((release.to_owned(), rules)),
        Err(Error::Usage(cause)) => Err(Error::Usage(format!("--against {release}: {cause}"))),
        Err(error) => Err(Error::Conflict(format!("--against {release}: {error}"))),
    }
}

/// The count that a run would route by. The output topic often does not exist yet, or is not ours
/// to see, and neither stops an audit.
fn output_partitions(
    planned: &PlannedOutput,
    kafka: &kafka::Settings,
    group: &str,
    runtime: &tokio::runtime::Handle,
) -> Option<u32> {
    let topic = planned.topic.as_deref()?;
    let output = Cluster::connect(kafka, Side::Output, runtime).ok()?;
    let count = output.partitions(topic, REQUEST_TIMEOUT).ok()??;
    let pinned = || {
        let store = Store::new(&output, planned.contract_topic.as_deref()?, group);
        store.read::<Contract>().ok()?.get(topic).ok()??.partitions
    };
    Some(pinned().unwrap_or(count))
}

/// Draws on standard error, and only if that is a terminal.
fn spinner() -> ProgressBar {
    ProgressBar::no_length()
        .with_style(look("{spinner} {human_pos} records"))
        .with_finish(ProgressFinish::AndClear)
}

fn look(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

struct Feed {
    audit: Audit,
    limit: u64,
    stopped_at_limit: bool,
    progress: ProgressBar,
}

impl Feed {
    /// Called with a record in hand: whether it is within the limit.
    fn wants_more(&mut self) -> bool {
        let records = self.audit.records();
        if records.is_multiple_of(1024) {
            self.progress.set_position(records);
        }
        self.stopped_at_limit = records == self.limit;
        !self.stopped_at_limit
    }

    fn files(&mut self, files: &Files<'_>, paths: &[PathBuf]) -> Result<(), Error> {
        for path in paths {
            let mut file = files.open(path)?;
            let mut origin = None;
            while let Some(record) = file
                .next_record()
                .map_err(|error| data::failure(path, error))?
            {
                if !self.wants_more() {
                    return Ok(());
                }
                let (unit, number) = match record.place {
                    Place::Line(number) => ("line", number),
                    Place::Record(number) => ("record", number),
                };
                let origin = origin.get_or_insert_with(|| {
                    self.audit.input(format!("{} {unit}", data::name(path)))
                });
                match record.datum {
                    Ok(datum) => self.audit.datum(
                        origin.at(number),
                        files.origin(self.audit.records()),
                        record.schema,
                        datum,
                    ),
                    Err(cause) => self.audit.unreadable(
                        origin.at(number),
                        Rejection::new(Reason::DecodeError, cause),
                    ),
                }
            }
        }
        Ok(())
    }

    fn topics(&mut self, scan: Scan, registry: &Registry, rules: &Rules) -> Result<(), Error> {
        self.progress.set_length(scan.expected().min(self.limit));
        self.progress.set_style(look(
            "{bar:40} {human_pos} of {human_len} records, {eta} left",
        ));
        let mut origins: HashMap<(String, i32), Position> = HashMap::new();
        let preview = |record: Record<'_>| {
            registry.preview(rules, &record.message(record.origin(&record.topic())));
        };
        let ended = scan.for_each_previewed(preview, |record| {
            if !self.wants_more() {
                return ControlFlow::Break(Ok(()));
            }
            let origin = (origins.entry((record.topic().into_owned(), record.partition())))
                .or_insert_with_key(|(topic, number)| {
                    self.audit
                        .input(format!("{topic} partition {number} offset"))
                });
            match self.message(&record, origin.at(record.offset() as u64), registry) {
                Ok(()) => ControlFlow::Continue(()),
                Err(error) => ControlFlow::Break(Err(error)),
            }
        })?;
        ended.unwrap_or(Ok(()))
    }

    fn message(
        &mut self,
        record: &Record<'_>,
        position: Position,
        registry: &Registry,
    ) -> Result<(), Error> {
        let topic = record.topic();
        let message = record.message(record.origin(&topic));
        let offer = || self.audit.message(position, &message, registry);
        registry
            .await_schema(crate::kafka::REQUEST_TIMEOUT, offer)
            .map_err(Error::Failed)
    }
}
