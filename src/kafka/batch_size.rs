//! What a record weighs as a batch of its own, which is what `max.message.bytes` is held against.

use lakekey_core::avro::wire::{put_long, put_sized};
use rdkafka::ClientConfig;

use super::ffi::{self, Header};

/// The fixed fields of a record batch, which are never compressed.
const BATCH_HEADER: usize = 61;
/// librdkafka packs each such piece of a batch on its own.
const LZ4_BLOCK: usize = 64 << 10;
/// A record's length, attributes, deltas and counts take no more.
const RECORD_FRAMING: usize = 23;
/// Nor do the two lengths of a header.
pub(super) const HEADER_FRAMING: usize = 10;

/// How large a batch a topic takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SizeLimit {
    pub max_message_bytes: usize,
    /// Whether the broker unpacks a batch, and holds that against the limit too.
    pub is_uncompressed: bool,
}

impl SizeLimit {
    /// Whether a record of this many bytes fits, however badly it compresses.
    #[inline]
    pub(crate) fn surely_takes(self, bytes: usize) -> bool {
        BATCH_HEADER + RECORD_FRAMING + bytes <= self.max_message_bytes
    }
}

/// A producer's compression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    None,
    Gzip,
    Lz4,
    Zstd,
    /// One whose result we cannot foresee.
    Other,
}

impl Codec {
    pub(super) fn of(producer: &ClientConfig) -> Self {
        let name = producer.get("compression.type").map(|n| n.to_lowercase());
        match name.as_deref() {
            Some("none") | None => Self::None,
            _ if producer.get("compression.level").is_some() => Self::Other,
            Some("gzip") => Self::Gzip,
            Some("lz4") => Self::Lz4,
            Some("zstd") => Self::Zstd,
            Some(_) => Self::Other,
        }
    }

    /// The size of a batch of just this record, if that is sure to be over the limit.
    pub(super) fn excess(self, record: &WireRecord, limit: SizeLimit) -> Option<usize> {
        let plain = &record.0[..];
        let packed = match self {
            _ if limit.is_uncompressed => plain.len(),
            Self::None => plain.len(),
            Self::Gzip => miniz_oxide::deflate::compress_to_vec(plain, 6).len(),
            Self::Lz4 => plain.chunks(LZ4_BLOCK).map(ffi::lz4_size).sum(),
            Self::Zstd => zstd::bulk::compress(plain, 3).ok()?.len(),
            Self::Other => return None,
        };
        // librdkafka sends a batch as it is if packing gains nothing.
        let packed = packed.min(plain.len());
        // Its own packing may do a little better, and then the broker is to judge.
        let margin = packed.min(plain.len() - packed) / 10;
        (BATCH_HEADER + packed - margin > limit.max_message_bytes).then_some(BATCH_HEADER + packed)
    }
}

/// The first record of a batch, in Kafka's format 2.
pub(super) struct WireRecord(Vec<u8>);

impl WireRecord {
    pub(super) fn new(key: Option<&[u8]>, value: Option<&[u8]>, headers: &[Header<'_>]) -> Self {
        // No attributes, and no deltas from the batch's timestamp and offset.
        let mut body = vec![0; 3];
        put_bytes(&mut body, key);
        put_bytes(&mut body, value);
        put_long(&mut body, headers.len() as i64);
        for (name, value) in headers {
            put_bytes(&mut body, Some(name));
            put_bytes(&mut body, *value);
        }
        let mut record = Vec::new();
        put_bytes(&mut record, Some(&body));
        Self(record)
    }
}

/// Kafka spells a length as Avro does.
fn put_bytes(out: &mut Vec<u8>, bytes: Option<&[u8]>) {
    match bytes {
        Some(bytes) => put_sized(out, bytes),
        None => put_long(out, -1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORESEEN: [Codec; 4] = [Codec::None, Codec::Gzip, Codec::Lz4, Codec::Zstd];

    fn excess(codec: Codec, value: &[u8], max_message_bytes: usize) -> Option<usize> {
        let limit = SizeLimit {
            max_message_bytes,
            is_uncompressed: false,
        };
        codec.excess(&WireRecord::new(None, Some(value), &[]), limit)
    }

    #[test]
    fn noise_is_judged_to_the_byte() {
        let mut noise = vec![0; 100_000];
        fastrand::Rng::with_seed(1).fill(&mut noise);
        for codec in FORESEEN {
            assert_eq!(excess(codec, &noise, 100_072), None, "{codec:?}");
            assert_eq!(excess(codec, &noise, 100_071), Some(100_072), "{codec:?}");
        }
        assert_eq!(excess(Codec::Other, &noise, 1000), None);
    }

    #[test]
    fn a_large_record_that_packs_small_fits_unless_it_is_stored_unpacked() {
        let value = b"again and ".repeat(100_000);
        let verdicts = FORESEEN.map(|codec| excess(codec, &value, 20_000));
        assert_eq!(verdicts, [Some(1_000_072), None, None, None]);
        let limit = SizeLimit {
            max_message_bytes: 20_000,
            is_uncompressed: true,
        };
        let record = WireRecord::new(None, Some(&value), &[]);
        assert_eq!(Codec::Other.excess(&record, limit), Some(1_000_072));
    }
}
