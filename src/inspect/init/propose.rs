//! The steps that fill in the draft of one file.

use std::path::PathBuf;

use super::draft::{ConfigDraft, quoted};
use super::events::EventSample;
use super::request::InitRequest;
use super::topic::TopicSample;
use super::{new_table, ordering, secrets, table, topic};
use crate::error::Error;
use crate::inspect::context::Context;

/// Samples the topic and the table, and returns the settings that fit them.
pub(crate) fn propose(
    request: &InitRequest<'_>,
    context: &Context<'_>,
) -> Result<ConfigDraft, Error> {
    secrets::refuse_unusable(request)?;
    let mut draft = request.first_draft();
    let is_new = request.table.is_none() && request.properties.is_none();
    if is_new {
        new_table::choose_writer(&mut draft);
    }
    let mut records = None;
    if let Some(topic) = request.topic {
        topic::name_topics(&mut draft, topic);
        let schema_file = request
            .schema
            .map_or_else(|| format!("{topic}.avsc").into(), PathBuf::from);
        records = topic::describe(&mut draft, topic, &schema_file, context.runtime)?;
    }
    match request.topic.filter(|_| is_new) {
        Some(topic) => {
            let empty = || Error::Failed(format!("{topic} has no record to propose a table from"));
            let schema = records.ok_or_else(empty)?;
            let events = EventSample::read(&draft, topic, context.runtime)?;
            let name = new_table::name_for(topic, |_| false);
            new_table::describe(&mut draft, &name, &schema, &events)?;
        }
        None => follow_writer(&mut draft, request, records.as_ref(), context)?,
    }
    // This comes last, because the steps above need the login to reach the registry.
    if let Some(urls) = request.registry {
        secrets::move_login(&mut draft, urls)?;
    }
    Ok(draft)
}

/// Takes the keys and the paths from a table, or from its writer's options.
fn follow_writer(
    draft: &mut ConfigDraft,
    request: &InitRequest<'_>,
    records: Option<&TopicSample>,
    context: &Context<'_>,
) -> Result<(), Error> {
    let rules = table::describe(draft, request.topic, records, context)?;
    if let Some(records) = records {
        ordering::describe(draft, records, &rules);
    }
    let Some(topic) = request.topic else {
        return Ok(());
    };
    // A topic may feed several tables, and each needs its own consumer group.
    if let Some(table) = rules.table().table_name().filter(|table| *table != topic) {
        draft.set(
            "input",
            "group",
            quoted(&format!("lakekey-{topic}-{table}")),
            "",
        );
    }
    if request.table.is_none() && !draft.inherits("output", "value") {
        let why =
            "For a new table. If the table has rows already, give `init` its --table instead.";
        draft.set("output", "value", quoted("keyed-row"), why);
    }
    Ok(())
}
