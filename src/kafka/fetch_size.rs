//! Sizes fetches by what they unpack to.
//!
//! librdkafka limits only the packed bytes of a fetch, and unpacks all of it at once. It does not
//! say how far the input was packed, so samples of it are packed here as tightly as Kafka can.

use rdkafka::ClientConfig;
use rdkafka::client::{Client, ClientContext};

use super::ffi;
use super::properties::{Settings, Side};

/// What one fetch may unpack to.
const UNPACKED_BYTES: usize = 32 << 20;
/// The size before anything is known. A broker sends one batch however large it is.
const FIRST_BYTES: usize = 16 << 10;
const LEAST_BYTES: usize = 1 << 10;
/// What a record takes beside its value: in the client's memory, and on the wire at the least.
const HELD_PER_RECORD: usize = 512;
const PACKED_PER_RECORD: usize = 4;
/// A sample ends with the record that brings it to this much memory.
const SAMPLE_BYTES: usize = 256 << 10;
/// How much of one value is looked at.
const LONGEST_VALUE: usize = 1 << 20;

pub(super) struct FetchSize {
    bytes: usize,
    ceiling: usize,
    /// Whether every sample so far has asked for more.
    is_warming_up: bool,
    /// The memory of the records that may pass before the next sample.
    until_sample: usize,
    /// A longer value is unlike any before it, and is sampled at once.
    usual_length: usize,
    sample: Vec<u8>,
    sampled_records: usize,
    /// What the latest sample came to.
    packing: Option<Packing>,
    /// What a fetch may unpack to, and the queue may hold, where pipelines share their memory.
    allowance: Option<usize>,
    /// The queue's length when memory is no object.
    most_queued: usize,
}

#[derive(Clone, Copy)]
struct Packing {
    records: usize,
    packed: usize,
    held: usize,
}

impl Packing {
    /// The packed size of records that take this much memory.
    fn packed_size(self, memory: usize) -> usize {
        (memory as u64 * self.packed as u64 / self.held as u64) as usize
    }
}

impl FetchSize {
    /// Takes charge of a new consumer, unless the user has set `fetch.max.bytes`.
    pub(super) fn control(
        client: &Client<impl ClientContext>,
        config: &ClientConfig,
        settings: &Settings,
        side: Side,
    ) -> Option<Self> {
        const NAME: &str = "fetch.max.bytes";
        let ceiling = config.get(NAME)?.parse().ok()?;
        let most_queued = config.get("queued.min.messages")?.parse().ok()?;
        (!settings.of(side).contains_key(NAME)).then(|| {
            ffi::set_fetch_limit(client, FIRST_BYTES);
            Self {
                most_queued,
                ..Self::up_to(ceiling)
            }
        })
    }

    fn up_to(ceiling: usize) -> Self {
        Self {
            bytes: FIRST_BYTES,
            ceiling,
            is_warming_up: true,
            until_sample: 0,
            usual_length: 0,
            sample: Vec::new(),
            sampled_records: 0,
            packing: None,
            allowance: None,
            most_queued: usize::MAX,
        }
    }

    /// Takes note of a value that the client has fetched.
    #[inline]
    pub(super) fn follow(&mut self, client: &Client<impl ClientContext>, value: &[u8]) {
        if self.observe(value) {
            self.apply(client);
        }
    }

    /// Half of `bytes` goes to the queue, and half to the fetch that overfills it.
    pub(super) fn limit_memory(&mut self, client: &Client<impl ClientContext>, bytes: usize) {
        if self.allowance.replace(bytes / 2) != self.allowance {
            self.apply(client);
        }
    }

    #[cold]
    fn apply(&self, client: &Client<impl ClientContext>) {
        let Some((allowance, packing)) = self.allowance.zip(self.packing) else {
            return ffi::set_fetch_limit(client, self.bytes);
        };
        let bytes = packing.packed_size(allowance).max(LEAST_BYTES);
        ffi::set_fetch_limit(client, self.bytes.min(bytes));
        let records = allowance / (packing.held / packing.records);
        ffi::set_queue_limit(client, records.clamp(1, self.most_queued));
    }

    /// Returns whether a sample has ended.
    #[inline]
    fn observe(&mut self, value: &[u8]) -> bool {
        let held = value.len() + HELD_PER_RECORD;
        if held <= self.until_sample && value.len() <= self.usual_length {
            self.until_sample -= held;
            return false;
        }
        self.add_to_sample(value)
    }

    #[cold]
    fn add_to_sample(&mut self, value: &[u8]) -> bool {
        (self.until_sample, self.sampled_records) = (0, self.sampled_records + 1);
        self.usual_length = self.usual_length.max(2 * value.len());
        (self.sample).extend_from_slice(&value[..value.len().min(LONGEST_VALUE)]);
        let held = self.sample.len() + self.sampled_records * HELD_PER_RECORD;
        if held < SAMPLE_BYTES.min(4 * self.bytes) {
            return false;
        }
        let (sample, records) = (
            std::mem::take(&mut self.sample),
            std::mem::take(&mut self.sampled_records),
        );
        let packed = zstd::bulk::compress(&sample, 1).map_or(0, |packed| packed.len())
            + records * PACKED_PER_RECORD;
        let packing = self.packing.insert(Packing {
            records,
            packed,
            held,
        });
        let fitting = packing.packed_size(UNPACKED_BYTES);
        // After the start it grows slowly, since the next records may pack as the earlier did.
        let most = self.bytes * if self.is_warming_up { 8 } else { 2 };
        self.bytes = fitting.min(most).clamp(LEAST_BYTES, self.ceiling);
        self.is_warming_up &= self.bytes == most && self.bytes < self.ceiling;
        if !self.is_warming_up {
            self.until_sample = UNPACKED_BYTES;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CEILING: usize = 1 << 20;

    fn read_noise(size: &mut FetchSize, length: usize, count: usize) {
        let (mut random, mut value) = (fastrand::Rng::with_seed(1), vec![0; length]);
        for _ in 0..count {
            random.fill(&mut value);
            size.observe(&value);
        }
    }

    #[test]
    fn records_that_pack_badly_soon_get_the_full_size() {
        for (length, count) in [(100, 600), (5000, 70), (500_000, 2)] {
            let mut size = FetchSize::up_to(CEILING);
            read_noise(&mut size, length, count);
            assert_eq!(size.bytes, CEILING, "{length}");
        }
    }

    #[test]
    fn records_that_pack_to_nothing_keep_fetches_small() {
        for (length, most) in [(0, 300_000), (5000, 100_000), (500_000, 5000)] {
            let (mut size, value) = (FetchSize::up_to(CEILING), vec![b'x'; length]);
            for _ in 0..2000 {
                size.observe(&value);
                assert!(size.bytes < most, "{length}: {}", size.bytes);
            }
        }
    }

    #[test]
    fn the_first_large_record_is_noticed_and_not_soon_forgotten() {
        let mut size = FetchSize::up_to(CEILING);
        read_noise(&mut size, 300, 1000);
        assert!(size.observe(&vec![b'x'; 500_000]));
        read_noise(&mut size, 300, 50_000);
        assert!(size.bytes < 10_000, "{}", size.bytes);
        read_noise(&mut size, 300, 400_000);
        assert_eq!(size.bytes, CEILING);
    }
}
