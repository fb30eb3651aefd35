//! Checks how the input's schemas have changed, and lists what Debezium's connector must set.

use std::sync::Arc;

use lakekey_core::enrich::{ColumnHistory, Rules, Unwrap};
use parking_lot::Mutex;

use super::findings::{Checklist, Subject};
use crate::config::TopicsConfig;
use crate::contract::ContractStore;
use crate::error::Error;
use crate::halt::RESUME_HINT;
use crate::inspect::connector::Connector;
use crate::kafka::Admin;
use crate::registry::Registry;

pub(super) fn list_connector_settings(list: &mut Checklist, rules: &Rules) {
    let connector = Connector {
        is_json: rules.settings().is_json(),
        is_flattened: rules.settings().unwrap == Unwrap::None,
        ..Connector::default()
    };
    let mut text =
        "a right table needs these of Debezium, which cannot be tested from here:".to_owned();
    for (why, lines) in connector.settings() {
        text.extend(lines.iter().map(|line| format!("\n  {line}")));
        text += &format!("\n    {why}");
    }
    list.pass(Subject::Connector, &text);
}

/// The columns that earlier runs have delivered. The contract check reports a failure to read them.
pub(super) fn stored_columns(
    topics: &TopicsConfig,
    output: &Admin,
    group: &str,
) -> Arc<Mutex<ColumnHistory>> {
    let read = |topic: &String| {
        let log = ContractStore::new(output, topic, group).read().ok()?;
        log.state(&[&topics.output.topic]).ok()?
    };
    let stored = topics.contract_topic.as_ref().and_then(read);
    Arc::new(Mutex::new(stored.unwrap_or_default()))
}

pub(super) fn report_harm(list: &mut Checklist, source: &str, harm: &str) {
    let message =
        format!("{source}: a run stops at a new schema, in which {harm}\nthen {RESUME_HINT}");
    list.fail(Subject::Schema, Error::Failed(message));
}

/// Compares `columns` with each input's latest schema, which no record may have used yet.
pub(super) fn check(
    list: &mut Checklist,
    inputs: &[String],
    rules: &Rules,
    registry: &Registry,
    columns: &Mutex<ColumnHistory>,
) {
    let columns = columns.lock();
    let mut is_debezium = false;
    for subject in inputs.iter().map(|topic| registry.value_subject(topic)) {
        let Ok(Some((_, schema))) = registry.latest(&subject) else {
            continue;
        };
        is_debezium |= schema.is_from_debezium();
        let Some(new) = rules.row_columns(&schema) else {
            continue;
        };
        for harm in columns.harms(&new) {
            report_harm(list, &subject, &harm);
        }
        for gap in columns.gaps(&new) {
            list.warn(Subject::Schema, &format!("{subject}: {gap}"));
        }
    }
    if is_debezium {
        list_connector_settings(list, rules);
    }
}
