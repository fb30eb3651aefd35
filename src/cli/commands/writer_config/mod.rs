//! `lakekey writer-config`: what a lake writer needs for this output, in its own spelling.

mod hudi;
mod iceberg;
mod sheet;

use lakekey_core::enrich::Rules;
use lakekey_core::table::hudi::{Extensions, Writer};

use super::ConfigArg;
use crate::config::OutputAddress;
use crate::error::Error;

#[derive(clap::Args)]
#[command(after_help = "It asks no service, and prints no credentials.

Examples:
  lakekey writer-config -c orders.toml > hudi.properties
  lakekey writer-config -c orders.toml --for iceberg > sink.properties")]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// The writer that reads the output [default: the file's [hudi] writer]
    #[arg(long = "for", value_name = "WRITER")]
    target: Option<Target>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// Hudi's Spark data source
    Spark,
    /// Hudi Streamer
    Streamer,
    /// Hudi's Flink connector
    Flink,
    /// Iceberg's Kafka Connect sink
    Iceberg,
}

/// The output, as its writer sees it.
struct Output<'a> {
    rules: &'a Rules,
    address: OutputAddress,
    first_input: Option<String>,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let config = args.config.load(extensions)?;
    let rules = &config.table().rules()?;
    let output = Output {
        rules,
        address: config.output_address(),
        first_input: config.first_topic(),
    };
    let own = match rules.generator().writer() {
        Writer::Avro | Writer::Spark => Target::Spark,
        Writer::Streamer => Target::Streamer,
        Writer::Flink => Target::Flink,
    };
    let target = args.target.unwrap_or(own);
    if target != own && rules.settings().keyed.is_none() {
        return Err(Error::Usage(
            "another writer would make other keys of the original values; set [output] value = \
             \"keyed-row\", or name the writer in [hudi] writer"
                .into(),
        ));
    }
    if target == Target::Streamer && output.address.is_transactional {
        return Err(Error::Usage(
            crate::config::STREAMER_AND_TRANSACTIONS.into(),
        ));
    }
    for warning in rules.warnings() {
        tracing::warn!("{warning}");
    }
    super::print(&match target {
        Target::Spark => hudi::spark(&output).escaped(),
        Target::Streamer => hudi::streamer(&output).verbatim(),
        Target::Flink => hudi::flink(&output).escaped(),
        Target::Iceberg => iceberg::sink(&output).escaped(),
    })
}

impl Output<'_> {
    /// The one topic to read, unless there is a template or no topic yet.
    fn topic(&self) -> Option<&str> {
        (self.address.topic.as_deref()).filter(|_| self.rules.settings().template.is_none())
    }

    /// A regular expression for the topics of a template.
    fn topic_pattern(&self) -> Option<String> {
        Some(
            self.rules
                .settings()
                .template
                .as_ref()?
                .pattern(&self.address.reserved),
        )
    }

    /// The subject that holds the schemas of the values.
    fn subject(&self) -> Option<String> {
        let topic = match self.rules.settings().keyed {
            Some(_) => self.topic(),
            None => self.first_input.as_deref(),
        };
        topic.map(|topic| crate::registry::value_subject(self.rules.settings().framing, topic))
    }
}
