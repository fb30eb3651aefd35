//! Kafka's Java partitioner, written independently of lakekey's so that each checks the other.

pub(crate) fn partition(text: &str, partitions: u32) -> i32 {
    const M: u32 = 0x5bd1_e995;
    let (words, tail) = text.as_bytes().as_chunks::<4>();
    let mut hash = 0x9747_b28c ^ text.len() as u32;
    for word in words {
        let mixed = u32::from_le_bytes(*word).wrapping_mul(M);
        hash = hash.wrapping_mul(M) ^ (mixed ^ (mixed >> 24)).wrapping_mul(M);
    }
    if !tail.is_empty() {
        let mut word = [0; 4];
        word[..tail.len()].copy_from_slice(tail);
        hash = (hash ^ u32::from_le_bytes(word)).wrapping_mul(M);
    }
    hash = (hash ^ (hash >> 13)).wrapping_mul(M);
    (((hash ^ (hash >> 15)) & 0x7fff_ffff) % partitions) as i32
}
