//! Computes Hudi's record key and partition path for each record of some files.

use std::collections::BTreeMap;
use std::path::Path;

use lakekey_core::avro::files::FilePosition;
use lakekey_core::enrich::{Enricher, FindingKind, Reason, Rejection, Verdict};
use lakekey_core::text::printable;
use tokio::runtime::Handle;

use super::data_files::{self, DataFiles, DataPaths};
use crate::config::ConfigFile;
use crate::error::Error;
use crate::time;

/// What [`read`] passes to its caller.
pub(crate) enum KeyEvent<'a> {
    /// A warning about the settings, or about the first record's schema.
    Warning(&'a str),
    /// The verdict on the next record.
    Record(&'a Verdict<'a>),
    /// The next read may block, so buffered output should be flushed.
    InputDrained,
}

#[derive(Default)]
pub(crate) struct KeySummary {
    pub records: u64,
    /// The records that a run would not deliver.
    pub rejected: BTreeMap<Reason, RejectedRecords>,
}

pub(crate) struct RejectedRecords {
    pub count: u64,
    /// The file and the line or record number of the first one.
    pub first_position: String,
    pub first_message: String,
}

/// Passes each record's verdict to `visit`, and stops at its first error.
pub(crate) fn read<E: From<Error>>(
    config: &ConfigFile,
    paths: DataPaths<'_>,
    runtime: &Handle,
    mut visit: impl FnMut(KeyEvent<'_>) -> Result<(), E>,
) -> Result<KeySummary, E> {
    let rules = data_files::table_for_files(config, paths, runtime)?.rules()?;
    let topic = config.first_topic();
    let files = DataFiles::new(paths, topic.as_deref(), &rules)?;
    for warning in rules.table().warnings() {
        visit(KeyEvent::Warning(warning))?;
    }
    let mut enricher = Enricher::new(rules);
    let mut summary = KeySummary::default();
    for path in paths.files {
        read_file(&files, path, &mut enricher, &mut summary, &mut visit)?;
    }
    Ok(summary)
}

fn read_file<E: From<Error>>(
    files: &DataFiles<'_>,
    path: &Path,
    enricher: &mut Enricher,
    summary: &mut KeySummary,
    visit: &mut impl FnMut(KeyEvent<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut file = files.open(path)?;
    let mut now_ms = time::now_ms();
    while let Some(record) = file
        .next_record()
        .map_err(|error| data_files::failure(path, error))?
    {
        let position = record.position;
        match record.datum {
            Ok(datum) => {
                let origin = files.origin(summary.records);
                let verdict = enricher.process_in_file(record.schema, datum, origin, now_ms);
                visit(KeyEvent::Record(&verdict))?;
                if let Some(rejection) = verdict.rejection() {
                    summary.add_rejected(rejection.reason, path, position, rejection);
                }
            }
            Err(cause) => {
                let rejection = Rejection::new(Reason::DecodeError, format!("{position}: {cause}"));
                visit(KeyEvent::Record(&rejection.into()))?;
                summary.add_rejected(Reason::DecodeError, path, position, cause);
            }
        }
        let findings = enricher.take_findings();
        for finding in findings {
            // Later files nearly always have the schema of the first.
            if summary.records == 0 || finding.kind == FindingKind::Member {
                visit(KeyEvent::Warning(&printable(&finding.message, 500)))?;
            }
        }
        summary.records += 1;
        if file.is_drained() {
            visit(KeyEvent::InputDrained)?;
            now_ms = time::now_ms();
        }
    }
    Ok(())
}

impl KeySummary {
    fn add_rejected(
        &mut self,
        reason: Reason,
        path: &Path,
        position: FilePosition,
        message: impl ToString,
    ) {
        let first = || RejectedRecords {
            count: 0,
            first_position: format!("{} {position}", data_files::name(path)),
            first_message: message.to_string(),
        };
        self.rejected.entry(reason).or_insert_with(first).count += 1;
    }
}
