//! The checks of keyed rows: that the registry will take their schema, and what orders them.

use lakekey_core::enrich::{NamedSchema, Rules, Unwrap};
use lakekey_core::framing::Part;

use super::findings::{Checklist, Subject};
use crate::config::TopicsConfig;
use crate::error::Error;
use crate::registry::{Compatibility, KeyedSchemas, Registry};

/// Tests the keyed-row form of each input's latest schema for compatibility, and registers nothing.
pub(super) fn check_subject(
    list: &mut Checklist,
    topics: &TopicsConfig,
    rules: &Rules,
    registry: &Registry,
) {
    let Some(form) = rules
        .settings()
        .keyed_form()
        .filter(|_| !rules.settings().is_json())
    else {
        return;
    };
    let output = &topics.output.topic;
    let subject = registry.value_subject(&topics.output.topic);
    if rules.settings().template.is_some() {
        return list.skip(
            Subject::KeyedRows,
            "each topic of the template gets a subject of its own",
        );
    }
    let schemas = KeyedSchemas::new(registry, form, &topics.inputs);
    for input in &topics.inputs {
        // The schema check has already reported any failure here.
        let Ok(Some((id, _))) = registry.latest(&registry.value_subject(input)) else {
            continue;
        };
        let topic = input.as_str();
        let part = Part::Value;
        match schemas.compatibility(output, NamedSchema { id, topic, part }) {
            Ok(Compatibility::NewSubject) => {
                list.pass(
                    Subject::KeyedRows,
                    &format!("the first run registers {subject}"),
                );
            }
            Ok(Compatibility::Compatible) => {
                let detail = format!("{subject} takes the rows of schema {id}");
                list.pass(Subject::KeyedRows, &detail);
            }
            Ok(Compatibility::Untested) => {
                let why = format!("this registry cannot try a schema against {subject}");
                list.skip(Subject::KeyedRows, &why);
            }
            Ok(Compatibility::Incompatible) => {
                let why = format!(
                    "the compatibility rule of {subject} refuses the rows of schema {id}, which \
                     would stop the run; give it the input subject's rule, or choose a new output \
                     topic"
                );
                list.fail(Subject::KeyedRows, Error::Failed(why));
            }
            Err(why) => {
                let warning = format!("{subject} could not be tested: {why}");
                list.warn(Subject::KeyedRows, &warning);
            }
        }
    }
}

/// Says what the writer of keyed rows will order by.
pub(super) fn check_ordering(list: &mut Checklist, rules: &Rules) {
    let settings = rules.settings();
    match rules.offset_ordering() {
        Some(field) => list.pass(
            Subject::Ordering,
            &format!("by {field}, which follows the log"),
        ),
        None if settings.keyed.is_some() && settings.unwrap == Unwrap::Debezium => list.warn(
            Subject::Ordering,
            "by a field of the row, which a delete may lack and an update may leave as it was; a \
             new table of a change feed should name none, and is then ordered by the log",
        ),
        None => {}
    }
}
