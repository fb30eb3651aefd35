//! `lakekey keys`: Hudi's key and path for each record of some files.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use lakekey_core::avro::files::Place;
use lakekey_core::enrich::{DropReason, Enricher, Reason, Rejection, Verdict};
use lakekey_core::table::hudi::Extensions;
use lakekey_core::text::{grouped, printable};
use serde::Serialize;

use super::ConfigArg;
use super::data::{self, Files};
use crate::error::Error;
use crate::time;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  lakekey keys -c orders.toml orders.avro
  head orders.jsonl | lakekey keys -c orders.toml --schema orders.avsc -")]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
    /// The Avro schema of JSON records
    #[arg(long, value_name = "FILE.avsc")]
    schema: Option<PathBuf>,
    /// Avro container files, or JSON Lines with --schema; `-` is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
}

/// One line of output.
#[derive(Serialize, Default)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    record_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bucket: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bad_timestamp: Option<&'static str>,
}

impl<'a> Line<'a> {
    /// Gives Hudi's answer even where the policy would hold the record back.
    fn new(verdict: &'a Verdict<'_>) -> Self {
        match verdict.hudi_answer() {
            Some(Ok(keys)) => Self {
                record_key: Some(&keys.record_key),
                partition_path: Some(&keys.partition_path),
                bucket: keys.bucket,
                bad_timestamp: keys.bad_timestamp.as_ref().map(|bad| bad.reason.as_str()),
                ..Self::default()
            },
            Some(Err(rejection)) => Self {
                error: Some(rejection.reason.as_str()),
                message: Some(&rejection.message),
                bad_timestamp: rejection.bad_timestamp.map(|reason| reason.as_str()),
                ..Self::default()
            },
            None => Self {
                error: Some(DropReason::NoRow.as_str()),
                message: Some(
                    "a truncate, a logical message or a heartbeat has no row, and is dropped",
                ),
                ..Self::default()
            },
        }
    }
}

/// Why printing ended early.
enum Stop {
    /// The reader has gone, as `head` does.
    ClosedPipe,
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Failed(Error::Failed(format!("cannot write the output: {error}"))),
        }
    }
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let config = args.config.load(extensions)?;
    let rules = data::table_for_files(&config)?.rules()?;
    let topic = config.first_topic();
    let files = Files::new(&args.data, args.schema.as_deref(), topic.as_deref(), &rules)?;
    for warning in rules.generator().warnings() {
        tracing::warn!("{warning}");
    }
    let mut printer = Printer {
        enricher: Enricher::new(rules),
        files,
        out: BufWriter::new(io::stdout().lock()),
        records: 0,
        held_back: BTreeMap::new(),
    };
    let result = args.data.iter().try_for_each(|path| printer.file(path));
    match result.and(printer.out.flush().map_err(Stop::from)) {
        Ok(()) => printer.warn(),
        Err(Stop::ClosedPipe) => {}
        Err(Stop::Failed(error)) => return Err(error),
    }
    Ok(())
}

struct Printer<'a, W> {
    enricher: Enricher,
    files: Files<'a>,
    out: W,
    records: u64,
    /// By reason, how many records `run` would not deliver, and the first of them.
    held_back: BTreeMap<Reason, (u64, String)>,
}

impl<W: Write> Printer<'_, W> {
    fn file(&mut self, path: &Path) -> Result<(), Stop> {
        let mut file = self.files.open(path)?;
        let mut now_ms = time::now_ms();
        while let Some(record) = file
            .next_record()
            .map_err(|error| data::failure(path, error))?
        {
            let origin = self.files.origin(self.records);
            let verdict = match record.datum {
                Ok(datum) => (self.enricher).process_datum(record.schema, datum, origin, now_ms),
                Err(cause) => {
                    Rejection::new(Reason::DecodeError, format!("{}: {cause}", record.place)).into()
                }
            };
            let line = serde_json::to_string(&Line::new(&verdict)).map_err(io::Error::from)?;
            writeln!(self.out, "{}", data::safe_json(&line))?;
            if let Verdict::Reject { rejection, .. } = verdict {
                self.hold_back(path, record.place, &rejection);
            }
            let findings = self.enricher.take_findings();
            // Later files nearly always have the schema of the first.
            if self.records == 0 {
                for finding in findings {
                    tracing::warn!("{}", printable(&finding.message, 500));
                }
            }
            self.records += 1;
            if file.is_drained() {
                self.out.flush()?;
                now_ms = time::now_ms();
            }
        }
        Ok(())
    }

    fn hold_back(&mut self, path: &Path, place: Place, rejection: &Rejection) {
        let first = || {
            let place = format!("{place}: ");
            let message = rejection
                .message
                .strip_prefix(&place)
                .unwrap_or(&rejection.message);
            (
                0,
                format!("{} {place}{}", data::name(path), printable(message, 500)),
            )
        };
        self.held_back
            .entry(rejection.reason)
            .or_insert_with(first)
            .0 += 1;
    }

    /// Errors are easy to miss among many lines, and an unsafe path does not show in its line.
    fn warn(&self) {
        if self.records == 0 {
            tracing::warn!("the input holds no records");
        }
        for (reason, (count, first)) in &self.held_back {
            let (count, all) = (grouped(*count), grouped(self.records));
            tracing::warn!(
                "{count} of {all} records would be held back as {}, the first at {first}",
                reason.as_str()
            );
        }
    }
}
