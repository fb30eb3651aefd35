//! A draft of a configuration file, with a comment on each setting that needs one.

use std::path::Path;

use lakekey_core::hudi::writer_config::TABLE_NAME;
use lakekey_core::text::printable;

use crate::config::ConfigFile;
use crate::error::Error;

/// The release for a table that does not show its own.
pub(super) const RELEASE: &str = "1.1.1";
/// Marks a guess.
pub(super) const UNPROVED: &str = "UNPROVED:";

const WIDTH: usize = 100;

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

#[derive(Clone, PartialEq)]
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

    /// Parses the draft. A release is required, and under a lake a table's name too, so placeholders
    /// are used until those are set.
    pub(crate) fn load(&self) -> Result<ConfigFile, Error> {
        let parse = |draft: &Self| ConfigFile::parse(&draft.to_toml(), Path::new(""));
        let mut whole = self.clone();
        let has_lake = self.get("hudi", "lake").is_some() || self.inherits("hudi", "lake");
        if has_lake && self.get("hudi.options", TABLE_NAME).is_none() {
            whole.set("hudi.options", TABLE_NAME, quoted("lakekey_sample"), "");
        }
        parse(&whole).or_else(|error| {
            if self.get("hudi", "version").is_some() {
                return Err(error);
            }
            whole.set("hudi", "version", quoted(RELEASE), "");
            parse(&whole)
        })
    }

    /// Sets a key of `[hudi]`, unless the extended file does.
    pub(super) fn suggest(&mut self, key: &str, value: &str, comment: &str) {
        if !self.inherits("hudi", key) {
            self.set("hudi", key, quoted(value), comment);
        }
    }

    pub(super) fn inherits(&self, table: &str, key: &str) -> bool {
        let base = self
            .get("", "extends")
            .map(|file| format!("extends = {file}"));
        base.is_some_and(|text| ConfigFile::text_sets(&text, table, key))
    }

    fn get(&self, table: &str, key: &str) -> Option<&str> {
        let mut settings = self
            .0
            .iter()
            .filter(|entry| entry.table == table)
            .flat_map(|entry| &entry.setting);
        settings
            .find(|(known, _)| known == key)
            .map(|(_, value)| &**value)
    }

    /// Changes a key that is set, and keeps its comment.
    pub(super) fn replace_value(&mut self, table: &str, key: &str, new: String) {
        let mut settings = self
            .0
            .iter_mut()
            .filter(|entry| entry.table == table)
            .flat_map(|entry| &mut entry.setting);
        if let Some((_, value)) = settings.find(|(known, _)| known == key) {
            *value = new;
        }
    }

    /// Removes what `base` says too.
    pub(super) fn leave_out(&mut self, base: &Self) {
        self.0.retain(|entry| !base.0.contains(entry));
    }

    pub(crate) fn to_toml(&self) -> String {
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
                text += &comment_lines(&entry.comment);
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

fn comment_lines(comment: &str) -> String {
    let comment = printable(comment, 2000);
    let options = textwrap::Options::new(WIDTH - 2).break_words(false);
    let lines = textwrap::wrap(
        &comment,
        options.word_splitter(textwrap::WordSplitter::NoHyphenation),
    );
    lines
        .iter()
        .filter(|line| !line.is_empty())
        .map(|line| format!("# {line}\n"))
        .collect()
}
