//! One step of the cluster.

use std::time::Duration;

use crate::pipeline::simulation::model::world::World;

impl World {
    /// Lets the brokers and the clients' background threads make a little progress, at random.
    pub fn step(&mut self) {
        self.time += Duration::from_millis(2);
        // Idle workers move the clock quickly, and a report that is seconds late amounts to an
        // outage. A gentle run must have none, so its brokers do more work as more time passes.
        let elapsed = self.time - std::mem::replace(&mut self.stepped_at, self.time);
        let extra_rounds = if self.faults.is_gentle {
            elapsed.as_millis() / 25
        } else {
            0
        };
        if !self.are_brokers_down() {
            (0..=extra_rounds).for_each(|_| self.step_producers());
            self.step_transactions();
            self.step_group();
            self.step_restores();
        }
    }
}
