//! Finds, before a replay, the dead letters that would undo a newer event.
//!
//! Only the input has every event's place, so that is where their rivals are sought. An event
//! there is delivered if the enricher has passed it and no letter of it is waiting.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::task::Poll;
use std::time::{Duration, Instant};

use lakekey_core::enrich::dead_letter::{self, DeadLetter};
use lakekey_core::enrich::superseded::{Contest, Event, Place};
use lakekey_core::enrich::{Enricher, Message, Reason, Rejection, Rules, Verdict};
use lakekey_core::table::{Keys, Origin};
use lakekey_core::text::grouped;

use super::REPLAY_PATIENCE;
use super::input::Unreplayed;
use crate::config::PipelineConfig;
use crate::error::Error;
use crate::kafka::{
    Cluster, InputRecord, KafkaError, Offsets, Partition, REQUEST_TIMEOUT, Record, Scan,
};
use crate::registry::Registry;
use crate::time;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// The origin of each such letter, with the place of an event that wins over it.
#[derive(Default)]
pub(super) struct Superseded(HashMap<Place, Place>);

impl Superseded {
    pub(super) fn rejection(&self, origin: Origin<'_>) -> Option<Rejection> {
        let winner = self.0.get(&origin.into())?;
        let message = format!(
            "the event at {winner} is for the same row and wins over it; `lakekey dlq replay \
             --include-superseded` sends it even so"
        );
        Some(Rejection::new(Reason::Superseded, message))
    }

    /// In the order of their origins.
    pub(super) fn list(&self) -> Vec<[String; 2]> {
        let mut pairs: Vec<_> = self.0.iter().collect();
        pairs.sort();
        (pairs
            .into_iter()
            .map(|(letter, winner)| [letter, winner].map(Place::to_string)))
        .collect()
    }
}

/// What the search reads.
pub(super) struct Search<'a> {
    pub config: &'a PipelineConfig,
    pub rules: &'a Rules,
    pub registry: &'a Registry,
    pub input: &'a Cluster,
    pub output: &'a Cluster,
}

/// The letters that wait for a replay.
#[derive(Default)]
struct Waiting {
    /// Whether each has gone to the output as well.
    has_copy: HashMap<Place, bool>,
    /// Those that a replay would now send, each with its output topic.
    deliverable: Vec<(Place, String)>,
}

/// A record with Hudi's keys.
struct Row {
    keys: Keys,
    event: Event,
    is_forwarded: bool,
    has_copy: bool,
}

