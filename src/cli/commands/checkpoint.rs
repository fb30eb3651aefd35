//! `lakekey checkpoint`: where a writer must go on, to read the input in place of the output.

use lakekey_core::table::hudi::Extensions;

use super::ConfigArg;
use crate::error::Error;
use crate::kafka::{Cluster, GroupOffsets, Side, checkpoint};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  lakekey checkpoint -c orders.toml")]
pub(crate) struct Args {
    #[command(flatten)]
    config: ConfigArg,
}

pub(crate) fn execute(args: &Args, extensions: &Extensions) -> Result<(), Error> {
    let (config, runtime) = (
        args.config.outline(extensions)?.pipeline()?,
        super::runtime()?,
    );
    let (cluster, group) = (
        Cluster::connect(&config.kafka, Side::Input, runtime.handle())?,
        &config.input.group,
    );
    let partitions = cluster.partitions_of(&config.input.topics)?;
    let commits = GroupOffsets::new(&cluster, group)?.committed(&partitions)?;
    if commits.is_empty() {
        return Err(Error::Failed(format!(
            "the group {group} has no offsets in its input"
        )));
    } else if cluster.has_members(group) {
        tracing::warn!("the group {group} is still running, so these offsets will move");
    }
    let offset = |partition| commits.get(partition).map_or(0, |commit| commit.offset);
    let offsets = partitions.iter().map(|p| (p.clone(), offset(p))).collect();
    super::print(&(checkpoint::format(&offsets).join("\n") + "\n"))
}
