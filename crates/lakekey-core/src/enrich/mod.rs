//! One message in, one [`Verdict`] out. Every command judges a record here, so they cannot disagree.

mod dates;
pub mod dead_letter;
mod debezium;
mod deletes;
mod encode;
mod encrypted;
mod enricher;
mod keyed;
mod message;
mod ordering;
mod policy;
mod prepared;
mod reader;
mod rejection;
mod review;
mod rules;
mod settings;
mod stand_in;
pub mod superseded;
#[cfg(test)]
mod tests;
mod topic_numbers;
mod verdict;

pub use crate::framing::Headers;
pub(crate) use debezium::locate;
pub use encode::{Encoder, OutputRecord, offset_in_keyed_row};
pub use enricher::{Enricher, SchemaFinding};
pub use keyed::{KeyedBody, KeyedForm};
pub use message::{Lookup, Message, Named, Schemas};
pub use ordering::Version;
pub(crate) use policy::NULL_ITEM_ADVICE;
pub use policy::{NullInArray, NullPartition, OnBad, Policy, UnsafePaths};
pub use rejection::{Reason, Rejection};
pub use rules::{OFFSET_ADVICE, Rules};
pub use settings::{OutputKey, OutputTimestamp, ReaderSchema, Settings, Tombstones, Unwrap};
pub use verdict::{DropReason, Enriched, Verdict};
