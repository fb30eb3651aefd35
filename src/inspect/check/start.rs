//! Whether the next run would start, and where.

use tokio::runtime::Handle;

use super::findings::{Checklist, Subject};
use crate::config::{PipelineConfig, Start};
use crate::contract::ContractStore;
use crate::error::Error;
use crate::kafka::{Admin, Side, checkpoint};
use crate::pipeline::{Resumption, StartPosition, Starter};

pub(super) fn check(
    list: &mut Checklist,
    config: &PipelineConfig,
    runtime: &Handle,
) -> Result<(), Error> {
    let input = Admin::connect(&config.kafka, Side::Input, runtime)?;
    let output = Admin::connect(&config.kafka, Side::Output, runtime)?;
    if ![Subject::Output, Subject::DeadLetter, Subject::Contract]
        .into_iter()
        .any(|subject| list.has_failed(subject))
    {
        let resumption = Resumption {
            config,
            input: &input,
            output: &output,
        };
        if let Some(reason) = list.require(Subject::State, resumption.reason()).flatten() {
            list.fail(Subject::State, reason.error);
            return Ok(());
        }
    }
    if config.input.start == Start::Earliest {
        return Ok(());
    }
    let group = &config.input.group;
    let starter = Starter {
        config: &config.input,
        admin: &input,
        store: config
            .contract_topic
            .as_ref()
            .map(|topic| ContractStore::new(&output, topic, group)),
    };
    match list.require(Subject::Start, starter.dry_run()) {
        Some(StartPosition::At(offsets)) => {
            let offsets = checkpoint::format(&offsets).join(" and ");
            list.pass(
                Subject::Start,
                &format!("the first run begins at {offsets}"),
            );
        }
        Some(StartPosition::Used) => {
            list.pass(Subject::Start, "it has been used, and never applies again")
        }
        Some(StartPosition::HasOffsets) => list.warn(
            Subject::Start,
            &format!(
                "the group {group} has offsets, so start does not apply; name a new group to use it"
            ),
        ),
        None => {}
    }
    Ok(())
}
