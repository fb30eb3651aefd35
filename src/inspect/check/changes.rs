//! Checks how the input's schemas have changed, and lists what Debezium's connector must set.

use std::sync::Arc;

use lakekey_core::enrich::{ColumnHistory, Rules};
use parking_lot::Mutex;

use super::findings::{Checklist, Subject};
use crate::config::TopicsConfig;
use crate::contract::ContractStore;
use crate::error::Error;
use crate::halt::RESUME_HINT;
use crate::kafka::Admin;
use crate::registry::Registry;

pub(super) const CONNECTOR_SETTINGS: &str = "a right table needs these of Debezium, which cannot be tested from here:
  ReselectColumnsPostProcessor, or REPLICA IDENTITY FULL (MySQL: binlog_row_image=FULL), for large columns that an update leaves out
  skipped.operations=none, or a truncate is never sent
  value.converter.ignore.default.for.nullables=true (JSON: replace.null.with.default=false), or a null becomes the column's default
  unavailable.value.placeholder left as it is
  with ExtractNewRecordState: delete.tombstone.handling.mode=rewrite and replace.null.with.default=false
  an incremental snapshot after ADD COLUMN ... DEFAULT, which sends no events";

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
        list.pass(Subject::Connector, CONNECTOR_SETTINGS);
    }
}
