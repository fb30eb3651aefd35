//! What `init` says of a folder: a line for each topic, and the connector's settings.

use std::collections::BTreeSet;
use std::path::Path;

use lakekey_core::text::printable;

use super::layout::wrap;
use crate::inspect::connector::Connector;
use crate::inspect::init::TopicOutcome;

const WIDTH: usize = 100;

pub(crate) fn topic_line(topic: &str, outcome: &TopicOutcome) -> String {
    let (mark, detail) = match outcome {
        TopicOutcome::Kept => ("kept", "its file is there already".into()),
        TopicOutcome::LeftOut(why) => ("skip", (*why).into()),
        TopicOutcome::Failed(error) => ("FAIL", error.to_string()),
        TopicOutcome::Added(table) => {
            let key = match (table.key.join(", "), table.is_key_guessed) {
                (fields, _) if fields.is_empty() => "no key, so a log of its events".into(),
                (fields, true) => format!("key {fields} (a guess)"),
                (fields, false) => format!("key {fields}"),
            };
            let path = match &table.partitioning {
                Some(by) => format!("by {} of {} (a guess)", by.grain, by.column),
                None => "no partitions".into(),
            };
            ("new", format!("table {}: {key}; {path}", table.name))
        }
    };
    format!("{mark:4}  {topic}  {}\n", printable(&detail, 1000))
}

/// As the lines of a properties file. Empty if Debezium wrote no new topic.
pub(crate) fn connector_settings(connectors: &BTreeSet<Connector>) -> String {
    let mut seen = BTreeSet::new();
    let mut text = String::new();
    for (why, lines) in connectors
        .iter()
        .flat_map(Connector::settings)
        .filter(|advice| seen.insert(*advice))
    {
        text.extend(
            wrap("", why, 0, WIDTH - 2)
                .lines()
                .map(|line| format!("# {line}\n")),
        );
        text.extend(lines.iter().map(|line| format!("{line}\n")));
    }
    match text.is_empty() {
        true => text,
        false => format!(
            "\nFor the tables to equal their source, Debezium's connector needs these settings:\n\n{text}"
        ),
    }
}

pub(crate) fn next_steps(folder: &Path) -> String {
    format!(
        "\nThe files mark each guess with UNPROVED. Next: lakekey run -c {}\n",
        folder.display()
    )
}
