//! The memory for records that the workers of several pipelines share. Busy ones get the most.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A worker is busy for this long after it has sent a record.
const BUSY_FOR: Duration = Duration::from_secs(2);

pub(crate) struct Budget {
    bytes: usize,
    workers: AtomicUsize,
    busy: AtomicUsize,
}

impl Budget {
    pub(crate) fn new(bytes: usize, workers: usize) -> Arc<Self> {
        Arc::new(Self {
            bytes,
            workers: workers.into(),
            busy: 0.into(),
        })
    }

    /// Counts the workers of a pipeline that is about to start.
    pub(crate) fn add_workers(&self, count: usize) {
        self.workers.fetch_add(count, Relaxed);
    }
}

/// One worker's share of the budget.
pub(crate) struct Share {
    budget: Arc<Budget>,
    busy_until: Option<Instant>,
    /// The first records of a worker do not make it busy, since all may be starting at once.
    was_active: bool,
}

impl Share {
    pub(crate) fn new(budget: Arc<Budget>) -> Self {
        Self {
            budget,
            busy_until: None,
            was_active: false,
        }
    }

    /// The bytes that the worker may hold from now on. An idle worker gets an even share of the
    /// whole.
    pub(crate) fn update(&mut self, is_active: bool, now: Instant) -> usize {
        let was_busy = self.busy_until.is_some();
        if std::mem::replace(&mut self.was_active, is_active) && is_active {
            self.busy_until = Some(now + BUSY_FOR);
        }
        self.busy_until.take_if(|until| now > *until);
        let Budget { workers, busy, .. } = &*self.budget;
        let sharers = match (was_busy, self.busy_until.is_some()) {
            (false, true) => busy.fetch_add(1, Relaxed) + 1,
            (true, true) => busy.load(Relaxed),
            (true, false) => {
                busy.fetch_sub(1, Relaxed);
                workers.load(Relaxed)
            }
            (false, false) => workers.load(Relaxed),
        };
        self.budget.bytes / sharers.max(1)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.workers.fetch_sub(1, Relaxed);
        self.budget
            .busy
            .fetch_sub(self.busy_until.is_some().into(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_busy_share_it_evenly_and_give_it_back() {
        let budget = Budget::new(1200, 4);
        let now = Instant::now();
        let [mut first, mut second, mut third] = [(); 3].map(|()| Share::new(budget.clone()));
        assert_eq!(
            [first.update(true, now), first.update(true, now)],
            [300, 1200]
        );
        for share in [&mut second, &mut third] {
            share.update(true, now);
            share.update(true, now);
        }
        assert_eq!(first.update(true, now), 400);
        drop(third);
        assert_eq!(first.update(false, now), 600);
        assert_eq!(second.update(false, now + 2 * BUSY_FOR), 400);
        assert_eq!(first.update(true, now), 1200);
    }
}
