//! The group coordinator, and what librdkafka's own threads do for a member.

use std::collections::BTreeSet;

use crate::kafka::{Commit, Commits, KafkaError, Rebalance};
use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::group::{Member, Membership, SESSION_TIMEOUT};
use crate::pipeline::simulation::model::world::{World, trace};

impl World {
    pub fn step_group(&mut self) {
        for id in 0..self.group.members.len() {
            if !self.group.members[id].commits.is_empty() && self.one_in(2) {
                self.answer_commit(id);
            }
            self.step_member(id);
        }
        if !self.group.is_stable && self.one_in(3) {
            self.step_rebalance();
        }
    }

    fn answer_commit(&mut self, id: usize) {
        let Some((generation, commits)) = self.group.members[id].commits.pop_front() else {
            return;
        };
        let is_admitted = self.group.admits(id, generation);
        let has_failed = !is_admitted || self.strikes(Fault::FailedCommit);
        if is_admitted && (!has_failed || self.one_in(2)) {
            self.store_offsets(id, commits);
        }
        trace!(
            self,
            "member {id}: commit {}",
            if has_failed { "fails" } else { "succeeds" }
        );
        let outcome = match has_failed {
            true => Err(KafkaError::transient("cannot commit offsets")),
            false => Ok(()),
        };
        self.group.members[id].commit_outcomes.push_back(outcome);
    }

    pub fn store_offsets(&mut self, member: usize, commits: Commits) {
        for (partition, commit) in commits {
            trace!(
                self,
                "member {member} commits {} in partition {}: {}",
                commit.offset,
                partition.number,
                commit.metadata
            );
            self.check_commit(member, &partition, &commit);
            self.group.offsets.insert(partition, commit);
        }
    }

    fn step_member(&mut self, id: usize) {
        let member = &mut self.group.members[id];
        let give_up = |member: &mut Member| {
            let owned = member.owned.iter().cloned().collect();
            member.rebalances.push_back(Rebalance::Revoke(owned));
        };
        let membership = match (member.membership, member.died_at) {
            (_, Some(at)) if self.time > at + SESSION_TIMEOUT => Membership::Outside,
            (Membership::Expelled, None) if self.random.u32(..20) == 0 => Membership::Lost,
            (membership, died_at) if died_at.is_some() || !member.rebalances.is_empty() => {
                membership
            }
            (membership @ (Membership::Lost | Membership::Member), _)
                if membership == Membership::Lost || !member.is_subscribed =>
            {
                if member.owned.is_empty() {
                    Membership::Outside
                } else {
                    give_up(member);
                    membership
                }
            }
            (Membership::Outside, _) if member.is_subscribed => Membership::Member,
            (membership, _) => membership,
        };
        if membership != member.membership {
            trace!(self, "member {id} is {membership:?}");
            self.group.set_membership(id, membership);
        }
    }

    /// Runs one round of a rebalance, once every member has answered the previous one.
    fn step_rebalance(&mut self) {
        let group = &mut self.group;
        let all = group.members.iter_mut().enumerate();
        let mut members: Vec<_> = all
            .filter(|(_, m)| m.membership == Membership::Member)
            .collect();
        if members
            .iter()
            .any(|(_, m)| !m.rebalances.is_empty() || m.died_at.is_some())
        {
            return;
        }
        let taken: BTreeSet<_> = members.iter().flat_map(|(_, m)| m.owned.clone()).collect();
        if group.is_eager && !taken.is_empty() {
            for (_, member) in members {
                let owned = member.owned.iter().cloned().collect();
                member.rebalances.push_back(Rebalance::Revoke(owned));
            }
            return;
        }
        let target = group.target.get_or_insert_with(|| {
            self.random.shuffle(&mut members);
            let owners = members.iter().map(|(id, _)| *id).cycle();
            self.input.partitions().zip(owners).collect()
        });
        group.generation += 1;
        group.is_stable = true;
        for (id, member) in members {
            member.generation = group.generation;
            let gone: Vec<_> = member
                .owned
                .iter()
                .filter(|p| target[*p] != id)
                .cloned()
                .collect();
            if !gone.is_empty() {
                member.rebalances.push_back(Rebalance::Revoke(gone));
                group.is_stable = false;
            }
            let added = target
                .iter()
                .filter(|(p, owner)| **owner == id && !taken.contains(*p));
            member
                .rebalances
                .push_back(Rebalance::Assign(added.map(|(p, _)| p.clone()).collect()));
        }
        trace!(self, "generation {}", self.group.generation);
    }

    /// Resets the group to the log's start as kafka-consumer-groups.sh does, without metadata.
    pub fn reset_offsets(&mut self) {
        trace!(self, "the group is reset");
        self.coordinator.fence(|_| true);
        self.group
            .members
            .iter_mut()
            .for_each(|member| member.commits.clear());
        for partition in self.input.partitions() {
            let log = self.input.log(&partition);
            let offset = log.start;
            let metadata = String::new();
            log.events()
                .filter(|e| e.offset < offset)
                .for_each(|e| self.oracle.passed(e));
            self.group
                .offsets
                .insert(partition, Commit { offset, metadata });
        }
    }
}
