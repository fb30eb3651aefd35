//! The hash of Kafka's Java partitioner. librdkafka's default, CRC32, places keys differently.

const SEED: u32 = 0x9747_b28c;
const MULTIPLIER: u32 = 0x5bd1_e995;

/// Kafka's murmur2 of `bytes`, with the sign bit cleared.
pub fn hash(bytes: &[u8]) -> u32 {
    let (words, tail) = bytes.as_chunks::<4>();
    let mut hash = SEED ^ bytes.len() as u32;
    for word in words {
        let word = u32::from_le_bytes(*word).wrapping_mul(MULTIPLIER);
        hash = hash.wrapping_mul(MULTIPLIER) ^ (word ^ word >> 24).wrapping_mul(MULTIPLIER);
    }
    if !tail.is_empty() {
        let word = tail
            .iter()
            .rfold(0, |word, byte| word << 8 | u32::from(*byte));
        hash = (hash ^ word).wrapping_mul(MULTIPLIER);
    }
    hash = (hash ^ hash >> 13).wrapping_mul(MULTIPLIER);
    (hash ^ hash >> 15) & 0x7fff_ffff
}

#[cfg(test)]
mod tests {
    use super::hash;

    #[test]
    fn places_keys_where_the_java_client_does() {
        assert_eq!(hash(b"TT0124") % 15, 10);
        assert_eq!(hash(b"fd7af248-ce5c-46a5-93d7-1c0c9005b99d") % 32, 26);
        assert_eq!(hash(b"") % 12, 9);
        assert_eq!([12, 16].map(|n| hash(b"2026/03/01") % n), [10, 6]);
    }
}
