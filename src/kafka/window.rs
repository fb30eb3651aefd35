//! A bound on the records that are held because some record has to wait.

const MAX_RECORDS: usize = 10_000;
const MAX_BYTES: usize = 16 << 20;

/// The size of what is held.
#[derive(Default)]
pub(crate) struct Window {
    records: usize,
    bytes: usize,
}

impl Window {
    pub(crate) fn add(&mut self, bytes: usize) {
        (self.records, self.bytes) = (self.records + 1, self.bytes + bytes);
    }

    pub(crate) fn remove(&mut self, bytes: usize) {
        (self.records, self.bytes) = (self.records - 1, self.bytes - bytes);
    }

    pub(crate) fn records(&self) -> usize {
        self.records
    }

    pub(crate) fn is_full(&self) -> bool {
        self.records >= MAX_RECORDS || self.bytes >= MAX_BYTES
    }
}
