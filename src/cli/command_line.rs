//! The subcommands and the global options.

use clap::{CommandFactory, Parser, Subcommand};
use lakekey_core::hudi::Extensions;

use super::commands;
use super::output::print;
use crate::error::Error;
use crate::telemetry::logging;

const AFTER_HELP: &str = "\
Examples:
  lakekey demo                              See it work, with nothing else installed
  lakekey keys -c orders.toml orders.avro   Print the keys and paths of a file
  lakekey check -c orders.toml              Test the settings against the cluster
  lakekey run -c orders.toml                Enrich the stream

Exit codes: 0 done, 1 failed while running, 2 bad usage or configuration, 3 config conflict.";

/// Attaches Apache Hudi's record key and partition path to Avro and JSON events in Kafka
#[derive(Parser)]
#[command(name = "lakekey", version, after_help = AFTER_HELP)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// How to write logs, which go to standard error
    #[arg(long, global = true, help_heading = "Logging", value_name = "FORMAT")]
    #[arg(env = "LAKEKEY_LOG_FORMAT", default_value = "text")]
    pub log_format: logging::Format,
    /// The least severe level to log: error, warn, info or debug
    #[arg(long, global = true, help_heading = "Logging", value_name = "LEVEL")]
    #[arg(env = "LAKEKEY_LOG_LEVEL")]
    pub log_level: Option<tracing::Level>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// See the pipeline work, on an embedded Kafka and registry
    Demo(commands::demo::Args),
    /// Write the configuration for a database's topics, for one topic, or for an existing table
    Init(commands::init::Args),
    /// Enrich the input topics
    Run(commands::run::Args),
    /// Show each pipeline's state, lag, waiting dead letters and last commit
    Status(commands::status::Args),
    /// Show why the pipeline stopped itself and what going on means, and let its next run go on
    Resume(commands::resume::Args),
    /// Print the record key and partition path of each record of some files, with no Kafka
    Keys(commands::keys::Args),
    /// Report what the settings would do to some files or to the input topics, or audit the table
    Audit(commands::audit::Args),
    /// Mend a table that differs from its source, by events on the output or a plan for Spark
    Repair(commands::repair::Args),
    /// Test the settings against the brokers, topics, registry, schemas and contract
    Check(commands::check::Args),
    /// Print the options that a lake writer needs for this output, as a properties file
    WriterConfig(commands::writer_config::Args),
    /// Print where the group stands in its input, as Hudi Streamer's checkpoint
    Checkpoint(commands::checkpoint::Args),
    /// Show dead letters, or send them through the enricher again
    #[command(subcommand)]
    Dlq(commands::dlq::Command),
    /// Show or replace the settings that an output topic is bound to
    #[command(subcommand)]
    Contract(commands::contract::Command),
    /// Exit 0 if a running instance is ready
    Health(commands::health::Args),
    /// Write made-up orders, a few of them faulty, to a test cluster's input topic
    Sample(commands::sample::Args),
    /// Serve a small stand-in for Confluent's schema registry, for tests
    SampleRegistry(commands::sample_registry::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  lakekey completions bash > /etc/bash_completion.d/lakekey")]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for lakekey and for each command into a folder
    #[command(after_help = "Example:\n  lakekey man /usr/local/share/man/man1")]
    Man { folder: std::path::PathBuf },
}

impl Command {
    pub(super) fn default_log_level(&self) -> tracing::Level {
        match self {
            // The demo's bad records are deliberate, and its report explains them.
            Self::Demo(_) => tracing::Level::ERROR,
            _ => tracing::Level::INFO,
        }
    }

    pub(super) fn execute(self, extensions: &Extensions) -> Result<(), Error> {
        match self {
            Self::Demo(args) => commands::demo::execute(&args),
            Self::Init(args) => commands::init::execute(&args, extensions),
            Self::Checkpoint(args) => commands::checkpoint::execute(&args, extensions),
            Self::Run(args) => commands::run::execute(&args, extensions),
            Self::Status(args) => commands::status::execute(&args, extensions),
            Self::Resume(args) => commands::resume::execute(&args, extensions),
            Self::Keys(args) => commands::keys::execute(&args, extensions),
            Self::Audit(args) => commands::audit::execute(&args, extensions),
            Self::Repair(args) => commands::repair::execute(&args, extensions),
            Self::Check(args) => commands::check::execute(&args, extensions),
            Self::WriterConfig(args) => commands::writer_config::execute(&args, extensions),
            Self::Dlq(command) => commands::dlq::execute(&command, extensions),
            Self::Contract(command) => commands::contract::execute(&command, extensions),
            Self::Health(args) => commands::health::execute(&args),
            Self::Sample(args) => commands::sample::execute(&args, extensions),
            Self::SampleRegistry(args) => commands::sample_registry::execute(&args),
            Self::Man { folder } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .map_err(|error| Error::Failed(format!("{}: {error}", folder.display()))),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "lakekey", &mut script);
                print(&String::from_utf8_lossy(&script))
            }
        }
    }
}
