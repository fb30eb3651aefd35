//! A draft of a configuration file, with a comment on each setting that needs one.

use std::path::Path;

use crate::config::ConfigFile;
use crate::error::Error;

/// Marks a guess.
pub(super) const UNPROVED: &str = "UNPROVED:";

/// The TOML tables, in the order in which they are written.
const TABLES: [&str; 9] = [
    "",
    "kafka",
    "registry",
    "input",
    "hudi",
    "hudi.options",
    "timestamps",
    "output",
    "dead_letter",
];

#[derive(Clone)]
struct Entry {
    table: &'static str,
    /// `None` for a comment that stands alone.
    setting: Option<(String, String)>,
    comment: String,
}

#[derive(Clone, Default)]
pub(crate) struct ConfigDraft(Vec<Entry>);

/// Quotes `text` as a TOML string, and escapes `${` so that it is not expanded.
pub(super) fn quoted(text: &str) -> String {
    toml::Value::from(text.replace("${", "$${")).to_string()
}

impl ConfigDraft {
    /// Sets `key` to `value`, which is TOML text, replacing any earlier value.
    pub(super) fn set(&mut self, table: &'static str, key: &str, value: String, comment: &str) {
        self.0.retain(|entry| {
            entry.table != table || entry.setting.as_ref().is_none_or(|(known, _)| known != key)
        });
        self.0.push(Entry {
            table,
            setting: Some((key.into(), value)),
            comment: comment.into(),
        });
    }

    pub(super) fn remark(&mut self, table: &'static str, comment: &str) {
        self.0.push(Entry {
            table,
            setting: None,
            comment: comment.into(),
        });
    }

    /// Parses the draft. A Hudi release is required, so a placeholder is used until one is set.
    pub(super) fn load(&self) -> Result<ConfigFile, Error> {
        let mut whole = Self::default();
        whole.set("hudi", "version", quoted("1.1.1"), "");
        for entry in &self.0 {
            if let Some((key, value)) = &entry.setting {
                whole.set(entry.table, key, value.clone(), "");
            }
        }
        ConfigFile::parse(&whole.to_toml(|_| String::new()), Path::new(""))
    }

    /// `format_comment` turns a comment, which may be empty, into whole lines of TOML.
    pub(crate) fn to_toml(&self, format_comment: fn(&str) -> String) -> String {
        let mut text = String::new();
        for table in TABLES {
            let mut entries = self
                .0
                .iter()
                .filter(|entry| entry.table == table)
                .peekable();
            if entries.peek().is_some() && !table.is_empty() {
                text += &format!("\n[{table}]\n");
            }
            for entry in entries {
                text += &format_comment(&entry.comment);
                if let Some((key, value)) = &entry.setting {
                    let key = if key.contains('.') {
                        quoted(key)
                    } else {
                        key.clone()
                    };
                    text += &format!("{key} = {value}\n");
                }
            }
        }
        text
    }
}
