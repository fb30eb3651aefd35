//! A topic's limit on the size of a record batch.

/// The fixed fields of a record batch, which are never compressed.
pub(crate) const BATCH_HEADER: usize = 61;
/// The most bytes that a record's length, attributes, deltas and counts can take.
const RECORD_FRAMING: usize = 23;

/// The largest batch that a topic accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SizeLimit {
    pub max_message_bytes: usize,
    /// Whether the broker stores batches decompressed, so that the limit applies to that size too.
    pub is_uncompressed: bool,
}

impl SizeLimit {
    /// Whether a record of this many bytes fits, however badly it compresses.
    #[inline]
    pub(crate) fn surely_takes(self, bytes: usize) -> bool {
        BATCH_HEADER + RECORD_FRAMING + bytes <= self.max_message_bytes
    }
}
