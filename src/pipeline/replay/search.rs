//! Finds, before a replay, the dead letters that would undo a newer event.
//!
//! Newer events are looked for in the input, because only the input has every event's position.
//! An event counts as delivered if the pipeline has read past it and it has no unreplayed dead
//! letter. Where retention has deleted part of the input, the output is read as well.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lakekey_core::enrich::superseded::{self, Event, LogPosition, SupersededFilter};
use lakekey_core::enrich::{Enricher, Message, OutputRow, Rules, Verdict, dead_letter};

use super::selection::Selection;
use super::superseded::Superseded;
use super::unreplayed::Unreplayed;
use crate::config::PipelineConfig;
use crate::kafka::{Admin, Commits, KafkaError, Offsets, Partition, REQUEST_TIMEOUT, Scan};
use crate::pipeline::checkpoint::Checkpoint;
use crate::registry::Registry;
use crate::scan::VerdictReader;

/// One search for superseded dead letters.
pub(crate) struct Search<'a> {
    pub config: &'a PipelineConfig,
    pub rules: &'a Rules,
    pub selection: &'a Selection,
    pub registry: &'a Registry,
    pub input: &'a Admin,
    pub output: &'a Admin,
    /// The partition count that each output topic is routed over, where that is known.
    pub pinned: BTreeMap<String, u32>,
    /// The stored copies of the replay group's offsets, for those that the brokers have expired.
    pub replay_commits: Commits,
    /// The stored copies of the pipeline's own offsets.
    pub pipeline_commits: Commits,
    /// Whether a key names one row in the whole table, because it is tracked.
    pub is_across_paths: bool,
}

#[derive(Default)]
struct UnreplayedLetters {
    /// Whether each dead letter's record also went to the output, as an incomplete delete does.
    has_copy: HashMap<u64, bool>,
    /// The dead letters that the current settings would deliver, by their numbers in the filter.
    deliverable: Vec<Destination>,
}

struct Destination {
    partition: Partition,
    held_at_ms: Option<i64>,
}

/// A record that holds a row, or is a tombstone.
struct RowEvent {
    event: Event,
    is_forwarded: bool,
    has_copy: bool,
}

