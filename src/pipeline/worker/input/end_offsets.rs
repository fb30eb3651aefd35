//! When a bounded run is over. Partitions move between workers and instances, so no one worker
//! can tell from its own assignment.

use parking_lot::Mutex;

use crate::kafka::{Offsets, Partition};

/// The end offsets that the input had at the start.
pub(crate) struct EndOffsets {
    /// Leaves out the partitions that have never held a record.
    ends: Offsets,
    log_starts: Offsets,
    progress: Mutex<RunProgress>,
    /// Why some records that the input had at the start cannot be read, if so.
    pub shortfall: Option<String>,
}

struct RunProgress {
    /// The partitions that are not yet committed at their end, each with its log's latest end.
    open: Offsets,
    /// Where this run began in each partition, as far as is known.
    starts: Offsets,
}

impl EndOffsets {
    pub fn new(log_starts: Offsets, mut ends: Offsets) -> Self {
        // A partition that retention has emptied is kept, since it may have lost unread records.
        ends.retain(|_, end| *end > 0);
        let progress = RunProgress {
            open: ends.clone(),
            starts: log_starts.clone(),
        };
        Self {
            ends,
            log_starts,
            progress: Mutex::new(progress),
            shortfall: None,
        }
    }

    /// The first offset that is not for this run.
    pub(super) fn end(&self, partition: &Partition) -> i64 {
        self.ends.get(partition).copied().unwrap_or(0)
    }

    pub(super) fn log_start(&self, partition: &Partition) -> i64 {
        self.log_starts.get(partition).copied().unwrap_or(0)
    }

    pub(super) fn begin_at(&self, partition: &Partition, offset: i64) {
        let start = offset.max(self.log_start(partition));
        self.progress.lock().starts.insert(partition.clone(), start);
    }

    /// At most how many records the run has in all.
    pub fn backlog(&self) -> u64 {
        let starts = &self.progress.lock().starts;
        starts
            .iter()
            .map(|(p, start)| (self.end(p) - start).max(0) as u64)
            .sum()
    }

    pub fn open(&self) -> Vec<Partition> {
        self.progress.lock().open.keys().cloned().collect()
    }

    /// Takes the current end offsets of the logs.
    pub fn observe(&self, ends: &Offsets) {
        for (partition, end) in &mut self.progress.lock().open {
            *end = ends.get(partition).copied().unwrap_or(*end);
        }
    }

    /// Closes a partition that one of our workers has read and committed.
    pub(super) fn close(&self, partition: &Partition) {
        self.progress.lock().open.remove(partition);
    }

    /// Closes a partition if the group's offset is at its end. An offset past the end of the log,
    /// as after a restore, means that the log has yet to be read.
    pub(super) fn close_at(&self, partition: &Partition, offset: i64) {
        let open = &mut self.progress.lock().open;
        let is_done =
            |log_end: &i64| (self.end(partition).min(*log_end)..=*log_end).contains(&offset);
        if open.get(partition).is_some_and(is_done) {
            open.remove(partition);
        }
    }
}
