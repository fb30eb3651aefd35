//! Sizes fetches so that their decompressed records fit in memory.
//!
//! librdkafka limits only the compressed bytes of a fetch, and decompresses all of it at once. It
//! does not report the compression ratio, so this module estimates the worst case by compressing
//! samples with zstd. A running client's limits cannot change, so new limits take a new client.

use std::time::{Duration, Instant};

use rdkafka::ClientConfig;

use super::settings::{DEFAULT_MESSAGE_BYTES, KafkaSettings, Side};

const FETCH_BYTES: &str = "fetch.max.bytes";
const QUEUED_RECORDS: &str = "queued.min.messages";
const QUEUED_KBYTES: &str = "queued.max.messages.kbytes";

/// A new client costs about this many round trips, so only a longer backlog is worth one.
const FETCHES_PER_CLIENT: usize = 8;
/// After a change, larger limits wait this long. Smaller ones never wait.
const GROWTH_COOLDOWN: Duration = Duration::from_secs(10);
/// How often the backlog is counted, while larger limits would be safe.
const BACKLOG_CHECK_PERIOD: Duration = Duration::from_millis(20);
/// The most memory that one fetch may take once it is decompressed.
const MAX_DECOMPRESSED_BYTES: usize = 32 << 20;
/// The fetch size before the first sample. A broker always sends at least one batch.
const INITIAL_BYTES: usize = 16 << 10;
const MIN_BYTES: usize = 1 << 10;
/// A record's overhead beyond its value: in the client's memory, and at least on the wire.
const MEMORY_PER_RECORD: usize = 512;
const COMPRESSED_PER_RECORD: usize = 4;
/// A sample ends with the record that brings it to this much memory.
const SAMPLE_BYTES: usize = 256 << 10;
/// A value is sampled up to this length.
const MAX_SAMPLED_LENGTH: usize = 1 << 20;

/// How much one client fetches ahead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct FetchLimits {
    pub fetch_bytes: usize,
    queued_records: usize,
    queued_kbytes: usize,
}

impl FetchLimits {
    pub(super) fn apply_to(self, config: &mut ClientConfig) {
        // librdkafka wants this no higher than a fetch, and reads larger records anyway.
        let message_bytes = self.fetch_bytes.min(DEFAULT_MESSAGE_BYTES);
        for (name, number) in [
            (FETCH_BYTES, self.fetch_bytes),
            (QUEUED_RECORDS, self.queued_records),
            (QUEUED_KBYTES, self.queued_kbytes),
            ("message.max.bytes", message_bytes),
        ] {
            config.set(name, number.to_string());
        }
    }

    fn are_well_above(self, other: Self) -> bool {
        2 * self.fetch_bytes >= 3 * other.fetch_bytes
            || self.queued_records > other.queued_records
            || self.queued_kbytes > other.queued_kbytes
    }

    fn exceed(self, other: Self) -> bool {
        self.fetch_bytes > other.fetch_bytes
            || self.queued_records > other.queued_records
            || self.queued_kbytes > other.queued_kbytes
    }
}

pub(super) struct FetchSize {
    /// The fetch size that the samples allow.
    bytes: usize,
    /// The configured limits, which are never exceeded.
    ceiling: FetchLimits,
    /// The current client's limits.
    in_use: FetchLimits,
    /// The limits do not grow before this time.
    cooldown_until: Option<Instant>,
    /// Whether every sample so far has allowed a larger fetch.
    is_warming_up: bool,
    /// The memory of the records that may pass before the next sample.
    until_sample: usize,
    /// A value longer than this is unusual, and is sampled at once.
    usual_length: usize,
    sample: Vec<u8>,
    sampled_records: usize,
    last_sample: Option<SampleSizes>,
    /// The memory allowed for one fetch, and again for the queue, when pipelines share a budget.
    allowance: Option<usize>,
}

#[derive(Clone, Copy)]
struct SampleSizes {
    records: usize,
    compressed: usize,
    memory: usize,
}

impl SampleSizes {
    /// The compressed size of records that take this much memory.
    fn compressed_size(self, memory: usize) -> usize {
        (memory as u64 * self.compressed as u64 / self.memory as u64) as usize
    }
}

