//! What a pipeline knows from its earlier runs: how that state is checked at a start, kept up to
//! date during a run, and changed by `lakekey resume`.

mod blocker;
mod group;
mod offset_sources;
mod recorder;
mod replay_pause;
mod restore;
mod resume;
mod start;
mod start_check;

pub(super) use group::GroupState;
pub(crate) use group::remembered_offsets;
pub(super) use recorder::StateRecorder;
pub(super) use replay_pause::ReplayPause;
pub(super) use restore::{RestoredState, Restorer};
pub(crate) use resume::Resumption;
pub(crate) use start::{StartPosition, Starter};
pub(super) use start_check::StartCheck;
