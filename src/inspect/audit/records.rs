//! Audits the records of files or of the input topics.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;

use indicatif::ProgressBar;
use lakekey_core::audit::report::Report;
use lakekey_core::audit::{Audit, Options, Partitions, Position};
use lakekey_core::avro::files::FilePosition;
use lakekey_core::enrich::{Reason, Rejection, Rules};
use lakekey_core::route::Routing;
use tokio::runtime::Handle;

use crate::config::{ConfigFile, PlannedOutput, TableConfig};
use crate::contract::{Contract, ContractStore};
use crate::error::Error;
use crate::inspect::data_files::{self, DataFiles, DataPaths};
use crate::kafka::{self, Admin, REQUEST_TIMEOUT, Scan, Side};
use crate::registry::Registry;
use crate::{scan, time};

const ASSUMED_PARTITIONS: u32 = 12;

/// The settings of one audit.
pub(crate) struct RecordAudit<'a> {
    pub config: &'a ConfigFile,
    /// The most records to read.
    pub limit: Option<u64>,
    /// Another Hudi release to compare with.
    pub against: Option<&'a str>,
    /// Overrides the output topic's partition count.
    pub partitions: Option<u32>,
    /// Counts the records. It gets a length if their number is known.
    pub progress: &'a ProgressBar,
    pub runtime: &'a Handle,
}

impl<'a> RecordAudit<'a> {
    pub(crate) fn files(&self, paths: DataPaths<'_>) -> Result<Report, Error> {
        let table = data_files::table_for_files(self.config, paths, self.runtime)?;
        let rules = table.rules()?;
        let against = self.other_release(&table)?;
        let partitions = match rules.router().routing {
            // Records in files have no input partition, so their load cannot be predicted.
            Routing::InputPartition => Partitions::Assumed(1),
            _ => self.partitions_or_planned(self.partitions),
        };
        let topic = self.config.first_topic();
        let files = DataFiles::new(paths, topic.as_deref(), &rules)?;
        let mut reader = self.reader(&rules, partitions, against);
        for path in paths.files {
            reader.read_file(&files, path)?;
            if reader.stopped_at_limit {
                break;
            }
        }
        Ok(reader.finish())
    }

    /// Reads the input topics from their start.
    pub(crate) fn topics(&self) -> Result<Report, Error> {
        let table = self.config.table();
        let rules = table.rules()?;
        let against = self.other_release(table)?;
        let source = self.config.source()?;
        let group = self.config.reader_group();
        let registry =
            Registry::new(&source.registry, self.runtime.clone()).map_err(Error::Usage)?;
        let input = Admin::connect(&source.kafka, Side::Input, self.runtime)?;
        // A separate group name ensures that the audit cannot change the pipeline's offsets.
        let scan = Scan::of_topics(&input, &source.topics, &format!("{group}-audit"))?;
        let planned = self.config.planned_output();
        let count = self
            .partitions
            .or_else(|| output_partitions(&planned, &source.kafka, &group, self.runtime));
        let partitions = self.partitions_or_planned(count);
        let mut reader = self.reader(&rules, partitions, against);
        reader.read_topics(scan, &registry, &rules)?;
        Ok(reader.finish())
    }

    /// The release of `against`, with the rules that the settings give under it.
    fn other_release(&self, table: &TableConfig) -> Result<Option<(String, Rules)>, Error> {
        let Some(release) = self.against else {
            return Ok(None);
        };
        let mut table = table.clone();
        table.hudi.version = release.to_owned();
        match table.rules() {
            Ok(rules) => Ok(Some((release.to_owned(), rules))),
            Err(Error::Usage(cause)) => Err(Error::Usage(format!("--against {release}: {cause}"))),
            Err(error) => Err(Error::Conflict(format!("--against {release}: {error}"))),
        }
    }

