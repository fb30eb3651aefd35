//! A group's offsets, read and set from outside the group.

use std::convert::identity;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer as _};

use super::connection::Admin;
use crate::kafka::context::{BaseContext, REQUEST_TIMEOUT};
use crate::kafka::ffi::Client;
use crate::kafka::partition_list::{commit_list, commits_of, partition_list};
use crate::kafka::types::{Commits, KafkaError, Partition};

pub(crate) struct GroupOffsets(Client<BaseConsumer<BaseContext>>);

impl GroupOffsets {
    /// Connects so that reads wait for any open transaction that would move the offsets.
    pub(crate) fn new(admin: &Admin, group: &str) -> Result<Self, KafkaError> {
        Self::with_isolation(admin, group, "read_committed")
    }

    /// Connects so that reads return the last committed offsets at once.
    pub(crate) fn unsettled(admin: &Admin, group: &str) -> Result<Self, KafkaError> {
        Self::with_isolation(admin, group, "read_uncommitted")
    }

    fn with_isolation(admin: &Admin, group: &str, level: &str) -> Result<Self, KafkaError> {
        let settings = admin.settings();
        let side = admin.side();
        let mut config = settings.consumer(side, group, None);
        config.set("isolation.level", level);
        let client = BaseContext::connect(settings, side, &config, identity);
        client.map(Self).map_err(KafkaError::Transient)
    }

    pub(crate) fn committed(&self, partitions: &[Partition]) -> Result<Commits, KafkaError> {
        self.committed_within(partitions, REQUEST_TIMEOUT)
    }

    pub(crate) fn committed_within(
        &self,
        partitions: &[Partition],
        wait: Duration,
    ) -> Result<Commits, KafkaError> {
        self.0
            .committed_offsets(partition_list(partitions), wait)
            .and_then(commits_of)
            .map_err(|error| self.0.context().explain("read the group's offsets", &error))
    }

    /// The brokers refuse this commit while the group has members.
    pub(crate) fn commit(&self, commits: &Commits) -> Result<(), KafkaError> {
        self.0
            .commit(&commit_list(commits), CommitMode::Sync)
            .map_err(|error| self.0.context().explain("set the group's offsets", &error))
    }
}
