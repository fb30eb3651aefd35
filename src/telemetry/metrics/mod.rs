//! A pipeline's Prometheus metrics.

mod catalog;
mod labels;
mod pending;
mod registry;

pub(crate) use catalog::{Lag, Metrics, render};
pub(crate) use labels::{Cause, Suspicions};
pub(crate) use pending::{Outcome, PendingMetrics, RecordMetrics};