    fn partitions_or_planned(&self, count: Option<u32>) -> Partitions {
        match count.or(self.config.planned_output().new_topic_partitions) {
            Some(count) => Partitions::Known(count),
            None => Partitions::Assumed(ASSUMED_PARTITIONS),
        }
    }

    fn reader(
        &self,
        rules: &Rules,
        partitions: Partitions,
        against: Option<(String, Rules)>,
    ) -> AuditReader<'a> {
        let options = Options {
            hudi_version: self.config.table().hudi.version.clone(),
            partitions,
            max_topics: self.config.planned_output().max_topics,
            against,
            now_ms: time::now_ms(),
        };
        AuditReader {
            audit: Audit::new(rules.clone(), options),
            limit: self.limit.unwrap_or(u64::MAX),
            stopped_at_limit: false,
            progress: self.progress,
        }
    }
}

/// The partition count that a run would route by. Failures are ignored, because the output topic
/// often does not exist yet or is hidden by ACLs.
fn output_partitions(
    planned: &PlannedOutput,
    kafka: &kafka::KafkaSettings,
    group: &str,
    runtime: &Handle,
) -> Option<u32> {
    let topic = planned.topic.as_deref().filter(|_| !planned.is_template)?;
    let output = Admin::connect(kafka, Side::Output, runtime).ok()?;
    let count = output.partitions(topic, REQUEST_TIMEOUT).ok()??;
    let pinned = || {
        let store = ContractStore::new(&output, planned.contract_topic.as_deref()?, group);
        store.read().ok()?.get::<Contract>(topic).ok()??.partitions
    };
    Some(pinned().unwrap_or(count))
}

/// Passes records to an audit, up to a limit.
struct AuditReader<'a> {
    audit: Audit,
    limit: u64,
    stopped_at_limit: bool,
    progress: &'a ProgressBar,
}

impl AuditReader<'_> {
    /// Whether the record that was just read is within the limit.
    fn wants_more(&mut self) -> bool {
        let records = self.audit.records();
        if records.is_multiple_of(1024) {
            self.progress.set_position(records);
        }
        self.stopped_at_limit = records == self.limit;
        !self.stopped_at_limit
    }

    fn read_file(&mut self, files: &DataFiles<'_>, path: &Path) -> Result<(), Error> {
        let mut file = files.open(path)?;
        let mut origin = None;
        while let Some(record) = file
            .next_record()
            .map_err(|error| data_files::failure(path, error))?
        {
            if !self.wants_more() {
                return Ok(());
            }
            let (unit, number) = match record.position {
                FilePosition::Line(number) => ("line", number),
                FilePosition::Record(number) => ("record", number),
            };
            let origin = origin.get_or_insert_with(|| {
                self.audit
                    .input(format!("{} {unit}", data_files::name(path)))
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
        Ok(())
    }

    fn read_topics(&mut self, scan: Scan, registry: &Registry, rules: &Rules) -> Result<(), Error> {
        self.progress.set_length(scan.expected().min(self.limit));
        let mut partitions: HashMap<(String, i32), Position> = HashMap::new();
        let ended = scan::for_each_message(scan, registry, rules, |message| {
            if !self.wants_more() {
                return ControlFlow::Break(Ok(()));
            }
            let origin = message.origin;
            let position = partitions
                .entry((origin.topic.to_owned(), origin.partition))
                .or_insert_with_key(|(topic, number)| self.audit.partition(topic, *number))
                .at(origin.offset as u64);
            let offer = || self.audit.message(position, message, registry);
            match scan::await_ready(registry, REQUEST_TIMEOUT, offer) {
                Ok(()) => ControlFlow::Continue(()),
                Err(outage) => ControlFlow::Break(Err(Error::Failed(outage))),
            }
        })?;
        ended.unwrap_or(Ok(()))
    }

    fn finish(self) -> Report {
        self.progress.finish_and_clear();
        self.audit.finish(self.stopped_at_limit)
    }
}
