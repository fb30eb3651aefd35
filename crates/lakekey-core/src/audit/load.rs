//! The records that each output partition would get, under the routing and under other spreads.

use super::report::{Load, Suggestion, share};
use crate::route::{Address, Router, Routing};

/// The spreads that are tried, besides the partition count itself.
const SPREADS: [u32; 12] = [2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256];

/// The number of output partitions.
#[derive(Clone, Copy)]
pub enum Partitions {
    Known(u32),
    /// A guess, so an uneven load is only a note and not a finding.
    Assumed(u32),
}

pub(super) struct LoadCensus {
    partitions: Partitions,
    /// The configured router, then those with wider spreads, each with its count by partition.
    trials: Vec<(Router, Vec<u64>)>,
}

impl LoadCensus {
    pub(super) fn new(router: Router, partitions: Partitions) -> Self {
        let (Partitions::Known(count) | Partitions::Assumed(count)) = partitions;
        let wider = SPREADS
            .into_iter()
            .filter(|&spread| spread < count)
            .chain([count])
            .filter(|&spread| router.routing == Routing::PartitionPath && spread > router.spread)
            .map(|spread| Router { spread, ..router });
        let trials = [router]
            .into_iter()
            .chain(wider)
            .map(|router| (router, vec![0; count as usize]));
        Self {
            partitions,
            trials: trials.collect(),
        }
    }

    pub(super) fn note(&mut self, address: Address<'_>) {
        for (router, counts) in &mut self.trials {
            let partition = router.partition(address, counts.len() as u32);
            counts[partition as usize] += 1;
        }
    }

    pub(super) fn finish(mut self) -> Load {
        let (router, records) = self.trials.remove(0);
        // Each step of spread costs files, so the narrowest that will do is the one to suggest.
        let suggested_spread = self
            .trials
            .iter()
            .find(|(_, counts)| is_uneven(&records) && !is_uneven(counts))
            .map(|(router, counts)| Suggestion {
                spread: router.spread,
                busiest_share: busiest_share(counts),
            });
        Load {
            routing: router.routing.as_str(),
            spread: router.spread,
            partitions: records.len() as u32,
            partitions_assumed: matches!(self.partitions, Partitions::Assumed(_)),
            busiest_share: busiest_share(&records),
            suggested_spread,
            records,
        }
    }
}

fn busiest_share(counts: &[u64]) -> f64 {
    share(
        counts.iter().copied().max().unwrap_or(0),
        counts.iter().sum(),
    )
}

/// Whether the busiest partition gets over 1.5 times its even share, and by more than chance.
pub(super) fn is_uneven(counts: &[u64]) -> bool {
    let even = counts.iter().sum::<u64>() as f64 / counts.len() as f64;
    let busiest = counts.iter().copied().max().unwrap_or(0) as f64;
    busiest > 1.5 * even && busiest > even + 4.0 * even.sqrt() + 4.0
}
