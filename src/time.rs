//! The wall clock, and the pacing of retries and repeated warnings.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

/// Milliseconds since the Unix epoch.
pub(crate) fn now_ms() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as i64)
}

/// One reading of both clocks, shared by a batch of records.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub instant: Instant,
    pub unix_ms: i64,
}

impl Moment {
    pub(crate) fn seconds_since(self, earlier: Self) -> f64 {
        (self.instant - earlier.instant).as_secs_f64()
    }
}

/// A worker's source of time, which the simulation replaces.
pub(crate) trait Clock {
    fn now(&self) -> Moment;
}

pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Moment {
        Moment {
            instant: Instant::now(),
            unix_ms: now_ms(),
        }
    }
}

/// Delays that double up to five seconds, jittered so that instances do not retry in step.
pub(crate) struct Backoff {
    schedule: ExponentialBuilder,
    delays: ExponentialBackoff,
}

impl Default for Backoff {
    fn default() -> Self {
        Self::with_seed(fastrand::u64(..))
    }
}

impl Backoff {
    pub(crate) fn with_seed(seed: u64) -> Self {
        // The jitter can double a delay.
        let schedule = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_max_delay(Duration::from_millis(2_500))
            .without_max_times()
            .with_jitter()
            .with_jitter_seed(seed);
        let delays = schedule.build();
        Self { schedule, delays }
    }

    pub(crate) fn next_delay(&mut self) -> Duration {
        self.delays.next().expect("the schedule has no end")
    }

    pub(crate) fn reset(&mut self) {
        self.delays = self.schedule.build();
    }
}

/// Lets a repeated warning through once in ten seconds.
#[derive(Default)]
pub(crate) struct Throttle {
    last: Option<Instant>,
    suppressed: u64,
}

impl Throttle {
    const PERIOD: Duration = Duration::from_secs(10);

    /// If the warning is due, returns how many were suppressed since the last one.
    pub(crate) fn admit(&mut self, now: Instant) -> Option<u64> {
        if self.last.is_some_and(|last| now < last + Self::PERIOD) {
            self.suppressed += 1;
            return None;
        }
        self.last = Some(now);
        Some(std::mem::take(&mut self.suppressed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_grow_to_a_ceiling_and_start_over() {
        let mut backoff = Backoff::default();
        let delays: Vec<_> = (0..40).map(|_| backoff.next_delay().as_millis()).collect();
        assert!((50..=100).contains(&delays[0]));
        assert!(
            delays[6..]
                .iter()
                .all(|delay| (2_500..=5_000).contains(delay))
        );
        assert!(
            delays[7..].iter().any(|delay| *delay != delays[6]),
            "no jitter"
        );
        backoff.reset();
        assert!(backoff.next_delay().as_millis() <= 100);
    }

    #[test]
    fn a_throttled_warning_reports_how_many_it_stood_for() {
        let mut throttle = Throttle::default();
        let start = Instant::now();
        let admitted = [0, 1, 9, 10].map(|s| throttle.admit(start + Duration::from_secs(s)));
        assert_eq!(admitted, [Some(0), None, None, Some(2)]);
    }
}
