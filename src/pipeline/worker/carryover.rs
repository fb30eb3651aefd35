//! What the workers take over from earlier runs.

use std::sync::Arc;

use lakekey_core::enrich::ColumnHistory;
use parking_lot::Mutex;

use super::input::Unread;
use super::offset_order::OffsetOrder;
use super::permits::Permits;
use crate::pipeline::replay::pause::KnownPause;
use crate::pipeline::tracked_inputs::TrackedInputs;

/// The stored state that the workers start with. They share it with the thread that stores it
/// again.
#[derive(Clone, Default)]
pub(crate) struct Carryover {
    pub unread: Arc<Unread>,
    pub permits: Arc<Permits>,
    pub columns: Arc<Mutex<ColumnHistory>>,
    /// Set where the table is ordered by the offset field, except in a replay.
    pub order: Option<Arc<OffsetOrder>>,
    pub pause: Arc<KnownPause>,
    /// Set where records may be tracked.
    pub tracked: Option<Arc<TrackedInputs>>,
}
