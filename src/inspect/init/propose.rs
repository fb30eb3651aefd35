//! The steps that fill in a draft.

use std::path::PathBuf;

use super::draft::{ConfigDraft, quoted};
use super::request::InitRequest;
use super::{ordering, secrets, table, topic};
use crate::error::Error;
use crate::inspect::context::Context;

/// Samples the topic and the table, and returns the settings that fit them.
pub(crate) fn propose(
    request: &InitRequest<'_>,
    context: &Context<'_>,
) -> Result<ConfigDraft, Error> {
    secrets::refuse_unusable(request)?;
    let mut draft = request.first_draft();
    let mut records = None;
    if let Some(topic) = request.topic {
        draft.set("input", "topics", format!("[{}]", quoted(topic)), "");
        draft.set("input", "group", quoted(&format!("lakekey-{topic}")), "");
        let schema_file = request
            .schema
            .map_or_else(|| format!("{topic}.avsc").into(), PathBuf::from);
        records = topic::describe(&mut draft, topic, &schema_file, context.runtime)?;
        name_outputs(&mut draft, topic);
    }
    let rules = table::describe(&mut draft, request.topic, records.as_ref(), context)?;
    if let Some(records) = &records {
        ordering::describe(&mut draft, records, &rules);
    }
    // A topic may feed several tables, and each needs its own consumer group.
    if let Some(topic) = request.topic
        && let Some(table) = rules.table().table_name()
        && topic != table
    {
        let group = format!("lakekey-{topic}-{table}");
        draft.set("input", "group", quoted(&group), "");
    }
    // This comes last, because the steps above need the login to reach the registry.
    if let Some(urls) = request.registry {
        secrets::move_login(&mut draft, urls)?;
    }
    Ok(draft)
}

fn name_outputs(draft: &mut ConfigDraft, input: &str) {
    for (table, suffix, purpose) in [
        ("output", "keyed", "The writer will read this."),
        ("dead_letter", "dlq", "Bad records wait here."),
    ] {
        let topic = quoted(&format!("{input}.{suffix}"));
        let comment = format!("{purpose} `lakekey check` says how to create it.");
        draft.set(table, "topic", topic, &comment);
    }
}
