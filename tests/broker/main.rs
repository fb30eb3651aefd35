//! The binary against a real Kafka: `tools/dev kafka run -- cargo test --test broker -- --ignored`.

mod check;
mod contracts;
mod dead_letters;
mod delivery;
mod keyed_rows;
mod refusals;
mod restarts;
mod sizes;
mod starts;
mod superseded;
#[path = "../support/mod.rs"]
mod support;
mod templates;
mod topic_changes;

const GUARANTEES: [&str; 2] = [
    "output.guarantee = 'at-least-once'\n",
    "output.guarantee = 'exactly-once'\n",
];
