//! Reads the group's offsets into the ledger, and turns the ledger's progress into commits.

use std::collections::BTreeMap;
use std::time::Duration;

use super::state::Input;
use crate::config::flow::is_same_output;
use crate::error::Error;
use crate::halt::RESUME_HINT;
use crate::kafka::{Commits, Consume, KafkaError, Partition};
use crate::pipeline::checkpoint::{Checkpoint, MAX_METADATA_BYTES};
use crate::pipeline::worker::ledger::{Position, Progress, ReaderNotes, Slot, TrackingNotes};
use crate::pipeline::worker::offset_order::Bases;
use crate::pipeline::worker::wait::CALL_WAIT;

/// librdkafka drops a request for offsets when its time is up, so a slow network needs this long.
const OFFSETS_WAIT: Duration = Duration::from_secs(2);

/// Progress on its way to the group.
#[derive(Default)]
pub(crate) struct PendingCommit {
    pub commits: Commits,
    progress: Vec<Progress>,
}

/// Why a pipeline must not use a group's offsets in `topic`.
pub(crate) fn shared_group(topic: &str, other_output: &str) -> String {
    format!(
        "the group already reads {topic} for the output {other_output}, and two outputs would each \
         get only a part of the records; give this pipeline a group of its own"
    )
}

impl<C: Consume> Input<C> {
    /// Fails for good if an offset was committed in an earlier topic of the same name, or by a
    /// pipeline with another output.
    fn checkpoints(
        &self,
        partitions: &[Partition],
        wait: Duration,
    ) -> Result<BTreeMap<Partition, Checkpoint>, KafkaError> {
        let mut checkpoints = BTreeMap::new();
        for (partition, commit) in self.consumer.committed(partitions, wait)? {
            let checkpoint = Checkpoint::read(&commit)?;
            if let Some((other, own)) = checkpoint.output.as_ref().zip(self.parts.output.as_ref())
                && checkpoint.offset > 0
                && !is_same_output(own, other)
            {
                let why = shared_group(&partition.topic, other);
                return Err(Error::Failed(format!("{why}. {RESUME_HINT}")).into());
            }
            if let Some(id) = &checkpoint.topic_id {
                self.parts.topic_ids.confirm(&partition.topic, id)?;
            }
            checkpoints.insert(partition, checkpoint);
        }
        Ok(checkpoints)
    }

    /// Where this run would start in a partition, by the group's checkpoint.
    fn start_of(&self, partition: &Partition, checkpoint: &Checkpoint) -> i64 {
        let (Some(replay), Some(replayed)) = (&self.parts.replay, &checkpoint.replayed) else {
            return checkpoint.offset;
        };
        match (replay.start(replayed), &self.parts.end_offsets) {
            // A first replay starts at the log's start, so that expired letters do not count as
            // lost.
            (0, Some(end_offsets)) => end_offsets.log_start(partition),
            (start, _) => start,
        }
    }

    /// Fetches the group's offsets for newly assigned partitions.
    pub(super) fn locate(&mut self) -> Result<(), KafkaError> {
        let (slots, partitions): (Vec<_>, Vec<_>) = self
            .ledger
            .partitions()
            .filter(|(_, state)| state.position == Position::Unknown)
            .map(|(slot, state)| (slot, state.partition.clone()))
            .unzip();
        let mut checkpoints = self.checkpoints(&partitions, OFFSETS_WAIT)?;
        for (slot, partition) in slots.into_iter().zip(&partitions) {
            let committed = checkpoints.remove(partition);
            let remembered = self
                .parts
                .unread
                .remembered
                .get(partition)
                .map(Checkpoint::read);
            let checkpoint = committed.clone().or(remembered.transpose()?);
            if let Some(replay) = &mut self.parts.replay {
                replay.locate(slot, checkpoint.clone().unwrap_or_default().into_replayed());
                self.check_room(slot)?;
            }
            let is_fresh = self.is_replay() || self.parts.unread.fresh.contains(partition);
            *self.ledger.notes(slot) = self.notes_at(partition, checkpoint.as_ref());
            match checkpoint {
                None if is_fresh => self.ledger.locate(slot, Position::LogStart, &[]),
                _ => self.resume(
                    slot,
                    partition,
                    &checkpoint.unwrap_or_default(),
                    committed.is_some(),
                ),
            }
        }
        Ok(())
    }

    fn notes_at(&self, partition: &Partition, checkpoint: Option<&Checkpoint>) -> ReaderNotes {
        let stored_base = checkpoint.map_or(0, |checkpoint| checkpoint.offset_base);
        let order = self.parts.order.as_ref();
        if let Some(order) = order.filter(|_| stored_base > 0) {
            order.follow_timestamps("another instance has raised them");
        }
        ReaderNotes {
            bases: Bases::new(
                order.map_or(0, |o| stored_base.max(o.initial_base(&partition.topic))),
            ),
            checked_until: if order.is_some() { 0 } else { i64::MAX },
            last_delete: checkpoint.and_then(|c| Some((c.offset - 1, c.deleted_key?))),
            tracking: self.tracking_notes(checkpoint),
        }
    }

    fn tracking_notes(&self, checkpoint: Option<&Checkpoint>) -> TrackingNotes {
        let mut notes = TrackingNotes::default();
        notes.note = checkpoint.and_then(|checkpoint| checkpoint.state);
        if let Some(note) = &mut notes.note {
            note.has_lapsed |= self.parts.tracked.is_none();
        }
        notes.committed_note = notes.note;
        notes
    }

