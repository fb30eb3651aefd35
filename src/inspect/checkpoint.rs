//! Reads where a pipeline's consumer group stands in its input.

use tokio::runtime::Handle;

use crate::config::{PipelineConfig, TableSource};
use crate::error::Error;
use crate::kafka::{Admin, GroupOffsets, Offsets, Side};

pub(crate) struct GroupPosition {
    /// Every input partition's committed offset, or 0 if it has none.
    pub offsets: Offsets,
    /// Whether the group has members, which will move the offsets.
    pub is_running: bool,
}

pub(crate) fn read(
    config: &PipelineConfig<TableSource>,
    runtime: &Handle,
) -> Result<GroupPosition, Error> {
    let admin = Admin::connect(&config.kafka, Side::Input, runtime)?;
    let group = &config.input.group;
    let partitions = admin.partitions_of(&config.input.topics)?;
    let commits = GroupOffsets::new(&admin, group)?.committed(&partitions)?;
    if commits.is_empty() {
        return Err(Error::Failed(format!(
            "the group {group} has no offsets in its input"
        )));
    }
    let offset = |partition| commits.get(partition).map_or(0, |commit| commit.offset);
    Ok(GroupPosition {
        offsets: partitions.iter().map(|p| (p.clone(), offset(p))).collect(),
        is_running: admin.has_members(group),
    })
}