impl Search<'_> {
    /// `pause` stops the pipeline from delivering, and returns whether it could. To keep the pause
    /// short, it is called after most of the input is read, and only if there is a letter to send.
    pub(crate) fn run(
        &self,
        dead_letter_topic: &str,
        pause: impl FnOnce() -> Result<bool, KafkaError>,
    ) -> Result<Superseded, KafkaError> {
        let Some(mut filter) = SupersededFilter::new(self.rules) else {
            return Ok(Superseded::default());
        };
        if self.is_across_paths {
            filter = filter.across_paths();
        }
        let letters = self.read_letters(dead_letter_topic, &mut filter)?;
        if letters.deliverable.is_empty() {
            return Ok(Superseded::default());
        }
        let mut enricher = Enricher::new(self.rules.clone());
        let reader = self.reader("input");
        // The second pass can meet records that became dead letters after `letters` was read.
        let mut compare = |scan, has_new_letters: bool| {
            reader.messages(scan, |message| {
                let message = &self.as_replayed(message);
                if let Some(row) = competing_event(&reader, &mut enricher, message, &filter)? {
                    let by_letter = letters
                        .has_copy
                        .get(&filter.fingerprint(&row.event.identity))
                        .copied();
                    let by_verdict = !has_new_letters || row.is_forwarded || row.has_copy;
                    filter.add_input(&row.event, by_letter.unwrap_or(by_verdict));
                }
                Ok(())
            })
        };
        let first = self.delivered_input(true)?;
        let starts = first.starts().clone();
        let read_until = first.ends().clone();
        compare(first, false)?;
        let is_paused = pause()?;
        // What a running pipeline has not committed is delivered already, or is about to be.
        let is_exact = is_paused || !self.input.has_members(&self.config.input.group);
        let mut rest = self.delivered_input(is_exact)?;
        for (partition, end) in &read_until {
            rest.skip_to(partition, *end);
        }
        compare(rest, true)?;
        drop(letters.has_copy);
        filter.judge_by_input();
        let unproved = self.compare_output(letters.deliverable, &starts, &mut filter)?;
        let mut found = Superseded::default();
        found
            .0
            .extend(unproved.into_iter().map(|letter| (letter, None)));
        found.0.extend(
            filter
                .finish()
                .map(|(letter, winner)| (letter, Some(winner))),
        );
        Ok(found)
    }

    /// The dead letters that the replay will read.
    pub(super) fn letters(&self, topic: &str) -> Result<(Unreplayed<'_>, Scan), KafkaError> {
        let input = &self.config.input;
        let group = dead_letter::replay_group(&input.group);
        let mut scan = Scan::of_topics(self.output, &[topic.into()], &group)?;
        let unreplayed = Unreplayed::narrow(&mut scan, &input.topics, self.replay_commits.clone())?;
        Ok((unreplayed, scan))
    }

    /// An edit applies to the letter's record in the input too, so that the two are still one event.
    fn as_replayed<'m>(&'m self, message: &Message<'m>) -> Message<'m> {
        self.rules
            .settings()
            .normalized(&self.selection.edited(message))
    }

    fn read_letters(
        &self,
        topic: &str,
        filter: &mut SupersededFilter,
    ) -> Result<UnreplayedLetters, KafkaError> {
        let mut letters = UnreplayedLetters::default();
        let (unreplayed, scan) = self.letters(topic)?;
        let mut enricher = Enricher::new(self.rules.clone());
        let mut counts = self.pinned.clone();
        let mut shared = BTreeMap::new();
        let reader = self.reader("dead letters");
        unreplayed.for_each(scan, &reader, |letter, message| {
            let held_at_ms = letter.held_at_ms.or(message.timestamp_ms);
            // The timestamp says when the dead letter was written, not when its record was.
            let is_withheld = self.selection.withheld(message).is_some();
            let message = Message {
                timestamp_ms: None,
                ..self.as_replayed(message)
            };
            let mut partition = None;
            let row = row_event(&reader, &mut enricher, &message, |verdict| {
                partition = verdict
                    .output()
                    .map(|row| self.partition_of(row, &message, &mut counts));
                true
            })?;
            let had_copy = letter.is_incomplete_delete();
            let has_copy = had_copy && row.as_ref().is_some_and(|row| row.has_copy);
            let fingerprint = filter.fingerprint(&superseded::identity(&message));
            letters.has_copy.insert(fingerprint, has_copy);
            let row =
                row.filter(|row| !is_withheld && (row.is_forwarded || (row.has_copy && !had_copy)));
            if let Some((row, partition)) = row.zip(partition.transpose()?)
                && filter.add_letter(&row.event)
            {
                // The letters of a partition share its name.
                let partition = shared
                    .entry(partition)
                    .or_insert_with_key(Partition::clone)
                    .clone();
                letters.deliverable.push(Destination {
                    partition,
                    held_at_ms,
                });
            }
            Ok(())
        })?;
        Ok(letters)
    }

    /// A scan of the input, which ends at the group's offsets if `is_exact`.
    fn delivered_input(&self, is_exact: bool) -> Result<Scan, KafkaError> {
        let input = &self.config.input;
        let mut scan = self.scan(self.input, &input.topics, &input.group)?;
        let mut commits = self.pipeline_commits.clone();
        commits.extend(scan.committed()?);
        if !is_exact {
            return Ok(scan);
        }
        for (partition, commit) in &commits {
            let last_finished = Checkpoint::read(commit)?.finished_ahead.pop();
            scan.stop_at(
                partition,
                last_finished.map_or(commit.offset, |last| last + 1),
            );
        }
        Ok(scan)
    }

    /// Compares the output with the dead letters whose records have expired from the input.
    /// Returns the letters whose later events may have expired from the output too.
    fn compare_output(
        &self,
        destinations: Vec<Destination>,
        input_starts: &Offsets,
        filter: &mut SupersededFilter,
    ) -> Result<Vec<LogPosition>, KafkaError> {
        // If the log begins right after a letter, all that followed the letter is still there.
        let has_gap = |(_, position): &(usize, LogPosition)| {
            let start = input_starts.get(&Partition::new(&position.topic, position.partition));
            start != Some(&(position.offset + 1))
        };
        let orphans = Vec::from_iter(filter.expired_letters().filter(has_gap));
        if orphans.is_empty() {
            return Ok(Vec::new());
        }
        tracing::warn!(
            "the input no longer holds all that followed {} of the letters, so these are held \
             against the output",
            orphans.len()
        );
        let topics = orphans
            .iter()
            .map(|(index, _)| destinations[*index].partition.topic.to_string());
        let group = dead_letter::replay_group(&self.config.input.group);
        let scan = self.scan(self.output, &BTreeSet::from_iter(topics), &group)?;
        let starts = scan.starts().clone();
        let mut oldest_ms = HashMap::new();
        let mut enricher = Enricher::new(self.rules.for_output());
        let reader = self.reader("output");
        reader.messages(scan, |message| {
            let message = &self.rules.settings().normalized(message);
            let partition = Partition::new(message.origin.topic, message.origin.partition);
            oldest_ms.entry(partition).or_insert(message.timestamp_ms);
            if let Some(row) = competing_event(&reader, &mut enricher, message, filter)? {
                filter.add_contender(&row.event);
            }
            Ok(())
        })?;
        filter.judge_by_output(|index| {
            orphans
                .binary_search_by_key(&index, |(own, _)| *own)
                .is_ok()
        });
        let is_unproved = |(index, _): &(usize, LogPosition)| {
            let Destination {
                partition,
                held_at_ms,
            } = &destinations[*index];
            let reaches_back = oldest_ms.get(partition).is_some_and(|ms| ms <= held_at_ms);
            starts.get(partition).is_some_and(|start| *start > 0) && !reaches_back
        };
        Ok(orphans
            .into_iter()
            .filter(is_unproved)
            .map(|(_, position)| position)
            .collect())
    }

    /// A scan of those of `topics` that exist.
    fn scan<'t>(
        &self,
        admin: &Admin,
        topics: impl IntoIterator<Item = &'t String>,
        group: &str,
    ) -> Result<Scan, KafkaError> {
        let mut partitions = Vec::new();
        for topic in topics {
            let count = admin.partitions(topic, REQUEST_TIMEOUT)?;
            partitions.extend(Partition::all(topic, count.unwrap_or(0)));
        }
        Scan::of_partitions(admin, &partitions, group)
    }

    pub(super) fn reader(&self, what: &str) -> VerdictReader<'_> {
        VerdictReader {
            rules: self.rules,
            registry: self.registry,
            task: format!("looking for superseded letters in the {what}"),
        }
    }

    /// The output partition that every event of the row goes to.
    fn partition_of(
        &self,
        row: OutputRow<'_>,
        message: &Message<'_>,
        counts: &mut BTreeMap<String, u32>,
    ) -> Result<Partition, KafkaError> {
        let named = row
            .keys()
            .and_then(|keys| self.rules.template_topic(&keys.partition_path));
        let topic = named.unwrap_or_else(|| self.config.output.topic.clone());
        if !counts.contains_key(&topic) {
            let count = self.output.partitions(&topic, REQUEST_TIMEOUT)?;
            counts.insert(topic.clone(), count.unwrap_or(1));
        }
        let address = row.address(message.origin.partition);
        let number = self.rules.router().partition(address, counts[&topic]);
        Ok(Partition::new(&topic, number as i32))
    }
}

