//! `lakekey writer-config`: what a lake writer needs for this output, in its own spelling.

use std::fs;
use std::path::{Path, PathBuf};

use lakekey_core::hudi::Extensions;

use crate::cli::args::FolderArg;
use crate::cli::folder::{self, Finding, Style};
use crate::cli::output::print;
use crate::config::ConfigFile;
use crate::error::Error;
use crate::inspect::writer_options::{TargetWriter, WriterOptions};
use crate::runtime;

#[derive(clap::Args)]
#[command(
    after_help = "It prints no credentials. It asks no service, unless JSON has its schema only in its records.

Examples:
  lakekey writer-config -c orders.toml > hudi.properties
  lakekey writer-config -c tables --out writers
  lakekey writer-config -c orders.toml --for iceberg > sink.properties"
)]
pub(crate) struct Args {
    #[command(flatten)]
    config: FolderArg,
    /// Write each table's options into this folder, as NAME.properties
    #[arg(long, value_name = "DIR", conflicts_with = "schema")]
    out: Option<PathBuf>,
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
    if args.config.config.is_dir() && args.out.is_none() {
        return Err(Error::Usage(
            "a folder has several tables, so give --out DIR".into(),
        ));
    }
    let runtime = runtime::new()?;
    folder::for_each(&args.config.config, Style::Text, |file| {
        let options = WriterOptions::new(
            &ConfigFile::load(file, extensions)?,
            target,
            runtime.handle(),
        )?;
        for warning in options.warnings() {
            tracing::warn!("{warning}");
        }
        let Some(folder) = &args.out else {
            let text = if args.schema {
                options.schema()?
            } else {
                options.properties()?
            };
            return print(&text).map(|()| Finding::Notable);
        };
        let mut name = file.file_stem().unwrap_or_default().to_owned();
        name.push(".properties");
        let written = folder.join(name);
        replace(&written, &options.properties()?).map_err(|error| {
            Error::Failed(format!("cannot write {}: {error}", written.display()))
        })?;
        print(&format!("Wrote {}.\n", written.display()))?;
        Ok(Finding::Healthy(format!("wrote {}", written.display())))
    })
}

/// A running writer watches the folder, so it must never see half a file.
fn replace(file: &Path, text: &str) -> std::io::Result<()> {
    file.parent().map(fs::create_dir_all).transpose()?;
    let partial = file.with_extension("partial");
    fs::write(&partial, text)?;
    fs::rename(partial, file)
}
