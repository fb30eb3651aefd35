//! Predicts whether a record, alone in a batch, exceeds its topic's `max.message.bytes`. A refusal
//! by the broker would cost the worker a recovery.

use lakekey_core::enrich::OutputRecord;
use rdkafka::ClientConfig;

use super::ffi::{self, Record};
use super::types::{BATCH_HEADER, SizeLimit};
use super::wire_record::{WireRecord, added_headers};

/// librdkafka compresses a batch in independent blocks of this size.
const LZ4_BLOCK: usize = 64 << 10;
/// The most bytes that a header's two lengths can take.
const HEADER_FRAMING: usize = 10;

/// A cheap upper bound on the bytes of the record's key, value and headers.
#[inline]
pub(super) fn upper_bound(record: &OutputRecord<'_>, source: &Record<'_>) -> usize {
    let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
    let headers = source.all_headers().chain(added_headers(record));
    let header_sizes = headers.map(|(name, value)| HEADER_FRAMING + name.len() + length(value));
    length(record.key) + length(record.value) + header_sizes.sum::<usize>()
}

/// A producer's compression.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Codec {
    None,
    Gzip,
    Lz4,
    Zstd,
    /// A codec or a level whose output size we cannot predict.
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
        let uncompressed = record.bytes();
        let compressed = match self {
            _ if limit.is_uncompressed => uncompressed.len(),
            Self::None => uncompressed.len(),
            Self::Gzip => miniz_oxide::deflate::compress_to_vec(uncompressed, 6).len(),
            Self::Lz4 => uncompressed.chunks(LZ4_BLOCK).map(ffi::lz4_size).sum(),
            Self::Zstd => zstd::bulk::compress(uncompressed, 3).ok()?.len(),
            Self::Other => return None,
        };
        // librdkafka sends a batch uncompressed if compression gains nothing.
        let compressed = compressed.min(uncompressed.len());
        // librdkafka may compress a little better, so leave close cases to the broker.
        let margin = compressed.min(uncompressed.len() - compressed) / 10;
        (BATCH_HEADER + compressed - margin > limit.max_message_bytes)
            .then_some(BATCH_HEADER + compressed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PREDICTABLE: [Codec; 4] = [Codec::None, Codec::Gzip, Codec::Lz4, Codec::Zstd];

    fn excess(codec: Codec, value: &[u8], max_message_bytes: usize) -> Option<usize> {
        let limit = SizeLimit {
            max_message_bytes,
            is_uncompressed: false,
        };
        codec.excess(&WireRecord::new(None, Some(value), &[]), limit)
    }

    #[test]
    fn the_size_of_random_bytes_is_exact() {
        let mut noise = vec![0; 100_000];
        fastrand::Rng::with_seed(1).fill(&mut noise);
        for codec in PREDICTABLE {
            assert_eq!(excess(codec, &noise, 100_072), None, "{codec:?}");
            assert_eq!(excess(codec, &noise, 100_071), Some(100_072), "{codec:?}");
        }
        assert_eq!(excess(Codec::Other, &noise, 1000), None);
    }

    #[test]
    fn a_large_record_that_compresses_well_fits_unless_it_is_stored_decompressed() {
        let value = b"again and ".repeat(100_000);
        let verdicts = PREDICTABLE.map(|codec| excess(codec, &value, 20_000));
        assert_eq!(verdicts, [Some(1_000_072), None, None, None]);
        let limit = SizeLimit {
            max_message_bytes: 20_000,
            is_uncompressed: true,
        };
        let record = WireRecord::new(None, Some(&value), &[]);
        assert_eq!(Codec::Other.excess(&record, limit), Some(1_000_072));
    }
}
