//! Keeps a flood of unknown schema ids from becoming a flood of requests.
//!
//! Only a request that fails is charged, so any number of real schemas is fetched at full speed.

use std::time::{Duration, Instant};

/// The allowance: this many failures at once, and one more for each interval.
const BURST: u32 = 100;
const INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(super) struct RateLimit {
    /// When the allowance will be whole again.
    refilled_at: Option<Instant>,
}

impl RateLimit {
    /// How long the next request has to wait.
    pub(super) fn delay(&self, now: Instant) -> Duration {
        self.spent(now).saturating_sub(INTERVAL * BURST)
    }

    /// Whether over half of the allowance is spent, so that optional requests should be skipped.
    pub(super) fn is_strained(&self, now: Instant) -> bool {
        self.spent(now) > INTERVAL * BURST / 2
    }

    pub(super) fn charge(&mut self, now: Instant) {
        self.refilled_at = Some(now + self.spent(now) + INTERVAL);
    }

    fn spent(&self, now: Instant) -> Duration {
        self.refilled_at
            .map_or(Duration::ZERO, |at| at.saturating_duration_since(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_free_for_a_burst_then_paced_and_later_free_again() {
        let mut rate_limit = RateLimit::default();
        let start = Instant::now();
        let mut now = start;
        for number in 0..=1_100 {
            now += rate_limit.delay(now);
            assert_eq!(now == start, number <= BURST);
            rate_limit.charge(now);
        }
        assert_eq!(now - start, Duration::from_secs(5));
        assert!(rate_limit.is_strained(now));
        now += Duration::from_secs(1);
        assert!(!rate_limit.is_strained(now) && rate_limit.delay(now).is_zero());
    }
}