impl Search<'_> {
    pub(super) fn run(&self, dead_letter_topic: &str) -> Result<Superseded, KafkaError> {
        let Some(mut contest) = Contest::new(self.rules) else {
            return Ok(Superseded::default());
        };
        let waiting = self.enter_letters(dead_letter_topic, &mut contest)?;
        if waiting.deliverable.is_empty() {
            return Ok(Superseded::default());
        }
        let starts = self.show_input(&waiting, &mut contest)?;
        let is_gone = |place: &Place| {
            let start = starts.get(&Partition::new(&place.topic, place.partition));
            start.is_none_or(|start| *start > place.offset + 1)
        };
        let orphans = waiting
            .deliverable
            .iter()
            .filter(|(place, _)| is_gone(place));
        if let count @ 1.. = orphans.clone().count() {
            tracing::warn!(
                "the input no longer holds all that followed {count} of the letters, so these are \
                 held against the output; an event that has left both topics cannot be seen"
            );
            let topics: BTreeSet<_> = orphans.map(|(_, topic)| topic).collect();
            let group = dead_letter::replay_group(&self.config.input.group);
            let scan = self.scan(self.output, topics, &group)?;
            self.for_rows(
                scan,
                "output",
                self.rules.for_output(),
                &mut contest,
                |contest, row| {
                    contest.show_output(&row.keys, &row.event, is_gone);
                },
            )?;
        }
        Ok(Superseded(contest.finish()))
    }

    fn enter_letters(&self, topic: &str, contest: &mut Contest) -> Result<Waiting, KafkaError> {
        let (input, mut waiting) = (&self.config.input, Waiting::default());
        let group = dead_letter::replay_group(&input.group);
        let mut scan = Scan::of_topics(self.output, &[topic.into()], &group)?;
        let unreplayed = Unreplayed::narrow(&mut scan, &input.topics)?;
        let mut enricher = Enricher::new(self.rules.clone());
        let preview = |record: Record<'_>| {
            if let Some(letter) = DeadLetter::read(&record).filter(|l| unreplayed.holds(&record, l))
            {
                self.registry
                    .preview(self.rules, &record.message(letter.origin));
            }
        };
        for_each(scan, "dead letters", preview, |record| {
            let letter = DeadLetter::read(record).filter(|l| unreplayed.holds(record, l));
            let Some(letter) = letter else {
                return Ok(());
            };
            let message = Message {
                // A letter's timestamp is not its record's.
                timestamp_ms: None,
                ..record.message(letter.origin)
            };
            let row = self.row(&mut enricher, &message, |_| true)?;
            let had_copy = letter.is_incomplete_delete();
            let has_copy = had_copy && row.as_ref().is_some_and(|row| row.has_copy);
            waiting.has_copy.insert(letter.origin.into(), has_copy);
            if let Some(row) = row.filter(|row| row.is_forwarded || (row.has_copy && !had_copy)) {
                (waiting.deliverable).push((letter.origin.into(), self.output_topic(&row.keys)));
                contest.enter(&row.keys, row.event);
            }
            Ok(())
        })?;
        Ok(waiting)
    }

    /// Returns where each partition of the input starts.
    fn show_input(&self, waiting: &Waiting, contest: &mut Contest) -> Result<Offsets, KafkaError> {
        let input = &self.config.input;
        let mut scan = self.scan(self.input, &input.topics, &input.group)?;
        let (starts, committed) = (scan.starts().clone(), scan.committed()?);
        // What a running enricher has not committed is delivered already, or is about to be.
        if !scan.has_reached_end(&committed) && !self.input.has_members(&input.group) {
            (committed.iter())
                .for_each(|(partition, commit)| scan.stop_at(partition, commit.offset));
        }
        self.for_rows(
            scan,
            "input",
            self.rules.clone(),
            contest,
            |contest, row| {
                let is_delivered = waiting
                    .has_copy
                    .get(&row.event.place)
                    .is_none_or(|has| *has);
                contest.show(&row.keys, &row.event, is_delivered);
            },
        )?;
        Ok(starts)
    }

    /// A scan of those of `topics` that exist.
    fn scan<'t>(
        &self,
        cluster: &Cluster,
        topics: impl IntoIterator<Item = &'t String>,
        group: &str,
    ) -> Result<Scan, KafkaError> {
        let mut partitions = Vec::new();
        for topic in topics {
            let count = cluster.partitions(topic, REQUEST_TIMEOUT)?;
            partitions.extend(Partition::all(topic, count.unwrap_or(0)));
        }
        Scan::of_partitions(cluster, &partitions, group)
    }

    /// Visits the records that share a record key with some letter.
    fn for_rows(
        &self,
        scan: Scan,
        what: &str,
        rules: Rules,
        contest: &mut Contest,
        visit: impl Fn(&mut Contest, Row),
    ) -> Result<(), KafkaError> {
        let mut enricher = Enricher::new(rules.clone());
        let preview = |record: Record<'_>| {
            self.registry
                .preview(&rules, &record.message(record.origin(&record.topic())));
        };
        for_each(scan, what, preview, |record| {
            let topic = record.topic();
            let message = record.message(record.origin(&topic));
            if let Some(row) = self.row(&mut enricher, &message, |key| contest.concerns(key))? {
                visit(contest, row);
            }
            Ok(())
        })
    }

    fn row(
        &self,
        enricher: &mut Enricher,
        message: &Message<'_>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Row>, KafkaError> {
        let mut found = None;
        let judge = || {
            let verdict = enricher.process(message, self.registry, time::now_ms());
            if matches!(verdict, Verdict::Pending) {
                return Poll::Pending;
            }
            let keys = verdict.hudi_answer().and_then(Result::ok);
            found = keys.filter(|keys| is_wanted(&keys.record_key)).map(|keys| {
                let is_forwarded = matches!(verdict, Verdict::Forward(_));
                (
                    keys.clone(),
                    is_forwarded,
                    !is_forwarded && verdict.output().is_some(),
                )
            });
            Poll::Ready(())
        };
        (self.registry.await_schema(REPLAY_PATIENCE, judge))
            .map_err(|cause| Error::Failed(format!("gave up: {cause}")))?;
        Ok(found.map(|(keys, is_forwarded, has_copy)| Row {
            keys,
            event: Event {
                place: message.origin.into(),
                timestamp_ms: message.timestamp_ms,
                version: enricher.version(message).unwrap_or_default(),
            },
            is_forwarded,
            has_copy,
        }))
    }

    fn output_topic(&self, keys: &Keys) -> String {
        (self.rules.template_topic(&keys.partition_path))
            .unwrap_or_else(|| self.config.output.topic.clone())
    }
}

/// Logs its progress if it takes long.
fn for_each(
    scan: Scan,
    what: &str,
    preview: impl FnMut(Record<'_>),
    mut visit: impl FnMut(&Record<'_>) -> Result<(), KafkaError>,
) -> Result<(), KafkaError> {
    let (expected, mut read, mut reported_at) = (grouped(scan.expected()), 0, Instant::now());
    let failure = scan.for_each_previewed(preview, |record| {
        read += 1;
        if read % 1024 == 0 && reported_at.elapsed() > PROGRESS_INTERVAL {
            reported_at = Instant::now();
            let read = grouped(read);
            tracing::info!("looking for superseded letters: {read} of {expected} in the {what}");
        }
        visit(&record).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    })?;
    failure.map_or(Ok(()), Err)
}
