//! The faults that the simulation injects, and how often.

use std::collections::BTreeMap;

use strum::{EnumCount, VariantArray};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumCount, VariantArray)]
pub enum Fault {
    /// The output refuses a record, and with it its whole batch.
    RefusedRecord,
    Stop,
    Rebalance,
    /// A produce request fails and is retried, while later ones are on the wire.
    RetriedRequest,
    /// A request is written, and its answer lost.
    LostAcknowledgement,
    /// A request fails for good, written or not.
    FailedDelivery,
    /// A record queued at the moment of a fatal error gets no report.
    StrandedRecord,
    FailedCommit,
    /// A transactional call gets no answer for some seconds.
    SlowCoordinator,
    /// The producer gives up on a transaction's commit, which may have gone through.
    CommitInDoubt,
    /// The coordinator aborts a transaction and raises the epoch.
    Fencing,
    /// An instance loses the right to its transactional ids.
    Denial,
    /// The group gives a member's partitions away, and the member learns of it late.
    Expulsion,
    /// An instance does nothing for longer than its session.
    Freeze,
    Kill,
    /// The consumer starts at the start of the log, not at the group's offset.
    MissedOffset,
    BrokerOutage,
    RegistryOutage,
    /// Retention deletes the oldest input, read or not.
    Retention,
    /// An input partition loses its newest records, or all of them.
    Truncation,
    /// The input is deleted, created again and filled at once.
    ReplacedInput,
    DeletedOutput,
    /// The dead letters are replayed, for which the pipeline has to pause.
    Replay,
    /// An instance's local state is lost, whether or not it is running.
    LostFolder,
    /// The state topic is deleted and created again.
    LostStateTopic,
    /// The state topic is compacted.
    Compaction,
}

pub type FaultCounts = BTreeMap<Fault, u64>;

impl Fault {
    /// These may cause neither a repeat nor a failed run, under either guarantee.
    const GENTLE: [Self; 5] = [
        Self::Replay,
        Self::RefusedRecord,
        Self::Stop,
        Self::Rebalance,
        Self::RetriedRequest,
    ];

    /// These take events from the input or from the output, so that no table can be right.
    pub const LOSSES: [Self; 4] = [
        Self::Retention,
        Self::Truncation,
        Self::ReplacedInput,
        Self::DeletedOutput,
    ];

    /// The fault strikes once in this many chances. A chance is a step of the scenario, or a call
    /// that the fault can affect.
    fn rarity(self) -> u32 {
        match self {
            Self::StrandedRecord => 4,
            Self::FailedCommit | Self::CommitInDoubt => 8,
            Self::RefusedRecord | Self::RetriedRequest | Self::SlowCoordinator => 20,
            Self::LostAcknowledgement | Self::FailedDelivery | Self::MissedOffset => 30,
            Self::Stop | Self::Rebalance => 200,
            Self::Replay | Self::Compaction => 300,
            Self::Fencing | Self::Expulsion | Self::Kill | Self::LostFolder => 400,
            Self::BrokerOutage | Self::RegistryOutage | Self::Freeze | Self::DeletedOutput => 600,
            Self::Denial
            | Self::Retention
            | Self::Truncation
            | Self::ReplacedInput
            | Self::LostStateTopic => 1200,
        }
    }
}

/// The faults of one run. Each seed disables some, so that runs get far enough to meet the rest.
pub struct Faults {
    enabled: [bool; Fault::COUNT],
    /// Whether only the faults of [`Fault::GENTLE`] are enabled.
    pub is_gentle: bool,
    pub counts: FaultCounts,
}

impl Faults {
    pub fn new(random: &mut fastrand::Rng, is_tracked: bool) -> Self {
        let is_gentle = random.u32(..5) == 0;
        let is_lossless = is_tracked && random.u32(..4) > 0;
        Self {
            enabled: std::array::from_fn(|index| {
                if is_gentle {
                    Fault::GENTLE.contains(&Fault::VARIANTS[index])
                } else if is_lossless && Fault::LOSSES.contains(&Fault::VARIANTS[index]) {
                    false
                } else {
                    random.u32(..3) > 0
                }
            }),
            is_gentle,
            counts: FaultCounts::new(),
        }
    }

    pub fn strikes(&mut self, fault: Fault, random: &mut fastrand::Rng) -> bool {
        let strikes = self.enabled[fault as usize] && random.u32(..fault.rarity()) == 0;
        if strikes {
            *self.counts.entry(fault).or_default() += 1;
        }
        strikes
    }

    pub fn has_struck(&self, fault: Fault) -> bool {
        self.counts.contains_key(&fault)
    }

    pub fn end(&mut self) {
        self.enabled.fill(false);
    }
}
