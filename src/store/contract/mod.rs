//! The settings that an output topic was first written with, which later runs must match.

mod format_1;
mod store;
mod terms;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::{BTreeMap, BTreeSet};

use lakekey_core::route::Template;
use lakekey_core::table::hudi::{KEY_FORM, setting_label, value_label};
use serde::{Deserialize, Serialize};

use super::claims::{Claim, ClaimLog};
use crate::error::Error;

pub(crate) use store::Store;
pub(crate) use terms::Terms;
pub(crate) use writer::Writer;

/// The names of what a contract fixes besides the generator's settings.
pub(crate) mod setting {
    pub(crate) const ROUTING: &str = "output.routing";
    pub(crate) const SPREAD: &str = "output.spread";
    pub(crate) const KAFKA_KEY: &str = "output.key";
    pub(crate) const UNWRAP: &str = "input.unwrap";
    pub(crate) const READER_SCHEMA: &str = "input.reader_schema";
    pub(crate) const VALUE: &str = "output.value";
    /// The names of a keyed row's key, path and offset.
    pub(crate) const KEYED_FIELDS: &str = "output.keyed_fields";
    pub(crate) const TEMPLATE: &str = "output.topic";
    pub(crate) const PARTITIONS: &str = "partitions";
}

/// The contracts on record, by output topic.
pub(crate) type Contracts = ClaimLog<Contract>;

type Settings = BTreeMap<String, String>;

/// What decides the keys, paths and routes of one output topic. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contract {
    format: u32,
    /// A topic, or the text of a template.
    pub topic: String,
    /// The template that named the topic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// Raised by each deliberate change.
    pub revision: u32,
    /// The count that routing is pinned to. A template's own contract has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u32>,
    /// As stored, in the words of `format`. Defaults are left out.
    settings: Settings,
    pub written_at: String,
    pub written_by: String,
}

impl Claim for Contract {
    const NAME: &str = "contract";
    const FORMAT: u32 = 2;

    fn subject(&self) -> &str {
        &self.topic
    }

    fn revision(&self) -> u32 {
        self.revision
    }
}

impl Contract {
    /// Equal for two contracts of any formats that mean the same.
    fn canonical_settings(&self) -> Settings {
        match self.format {
            1 => format_1::upgrade(&self.settings),
            _ => self.settings.clone(),
        }
    }

    /// Whether `template`, or one that it stands in for, named this topic.
    pub(crate) fn is_named_by(&self, template: Option<&Template>) -> bool {
        (template.zip(self.template.as_ref())).is_some_and(|(ours, stored)| ours.names_like(stored))
    }

    /// What differs in `new`, counting any change in the partition count.
    pub(crate) fn changes(&self, new: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut compare = |setting: &str, stored: Option<String>, new: Option<String>| {
            if stored != new {
                let setting = setting.into();
                changes.push(Change {
                    setting,
                    stored,
                    new,
                });
            }
        };
        let (before, after) = (self.canonical_settings(), new.canonical_settings());
        for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            compare(name, before.get(name).cloned(), after.get(name).cloned());
        }
        if self.template.is_some() && new.template.is_some() {
            compare(
                setting::TEMPLATE,
                self.template.clone(),
                new.template.clone(),
            );
        }
        if let Some((stored, now)) = self.partitions.zip(new.partitions) {
            compare(
                setting::PARTITIONS,
                Some(stored.to_string()),
                Some(now.to_string()),
            );
        }
        changes
    }

    /// Fails unless `new` may write under this contract. Added partitions are allowed, and unused.
    pub(crate) fn admit(&self, new: &Self) -> Result<(), Error> {
        let changes = self.changes(&Self {
            partitions: new.partitions.min(self.partitions),
            ..new.clone()
        });
        if changes.is_empty() {
            return Ok(());
        }
        let rows: Vec<_> = changes.iter().map(Change::row).collect();
        Err(Error::conflict(
            &format!("the contract of {}, stored {}", self.topic, self.written_at),
            rows.iter().map(|row| row.each_ref().map(String::as_str)),
            &format!(
                "Nothing was written to it. Restore the settings or choose a new output topic. For \
                 a deliberate change, `lakekey contract replace` says what it would break.{}",
                self.correction(&changes).unwrap_or_default()
            ),
        ))
    }

    /// Says so if the difference can come from a mistake of the release that stored the contract.
    fn correction(&self, changes: &[Change]) -> Option<String> {
        let ([change], 1) = (changes, self.format) else {
            return None;
        };
        let mistake = match (&*change.setting, change.stored.as_deref()) {
            (KEY_FORM, Some("value")) => {
                "gave a Complex key of one field as `1` for Hudi 0.14.2, 0.15.1 and 1.0.3, whose \
                 own key is `id:1`"
            }
            (setting::ROUTING, _) => "chose the routing without regard to hoodie.index.class",
            _ => return None,
        };
        Some(format!(
            "\n\nThe lakekey that stored this contract {mistake}. If your settings are unchanged, \
             this is a correction. Accept it with: lakekey contract replace -c FILE --yes"
        ))
    }
}

/// One difference between two contracts. A side that leaves the setting at its default has `None`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Change {
    /// The setting's identifier.
    pub setting: String,
    stored: Option<String>,
    new: Option<String>,
}

impl Change {
    /// The setting, the stored value and the new value, worded for people.
    pub(crate) fn row(&self) -> [String; 3] {
        let [stored, new] = [&self.stored, &self.new].map(|value| match value {
            Some(value) => value_label(&self.setting, value),
            None => "(default)".into(),
        });
        [setting_label(&self.setting).into(), stored, new]
    }
}
