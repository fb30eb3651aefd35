//! Calls librdkafka's own copy of lz4, since another implementation would give other sizes.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn LZ4_compress_default(
        source: *const c_char,
        target: *mut c_char,
        source_size: c_int,
        target_capacity: c_int,
    ) -> c_int;
}

/// The size of a block in an lz4 frame, which stores it uncompressed if that is smaller.
pub(crate) fn lz4_size(block: &[u8]) -> usize {
    let Ok(size) = c_int::try_from(block.len()) else {
        return block.len();
    };
    let mut compressed = Vec::<u8>::with_capacity(block.len());
    let source = block.as_ptr().cast();
    let target = compressed.as_mut_ptr().cast();
    // SAFETY: both buffers hold `size` bytes, and the target is only written.
    match unsafe { LZ4_compress_default(source, target, size, size) } {
        ..=0 => block.len(),
        written => written as usize,
    }
}
