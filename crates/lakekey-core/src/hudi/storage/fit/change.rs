//! A change of settings, as a search applies and reports it.

use std::collections::BTreeSet;
use std::fmt;

use crate::hudi::options::writer::Writer;
use crate::hudi::table::HudiSettings;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Edit {
    Option(&'static str, String),
    Version(&'static str),
    Writer(Writer),
    JvmZone(String),
}

impl Edit {
    fn name(&self) -> &'static str {
        match self {
            Self::Option(name, _) => name,
            Self::Version(_) => "[hudi] version",
            Self::Writer(_) => "[hudi] writer",
            Self::JvmZone(_) => "[hudi] jvm_timezone",
        }
    }

    fn value(&self) -> &str {
        match self {
            Self::Option(_, value) | Self::JvmZone(value) => value,
            Self::Version(name) => name,
            Self::Writer(writer) => writer.as_str(),
        }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Option(name, value) => write!(f, "{name}={value}"),
            _ => write!(f, "{} = {:?}", self.name(), self.value()),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct SettingsChange {
    /// What it changes, for reports: `zone`, `unit`, `format`, `writer`, `release` or `option`.
    pub kinds: Vec<&'static str>,
    pub(super) edits: Vec<Edit>,
}

impl SettingsChange {
    pub(crate) fn new(kind: &'static str, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self {
            kinds: vec![kind],
            edits: edits.into_iter().collect(),
        }
    }

    pub(crate) fn option(kind: &'static str, name: &'static str, value: &str) -> Self {
        Self::new(kind, [Edit::Option(name, value.into())])
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        self.kinds.extend(&other.kinds);
        self.edits.extend(other.edits.iter().cloned());
        self
    }

    pub(crate) fn apply(&self, settings: &mut HudiSettings) {
        for edit in self.edits.iter().cloned() {
            match edit {
                Edit::Option(name, value) => {
                    settings.options.insert(name.into(), value);
                }
                Edit::Version(name) => settings.version = name.into(),
                Edit::Writer(writer) => settings.writer = writer,
                Edit::JvmZone(id) => settings.jvm_timezone = Some(id),
            }
        }
    }

    /// Whether this change overwrites every setting of `earlier`.
    pub(super) fn replaces(&self, earlier: &Self) -> bool {
        let is_set = |edit: &Edit| self.edits.iter().any(|own| own.name() == edit.name());
        earlier.edits.iter().all(is_set)
    }

    pub(crate) fn value(&self) -> &str {
        self.edits.last().map_or("", Edit::value)
    }

    /// The net effect of `changes`, as one line for each setting.
    pub(crate) fn lines(changes: &[Self]) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let latest_first = changes.iter().flat_map(|change| &change.edits).rev();
        let mut lines: Vec<_> = latest_first
            .filter(|edit| seen.insert(edit.name()))
            .map(Edit::to_string)
            .collect();
        lines.sort();
        lines
    }
}
