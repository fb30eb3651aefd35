//! Reads the input topics for a comparison with the table.

use std::ops::ControlFlow;

use indicatif::ProgressBar;
use lakekey_core::enrich::{Enricher, Message, Observed, Rules};
use tokio::runtime::Handle;

use crate::config::ConfigFile;
use crate::error::Error;
use crate::kafka::{Admin, Partition, REQUEST_TIMEOUT, Scan, Side};
use crate::registry::Registry;
use crate::{scan, time};

pub(crate) struct SourceInput {
    pub admin: Admin,
    pub registry: Registry,
    pub rules: Rules,
    pub topics: Vec<String>,
    /// Sorted. An event names its partition by an index into these.
    pub partitions: Vec<Partition>,
    /// The pipeline's group.
    pub group: String,
}

impl SourceInput {
    pub(super) fn connect(
        config: &ConfigFile,
        rules: Rules,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let source = config.source()?;
        let admin = Admin::connect(&source.kafka, Side::Input, runtime)?;
        let mut partitions = admin.partitions_of(&source.topics)?;
        partitions.sort();
        Ok(Self {
            registry: Registry::new(&source.registry, runtime.clone()).map_err(Error::Usage)?,
            topics: source.topics,
            group: config.reader_group(),
            admin,
            rules,
            partitions,
        })
    }

    /// Prepares to read all that the partitions hold now.
    pub(crate) fn scan(&self, partitions: &[Partition]) -> Result<Scan, Error> {
        // A separate group name ensures that the pipeline's offsets cannot change.
        let group = format!("{}-audit", self.group);
        Ok(Scan::of_partitions(&self.admin, partitions, &group)?)
    }

    pub(crate) fn index_of(&self, message: &Message<'_>) -> Option<usize> {
        let place = (message.origin.topic, message.origin.partition);
        let found = (self.partitions).binary_search_by(|p| (&*p.topic, p.number).cmp(&place));
        found.ok()
    }

    /// Visits each message until `visit` fails.
    pub(crate) fn messages(
        &self,
        scan: Scan,
        progress: &ProgressBar,
        mut visit: impl FnMut(&Message<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        progress.set_length(scan.expected());
        let mut count = 0u64;
        let failure = scan::for_each_message(scan, &self.registry, &self.rules, |message| {
            count += 1;
            if count.is_multiple_of(1024) {
                progress.set_position(count);
            }
            visit(message).map_or_else(ControlFlow::Break, ControlFlow::Continue)
        })?;
        failure.map_or(Ok(()), Err)
    }

    /// Waits for the message's schema, and passes what it says of its row to `take`.
    pub(crate) fn observe<T>(
        &self,
        enricher: &mut Enricher,
        message: &Message<'_>,
        mut take: impl FnMut(Observed<'_>) -> T,
    ) -> Result<T, Error> {
        let poll = || {
            let observed = enricher.observe(message, &self.registry, time::now_ms());
            observed.map(&mut take)
        };
        scan::await_ready(&self.registry, REQUEST_TIMEOUT, poll).map_err(Error::Failed)
    }
}
