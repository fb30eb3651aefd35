//! Proposes the settings of a table that does not exist yet.
//!
//! The table holds keyed rows that are ordered by the log, under the simple index. Tracking follows
//! any row that moves, so no other choice makes the table more right.

use lakekey_core::hudi::writer_config::TABLE_NAME;
use lakekey_core::json::Json;

use super::draft::{ConfigDraft, RELEASE, UNPROVED, quoted};
use super::events::EventSample;
use super::options::{key_by_offset, set_option};
use super::partitioning::{self, Partitioning};
use super::topic::TopicSample;
use crate::error::Error;

/// What was proposed, in a few words.
pub(crate) struct TableProposal {
    pub name: String,
    /// Empty for a log of changes.
    pub key: Vec<String>,
    /// Whether nothing but the sample says that the key names one row.
    pub is_key_guessed: bool,
    pub partitioning: Option<Partitioning>,
}

/// Sets what all new tables have in common.
pub(super) fn choose_writer(draft: &mut ConfigDraft) {
    draft.suggest(
        "version",
        RELEASE,
        &format!("{UNPROVED} give the release that your writer has."),
    );
    draft.suggest("writer", "spark", "");
    draft.suggest("jvm_timezone", "UTC", "");
    for (key, value) in [("value", "keyed-row"), ("types", "sql")] {
        if !draft.inherits("output", key) {
            draft.set("output", key, quoted(value), "");
        }
    }
}

/// The topic's last part, or all of it if that is taken. Spark's catalog ignores case.
pub(super) fn name_for(topic: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let legal = |text: &str| {
        text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            .to_lowercase()
    };
    let whole = legal(topic);
    let last = legal(topic.rsplit('.').next().unwrap_or(topic));
    let numbered = (2..).map(|number| format!("{whole}_{number}"));
    let mut names = [last, whole.clone()].into_iter().chain(numbered);
    // An Avro record is named after the table, so the name must start with a letter.
    let name = names.find_map(|name| {
        let name = if name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            name
        } else {
            format!("t{name}")
        };
        (!is_taken(&name)).then_some(name)
    });
    name.expect("the numbers never end")
}

pub(super) fn describe(
    draft: &mut ConfigDraft,
    name: &str,
    records: &TopicSample,
    sample: &EventSample,
) -> Result<TableProposal, Error> {
    draft.set("hudi.options", TABLE_NAME, quoted(name), "");
    let is_change_feed = sample.connector().is_some();
    let key = record_key(sample);
    let is_key_guessed =
        !key.is_empty() && (!is_change_feed || sample.key_fields.as_ref() != Some(&key));
    if key.is_empty() {
        key_by_offset(draft);
        draft.set("input", "tombstones", quoted("drop"), "");
        if is_change_feed {
            draft.set(
                "output",
                "operation_field",
                quoted("lake_op"),
                "The table is a log of the changes.",
            );
        }
    } else {
        let guess = format!(
            "{UNPROVED} the Kafka key has these fields. Events with one key replace each other."
        );
        set_option(draft, "keygenerator.type", "NON_PARTITION", "");
        set_option(
            draft,
            "recordkey.field",
            &key.join(","),
            if is_key_guessed { &guess } else { "" },
        );
    }
    // Where keys are not tracked, a row that moved would stay in both paths.
    let may_partition = key.is_empty() || !is_key_guessed;
    let partitioning = may_partition
        .then(|| partitioning::describe(draft, &key, records, sample))
        .flatten();
    draft.load()?.table().rules()?;
    Ok(TableProposal {
        name: name.into(),
        key,
        is_key_guessed,
        partitioning,
    })
}

/// The Kafka key's fields, or the one column that a key of plain text repeats.
fn record_key(sample: &EventSample) -> Vec<String> {
    let columns = sample.columns();
    if let Some(fields) = &sample.key_fields {
        // A key of which the row lacks a part does not name that row.
        let is_whole = fields
            .iter()
            .all(|field| columns.contains(field) || field.starts_with("__dbz__"));
        return fields
            .iter()
            .filter(|field| is_whole && columns.contains(field))
            .cloned()
            .collect();
    }
    let rows = Vec::from_iter(sample.rows());
    let is_key = |column: &String| {
        rows.iter().all(|(key, row, _)| match row.get(column) {
            Some(Json::String(text) | Json::Number(text)) => *key == Some(text.as_bytes()),
            _ => false,
        })
    };
    Vec::from_iter(columns.into_iter().find(is_key))
}
