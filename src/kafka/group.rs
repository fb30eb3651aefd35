//! A group's offsets, read and set from outside the group.

use std::convert::identity;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _};

use super::REQUEST_TIMEOUT;
use super::cluster::Cluster;
use super::context::Context;
use super::error::KafkaError;
use super::ffi::Client;
use super::partition::{Commits, Partition, commit_list, commits_of, partition_list};

pub(crate) struct GroupOffsets(Client<BaseConsumer<Context>>);

impl GroupOffsets {
    pub(crate) fn new(cluster: &Cluster, group: &str) -> Result<Self, KafkaError> {
        let (settings, side) = (cluster.settings(), cluster.side());
        let config = settings.consumer(side, group, None);
        let client = Context::connect(settings, side, &config, identity);
        client.map(Self).map_err(KafkaError::Transient)
    }

    pub(crate) fn committed(&self, partitions: &[Partition]) -> Result<Commits, KafkaError> {
        (self
            .0
            .committed_offsets(partition_list(partitions), REQUEST_TIMEOUT))
        .and_then(commits_of)
        .map_err(|error| self.0.context().explain("read the group's offsets", &error))
    }

    /// The brokers refuse it while the group has members.
    pub(crate) fn commit(&self, commits: &Commits) -> Result<(), KafkaError> {
        (self.0.commit(&commit_list(commits), CommitMode::Sync)).map_err(|error| {
            self.0
                .context()
                .explain("set the group's first offsets", &error)
        })
    }
}
