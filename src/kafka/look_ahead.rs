//! Limits how far a reader looks ahead of a record that has to wait.

const MAX_RECORDS: usize = 10_000;
const MAX_BYTES: usize = 16 << 20;

/// Counts the records that are held for the look-ahead, and their bytes.
#[derive(Default)]
pub(super) struct LookAheadWindow {
    records: usize,
    bytes: usize,
}

impl LookAheadWindow {
    pub(super) fn add(&mut self, bytes: usize) {
        self.records += 1;
        self.bytes += bytes;
    }

    pub(super) fn remove(&mut self, bytes: usize) {
        self.records -= 1;
        self.bytes -= bytes;
    }

    pub(super) fn is_full(&self) -> bool {
        self.records >= MAX_RECORDS || self.bytes >= MAX_BYTES
    }
}
