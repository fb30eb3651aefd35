//! What the pipelines of one process share.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::error::Error;
use crate::kafka::{self, Admin, Side};
use crate::pipeline::worker::budget::{Budget, Share};
use crate::registry::{self, Registry};
use crate::state::StateFolder;

pub(crate) struct SharedClients {
    pub runtime: Handle,
    /// `None` where a pipeline has the process to itself.
    budget: Option<Arc<Budget>>,
    registries: Mutex<Vec<(registry::RegistrySettings, Registry)>>,
    admins: Mutex<Vec<Weak<Admin>>>,
    state_folders: Mutex<Vec<Arc<StateFolder>>>,
}

impl SharedClients {
    pub(crate) fn new(runtime: &Handle) -> Self {
        Self {
            runtime: runtime.clone(),
            budget: None,
            registries: Mutex::default(),
            admins: Mutex::default(),
            state_folders: Mutex::default(),
        }
    }

    /// Makes the workers of all pipelines share a budget of `bytes` for their records.
    pub(crate) fn with_budget(self, bytes: usize) -> Self {
        Self {
            budget: Some(Budget::new(bytes, 0)),
            ..self
        }
    }

    pub(crate) fn expect_workers(&self, count: usize) {
        self.budget
            .iter()
            .for_each(|budget| budget.add_workers(count));
    }

    /// How often to poll the brokers for changed topics. Several pipelines poll less often, to keep
    /// an idle process cheap.
    pub(crate) fn poll_period(&self) -> Duration {
        Duration::from_secs(if self.budget.is_some() { 5 } else { 2 })
    }

    pub(crate) fn share(&self) -> Option<Share> {
        self.budget.clone().map(Share::new)
    }

    /// Pipelines with the same settings have one cache of schemas.
    pub(crate) fn registry(
        &self,
        settings: &registry::RegistrySettings,
    ) -> Result<Registry, Error> {
        let mut known = self.registries.lock();
        if let Some((_, registry)) = known.iter().find(|(other, _)| other == settings) {
            return Ok(registry.for_another_pipeline());
        }
        let registry = Registry::new(settings, self.runtime.clone()).map_err(Error::Usage)?;
        known.push((settings.clone(), registry.for_another_pipeline()));
        Ok(registry)
    }

    /// Pipelines with the same folder have one database, and so one cache.
    pub(crate) fn state_folder(&self, dir: &Path) -> Arc<StateFolder> {
        let mut known = self.state_folders.lock();
        if let Some(folder) = known.iter().find(|folder| folder.dir() == dir) {
            return folder.clone();
        }
        known.push_mut(Arc::new(StateFolder::new(dir))).clone()
    }

    /// Pipelines with the same Kafka settings share one admin client.
    pub(crate) fn admin(
        &self,
        settings: &kafka::KafkaSettings,
        side: Side,
    ) -> Result<Arc<Admin>, Error> {
        let mut known = self.admins.lock();
        let mut open = known.iter().filter_map(Weak::upgrade);
        if let Some(admin) = open.find(|c| c.side() == side && c.settings() == settings) {
            return Ok(admin);
        }
        let admin = Arc::new(Admin::connect(settings, side, &self.runtime)?);
        known.push(Arc::downgrade(&admin));
        Ok(admin)
    }
}
