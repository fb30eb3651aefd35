//! How far a reader looks ahead of a record that has to wait.

const MAX_RECORDS: usize = 10_000;
const MAX_BYTES: usize = 16 << 20;

/// The size of what is held.
#[derive(Default)]
pub(super) struct Window {
    records: usize,
    bytes: usize,
}

impl Window {
    pub(super) fn add(&mut self, bytes: usize) {
        (self.records, self.bytes) = (self.records + 1, self.bytes + bytes);
    }

    pub(super) fn remove(&mut self, bytes: usize) {
        (self.records, self.bytes) = (self.records - 1, self.bytes - bytes);
    }

    pub(super) fn is_full(&self) -> bool {
        self.records >= MAX_RECORDS || self.bytes >= MAX_BYTES
    }
}
