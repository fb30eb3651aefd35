//! The signal that ends a pipeline's run.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::telemetry::health::Health;

/// Shared by every thread of a pipeline. A stop cannot be withdrawn.
pub(crate) struct Stop {
    drain_timeout: Duration,
    health: Arc<Health>,
    deadline: OnceLock<Instant>,
    /// Set when a bounded run has reached its end, and not when it was interrupted.
    completed: OnceLock<()>,
    sleepers: (Mutex<()>, Condvar),
}

impl Stop {
    pub(super) fn new(drain_timeout: Duration, health: Arc<Health>) -> Self {
        Self {
            drain_timeout,
            health,
            deadline: OnceLock::new(),
            completed: OnceLock::new(),
            sleepers: Default::default(),
        }
    }

    /// Asks the workers to drain, commit and end, within `drain_timeout`.
    pub(crate) fn request(&self, now: Instant) {
        self.deadline.get_or_init(|| now + self.drain_timeout);
        self.health.stopping();
        let (lock, changed) = &self.sleepers;
        // Taking the lock keeps a thread that is about to sleep from missing the notification.
        drop(lock.lock());
        changed.notify_all();
    }

    pub(super) fn complete(&self, now: Instant) {
        self.completed.get_or_init(|| ());
        self.request(now);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.deadline.get().copied()
    }

    pub(crate) fn is_requested(&self) -> bool {
        self.deadline().is_some()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.completed.get().is_some()
    }

    /// Sleeps for `time` or until a stop is requested. Returns whether to go on.
    pub(crate) fn sleep(&self, time: Duration) -> bool {
        let (lock, changed) = &self.sleepers;
        changed.wait_while_for(&mut lock.lock(), |()| !self.is_requested(), time);
        !self.is_requested()
    }
}
