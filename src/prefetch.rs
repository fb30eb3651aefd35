//! Asks the CPU for memory shortly before its use. A record is written on one core and read on
//! another, or read long after it was written, so each first touch would otherwise stall.

use prefetch_index::prefetch_index;

/// How many records before its turn one is asked for.
pub(crate) const AHEAD: usize = 2;
const CACHE_LINE: usize = 64;
/// The CPU follows a longer stretch by itself.
const MOST_BYTES: usize = 1024;

/// Starts to load `length` bytes from `start` on. Only a hint, so they may lie past the end.
#[inline]
pub(crate) fn prefetch(bytes: &[u8], start: usize, length: usize) {
    for offset in (0..length.min(MOST_BYTES) + CACHE_LINE).step_by(CACHE_LINE) {
        prefetch_index(bytes, start + offset);
    }
}
