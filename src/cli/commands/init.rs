//! `lakekey init`: a configuration for a table and a topic, or a folder of them for many topics.

use std::path::PathBuf;

use lakekey_core::hudi::Extensions;
use lakekey_core::route::check_topic_name;
use lakekey_core::text::counted;
use regex::Regex;

use crate::cli::output::print;
use crate::cli::progress;
use crate::cli::report::init as report;
use crate::error::Error;
use crate::inspect::Context;
use crate::inspect::init::{self, FolderRequest, InitRequest, TopicOutcome};
use crate::runtime;

const HEADER: &str =
    "# Written by `lakekey init`. Settle whatever it marks as a guess, and run `lakekey check`.\n";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey init --topics 'shop\\..*' --out tables --brokers kafka:9092 --lake s3://lake
  lakekey init --table s3://lake/orders --topic orders \\
      --brokers kafka:9092 --registry http://registry:8081 > orders.toml
  lakekey init --properties writer.properties --topic orders --extends cluster.toml
  lakekey init --table /data/orders > audit.toml")]
pub(crate) struct Args {
    /// The base path of an existing Hudi table
    #[arg(long, value_name = "PATH", required_unless_present_any = ["properties", "input"])]
    table: Option<String>,
    /// The writer's options, for a table that is not there yet or beside one that is
    #[arg(long, value_name = "FILE")]
    properties: Option<String>,
    /// The input topic. Alone it gives a new table, and without it the file serves only for audits
    #[arg(long, group = "input", value_parser = |name: &str| check_topic_name(name).map(|()| name.to_owned()))]
    topic: Option<String>,
    /// A regular expression for the topics that each get a new table
    #[arg(long, group = "input", value_name = "PATTERN", value_parser = topic_pattern, requires = "out")]
    #[arg(conflicts_with_all = ["table", "properties", "schema"])]
    topics: Option<Regex>,
    /// The folder for their files. Those that are there are left alone
    #[arg(long, value_name = "DIR", requires = "topics")]
    out: Option<PathBuf>,
    /// The folder under which the writer is to create new tables
    #[arg(long, value_name = "PATH", conflicts_with_all = ["table", "properties"])]
    lake: Option<String>,
    /// Kafka's bootstrap servers
    #[arg(long, value_name = "HOST:PORT", requires = "input")]
    brokers: Option<String>,
    /// The schema registry, for Avro
    #[arg(long, value_name = "URL", requires = "input")]
    registry: Option<String>,
    /// Where to write the schema that is inferred for JSON [default: TOPIC.avsc]
    #[arg(long, value_name = "FILE.avsc", requires = "topic")]
    schema: Option<PathBuf>,
    /// A file with the settings that pipelines share, such as how to log in
    #[arg(long, value_name = "FILE")]
    extends: Option<String>,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let request = InitRequest {
        table: args.table.as_deref(),
        properties: args.properties.as_deref(),
        topic: args.topic.as_deref(),
        brokers: args.brokers.as_deref(),
        registry: args.registry.as_deref(),
        schema: args.schema.as_deref(),
        lake: args.lake.as_deref(),
        extends: args.extends.as_deref(),
    };
    let runtime = runtime::new()?;
    let context = Context {
        extensions,
        runtime: runtime.handle(),
        table_progress: progress::table_files,
    };
    match args.topics.as_ref().zip(args.out.as_deref()) {
        Some((pattern, folder)) => write_folder(
            &FolderRequest {
                pattern,
                folder,
                common: request,
            },
            &context,
        ),
        None => print(&format!(
            "{HEADER}{}",
            init::propose(&request, &context)?.to_toml()
        )),
    }
}

fn write_folder(request: &FolderRequest<'_>, context: &Context<'_>) -> Result<(), Error> {
    let mut failed = 0;
    let connectors = request.write(context, |topic, outcome| {
        failed += u64::from(matches!(outcome, TopicOutcome::Failed(_)));
        let _ = print(&report::topic_line(topic, &outcome));
    })?;
    print(&report::connector_settings(&connectors))?;
    print(&report::next_steps(request.folder))?;
    match failed {
        0 => Ok(()),
        _ => Err(Error::Failed(format!(
            "no file was written for {}",
            counted(failed, "topic")
        ))),
    }
}

/// As in Kafka, it must match a whole name, unless it has anchors of its own.
fn topic_pattern(text: &str) -> Result<Regex, regex::Error> {
    match text.starts_with('^') || text.ends_with('$') {
        true => Regex::new(text),
        false => Regex::new(text).and_then(|_| Regex::new(&format!("^(?:{text})$"))),
    }
}
