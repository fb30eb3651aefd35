//! A configuration file in the making, with a comment on each setting that needs one.

use std::path::Path;

use lakekey_core::text::printable;

use crate::cli::report::layout::wrap;
use crate::config::ConfigFile;
use crate::error::Error;

/// Marks a guess.
pub(super) const UNPROVED: &str = "UNPROVED:";

const WIDTH: usize = 100;
const TABLES: [&str; 8] = [
    "",
    "kafka",
    "registry",
    "input",
    "hudi",
    "hudi.options",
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
pub(super) struct Sheet(Vec<Entry>);

/// As a TOML string in which nothing is taken for a variable.
pub(super) fn quoted(text: &str) -> String {
    toml::Value::from(text.replace("${", "$${")).to_string()
}

impl Sheet {
    /// `value` is TOML. It replaces any earlier one.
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

    /// The file as far as it goes, with any release standing in until one is set.
    pub(super) fn load(&self) -> Result<ConfigFile, Error> {
        let mut whole = Self::default();
        whole.set("hudi", "version", quoted("1.1.1"), "");
        for entry in &self.0 {
            if let Some((key, value)) = &entry.setting {
                whole.set(entry.table, key, value.clone(), "");
            }
        }
        ConfigFile::parse(&whole.render(), Path::new(""))
    }

    pub(super) fn render(&self) -> String {
        let mut text = "# Written by `lakekey init`. Settle whatever it marks as a guess, and run `lakekey check`.\n".to_owned();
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
                let comment = wrap("", &printable(&entry.comment, 2000), 0, WIDTH - 2);
                text.extend(comment.lines().map(|line| format!("# {line}\n")));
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