impl FetchSize {
    /// Sets the initial limits in `config`. Returns `None` if the user has set `fetch.max.bytes`,
    /// which turns the sizing off. `memory` is passed to [`Self::limit_memory`].
    pub(super) fn control(
        config: &mut ClientConfig,
        settings: &KafkaSettings,
        side: Side,
        memory: Option<usize>,
    ) -> Option<Self> {
        if settings.of(side).contains_key(FETCH_BYTES) {
            return None;
        }
        let number = |name| config.get(name)?.parse().ok();
        let mut size = Self::up_to(FetchLimits {
            fetch_bytes: number(FETCH_BYTES)?,
            queued_records: number(QUEUED_RECORDS)?,
            queued_kbytes: number(QUEUED_KBYTES)?,
        });
        if let Some(bytes) = memory {
            size.limit_memory(bytes);
        }
        size.in_use = size.safe_limits();
        size.in_use.apply_to(config);
        Some(size)
    }

    fn up_to(ceiling: FetchLimits) -> Self {
        Self {
            bytes: INITIAL_BYTES,
            ceiling,
            in_use: FetchLimits {
                fetch_bytes: INITIAL_BYTES,
                ..ceiling
            },
            cooldown_until: None,
            is_warming_up: true,
            until_sample: 0,
            usual_length: 0,
            sample: Vec::new(),
            sampled_records: 0,
            last_sample: None,
            allowance: None,
        }
    }

    /// Half of `bytes` goes to the queue, and half to the fetch that overfills it.
    pub(super) fn limit_memory(&mut self, bytes: usize) {
        // Round down to a power of two, so that a small change needs no new client.
        self.allowance = Some(1 << (bytes / 2).max(1).ilog2());
    }

    fn safe_limits(&self) -> FetchLimits {
        let fetch_bytes = match (self.allowance, self.last_sample) {
            (Some(allowance), Some(sample)) => self.bytes.min(sample.compressed_size(allowance)),
            _ => self.bytes,
        };
        // Half of the queue's memory is for values, and half for the records' overhead.
        let half = self.allowance.unwrap_or(usize::MAX) / 2;
        FetchLimits {
            fetch_bytes: fetch_bytes.max(MIN_BYTES),
            queued_records: (half / MEMORY_PER_RECORD).clamp(1, self.ceiling.queued_records),
            queued_kbytes: (half / 1000).clamp(1, self.ceiling.queued_kbytes),
        }
    }

    /// Returns new limits if a new client should take over now. `backlog` counts the records that
    /// are still to be fetched.
    pub(super) fn review(
        &mut self,
        now: Instant,
        backlog: impl FnOnce() -> i64,
    ) -> Option<FetchLimits> {
        let safe = self.safe_limits();
        if !self.in_use.exceed(safe) {
            let is_cooling_down = self.cooldown_until.is_some_and(|until| now < until);
            if !safe.are_well_above(self.in_use) || self.is_warming_up || is_cooling_down {
                return None;
            }
            let last_sample = self.last_sample?;
            let per_fetch = self.in_use.fetch_bytes * last_sample.records / last_sample.compressed;
            if backlog() <= (FETCHES_PER_CLIENT * per_fetch.max(1)) as i64 {
                self.cooldown_until = Some(now + BACKLOG_CHECK_PERIOD);
                return None;
            }
        }
        self.in_use = safe;
        // The margin keeps the next sample from taking yet another client.
        if safe.fetch_bytes < self.ceiling.fetch_bytes {
            self.in_use.fetch_bytes = (safe.fetch_bytes / 8 * 7).max(MIN_BYTES);
        }
        self.cooldown_until = Some(now + GROWTH_COOLDOWN);
        Some(self.in_use)
    }

    /// Observes a fetched value. Returns whether it completed a sample.
    #[inline]
    pub(super) fn observe(&mut self, value: &[u8]) -> bool {
        let memory = value.len() + MEMORY_PER_RECORD;
        if memory <= self.until_sample && value.len() <= self.usual_length {
            self.until_sample -= memory;
            return false;
        }
        self.add_to_sample(value)
    }

