//! Runs the newest records of each input through the enricher.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::ControlFlow;
use std::task::Poll;

use lakekey_core::enrich::{Enricher, Message, OFFSET_ADVICE, Reason, Rejection, Rules, Verdict};
use lakekey_core::framing::Framing;
use lakekey_core::text::{counted, grouped, printable};

use super::Checklist;
use crate::config::TableConfig;
use crate::error::Error;
use crate::kafka::{Cluster, InputRecord, REQUEST_TIMEOUT, Record, Scan};
use crate::registry::Registry;
use crate::time;

/// About how many records are read of a topic, shared among the partitions that have any.
const SAMPLE: i64 = 500;
const EXAMPLES: usize = 3;

/// Where records and their schemas come from.
pub(super) struct Source<'a> {
    pub cluster: &'a Cluster,
    pub registry: &'a Registry,
    /// Names the reader, which joins no group and commits nothing.
    pub group: &'a str,
}

/// What became of a sample. Records that are dropped on purpose prove nothing, and are left out.
#[derive(Default)]
struct Tally {
    delivered: u64,
    /// Record keys and paths.
    examples: Vec<(String, String)>,
    /// With the first of each kind.
    rejected: BTreeMap<Reason, (u64, Rejection)>,
    /// How many each other unit or format would suit.
    fits: BTreeMap<String, u64>,
    /// The input partitions of each row, by its key and, unless the index is global, its path.
    homes: BTreeMap<(String, String), BTreeSet<i32>>,
    /// The partitions of records that have no Kafka key.
    unkeyed: BTreeSet<i32>,
}

impl Tally {
    fn note(&mut self, message: &Message<'_>, verdict: Verdict<'_>, is_global: bool) -> Poll<()> {
        match verdict {
            Verdict::Pending => return Poll::Pending,
            Verdict::Drop(_) => {}
            Verdict::Forward(enriched) => {
                self.delivered += 1;
                let partition = message.origin.partition;
                self.unkeyed
                    .extend(message.key.is_none().then_some(partition));
                if let Some(keys) = enriched.keys() {
                    let path = if is_global { "" } else { &keys.partition_path };
                    let row = (keys.record_key.clone(), path.to_owned());
                    self.homes.entry(row).or_default().insert(partition);
                }
                if let Some(keys) = enriched.keys().filter(|_| self.examples.len() < EXAMPLES) {
                    (self.examples).push((keys.record_key.clone(), keys.partition_path.clone()));
                }
            }
            Verdict::Reject { rejection, .. } => {
                if let Some(fits) = &rejection.fits {
                    *self.fits.entry(fits.clone()).or_default() += 1;
                }
                self.rejected
                    .entry(rejection.reason)
                    .or_insert((0, rejection))
                    .0 += 1;
            }
        }
        Poll::Ready(())
    }

    fn total(&self) -> u64 {
        self.delivered + self.rejected.values().map(|(count, _)| count).sum::<u64>()
    }

    fn is_mostly_rejected(&self) -> bool {
        2 * self.delivered < self.total()
    }

    /// Why the offsets of one row's events may not be comparable.
    fn scattering(&self) -> Option<String> {
        let scattered = self.homes.iter().find(|(_, homes)| homes.len() > 1);
        let seen = scattered.map(|((key, _), homes)| {
            format!(
                "the key {} is in the partitions {homes:?}",
                printable(key, 80)
            )
        });
        seen.or_else(|| {
            (self.unkeyed.len() > 1)
                .then(|| "records have no Kafka key, so any partition can get them".into())
        })
    }

    fn describe(&self, topic: &str) -> String {
        let (delivered, total) = (grouped(self.delivered), counted(self.total(), "record"));
        let mut text = format!("{topic}: {delivered} of the newest {total} would be delivered");
        for (key, path) in &self.examples {
            let _ = write!(
                text,
                "\n  key {}  path {}",
                printable(key, 80),
                printable(path, 120)
            );
        }
        for (reason, (count, first)) in &self.rejected {
            // What follows the semicolon is a suggestion, which has not been tried.
            let message = match (&first.fits, first.message.split_once("; ")) {
                (Some(_), Some((fault, _))) => fault,
                _ => &first.message,
            };
            let (count, message) = (grouped(*count), printable(message, 600));
            let _ = write!(text, "\n  {count} {}: {message}", reason.as_str());
        }
        text
    }
}

