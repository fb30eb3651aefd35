//! `lakekey init`: a configuration for a table and a topic, from what each of them holds.

mod sheet;
mod stream;
mod table;

use std::path::Path;

use lakekey_core::route::check_topic_name;
use lakekey_core::table::hudi::Extensions;

use crate::error::Error;
use crate::store::lake::Location;
use sheet::{Sheet, quoted};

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
    /// The schema registry
    #[arg(long, value_name = "URL", requires = "topic")]
    registry: Option<String>,
    /// A file with the settings that pipelines share, such as how to log in
    #[arg(long, value_name = "FILE")]
    extends: Option<String>,
}

impl Args {
    /// The path as it holds from any folder.
    fn anchored(path: &Option<String>) -> Option<String> {
        let location = Location::new(path.as_ref()?, Path::new(""));
        Some(location.canonical().to_string())
    }

    /// What the command line itself gives.
    fn sheet(&self) -> Sheet {
        let mut sheet = Sheet::default();
        let given = [
            ("", "extends", Self::anchored(&self.extends)),
            ("kafka", "bootstrap.servers", self.brokers.clone()),
            ("registry", "url", self.registry.clone()),
            ("hudi", "table", Self::anchored(&self.table)),
            ("hudi", "properties", Self::anchored(&self.properties)),
        ];
        for (table, key, value) in given {
            if let Some(value) = value {
                sheet.set(table, key, quoted(&value), "");
            }
        }
        sheet
    }
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let mut sheet = args.sheet();
    let mut stream = None;
    if let Some(topic) = &args.topic {
        sheet.set("input", "topics", format!("[{}]", quoted(topic)), "");
        sheet.set("input", "group", quoted(&format!("lakekey-{topic}")), "");
        stream = stream::describe(&mut sheet, topic)?;
        let create = "`lakekey check` says how to create it.";
        let (output, letters) = (format!("{topic}.keyed"), format!("{topic}.dlq"));
        sheet.set(
            "output",
            "topic",
            quoted(&output),
            &format!("The writer will read this. {create}"),
        );
        sheet.set(
            "dead_letter",
            "topic",
            quoted(&letters),
            &format!("Bad records wait here. {create}"),
        );
    }
    table::describe(
        &mut sheet,
        args.topic.as_deref(),
        stream.as_ref(),
        extensions,
    )?;
    super::print(&sheet.render())
}
