//! The topics that the pipeline writes.

use crate::kafka::SizeLimit;

pub const DEAD_LETTERS: &str = "dlq";
pub const OUTPUT: &str = "out";
pub const OUTPUT_PARTITIONS: u32 = 2;
pub const LIMIT: SizeLimit = SizeLimit {
    max_message_bytes: 100_000,
    is_uncompressed: false,
};
