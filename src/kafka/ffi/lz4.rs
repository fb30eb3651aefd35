//! The lz4 that librdkafka is built with. Another would find other matches, and so other sizes.

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    fn LZ4_compress_default(
        source: *const c_char,
        target: *mut c_char,
        source_size: c_int,
        target_capacity: c_int,
    ) -> c_int;
}

/// How many bytes a block takes in a frame, which stores it as it is if packing gains nothing.
pub(in crate::kafka) fn lz4_size(block: &[u8]) -> usize {
    let Ok(size) = c_int::try_from(block.len()) else {
        return block.len();
    };
    let mut packed = Vec::<u8>::with_capacity(block.len());
    let (source, target) = (block.as_ptr().cast(), packed.as_mut_ptr().cast());
    // SAFETY: both buffers hold `size` bytes, and the target is only written.
    match unsafe { LZ4_compress_default(source, target, size, size) } {
        ..=0 => block.len(),
        written => written as usize,
    }
}
