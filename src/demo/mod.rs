//! Made-up orders, a mock schema registry, and a pipeline that runs on them with nothing installed.

mod catalog;
mod changes;
mod config;
mod feed;
mod findings;
mod mending;
mod orders;
mod registry;
mod run;
mod table;

pub(crate) use changes::Change;
pub(crate) use config::{DEAD_LETTERS, INPUT, OUTPUT};
pub(crate) use feed::Feed;
pub(crate) use findings::{Findings, Latency, Totals};
pub(crate) use registry::MockRegistry;
pub(crate) use run::{Addresses, Demo, FOLLOW_RATE};
pub(crate) use table::Day;
