//! `lakekey init`: a configuration for a table and a topic, from what each of them holds.

use std::path::PathBuf;

use lakekey_core::hudi::Extensions;
use lakekey_core::route::check_topic_name;
use lakekey_core::text::printable;

use crate::cli::output::print;
use crate::cli::progress;
use crate::cli::report::layout::wrap;
use crate::error::Error;
use crate::inspect::Context;
use crate::inspect::init::{self, InitRequest};
use crate::runtime;

const HEADER: &str =
    "# Written by `lakekey init`. Settle whatever it marks as a guess, and run `lakekey check`.\n";
const WIDTH: usize = 100;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey init --table s3://lake/orders --topic orders \\
      --brokers kafka:9092 --registry http://registry:8081 > orders.toml
  lakekey init --properties writer.properties --topic orders --extends cluster.toml
  lakekey init --table /data/orders > audit.toml")]
pub(crate) struct Args {
    /// The base path of an existing Hudi table
    #[arg(long, value_name = "PATH", required_unless_present = "properties")]
    table: Option<String>,
    /// The writer's options, for a table that is not there yet or beside one that is
    #[arg(long, value_name = "FILE")]
    properties: Option<String>,
    /// The topic that the writer reads. Without it, the file serves only for audits
    #[arg(long, value_parser = |name: &str| check_topic_name(name).map(|()| name.to_owned()))]
    topic: Option<String>,
    /// Kafka's bootstrap servers
    #[arg(long, value_name = "HOST:PORT", requires = "topic")]
    brokers: Option<String>,
    /// The schema registry, for Avro
    #[arg(long, value_name = "URL", requires = "topic")]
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
        extends: args.extends.as_deref(),
    };
    let runtime = runtime::new()?;
    let context = Context {
        extensions,
        runtime: runtime.handle(),
        table_progress: progress::table_files,
    };
    let draft = init::propose(&request, &context)?;
    print(&format!("{HEADER}{}", draft.to_toml(comment_lines)))
}

fn comment_lines(comment: &str) -> String {
    let wrapped = wrap("", &printable(comment, 2000), 0, WIDTH - 2);
    wrapped.lines().map(|line| format!("# {line}\n")).collect()
}