    #[cold]
    fn add_to_sample(&mut self, value: &[u8]) -> bool {
        self.until_sample = 0;
        self.sampled_records += 1;
        self.usual_length = self.usual_length.max(2 * value.len());
        self.sample
            .extend_from_slice(&value[..value.len().min(MAX_SAMPLED_LENGTH)]);
        let memory = self.sample.len() + self.sampled_records * MEMORY_PER_RECORD;
        if memory < SAMPLE_BYTES.min(4 * self.bytes) {
            return false;
        }
        let sample = std::mem::take(&mut self.sample);
        let records = std::mem::take(&mut self.sampled_records);
        let compressed = zstd::bulk::compress(&sample, 1).map_or(0, |compressed| compressed.len())
            + records * COMPRESSED_PER_RECORD;
        let last_sample = self.last_sample.insert(SampleSizes {
            records,
            compressed,
            memory,
        });
        let fitting = last_sample.compressed_size(MAX_DECOMPRESSED_BYTES);
        // Grow slowly after the warm-up, since highly compressible records may come again.
        let most = self.bytes * if self.is_warming_up { 8 } else { 2 };
        self.bytes = fitting.min(most).clamp(MIN_BYTES, self.ceiling.fetch_bytes);
        self.is_warming_up &= self.bytes == most && self.bytes < self.ceiling.fetch_bytes;
        if !self.is_warming_up {
            self.until_sample = MAX_DECOMPRESSED_BYTES;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CEILING: FetchLimits = FetchLimits {
        fetch_bytes: 1 << 20,
        queued_records: 8000,
        queued_kbytes: 16384,
    };

    fn read_noise(size: &mut FetchSize, length: usize, count: usize) {
        let mut random = fastrand::Rng::with_seed(1);
        let mut value = vec![0; length];
        for _ in 0..count {
            random.fill(&mut value);
            size.observe(&value);
        }
    }

    #[test]
    fn records_that_compress_badly_soon_get_the_full_size() {
        for (length, count) in [(100, 600), (5000, 70), (500_000, 2)] {
            let mut size = FetchSize::up_to(CEILING);
            read_noise(&mut size, length, count);
            assert_eq!(size.bytes, CEILING.fetch_bytes, "{length}");
        }
    }

    #[test]
    fn records_that_compress_to_nothing_keep_fetches_small() {
        for (length, most) in [(0, 300_000), (5000, 100_000), (500_000, 5000)] {
            let mut size = FetchSize::up_to(CEILING);
            let value = vec![b'x'; length];
            for _ in 0..2000 {
                size.observe(&value);
                assert!(size.bytes < most, "{length}: {}", size.bytes);
            }
        }
    }

    #[test]
    fn limits_grow_only_for_a_backlog_and_shrink_at_once() {
        let mut size = FetchSize::up_to(CEILING);
        let start = Instant::now();
        read_noise(&mut size, 300, 1000);
        assert_eq!(size.review(start, || 100), None);
        let now = start + BACKLOG_CHECK_PERIOD;
        assert_eq!(size.review(now, || 100_000), Some(CEILING));
        assert_eq!(size.review(now, || 100_000), None);

        size.limit_memory(1 << 20);
        let shared = size.review(now, || 0).unwrap();
        let queue = shared.queued_kbytes * 1000 + shared.queued_records * MEMORY_PER_RECORD;
        let fetch = shared.fetch_bytes / 300 * (300 + MEMORY_PER_RECORD);
        assert!((1 << 19..=1 << 20).contains(&(queue + fetch)), "{shared:?}");

        size.limit_memory(1 << 30);
        assert_eq!(size.review(now + GROWTH_COOLDOWN / 2, || 100_000), None);
        assert_eq!(
            size.review(now + GROWTH_COOLDOWN, || 100_000),
            Some(CEILING)
        );
        size.observe(&vec![b'x'; 500_000]);
        assert!(
            size.review(now + GROWTH_COOLDOWN, || 0)
                .unwrap()
                .fetch_bytes
                < 10_000
        );
    }

    #[test]
    fn the_first_large_record_is_noticed_and_not_soon_forgotten() {
        let mut size = FetchSize::up_to(CEILING);
        read_noise(&mut size, 300, 1000);
        assert!(size.observe(&vec![b'x'; 500_000]));
        read_noise(&mut size, 300, 50_000);
        assert!(size.bytes < 10_000, "{}", size.bytes);
        read_noise(&mut size, 300, 400_000);
        assert_eq!(size.bytes, CEILING.fetch_bytes);
    }
}