impl Source<'_> {
    pub(super) fn check(
        &self,
        list: &mut Checklist,
        topic: &str,
        config: &TableConfig,
        rules: &Rules,
    ) {
        // That a topic is missing has been listed already.
        if !matches!(self.cluster.partitions(topic, REQUEST_TIMEOUT), Ok(Some(_))) {
            return;
        }
        let Some(tally) = list.require("records", self.sample(topic, rules)) else {
            return;
        };
        let mut text = tally.describe(topic);
        let rival = self.other_kind_of_id(topic, config, &tally);
        if tally.total() == 0 {
            let why = format!("{topic} has no record to try, so the settings are unproved");
            list.skip("records", &why);
        } else if tally.is_mostly_rejected() {
            text.extend(self.tried_fix(topic, config, &tally));
            text.extend(rival.as_ref().map(|rival| format!("\n{rival}")));
            list.fail("records", Error::Failed(text));
        } else if tally.rejected.is_empty() {
            list.pass("records", &text);
        } else {
            list.warn("records", &text);
        }
        if let Some(rival) = rival.filter(|_| !tally.is_mostly_rejected()) {
            let advice = "with other keys; it must be the producer's apicurio.registry.use-id";
            list.warn("records", &format!("{rival}, {advice}"));
        }
        if let Some((field, why)) = rules.offset_ordering().zip(tally.scattering()) {
            let harm = format!("so {field} can let an older event win");
            list.warn(
                "ordering",
                &format!("in {topic} {why}, {harm}; {OFFSET_ADVICE}"),
            );
        }
    }

    fn sample(&self, topic: &str, rules: &Rules) -> Result<Tally, Error> {
        let mut scan = Scan::of_topics(self.cluster, &[topic.into()], self.group)?;
        scan.keep_newest(SAMPLE);
        let (mut enricher, mut tally) = (Enricher::new(rules.clone()), Tally::default());
        let (now_ms, is_global) = (time::now_ms(), rules.generator().is_global());
        let preview = |record: Record<'_>| {
            (self.registry).preview(rules, &record.message(record.origin(topic)));
        };
        let failure = scan.for_each_previewed(preview, |record| {
            let message = record.message(record.origin(topic));
            let judge = || {
                tally.note(
                    &message,
                    enricher.process(&message, self.registry, now_ms),
                    is_global,
                )
            };
            (self
                .registry
                .await_schema(REQUEST_TIMEOUT, judge)
                .map_err(Error::Failed))
            .map_or_else(ControlFlow::Break, ControlFlow::Continue)
        })?;
        failure.map_or(Ok(tally), Err)
    }

    /// Apicurio's prefix does not say what kind of id it holds, so the other kind is tried too.
    fn other_kind_of_id(&self, topic: &str, config: &TableConfig, tally: &Tally) -> Option<String> {
        let mut config = config.clone();
        let Framing::Apicurio(form) = &mut config.enrich.framing else {
            return None;
        };
        form.use_id = form.use_id.other();
        let setting = form.use_id.as_str();
        let trial = self.sample(topic, &config.rules().ok()?).ok()?;
        let (delivered, total) = (grouped(trial.delivered), grouped(trial.total()));
        (!trial.is_mostly_rejected() && trial.homes != tally.homes).then(|| {
            format!(
                "with [registry] use_id = \"{setting}\", {delivered} of {total} would be delivered"
            )
        })
    }

    /// The commonest suggestion, if with it most of the sample would be delivered.
    fn tried_fix(&self, topic: &str, config: &TableConfig, tally: &Tally) -> Option<String> {
        let (fits, _) = tally.fits.iter().max_by_key(|(_, count)| **count)?;
        let mut config = config.clone();
        let options = config.hudi.read_times_as(fits);
        let trial = self.sample(topic, &config.rules().ok()?).ok()?;
        let (delivered, total) = (grouped(trial.delivered), grouped(trial.total()));
        (!trial.is_mostly_rejected()).then(|| {
            format!("\nwith these options, here and in the writer, {delivered} of {total} would be:\n  {}", options.join("\n  "))
        })
    }
}
