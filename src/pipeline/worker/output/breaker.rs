//! Stops the run when bad records are no longer the exception, which usually means bad settings.

use std::collections::VecDeque;

use crate::config::DeadLetterConfig;

/// Watches one worker's recent records.
#[derive(Default, Clone)]
pub(crate) struct Breaker {
    max_share: Option<f64>,
    window: u64,
    max_consecutive: Option<u32>,
    seen: u64,
    /// The sequence numbers of the bad records within the window.
    recent: VecDeque<u64>,
    run: u32,
}

impl Breaker {
    pub fn new(limits: &DeadLetterConfig) -> Self {
        Self {
            max_share: limits.max_share,
            window: limits.window.into(),
            max_consecutive: Some(limits.max_consecutive),
            ..Self::default()
        }
    }

    /// Fails, naming the limit, if one more bad record would be too many.
    pub fn admit_bad(&self) -> Result<(), String> {
        let run = self.run.saturating_add(1);
        if let Some(limit) = self.max_consecutive.filter(|limit| run > *limit) {
            return Err(format!(
                "{run} bad records in a row pass max_consecutive = {limit}"
            ));
        }
        // Measured against a whole window, so that one early bad record is not 100%.
        let bad = self.recent.len() + 1;
        match self
            .max_share
            .filter(|share| bad as f64 > share * self.window as f64)
        {
            Some(share) => {
                let of = self.window.min(self.seen + 1);
                Err(format!(
                    "{bad} bad records among the last {of} pass max_share = {share}"
                ))
            }
            None => Ok(()),
        }
    }

    /// Forgets the bad records so far.
    pub fn reset(&mut self) {
        self.recent.clear();
        self.run = 0;
    }

    pub(super) fn count(&mut self, is_bad: bool) {
        self.seen += 1;
        self.run = if is_bad {
            self.run.saturating_add(1)
        } else {
            0
        };
        if is_bad && self.max_share.is_some() {
            self.recent.push_back(self.seen);
        }
        // Keeps the window that the next record will complete.
        if self
            .recent
            .front()
            .is_some_and(|oldest| oldest + self.window <= self.seen + 1)
        {
            self.recent.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The position in `pattern` at which the breaker trips, `x` being a bad record.
    fn trips(max_share: Option<f64>, max_consecutive: Option<u32>, pattern: &str) -> Option<usize> {
        let limits = DeadLetterConfig {
            topic: String::new(),
            max_share,
            window: 10,
            max_consecutive: max_consecutive.unwrap_or(u32::MAX),
        };
        let mut breaker = Breaker::new(&limits);
        pattern.chars().position(|record| {
            let trips = record == 'x' && breaker.admit_bad().is_err();
            breaker.count(record == 'x');
            trips
        })
    }

    #[test]
    fn trips_on_a_run_longer_than_the_limit() {
        assert_eq!(trips(None, Some(2), "xx.xx.xxx"), Some(8));
    }

    #[test]
    fn trips_on_a_share_within_the_window_only() {
        assert_eq!(trips(Some(0.2), None, "x....x....x....x"), None);
        assert_eq!(trips(Some(0.2), None, "x....x...x"), Some(9));
    }
}
