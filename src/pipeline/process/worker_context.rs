//! The state that a pipeline's threads share.

use std::sync::Arc;

use crate::pipeline::replay::superseded::Superseded;
use crate::pipeline::topics::TopicDirectory;
use crate::pipeline::worker::carryover::Carryover;
use crate::pipeline::worker::findings::Findings;
use crate::pipeline::worker::input::{EndOffsets, TopicIds};
use crate::pipeline::worker::lags::Lags;
use crate::registry::KeyedSchemas;

/// What the workers of a pipeline share with each other and with the monitor.
#[derive(Clone)]
pub(crate) struct WorkerContext {
    pub topics: Arc<TopicDirectory>,
    pub topic_ids: Arc<TopicIds>,
    pub lags: Arc<Lags>,
    pub findings: Arc<Findings>,
    pub end_offsets: Option<Arc<EndOffsets>>,
    /// Set if the output holds keyed rows.
    pub keyed_schemas: Option<KeyedSchemas>,
    /// Empty outside a replay.
    pub superseded: Arc<Superseded>,
    pub carryover: Carryover,
}
