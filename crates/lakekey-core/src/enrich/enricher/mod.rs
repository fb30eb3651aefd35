//! The [`Enricher`], which takes a record through the three steps and caches what it compiles for
//! each schema. Start with `process.rs`, and then `row.rs`.

mod amendment;
mod by_key;
mod columns;
mod early_verdict;
mod encrypted;
mod findings;
mod follow;
mod json;
mod key_reader;
mod made_row;
mod mending;
mod observe;
mod prepared;
mod preview;
mod process;
mod recent_deletes;
mod restate;
mod review;
mod row;
mod schema_cache;
mod state;
mod steps;
mod tombstone;
mod topic_numbers;
mod tracked;

pub use columns::SchemaChanges;
pub use findings::{FindingKind, SchemaFinding};
pub use recent_deletes::key_hash;
pub use restate::{Restatement, StoredRow};
pub use state::Enricher;
