//! A contract as it is stored, and how two contracts differ.

use std::collections::BTreeSet;

use lakekey_core::hudi::{KEY_FORM, setting_label, value_label};
use lakekey_core::route::Template;
use serde::{Deserialize, Serialize};

use super::claims::Claim;
use super::format_1;
use super::setting::{self, SettingValues};
use crate::error::Error;

/// What decides the keys, paths and routes of one output topic. Stored as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contract {
    pub(super) format: u32,
    /// A topic, or the text of a template.
    pub topic: String,
    /// The template that named the topic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// Incremented by each deliberate change.
    pub revision: u32,
    /// The partition count that routing is pinned to. A template's own contract has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u32>,
    /// The settings as stored, with the names and values of `format`. Defaults are left out.
    pub(super) settings: SettingValues,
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
    /// The settings in the newest format, so that contracts of different formats can be compared.
    fn canonical_settings(&self) -> SettingValues {
        match self.format {
            1 => format_1::upgrade(&self.settings),
            _ => self.settings.clone(),
        }
    }

    /// Whether this topic's name came from `template`, or from a template that gives the same
    /// names.
    pub(crate) fn is_named_by(&self, template: Option<&Template>) -> bool {
        match (template, &self.template) {
            (Some(template), Some(stored)) => template.names_like(stored),
            _ => false,
        }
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
        let before = self.canonical_settings();
        let after = new.canonical_settings();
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

    /// A note for the user, if the difference can come from a bug in the release that stored the
    /// contract.
    fn correction(&self, changes: &[Change]) -> Option<String> {
        if self.format != 1 {
            return None;
        }
        let [change] = changes else {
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
