//! The table that the demo's events make: as Hudi files the input, and as it files the output.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::task::Poll;

use lakekey_core::enrich::{Enricher, Verdict};
use tokio::runtime::Handle;

use crate::error::Error;
use crate::kafka::{Cluster, InputRecord, REQUEST_TIMEOUT, Scan};
use crate::pipeline::Pipeline;
use crate::registry::Registry;
use crate::time;

/// What upserts of one topic's events come to.
#[derive(Default)]
pub(super) struct Table {
    /// The record keys in each folder.
    folders: BTreeMap<String, BTreeSet<String>>,
    /// The days that hold a row with a bad timestamp.
    pub wrong_days: BTreeSet<String>,
    /// The events on which the writer throws. The folders are those of all the others.
    pub fatal_events: u64,
}

/// The folders of one day, in all countries.
#[derive(Default, Clone, Copy)]
pub(super) struct Day {
    pub folders: u64,
    pub rows: u64,
}

fn day_of(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, day)| day)
}

impl Table {
    pub(super) fn of_topic(
        topic: &str,
        pipeline: &Pipeline,
        cluster: &Cluster,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let registry =
            Registry::new(&pipeline.config.registry, runtime.clone()).map_err(Error::Usage)?;
        let (mut table, mut enricher) = (Self::default(), Enricher::new(pipeline.rules.clone()));
        let outage =
            Scan::of_topics(cluster, &[topic.into()], "demo-report")?.for_each(|record| {
                let message = record.message(record.origin(topic));
                let file = || table.file(&enricher.process(&message, &registry, time::now_ms()));
                (registry.await_schema(REQUEST_TIMEOUT, file))
                    .map_or_else(ControlFlow::Break, ControlFlow::Continue)
            })?;
        outage.map_or(Ok(table), |cause| Err(Error::Failed(cause)))
    }

    fn file(&mut self, verdict: &Verdict<'_>) -> Poll<()> {
        match verdict.hudi_answer() {
            None if matches!(verdict, Verdict::Pending) => return Poll::Pending,
            None => {}
            Some(Err(_)) => self.fatal_events += 1,
            Some(Ok(keys)) => {
                let folder = self.folders.entry(keys.partition_path.clone()).or_default();
                folder.insert(keys.record_key.clone());
                (self.wrong_days)
                    .extend(keys.bad_time().map(|_| day_of(&keys.partition_path).into()));
            }
        }
        Poll::Ready(())
    }

    pub(super) fn days(&self) -> BTreeMap<&str, Day> {
        let mut days = BTreeMap::<_, Day>::new();
        for (path, keys) in &self.folders {
            let day = days.entry(day_of(path)).or_default();
            (day.folders, day.rows) = (day.folders + 1, day.rows + keys.len() as u64);
        }
        days
    }
}
