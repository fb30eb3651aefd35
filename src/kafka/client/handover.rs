//! Changes a group member's fetch limits without a rebalance.
//!
//! A running client's limits cannot change. At first the member fetches for itself. When the limits
//! must change, the member pauses its partitions, and a client outside the group fetches them.

use std::collections::BTreeSet;
use std::mem;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError as ClientError, KafkaResult};

use super::batch::{BatchConsumer, NextFetch};
use super::membership::{self, GroupContext};
use crate::error::Error;
use crate::kafka::context::BaseContext;
use crate::kafka::partition_list::{partition_list, to_list};
use crate::kafka::types::{KafkaError, Partition, Rebalance};

/// The one or two clients behind a consumer.
pub(super) struct ConsumerClients {
    pub fetcher: BatchConsumer,
    /// The group's member, once it is a different client from `fetcher`.
    paused_member: Option<BatchConsumer>,
    /// The partitions that the worker has paused.
    paused: BTreeSet<Partition>,
    /// Threads that close earlier clients, since closing can wait for a broker.
    closing: Vec<JoinHandle<()>>,
}

impl ConsumerClients {
    pub(super) fn new(member: BatchConsumer) -> Self {
        Self {
            fetcher: member,
            paused_member: None,
            paused: BTreeSet::new(),
            closing: Vec::new(),
        }
    }

    pub(super) fn member(&self) -> &BatchConsumer {
        self.paused_member.as_ref().unwrap_or(&self.fetcher)
    }

    /// The member's context, which records the consumer's errors.
    pub(super) fn context(&self) -> &BaseContext {
        self.member().context()
    }

    /// Makes `successor` fetch from where the current fetcher has stopped. The current batch must
    /// be empty, since its messages belong to the old client.
    pub(super) fn hand_over(&mut self, mut successor: BatchConsumer) -> Result<(), Error> {
        let next = &self.fetcher.progress.next;
        successor.forward(next.keys())?;
        let starts = to_list(next.iter().map(|(p, next)| (p, next.offset)));
        successor
            .client()
            .incremental_assign(&starts)
            .and_then(|()| successor.client().pause(&partition_list(&self.paused)))
            .and_then(|()| self.fetcher.client().pause(&partition_list(next.keys())))
            .map_err(|error| self.context().explain("change the size of fetches", &error))?;
        successor.progress = mem::take(&mut self.fetcher.progress);
        let mut previous = mem::replace(&mut self.fetcher, successor);
        previous.drain();
        match self.paused_member {
            None => self.paused_member = Some(previous),
            Some(_) => self.close(previous),
        }
        Ok(())
    }

    pub(super) fn pause(&mut self, partition: &Partition) {
        // A failure only wastes fetches, since the worker ignores the partition's records.
        let _ = self.fetcher.client().pause(&partition_list([partition]));
        self.paused.insert(partition.clone());
    }

    /// Resumes those of `partitions` that are paused.
    pub(super) fn resume<'a>(
        &mut self,
        partitions: impl IntoIterator<Item = &'a Partition>,
    ) -> Result<(), KafkaError> {
        for partition in partitions {
            if self.paused.contains(partition) {
                let resumed = self.fetcher.client().resume(&partition_list([partition]));
                resumed.map_err(|error| self.context().explain("resume the input", &error))?;
                self.paused.remove(partition);
            }
        }
        Ok(())
    }

    fn close(&mut self, client: BatchConsumer) {
        self.closing.retain(|thread| !thread.is_finished());
        // If no thread can start, the client is dropped here.
        if let Ok(thread) = thread::Builder::new().spawn(|| drop(client)) {
            self.closing.push(thread);
        }
    }

    pub(super) fn serve_events(&self) -> Result<(), Error> {
        for consumer in self.paused_member.iter().chain([&self.fetcher]) {
            serve(consumer.client())
                .map_err(|why| Error::Failed(format!("the consumer failed: {why}")))?;
        }
        Ok(())
    }

    pub(super) fn next_rebalance(&self) -> Option<Rebalance> {
        self.member().client().context().next_rebalance()
    }

    pub(super) fn apply(&mut self, rebalance: &Rebalance) -> Result<(), KafkaError> {
        match rebalance {
            Rebalance::Assign(added) => {
                for consumer in self.paused_member.iter_mut().chain([&mut self.fetcher]) {
                    consumer.forward(added)?;
                }
                let next = &mut self.fetcher.progress.next;
                for partition in added {
                    next.insert(partition.clone(), NextFetch::at(Offset::Stored));
                }
            }
            Rebalance::Revoke(gone) => {
                // librdkafka would keep the pause for the partition's next assignment.
                self.resume(gone)?;
                self.fetcher.discard(|partition| gone.contains(partition));
                let next = &mut self.fetcher.progress.next;
                next.retain(|partition, _| !gone.contains(partition));
            }
        }
        membership::apply(self.member().client(), rebalance)
            .and_then(|()| self.reassign_fetcher(rebalance))
            .map_err(|error| self.context().explain("follow a rebalance", &error))
    }

    /// Repeats the member's rebalance on the client that fetches for it, if there is one.
    fn reassign_fetcher(&self, rebalance: &Rebalance) -> KafkaResult<()> {
        let Some(member) = &self.paused_member else {
            return Ok(());
        };
        let fetcher = self.fetcher.client();
        match rebalance {
            Rebalance::Assign(all) | Rebalance::Revoke(all) if all.is_empty() => Ok(()),
            Rebalance::Assign(added) => {
                member.client().pause(&partition_list(added))?;
                fetcher.incremental_assign(&partition_list(added))
            }
            Rebalance::Revoke(gone) => fetcher.incremental_unassign(&partition_list(gone)),
        }
    }
}

impl Drop for ConsumerClients {
    /// The member leaves the group when it is dropped, which hangs on any unanswered rebalance.
    fn drop(&mut self) {
        self.member().client().context().close();
        while let Some(rebalance) = self.next_rebalance() {
            let _ = self.apply(&rebalance);
        }
        if let Some(member) = self.paused_member.take() {
            self.close(member);
        }
        for thread in self.closing.drain(..) {
            let _ = thread.join();
        }
    }
}

fn serve(client: &BaseConsumer<GroupContext>) -> Result<(), String> {
    loop {
        match client.poll(Duration::ZERO) {
            None => return Ok(()),
            Some(Err(ClientError::MessageConsumptionFatal(code))) => {
                let fatal = client.client().fatal_error();
                return Err(fatal.map_or(code.to_string(), |(_, reason)| reason));
            }
            Some(Err(_)) => {}
            Some(Ok(_)) => return Err("a record arrived outside the record queue".into()),
        }
    }
}
