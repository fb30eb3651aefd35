//! Checks everything that can be known before a pipeline's first write.
//!
//! Findings go to a callback one by one, since a broker or a registry can be slow to answer.

mod changes;
mod creation;
mod files;
mod findings;
mod framing;
mod json;
mod keyed;
mod record_sample;
mod records;
mod schemas;
mod shared_keys;
mod start;
mod steps;
mod streamer;
mod table;
mod topics;
mod tracking;

pub(crate) use files::{find_files, together};
pub(crate) use findings::{Finding, Outcome};
pub(crate) use steps::pipeline;