/// The message's event, if it may be for the same row as one of the dead letters.
fn competing_event(
    reader: &VerdictReader<'_>,
    enricher: &mut Enricher,
    message: &Message<'_>,
    filter: &SupersededFilter,
) -> Result<Option<RowEvent>, KafkaError> {
    row_event(reader, enricher, message, |verdict| {
        filter.concerns(message, verdict.hudi_answer().and_then(Result::ok))
    })
}

/// The message's event, if it has keys or is a tombstone, and `is_wanted` accepts its verdict.
fn row_event(
    reader: &VerdictReader<'_>,
    enricher: &mut Enricher,
    message: &Message<'_>,
    mut is_wanted: impl FnMut(&Verdict<'_>) -> bool,
) -> Result<Option<RowEvent>, KafkaError> {
    let mut row = reader.verdict(enricher, message, |verdict| {
        let keys = verdict.hudi_answer().and_then(Result::ok);
        let is_event = keys.is_some() || message.value.is_none();
        if !is_event || !is_wanted(verdict) {
            return None;
        }
        let is_delete = verdict.output().is_some_and(OutputRow::is_delete);
        let is_forwarded = verdict.forwarded().is_some();
        Some(RowEvent {
            event: Event::new(message, keys, is_delete),
            is_forwarded,
            has_copy: !is_forwarded && verdict.output().is_some(),
        })
    })?;
    if let Some(row) = &mut row {
        row.event.version = enricher.version(message).unwrap_or_default();
    }
    Ok(row)
}
