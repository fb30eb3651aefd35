//! Predicts the Hudi table that a writer would make of a topic's events.

use std::collections::{BTreeMap, BTreeSet};

use lakekey_core::enrich::{Enricher, Verdict};
use tokio::runtime::Handle;

use crate::error::Error;
use crate::kafka::Admin;
use crate::pipeline::Pipeline;
use crate::registry::Registry;
use crate::scan::{Extent, TopicSampler};

/// The result of upserting all events of one topic.
#[derive(Default)]
pub(crate) struct PredictedTable {
    /// The record keys in each folder.
    folders: BTreeMap<String, BTreeSet<String>>,
    /// The days that hold a row with a bad timestamp.
    pub wrong_days: BTreeSet<String>,
    /// How many events make the writer throw. They are left out of the folders.
    pub fatal_events: u64,
}

/// The folders of one day, in all countries.
#[derive(Default, Clone, Copy)]
pub(crate) struct Day {
    pub folders: u64,
    pub rows: u64,
}

fn day_of(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, day)| day)
}

impl PredictedTable {
    pub(crate) fn of_topic(
        topic: &str,
        pipeline: &Pipeline,
        admin: &Admin,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let registry =
            Registry::new(&pipeline.config.registry, runtime.clone()).map_err(Error::Usage)?;
        let mut table = Self::default();
        // Hudi itself mends nothing.
        let mut unmended = pipeline.config.table.clone();
        unmended.enrich.mend.clear();
        let rules = unmended.rules()?;
        let mut enricher = Enricher::new(rules.clone());
        let sampler = TopicSampler {
            admin,
            group: "demo-report",
        };
        sampler.verdicts(
            topic,
            Extent::All,
            &registry,
            &rules,
            &mut enricher,
            |_, verdict| table.upsert(verdict),
        )?;
        Ok(table)
    }

    fn upsert(&mut self, verdict: &Verdict<'_>) {
        match verdict.hudi_answer() {
            None => {}
            Some(Err(_)) => self.fatal_events += 1,
            Some(Ok(keys)) => {
                let folder = self.folders.entry(keys.partition_path.clone()).or_default();
                folder.insert(keys.record_key.clone());
                self.wrong_days
                    .extend(keys.bad_time().map(|_| day_of(&keys.partition_path).into()));
            }
        }
    }

    pub(crate) fn days(&self) -> BTreeMap<&str, Day> {
        let mut days = BTreeMap::<_, Day>::new();
        for (path, keys) in &self.folders {
            let day = days.entry(day_of(path)).or_default();
            day.folders += 1;
            day.rows += keys.len() as u64;
        }
        days
    }
}
