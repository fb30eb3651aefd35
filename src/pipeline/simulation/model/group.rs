//! The consumer group, its members and its offsets.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use crate::kafka::{Commits, KafkaError, Partition, Rebalance};
use crate::telemetry::metrics::Metrics;

pub const SESSION_TIMEOUT: Duration = Duration::from_secs(6);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Membership {
    Outside,
    Member,
    /// The group has given the member's partitions away, and the member does not know.
    Expelled,
    /// The member knows that it was expelled, and has yet to give up its partitions.
    Lost,
}

pub struct Member {
    pub membership: Membership,
    pub is_subscribed: bool,
    pub died_at: Option<Duration>,
    pub generation: u64,
    /// The partitions that the member believes it owns.
    pub owned: BTreeSet<Partition>,
    /// The rebalances to deliver. Each waits until the worker has answered the one before.
    pub rebalances: VecDeque<Rebalance>,
    /// Commits on the wire, each with its generation.
    pub commits: VecDeque<(u64, Commits)>,
    pub commit_outcomes: VecDeque<Result<(), KafkaError>>,
    /// The metrics of the member's instance.
    pub metrics: Metrics,
}

pub struct Group {
    pub is_eager: bool,
    pub generation: u64,
    pub members: Vec<Member>,
    pub offsets: Commits,
    /// The intended owner of each partition. `None` when a new assignment is due.
    pub target: Option<BTreeMap<Partition, usize>>,
    pub is_stable: bool,
}

impl Group {
    pub fn new(random: &mut fastrand::Rng) -> Self {
        Self {
            is_eager: random.u32(..4) == 0,
            generation: 0,
            members: Vec::new(),
            offsets: Commits::new(),
            target: None,
            is_stable: true,
        }
    }

    pub fn add(&mut self, metrics: &Metrics) -> usize {
        self.members.push(Member {
            membership: Membership::Outside,
            is_subscribed: false,
            died_at: None,
            generation: 0,
            owned: BTreeSet::new(),
            rebalances: VecDeque::new(),
            commits: VecDeque::new(),
            commit_outcomes: VecDeque::new(),
            metrics: metrics.clone(),
        });
        self.members.len() - 1
    }

    pub fn rebalance(&mut self) {
        self.target = None;
        self.is_stable = false;
    }

    pub fn set_membership(&mut self, member: usize, membership: Membership) {
        let before = std::mem::replace(&mut self.members[member].membership, membership);
        if (before == Membership::Member) != (membership == Membership::Member) {
            self.rebalance();
        }
    }

    pub fn expel(&mut self, member: usize) {
        if self.members[member].membership == Membership::Member {
            self.set_membership(member, Membership::Expelled);
        }
    }

    /// Whether a commit is accepted. Kafka checks the generation, and not who owns the partitions.
    pub fn admits(&self, member: usize, generation: u64) -> bool {
        self.members[member].membership == Membership::Member && generation == self.generation
    }
}
