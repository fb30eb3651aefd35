//! Looks up options' values as Hudi does.

use std::collections::BTreeMap;

use super::names::{PAYLOAD, old_name};
use crate::java::text;

pub(crate) type Properties = BTreeMap<String, String>;

/// From table version 9 on, a table stores the options of its merge under this prefix.
const STORED_PREFIX: &str = "hoodie.record.merge.property.";

pub(crate) const PAYLOAD_NAMES: &[&str] = &[
    PAYLOAD,
    "hoodie.compaction.payload.class",
    "payload.class",
    "hoodie.table.legacy.payload.class",
];

/// The writer's options. Looking up a current name also finds the deprecated one.
pub(crate) struct Options<'a> {
    values: &'a Properties,
}

impl<'a> Options<'a> {
    pub(crate) fn new(values: &'a Properties) -> Self {
        Self { values }
    }

    /// The current name wins over the old one, even with an empty value.
    pub(crate) fn get(&self, name: &str) -> Option<&'a str> {
        let value = self
            .values
            .get(name)
            .or_else(|| self.values.get(&old_name(name)?));
        value.map(String::as_str)
    }

    pub(crate) fn all(&self) -> &'a Properties {
        self.values
    }

    pub(crate) fn non_empty(&self, name: &str) -> Option<&'a str> {
        self.get(name).filter(|value| !value.is_empty())
    }
}

/// Settings that the writer takes from its options, or else from the table's properties.
#[derive(Clone, Copy)]
pub(crate) struct WriterSettings<'a> {
    pub options: &'a Properties,
    pub table: Option<&'a Properties>,
}

impl<'a> WriterSettings<'a> {
    /// The first non-empty value under any of a setting's `names`.
    pub(crate) fn get(self, names: &[&str]) -> Option<&'a str> {
        let find = |side: Option<&'a Properties>, prefix: &str| {
            let value = |name| side?.get(&format!("{prefix}{name}"));
            names.iter().filter_map(value).find(|text| !text.is_empty())
        };
        find(Some(self.options), "")
            .or_else(|| find(self.table, ""))
            .or_else(|| find(self.table, STORED_PREFIX))
            .map(String::as_str)
    }

    /// The payload class, without its package.
    pub(crate) fn payload_class(self) -> Option<&'a str> {
        self.get(PAYLOAD_NAMES)?.rsplit('.').next()
    }
}

/// A comma-separated list as most of Hudi reads it: trimmed, and without blank entries.
pub(crate) fn tidy_list(list: &str) -> Vec<&str> {
    list.split(',')
        .map(text::trim)
        .filter(|entry| !entry.is_empty())
        .collect()
}
