//! What `[input] start` would do at the next run.

use tokio::runtime::Handle;

use super::Checklist;
use crate::config::{PipelineConfig, Start};
use crate::error::Error;
use crate::kafka::{Cluster, Side, checkpoint};
use crate::pipeline::{Beginning, Starter};
use crate::store::contract::Store;

pub(super) fn check(
    list: &mut Checklist,
    config: &PipelineConfig,
    runtime: &Handle,
) -> Result<(), Error> {
    if config.input.start == Start::Earliest {
        return Ok(());
    }
    let output = Cluster::connect(&config.kafka, Side::Output, runtime)?;
    let group = &config.input.group;
    let starter = Starter {
        config: &config.input,
        cluster: &Cluster::connect(&config.kafka, Side::Input, runtime)?,
        store: (config.contract_topic.as_ref()).map(|topic| Store::new(&output, topic, group)),
    };
    match list.require("start", starter.foresee()) {
        Some(Beginning::At(offsets)) => {
            let offsets = checkpoint::format(&offsets).join(" and ");
            list.pass("start", &format!("the first run begins at {offsets}"));
        }
        Some(Beginning::Used) => list.pass("start", "it has been used, and never applies again"),
        Some(Beginning::Overtaken) => list.warn(
            "start",
            &format!(
                "the group {group} has offsets, so start does not apply; name a new group to use it"
            ),
        ),
        None => {}
    }
    Ok(())
}
