//! Which events the writer has not come to yet, so that their keys are not judged.

use super::event::SourceEvent;

/// What is known of one input partition.
#[derive(Debug, Clone, Default)]
pub struct InputProgress {
    /// The next offset of a writer that reads the input itself, from the table's checkpoint.
    pub checkpoint: Option<i64>,
    /// The next offset of lakekey's own group.
    pub committed: Option<i64>,
    /// The last offset whose row the table was seen to hold.
    pub written: Option<i64>,
}

pub struct WriterLag {
    pub inputs: Vec<InputProgress>,
    /// When the table's newest write began. A written event that is newer corrects it.
    pub last_write_ms: i64,
    /// The time of the input's newest event.
    pub newest_event_ms: i64,
    /// How long an event may take to reach a write, while events keep coming.
    pub allowance_ms: i64,
    /// When the source's table was last emptied. No event from before then says anything.
    pub truncated_ms: Option<i64>,
    pub now_ms: i64,
}

impl WriterLag {
    pub(super) fn note_written(&mut self, event: &SourceEvent) {
        let written = &mut self.inputs[event.input].written;
        *written = Some(event.offset).max(*written);
        if event.timestamp_ms <= self.now_ms {
            self.last_write_ms = self.last_write_ms.max(event.timestamp_ms);
        }
    }

    pub(super) fn is_pending(&self, event: &SourceEvent) -> bool {
        let input = &self.inputs[event.input];
        let is_past_written = input.written < Some(event.offset);
        let is_from = |next: i64| event.offset >= next;
        if let Some(checkpoint) = input.checkpoint {
            return is_past_written && is_from(checkpoint);
        }
        // If nothing has come since the last write, the writer has had its chance at every event.
        let is_live = self.newest_event_ms > self.last_write_ms;
        let is_recent = event.timestamp_ms > self.last_write_ms.saturating_sub(self.allowance_ms);
        (self.last_write_ms + 1..=self.now_ms).contains(&event.timestamp_ms)
            || is_past_written && (input.committed.is_some_and(is_from) || is_live && is_recent)
    }

    pub(super) fn is_truncated(&self, event: &SourceEvent) -> bool {
        Some(event.timestamp_ms) <= self.truncated_ms
    }
}
