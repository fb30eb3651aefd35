//! A mock restorer, which leaves each restore to the model.

use std::sync::Weak;

use parking_lot::Mutex;

use crate::pipeline::simulation::model::state::PendingRestore;
use crate::pipeline::simulation::model::world::SharedWorld;
use crate::state::{Restore, RestoreStatus, Scope};

pub struct MockRestorer {
    pub world: SharedWorld,
    pub instance: usize,
}

impl Restore for MockRestorer {
    fn start(&self, scope: Scope, ticket: Weak<Mutex<RestoreStatus>>) {
        self.world.borrow_mut().state.restores.push(PendingRestore {
            instance: self.instance,
            scope,
            ticket,
            until: None,
        });
    }
}
