//! Turns one message into one [`Verdict`]. Every command uses this code, so their results agree.
//!
//! The [`Enricher`] takes a record through three steps:
//!
//! 1. `read` turns its bytes into a change to a row. Only this step walks the input's format.
//! 2. `decide` computes the key and the path, applies the policy, and lists the writes.
//! 3. `write` encodes each write, and picks its partition.
//!
//! For a row that can move or be deleted by its key, `track` then adds what the event lacks.

mod content;
mod cures;
pub mod dead_letter;
mod decide;
mod enricher;
mod evolution;
mod json;
mod mend;
mod mend_rule;
mod message;
mod observation;
mod policy;
mod read;
mod reading;
mod rejection;
mod rules;
mod settings;
pub mod superseded;
#[cfg(test)]
mod tests;
mod track;
mod verdict;
mod write;

pub use crate::framing::Headers;
pub use content::Content;
pub use cures::{Cure, Cures};
pub(crate) use decide::admission::NULL_ITEM_ADVICE;
pub use decide::decider::MAX_KEY_BYTES;
pub use enricher::{
    Enricher, FindingKind, Restatement, SchemaChanges, SchemaFinding, StoredRow, key_hash,
};
pub use evolution::{ColumnHistory, RowColumns};
pub use mend_rule::{MENDED_HEADER, Mend, MendRule, Remedy};
pub use message::{Lookup, Message, NamedSchema, SchemaPlace, Schemas};
pub use observation::{Observation, Observed, ObservedRow};
pub use policy::{NullInArray, NullPartition, OnBad, Policy, UnsafePaths, Unstorable};
pub(crate) use read::debezium::locate;
pub(crate) use read::placeholders::UNAVAILABLE_ADVICE;
pub use reading::Reading;
pub use rejection::{Reason, Rejection};
pub use rules::Rules;
pub use settings::{
    ColumnTypes, EnrichSettings, OutputKey, OutputTimestamp, ReaderSchema, Tombstones, Truncates,
    Unwrap,
};
pub use track::{KeyState, KeyStates, Need, ReplayedLetter, STATE_FORMAT, TableSeed, Tracking};
pub use verdict::{
    Addition, Decision, DropReason, KeyedBody, MadeValue, Outcome, OutputRow, Stop, Verdict, Write,
    Writes,
};
pub use write::encoder::{Encoder, KeyedHead, OutputRecord, offset_in_keyed_row};
pub use write::keyed_row::KeyedForm;
