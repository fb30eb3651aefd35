//! Decompresses the blocks of a container file with apache-avro's codecs.

use apache_avro::Codec;
use apache_avro::error::Details;

use super::record::{FileError, malformed};

/// The limit on a block, compressed or not. Writers start a new block after about 64 kB.
pub(super) const MAX_BLOCK_BYTES: usize = 128 << 20;

pub(super) fn codec_named(name: &[u8]) -> Result<Codec, FileError> {
    let name = String::from_utf8_lossy(&name[..name.len().min(40)]);
    name.parse().or_else(|_| {
        malformed(format!(
            "its codec is {name:?}; null, deflate, snappy, bzip2, xz and zstandard are supported"
        ))
    })
}

pub(super) fn decompress(codec: Codec, mut block: Vec<u8>) -> Result<Vec<u8>, FileError> {
    let too_large = || {
        malformed(format!(
            "a block decompresses to more than {} MiB",
            MAX_BLOCK_BYTES >> 20
        ))
    };
    // apache-avro's limit is global, and its first use fixes it. If other code has already fixed
    // the default of 512 MiB, the check of the length still applies the lower limit.
    apache_avro::util::max_allocation_bytes(MAX_BLOCK_BYTES);
    let cause = match codec.decompress(&mut block).map_err(|e| e.into_details()) {
        Ok(()) if block.len() <= MAX_BLOCK_BYTES => return Ok(block),
        Ok(()) | Err(Details::MemoryAllocation { .. }) => return too_large(),
        Err(Details::SnappyCrc32 { .. }) => "its checksum is wrong".to_owned(),
        Err(Details::SnappyDecompress(cause)) => {
            format!("its data is corrupt or its length is impossible ({cause})")
        }
        Err(cause) => cause.to_string(),
    };
    malformed(format!("a compressed block is damaged: {cause}"))
}
