//! The transaction coordinator, and a producer's calls to it.

use std::time::Duration;

use crate::kafka::{Commits, KafkaError, TransactionError};
use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::group::Membership;
use crate::pipeline::simulation::model::oracle::Write;
use crate::pipeline::simulation::model::state::{LogEntry, StateRecord};
use crate::pipeline::simulation::model::transactions::{
    Coordinator, TRANSACTION_TIMEOUT, Transaction, TransactionClient, TransactionalId,
};
use crate::pipeline::simulation::model::world::{World, trace};

/// A commit request that has no answer for this long is sent again.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

fn refused(why: &str) -> TransactionError {
    TransactionError::Failed(KafkaError::transient(why))
}

impl World {
    fn client(&mut self, session: usize) -> &mut TransactionClient {
        self.sessions[session]
            .transactions
            .as_mut()
            .expect("the producer is transactional")
    }

    pub fn is_fenced(&self, session: usize) -> bool {
        let client = self.sessions[session].transactions.as_ref();
        client
            .is_some_and(|client| client.epoch != self.coordinator.epochs.get(&client.id).copied())
    }

    fn transaction(&mut self, session: usize) -> &mut Transaction {
        let id = self.client(session).id;
        let began = self.time;
        self.coordinator.open.entry(id).or_insert(Transaction {
            began,
            writes: Vec::new(),
            states: Vec::new(),
            offsets: None,
        })
    }

    /// A broker has taken a record. Readers see it now, or when its transaction commits.
    pub fn write(&mut self, session: usize, write: Write) {
        match self.sessions[session].transactions {
            Some(_) => self.transaction(session).writes.push(write),
            None => self.check_write(&write),
        }
    }

    /// Like [`Self::write`], and returns the record's offset in the state topic.
    pub fn write_state(&mut self, session: usize, record: StateRecord) -> i64 {
        let incarnation = self.state.incarnation;
        let log = &mut self.state.logs[record.partition as usize];
        let offset = log.len();
        log.push(LogEntry::Pending);
        match self.sessions[session].transactions {
            Some(_) => self
                .transaction(session)
                .states
                .push((record, offset, incarnation)),
            None => self.publish_state(record, offset),
        }
        offset as i64
    }

    pub fn step_transactions(&mut self) {
        let is_expired = |(_, t): &(_, &Transaction)| self.time > t.began + TRANSACTION_TIMEOUT;
        if let Some((&expired, _)) = self.coordinator.open.iter().find(is_expired) {
            trace!(self, "the transaction of {expired:?} expires");
            self.coordinator.fence(|id| id == expired);
        }
        // A delayed commit request ends whichever transaction is open when it arrives.
        let Coordinator {
            epochs,
            open,
            delayed_commits,
            ..
        } = &mut self.coordinator;
        delayed_commits.retain(|(id, epoch)| epochs[id] == *epoch);
        if let Some(index) = delayed_commits
            .iter()
            .position(|(id, _)| open.contains_key(id))
            && self.random.u32(..10) == 0
        {
            let (id, _) = delayed_commits.remove(index);
            self.complete(id);
        }
    }

    fn complete(&mut self, id: TransactionalId) {
        if let Some(transaction) = self.coordinator.open.remove(&id) {
            trace!(self, "the transaction of {id:?} commits");
            transaction
                .writes
                .iter()
                .for_each(|write| self.check_write(write));
            for (record, offset, incarnation) in transaction.states {
                if incarnation == self.state.incarnation {
                    self.publish_state(record, offset);
                }
            }
            if let Some((member, commits)) = transaction.offsets {
                self.store_offsets(member, commits);
            }
        }
    }

    /// Waits for the coordinator, and returns how long the call has taken in all.
    fn call(&mut self, session: usize, wait: Duration) -> Result<Duration, TransactionError> {
        let (began, due) = match self.client(session).call.take() {
            Some(call) => call,
            None if self.strikes(Fault::SlowCoordinator) => (self.time, self.soon(12)),
            None => (self.time, self.time),
        };
        if self.time < due || self.are_brokers_down() {
            self.client(session).call = Some((began, due));
            return Err(TransactionError::Pending(self.time_out(wait)));
        }
        let (instance, _) = self.client(session).id;
        if self.coordinator.denied_instances.contains(&instance) {
            return Err(TransactionError::Failed(KafkaError::Denied(
                "not authorised".into(),
            )));
        }
        Ok(self.time - began)
    }

    fn check_open(&mut self, session: usize) -> Result<(), TransactionError> {
        assert!(self.client(session).is_open, "no transaction has begun");
        match self.is_fenced(session) || self.sessions[session].has_failed {
            true => Err(refused("the transaction is aborted")),
            false => Ok(()),
        }
    }

    pub fn init_transactions(
        &mut self,
        session: usize,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        assert_eq!(
            self.client(session).epoch,
            None,
            "a producer is initialised twice"
        );
        self.call(session, wait)?;
        let ours = self.client(session).id;
        self.coordinator.fence(|id| id == ours);
        self.client(session).epoch = Some(*self.coordinator.epochs.entry(ours).or_default());
        Ok(())
    }

    pub fn begin_transaction(&mut self, session: usize) -> Result<(), TransactionError> {
        let client = self.client(session);
        assert!(
            client.epoch.is_some() && !client.is_open,
            "a transaction begins out of turn"
        );
        client.is_open = true;
        Ok(())
    }

    pub fn send_offsets(
        &mut self,
        session: usize,
        commits: &Commits,
        member: usize,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        let sender = &self.group.members[member];
        if sender.membership == Membership::Lost {
            return Err(refused("the input partitions were lost"));
        }
        let generation = sender.generation;
        let generation = *self.client(session).generation.get_or_insert(generation);
        self.call(session, wait)?;
        self.client(session).generation = None;
        self.check_open(session)?;
        if !self.group.admits(member, generation) {
            return Err(refused("illegal generation"));
        }
        self.transaction(session).offsets = Some((member, commits.clone()));
        Ok(())
    }

    pub fn commit_transaction(
        &mut self,
        session: usize,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        let took = self.call(session, wait)?;
        self.check_open(session)?;
        let client = self.client(session);
        let request = (client.id, client.epoch.unwrap_or_default());
        client.is_open = false;
        let is_in_doubt = self.strikes(Fault::CommitInDoubt);
        if is_in_doubt || took > REQUEST_TIMEOUT {
            self.coordinator.delayed_commits.push(request);
        }
        if !is_in_doubt || self.one_in(2) {
            self.complete(request.0);
        }
        match is_in_doubt {
            true => Err(refused("the commit got no answer")),
            false => Ok(()),
        }
    }

    pub fn abort_transaction(
        &mut self,
        session: usize,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        if self.is_fenced(session) || !self.client(session).is_open {
            return Err(refused("nothing to abort"));
        }
        self.call(session, wait)?;
        let id = self.client(session).id;
        self.coordinator.open.remove(&id);
        Ok(())
    }
}
