//! The tests, which run the scenario for many seeds.

use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use strum::VariantArray;

use super::model::faults::{Fault, FaultCounts};
use super::model::world::World;
use super::scenario::Scenario;

/// How many of a failed run's last trace lines are shown.
const TRACE_TAIL: usize = 150;

/// What the seeds run so far have exercised.
#[derive(Default)]
struct Coverage {
    seeds: u64,
    faults: FaultCounts,
    /// The phases in which a worker was asked for its partitions.
    revoked_in: BTreeSet<&'static str>,
    replayed_letters: u64,
    checked_cures: u64,
}

impl Coverage {
    fn total(&self) -> u64 {
        self.faults.values().sum()
    }

    /// Runs a seed. If a check fails, runs it again for its trace, and panics with both.
    fn run(&mut self, seed: u64) {
        let (outcome, world) = simulate(seed, false);
        if let Err(violation) = outcome {
            let trace = simulate(seed, true).1.trace.unwrap_or_default();
            panic!(
                "{}\n\nseed {seed} fails: {violation}\nThe whole trace: tools/dev simulate --seed {seed}",
                trace[trace.len().saturating_sub(TRACE_TAIL)..].join("\n"),
            );
        }
        self.seeds += 1;
        self.replayed_letters += world.replayed_letters;
        self.checked_cures += world.checked_cures;
        self.revoked_in.extend(world.revoked_in);
        for (fault, count) in world.faults.counts {
            *self.faults.entry(fault).or_default() += count;
        }
    }
}

fn simulate(seed: u64, is_traced: bool) -> (Result<(), String>, World) {
    let world = World::shared(seed, is_traced);
    let run = || Scenario::new(&world).run();
    let outcome = panic::catch_unwind(AssertUnwindSafe(run));
    let world = Rc::into_inner(world).expect("the scenario is gone");
    let outcome = outcome.unwrap_or_else(|_| Err("a panic, shown above".into()));
    (outcome, world.into_inner())
}

/// Runs the seeds. Fails too unless they meet every fault, and a revocation in every phase.
fn check_seeds(seeds: Range<u64>) {
    let mut coverage = Coverage::default();
    seeds.for_each(|seed| coverage.run(seed));
    let unmet = Fault::VARIANTS
        .iter()
        .filter(|f| !coverage.faults.contains_key(f));
    assert_eq!(unmet.collect::<Vec<_>>(), Vec::<&Fault>::new());
    let phases = ["Draining", "Recovering", "Running", "Starting"];
    assert_eq!(coverage.revoked_in, phases.into());
    assert!(coverage.replayed_letters > 50);
    assert!(coverage.checked_cures > 5000, "{}", coverage.checked_cures);
}

#[test]
fn the_first_seeds_keep_every_guarantee() {
    check_seeds(0..150);
}

#[test]
fn the_next_seeds_keep_every_guarantee() {
    check_seeds(150..300);
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let [first, second] = [7, 7].map(|seed| simulate(seed, true).1.trace.unwrap());
    assert!(first.len() > 100);
    assert_eq!(first, second);
}

#[test]
#[ignore = "takes minutes: tools/dev simulate"]
fn a_long_run() {
    let number = |name| {
        std::env::var(name)
            .ok()
            .map(|text| text.parse::<u64>().expect(name))
    };
    if let Some(seed) = number("LAKEKEY_SIM_SEED") {
        let (outcome, world) = simulate(seed, true);
        println!("{}", world.trace.unwrap_or_default().join("\n"));
        return assert_eq!(outcome, Ok(()), "seed {seed}");
    }
    let mut coverage = Coverage::default();
    while coverage.total() < number("LAKEKEY_SIM_FAULTS").unwrap_or(1_000_000) {
        coverage.run(coverage.seeds);
    }
    for (fault, count) in &coverage.faults {
        println!("{count:>9}  {fault:?}");
    }
    println!(
        "{:>9}  faults in {} seeds, with {} moves and deletes by key",
        coverage.total(),
        coverage.seeds,
        coverage.checked_cures
    );
}
