//! What the pipelines of one process share.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::runtime::Handle;

use super::budget::{Budget, Share};
use crate::error::Error;
use crate::kafka::{self, Cluster, Side};
use crate::registry::{self, Registry};

pub(crate) struct Commons {
    pub runtime: Handle,
    /// `None` where a pipeline has the process to itself.
    budget: Option<Arc<Budget>>,
    registries: Mutex<Vec<(registry::Settings, Registry)>>,
    clusters: Mutex<Vec<Weak<Cluster>>>,
}

impl Commons {
    pub(crate) fn new(runtime: &Handle) -> Self {
        Self {
            runtime: runtime.clone(),
            budget: None,
            registries: Mutex::default(),
            clusters: Mutex::default(),
        }
    }

    /// Has this many workers share so many bytes for their records.
    pub(crate) fn with_budget(self, bytes: usize, workers: usize) -> Self {
        Self {
            budget: Some(Budget::new(bytes, workers)),
            ..self
        }
    }

    /// How often to look for a change that nothing announces. Among many, idle looks add up.
    pub(super) fn look_period(&self) -> Duration {
        Duration::from_secs(if self.budget.is_some() { 5 } else { 2 })
    }

    pub(super) fn share(&self) -> Option<Share> {
        self.budget.clone().map(Share::new)
    }

    /// Pipelines with the same settings have one cache of schemas.
    pub(super) fn registry(&self, settings: &registry::Settings) -> Result<Registry, Error> {
        let mut known = (self.registries.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some((_, registry)) = known.iter().find(|(other, _)| other == settings) {
            return Ok(registry.for_another_pipeline());
        }
        let registry = Registry::new(settings, self.runtime.clone()).map_err(Error::Usage)?;
        known.push((settings.clone(), registry.for_another_pipeline()));
        Ok(registry)
    }

    /// Likewise they have one client for their questions about topics.
    pub(super) fn cluster(
        &self,
        settings: &kafka::Settings,
        side: Side,
    ) -> Result<Arc<Cluster>, Error> {
        let mut known = self.clusters.lock().unwrap_or_else(PoisonError::into_inner);
        let mut open = known.iter().filter_map(Weak::upgrade);
        if let Some(cluster) = open.find(|c| c.side() == side && c.settings() == settings) {
            return Ok(cluster);
        }
        let cluster = Arc::new(Cluster::connect(settings, side, &self.runtime)?);
        known.push(Arc::downgrade(&cluster));
        Ok(cluster)
    }
}