    fn resume(
        &mut self,
        slot: Slot,
        partition: &Partition,
        checkpoint: &Checkpoint,
        is_committed: bool,
    ) {
        let offset = self.start_of(partition, checkpoint);
        // Without a committed offset the consumer starts at the log's start, and may need a seek.
        let position = match offset == checkpoint.offset && (is_committed || offset == 0) {
            true => Position::Expected { offset },
            false => Position::Seek { offset },
        };
        self.ledger
            .locate(slot, position, &checkpoint.finished_ahead);
        if !is_committed
            || checkpoint.topic_id != self.parts.topic_ids.get(&partition.topic)
            || checkpoint.output != self.parts.output
        {
            self.ledger.require_commit(slot);
        }
        if let Some(end_offsets) = &self.parts.end_offsets {
            end_offsets.begin_at(partition, offset);
        }
    }

    /// A replay that could not store its progress must not start.
    fn check_room(&self, slot: Slot) -> Result<(), Error> {
        if self.checkpoint(slot, i64::MAX).write().metadata.len() <= MAX_METADATA_BYTES {
            return Ok(());
        }
        Err(Error::Failed(format!(
            "the replay group cannot remember so many source topics in the {MAX_METADATA_BYTES} \
             bytes that go with an offset; share the group name among fewer topics"
        )))
    }

    fn checkpoint(&self, slot: Slot, offset: i64) -> Checkpoint {
        let state = self.ledger.state(slot);
        let replay = self.parts.replay.as_ref();
        let offset = offset.max(state.notes.tracking.learn_until);
        Checkpoint {
            offset,
            topic_id: self.parts.topic_ids.get(&state.partition.topic),
            // Another pipeline's replay would not carry these along.
            finished_ahead: replay.map_or_else(|| state.finished_ahead(), |_| Vec::new()),
            replayed: replay.map(|replay| replay.advanced_to(slot, offset)),
            output: self.parts.output.clone(),
            offset_base: state.notes.bases.before(offset),
            deleted_key: state
                .notes
                .last_delete
                .and_then(|(at, hash)| (at + 1 == offset).then_some(hash)),
            paused_for: self.paused_for,
            state: state.notes.tracking.note,
        }
    }

    /// Asks for a commit of every owned partition. Only a member of the group can commit.
    pub fn require_commits(&mut self) -> Result<(), KafkaError> {
        self.locate()?;
        let started = self
            .ledger
            .partitions()
            .filter(|(_, state)| state.finished.is_some());
        for slot in Vec::from_iter(started.map(|(slot, _)| slot)) {
            self.ledger.require_commit(slot);
        }
        Ok(())
    }

    /// Makes the commits acknowledge the pause `id`, or no pause. No record may be in flight when a
    /// pause begins.
    pub fn answer_pause(&mut self, id: Option<u32>) -> Result<(), KafkaError> {
        if id.is_some() && id != self.paused_for {
            self.require_commits()?;
        }
        self.paused_for = id;
        Ok(())
    }

    /// What is safe to commit and not yet committed.
    pub fn uncommitted(&self) -> Option<PendingCommit> {
        let progress = self.ledger.uncommitted();
        let commit = |Progress { slot, offset, .. }: &Progress| {
            let partition = self.ledger.state(*slot).partition.clone();
            (partition, self.checkpoint(*slot, *offset).write())
        };
        let commits: Commits = progress.iter().map(commit).collect();
        (!commits.is_empty()).then_some(PendingCommit { commits, progress })
    }

    pub fn mark_committed(&mut self, commit: &PendingCommit) {
        for progress in &commit.progress {
            self.ledger.mark_committed(progress);
        }
    }

    /// Whether a transaction whose commit got no answer went through. It moved all of its offsets
    /// or none. Partitions that were revoked since are ignored if possible, since their new owner
    /// may have committed.
    pub fn was_committed(&self, commit: &PendingCommit) -> Result<bool, KafkaError> {
        let partitions: Vec<_> = commit.commits.keys().cloned().collect();
        let stored = self.consumer.committed(&partitions, OFFSETS_WAIT)?;
        let kept = commit
            .progress
            .iter()
            .filter_map(|p| self.ledger.unchanged_since(p));
        let mut kept = kept.map(|state| &state.partition).peekable();
        Ok(match kept.peek() {
            Some(_) => kept.all(|partition| stored.get(partition) == commit.commits.get(partition)),
            None => stored == commit.commits,
        })
    }

    /// Whether the partition's next owner would write a record a second time, even after a commit.
    /// That happens if a write got no report, or if a finished record does not fit in the
    /// checkpoint.
    pub fn would_repeat_in(&self, slot: Slot) -> bool {
        let state = self.ledger.state(slot);
        let ahead = state.finished_ahead();
        let stored = |offset| Checkpoint::read(&self.checkpoint(slot, offset).write());
        state.has_records_in_doubt()
            || state
                .finished
                .filter(|_| !ahead.is_empty())
                .is_some_and(|offset| !stored(offset).is_ok_and(|c| c.finished_ahead == ahead))
    }

    pub fn would_repeat(&self) -> bool {
        self.ledger
            .partitions()
            .any(|(slot, _)| self.would_repeat_in(slot))
    }

    /// Whether the whole group has reached the end of a bounded run. Our own partitions must be
    /// read to their end and committed.
    pub fn has_group_finished(&self) -> Result<bool, Error> {
        let Some(end_offsets) = &self.parts.end_offsets else {
            return Ok(false);
        };
        for (_, state) in self.ledger.partitions() {
            end_offsets.close(&state.partition);
        }
        match self.checkpoints(&end_offsets.open(), CALL_WAIT) {
            Ok(checkpoints) => {
                for (partition, checkpoint) in &checkpoints {
                    end_offsets.close_at(partition, self.start_of(partition, checkpoint));
                }
            }
            Err(KafkaError::Fatal(error)) => return Err(error),
            Err(_) => {}
        }
        Ok(end_offsets.open().is_empty())
    }
}
