//! Keeps the offset field of keyed rows rising for every key.
//!
//! An offset orders a key's events only within one partition of one log. Once a key can have come
//! from two, each partition's offsets are raised by a base that follows its Kafka timestamps. The
//! base never falls, so the log's order still decides within a partition, and time decides between
//! partitions. Any raised value is above every plain offset.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::contract::state::{OffsetSource, OffsetSources};
use crate::kafka::KafkaError;
use crate::pipeline::tracked_inputs::CountPartitions;

/// A millisecond has room for a million offsets, and the values last until the year 2248.
const OFFSET_BITS: u32 = 20;

/// Shared by the workers of a pipeline whose table is ordered by the offset field.
pub(crate) struct OffsetOrder {
    follows_timestamps: AtomicBool,
    /// The input topics as they were at the start of the run.
    inputs: BTreeMap<String, OffsetSource>,
    count_partitions: CountPartitions,
}

impl OffsetOrder {
    pub(crate) fn new(
        inputs: BTreeMap<String, OffsetSource>,
        follows_timestamps: bool,
        count_partitions: CountPartitions,
    ) -> Self {
        Self {
            follows_timestamps: follows_timestamps.into(),
            inputs,
            count_partitions,
        }
    }

    #[inline]
    pub(crate) fn follows_timestamps(&self) -> bool {
        self.follows_timestamps.load(Ordering::Relaxed)
    }

    pub(crate) fn sources(&self) -> OffsetSources {
        OffsetSources {
            inputs: self.inputs.clone(),
            follows_timestamps: self.follows_timestamps(),
        }
    }

    pub(crate) fn follow_timestamps(&self, why: &str) {
        if !self.follows_timestamps.swap(true, Ordering::Relaxed) {
            announce(why);
        }
    }

    /// Switches to following timestamps if `topic` has gained partitions.
    pub(crate) fn check_partitions(&self, topic: &str) -> Result<(), KafkaError> {
        let known = self.inputs.get(topic).map_or(0, |input| input.partitions);
        if !self.follows_timestamps() && (self.count_partitions)(topic)? > known {
            self.follow_timestamps(&format!("{topic} has gained partitions"));
        }
        Ok(())
    }

    /// The first base in a partition of `topic`. It is above the values from any topic that this
    /// one replaced.
    pub(crate) fn initial_base(&self, topic: &str) -> i64 {
        self.inputs
            .get(topic)
            .map_or(0, |input| base_at_time(input.replaced_at_ms))
    }

    /// The base that puts a record at its timestamp. One from the future counts as written now.
    #[inline]
    pub(crate) fn base_for(&self, offset: i64, timestamp_ms: Option<i64>, now_ms: i64) -> i64 {
        match self.follows_timestamps() {
            true => base_at_time(timestamp_ms.unwrap_or(now_ms).min(now_ms)) - offset,
            false => 0,
        }
    }
}

pub(crate) fn announce(why: &str) {
    tracing::info!(
        "{why}, so from now on the keyed rows' offsets are raised to follow the Kafka timestamps"
    );
}

pub(crate) fn base_at_time(ms: i64) -> i64 {
    ms.max(0).saturating_mul(1 << OFFSET_BITS)
}

/// The base of one partition at each offset that may be read again.
#[derive(Debug, Default)]
pub(crate) struct Bases {
    first: i64,
    /// Each offset at which the base rose, with the new base.
    rises: VecDeque<(i64, i64)>,
    /// The first offset that has not been given a base.
    unseen: i64,
}

impl Bases {
    pub(crate) fn new(first: i64) -> Self {
        Self {
            first,
            ..Self::default()
        }
    }

    pub(crate) fn latest(&self) -> i64 {
        self.rises.back().map_or(self.first, |(_, base)| *base)
    }

    /// The base of a record, which is at least `wanted` unless the record has had one before.
    #[inline]
    pub(crate) fn assign(&mut self, offset: i64, wanted: i64) -> i64 {
        if offset < self.unseen {
            return self.before(offset + 1);
        }
        self.unseen = offset + 1;
        if wanted > self.latest() {
            self.rises.push_back((offset, wanted));
        }
        self.latest()
    }

    /// The base of the record just before `offset`.
    pub(crate) fn before(&self, offset: i64) -> i64 {
        let risen = self.rises.partition_point(|(at, _)| *at < offset);
        risen
            .checked_sub(1)
            .map_or(self.first, |last| self.rises[last].1)
    }

    pub(crate) fn forget_before(&mut self, offset: i64) {
        self.first = self.before(offset);
        let risen = self.rises.partition_point(|(at, _)| *at < offset);
        self.rises.drain(..risen);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_772_323_200_000;

    fn values(bases: &mut Bases, first_offset: i64, timestamps: &[i64]) -> Vec<i64> {
        let order = OffsetOrder::new(BTreeMap::new(), true, Box::new(|_| Ok(1)));
        let value = |(offset, ms): (i64, &i64)| {
            offset + bases.assign(offset, order.base_for(offset, Some(*ms), NOW))
        };
        (first_offset..).zip(timestamps).map(value).collect()
    }

    #[test]
    fn values_rise_with_the_offset_whatever_the_timestamps_do() {
        let mut random = fastrand::Rng::with_seed(1);
        let timestamps: Vec<_> = (0..1000).map(|_| NOW + random.i64(-5000..50)).collect();
        let mut bases = Bases::default();
        let first = values(&mut bases, 0, &timestamps);
        assert!(first.is_sorted_by(|a, b| a < b));

        bases.forget_before(300);
        assert_eq!(values(&mut bases, 300, &timestamps[300..]), first[300..]);
        let mut of_next_owner = Bases::new(bases.before(700));
        assert_eq!(
            values(&mut of_next_owner, 700, &timestamps[700..]),
            first[700..]
        );
    }

    #[test]
    fn a_later_event_wins_from_a_partition_with_far_lower_offsets() {
        let old_home = values(&mut Bases::default(), 9_000_000_000, &[NOW - 2; 500]);
        let new_home = values(&mut Bases::default(), 0, &[NOW - 1]);
        assert!(new_home[0] > old_home[499]);
    }
}
