//! `lakekey writer-config`: what a lake writer needs for this output, in its own spelling.

use lakekey_core::hudi::Extensions;

use crate::cli::args::ConfigArg;
use crate::cli::output::print;
use crate::error::Error;
use crate::inspect::writer_options::{TargetWriter, WriterOptions};
use crate::runtime;

#[derive(clap::Args)]
#[command(
    after_help = "It prints no credentials. It asks no service, unless JSON has its schema only in its records.

Examples:
  lakekey writer-config -c orders.toml > hudi.properties
  lakekey writer-config -c orders.toml --for iceberg > sink.properties"
)]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// The writer that reads the output [default: the file's [hudi] writer]
    #[arg(long = "for", value_name = "WRITER")]
    target: Option<Target>,
    /// Print the .avsc file with which the writer reads JSON, and not the options
    #[arg(long)]
    schema: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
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

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let target = args.target.map(|target| match target {
        Target::Spark => TargetWriter::Spark,
        Target::Streamer => TargetWriter::Streamer,
        Target::Flink => TargetWriter::Flink,
        Target::Iceberg => TargetWriter::Iceberg,
    });
    let runtime = runtime::new()?;
    let options = WriterOptions::new(&args.config.load(extensions)?, target, runtime.handle())?;
    for warning in options.warnings() {
        tracing::warn!("{warning}");
    }
    print(&if args.schema {
        options.schema()?
    } else {
        options.properties()?
    })
}
