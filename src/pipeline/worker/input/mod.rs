//! The reading end of a worker: its consumer, the partitions that it owns, and their progress.

mod end_offsets;
mod membership;
mod offsets;
mod position;
mod read;
mod replay;
mod state;
mod topic_ids;

pub(crate) use end_offsets::EndOffsets;
pub(crate) use offsets::{PendingCommit, shared_group};
pub(crate) use read::Consumed;
pub(crate) use replay::Replay;
pub(crate) use state::{Input, InputParts, Reach, Unread};
pub(crate) use topic_ids::{TopicIds, replaced_topic};
