//! Selects the dead letters that the next replay would read, without replaying them.

use std::collections::BTreeMap;

use lakekey_core::enrich::Message;
use lakekey_core::enrich::dead_letter::DeadLetter;

use crate::kafka::{Commits, InputRecord, KafkaError, Record, Scan};
use crate::pipeline::checkpoint::{Checkpoint, Replayed};
use crate::scan::VerdictReader;

pub(crate) struct Unreplayed<'a> {
    topics: &'a [String],
    /// By partition of the dead-letter topic.
    replayed: BTreeMap<i32, Replayed>,
}

impl<'a> Unreplayed<'a> {
    /// Moves `scan`, which must be in the replay's group, past the dead letters of `topics` that
    /// are already replayed. `remembered` supplies the offsets that the brokers have expired.
    pub(crate) fn narrow(
        scan: &mut Scan,
        topics: &'a [String],
        remembered: Commits,
    ) -> Result<Self, KafkaError> {
        let mut replayed = BTreeMap::new();
        let mut commits = remembered;
        commits.extend(scan.committed()?);
        for (partition, commit) in commits {
            let progress = Checkpoint::read(&commit)?.into_replayed();
            scan.skip_to(&partition, progress.start(topics));
            replayed.insert(partition.number, progress);
        }
        Ok(Self { topics, replayed })
    }

    /// Visits each unreplayed dead letter, with the input record that it holds.
    pub(crate) fn for_each(
        &self,
        scan: Scan,
        reader: &VerdictReader<'_>,
        mut visit: impl FnMut(&DeadLetter<'_>, &Message<'_>) -> Result<(), KafkaError>,
    ) -> Result<(), KafkaError> {
        let prefetch = |record: Record<'_>| {
            if let Some(letter) = self.letter(&record) {
                reader
                    .registry
                    .prefetch(reader.rules, &record.message(letter.origin));
            }
        };
        reader.for_each(scan, prefetch, |record| match self.letter(record) {
            Some(letter) => visit(&letter, &record.message(letter.origin)),
            None => Ok(()),
        })
    }

    /// Reads the record as a dead letter, unless it is replayed or from another pipeline's input.
    pub(crate) fn letter<'r>(&self, record: &'r Record<'_>) -> Option<DeadLetter<'r>> {
        let replayed = self.replayed.get(&record.partition());
        DeadLetter::read(record).filter(|letter| {
            letter.is_from(self.topics)
                && replayed.is_none_or(|r| r.until(letter.origin.topic) <= record.offset())
        })
    }
}
