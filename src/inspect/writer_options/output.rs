//! A pipeline's output, as its writer sees it.

use lakekey_core::enrich::Rules;

use super::json::JsonOutput;
use crate::config::PlannedOutput;
use crate::lake::Location;

pub(super) struct Output {
    pub rules: Rules,
    pub address: PlannedOutput,
    /// Set if the values are JSON.
    pub json: Option<JsonOutput>,
    pub first_input: Option<String>,
    /// Where the table is or will be, if the file says.
    pub base: Option<Location>,
}

impl Output {
    /// The one topic to read, unless there is a template or no topic yet.
    pub(super) fn topic(&self) -> Option<&str> {
        self.address
            .topic
            .as_deref()
            .filter(|_| self.rules.settings().template.is_none())
    }

    /// A regular expression for the topics of a template.
    pub(super) fn topic_pattern(&self) -> Option<String> {
        Some(
            self.rules
                .settings()
                .template
                .as_ref()?
                .pattern(&self.address.reserved),
        )
    }

    /// The default for `hoodie.table.name`, which Hudi requires.
    pub(super) fn table_name(&self) -> String {
        let topic = self.first_input.as_deref().or(self.topic());
        topic
            .unwrap_or("lakekey")
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    }

    /// The subject that holds the schemas of the values.
    pub(super) fn subject(&self) -> Option<String> {
        let topic = match self.rules.settings().keyed {
            Some(_) => self.topic(),
            None => self.first_input.as_deref(),
        };
        let topic = topic.filter(|_| self.json.is_none());
        topic.map(|topic| crate::registry::value_subject(self.rules.settings().framing, topic))
    }
}
