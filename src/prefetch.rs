//! Prefetches memory into the CPU's cache. A record is written on one core and read on another, or
//! read long after it was written, so its first access would otherwise stall.

use prefetch_index::prefetch_index;

/// How many records ahead to prefetch.
pub(crate) const AHEAD: usize = 2;
const CACHE_LINE: usize = 64;
/// Beyond this length, the CPU's own prefetcher takes over.
const MAX_BYTES: usize = 1024;

/// Starts to load `length` bytes from `start`. It is only a hint, so the range may pass the end.
#[inline]
pub(crate) fn prefetch(bytes: &[u8], start: usize, length: usize) {
    for offset in (0..length.min(MAX_BYTES) + CACHE_LINE).step_by(CACHE_LINE) {
        prefetch_index(bytes, start + offset);
    }
}
