//! The binary against a real Kafka: `tools/dev kafka run -- cargo test --test broker -- --ignored`.

mod check;
mod contracts;
mod dead_letters;
mod delivery;
mod folders;
mod forgotten;
mod freezes;
mod keyed_rows;
mod large_letters;
mod mending;
mod neighbours;
mod offset_order;
mod open_transactions;
mod refusals;
mod restarts;
mod retention;
mod sizes;
mod starts;
mod stops;
mod superseded;
#[path = "../support/mod.rs"]
mod support;
mod templates;
mod topic_changes;
mod tracking;

const GUARANTEES: [&str; 2] = [
    "output.guarantee = 'at-least-once'\n",
    "output.guarantee = 'exactly-once'\n",
];
