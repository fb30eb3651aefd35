//! Says whether a run would track the keys, why, and what that needs.

use lakekey_core::enrich::{Need, Rules, Tracking};

use super::creation;
use super::findings::{Checklist, Subject};
use super::record_sample::RecordSample;
use crate::config::PipelineConfig;
use crate::error::Error;
use crate::kafka::{Admin, REQUEST_TIMEOUT};
use crate::state::{StateFolder, StateTopic};

const SUBJECT: Subject = Subject::Tracking;

/// `admins` are the input's and the output's.
pub(super) fn check(
    list: &mut Checklist,
    config: &PipelineConfig,
    rules: &Rules,
    samples: &[RecordSample],
    admins: [&Admin; 2],
) {
    let Some(harm) = harm(rules.need()) else {
        let why = "no state is needed, since the writer finds every row by its key alone";
        return list.pass(SUBJECT, why);
    };
    let is_tracked = samples.iter().any(|sample| sample.is_tracked);
    let why = match rules.settings().tracking {
        Tracking::Off => {
            return list.warn(SUBJECT, &format!("off by request, although {harm}"));
        }
        Tracking::Auto if samples.iter().all(|sample| sample.total() == 0) => {
            let why = "the first records decide: it is on for a change feed whose Kafka key has the \
                       record key's fields";
            return list.skip(SUBJECT, why);
        }
        Tracking::Auto if !is_tracked => {
            let why = format!(
                "off, since this is no change feed whose Kafka key has the record key's fields. If \
                 a key names one row, set [tracking] enabled = true, or else {harm}"
            );
            return list.pass(SUBJECT, &why);
        }
        Tracking::Auto => "on, since this is a change feed that is keyed as the table is",
        Tracking::On => "on by request",
    };
    list.pass(SUBJECT, &format!("{why}; without it, {harm}"));
    let mut schemas = samples.iter().filter_map(|sample| sample.schema.as_ref());
    if schemas.any(|schema| !rules.can_write_deletes(schema)) {
        let why = "the rows have no column that marks a delete, so each move is held back; set \
                   [output] value = \"keyed-row\"";
        list.warn(SUBJECT, why);
    }
    check_storage(list, config, admins);
}

fn harm(need: Need) -> Option<&'static str> {
    match need {
        Need {
            has_moves: true, ..
        } => Some(
            "a row that changes its path stays in both, and a delete with no path misses its row",
        ),
        _ if need.has_ordered_deletes => Some("a delete with no ordering value loses to its row"),
        _ => None,
    }
}

fn check_storage(list: &mut Checklist, config: &PipelineConfig, [input, output]: [&Admin; 2]) {
    let name = &config.tracking.topic;
    match list.require(SUBJECT, StateTopic::find(output, name)) {
        Some(Some(_)) => list.pass(SUBJECT, &format!("the state is kept in {name}")),
        Some(None) => {
            let count = |topic: &String| input.partitions(topic, REQUEST_TIMEOUT).ok()?;
            let partitions = config.input.topics.iter().filter_map(count).max();
            let topic = StateTopic::request(name, partitions.unwrap_or(1));
            creation::check(list, SUBJECT, output, &topic);
        }
        None => {}
    }
    let dir = &config.tracking.dir;
    match StateFolder::new(dir).probe() {
        Ok(()) => list.pass(
            SUBJECT,
            &format!("its local copy is kept in {}", dir.display()),
        ),
        Err(error) => list.fail(SUBJECT, Error::Failed(error.0)),
    }
    if config.table.base.is_none() {
        let advice = "if the table has rows that the input no longer holds, name it with [hudi] \
                      table, so that they are known too";
        list.pass(SUBJECT, advice);
    }
}
