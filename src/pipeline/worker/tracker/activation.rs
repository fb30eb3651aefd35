//! Decides whether a restored state accounts for every record that its partition has delivered, and
//! if not, which records to learn from.

use crate::error::Error;
use crate::halt::HaltCause;
use crate::kafka::Partition;
use crate::pipeline::checkpoint::StateNote;
use crate::pipeline::tracked_inputs::{TrackedInput, require_count, stop};
use crate::state::{Marker, Restored};

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Activation {
    /// What the partition's next marker starts from.
    pub marker: Marker,
    /// `None` if the state is whole. Otherwise the first record that it lacks and the input has.
    pub learn_from: Option<i64>,
}

/// Where a partition is read, and what its committed offset says of the state.
pub(super) struct Reading<'a> {
    pub partition: &'a Partition,
    pub input: TrackedInput,
    /// The offset of the next record.
    pub position: i64,
    pub note: Option<StateNote>,
}

impl Reading<'_> {
    pub(super) fn activate(&self, restored: &Restored) -> Result<Activation, Error> {
        let TrackedInput {
            generations,
            partitions,
            ..
        } = self.input;
        let note = self.input.own(self.note);
        let (mut marker, is_lost) = match restored.marker.clone() {
            Some(marker) => {
                require_count(self.partition, self.position, marker.partitions, partitions)?;
                let is_behind = note.is_some_and(|n| n.has_lapsed || marker.sequence < n.sequence);
                if note.is_some() && !is_behind && marker.is_caught_up {
                    let learn_from = None;
                    return Ok(Activation { marker, learn_from });
                }
                (marker, is_behind)
            }
            None => {
                // The seed has what earlier generations knew, up to this very record.
                let is_inherited = generations.oldest < generations.current && note.is_none();
                let until = if is_inherited { self.position } else { 0 };
                let marker = Marker {
                    since: until,
                    until,
                    partitions,
                    ..restored.first_marker.clone()
                };
                (marker, note.is_some() && !restored.has_table)
            }
        };
        let from = marker.until.max(restored.input_start).min(self.position);
        if marker.until < from {
            if is_lost {
                return Err(self.lost(marker.until, from));
            }
            marker.since = from;
        }
        marker.sequence = marker.sequence.max(note.map_or(0, |note| note.sequence));
        let learn_from = Some(from);
        Ok(Activation { marker, learn_from })
    }

    fn lost(&self, from: i64, until: i64) -> Error {
        let why = format!(
            "the state topic lacks the changes of offsets {from} to {}, which the input no longer \
             has; it was deleted or cut short, or the pipeline has run without tracking",
            until - 1
        );
        stop(self.partition, self.position, why, HaltCause::LostState)
    }
}
