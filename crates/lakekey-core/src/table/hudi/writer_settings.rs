//! Settings that the writer takes from its options, or else from the table.

use std::collections::BTreeMap;

type Properties = BTreeMap<String, String>;

/// From table version 9 on, a table stores the options of its merge under this prefix.
const STORED_PREFIX: &str = "hoodie.record.merge.property.";
pub(super) const PAYLOAD_CLASS: &[&str] = &[
    "hoodie.datasource.write.payload.class",
    "hoodie.compaction.payload.class",
    "payload.class",
    "hoodie.table.legacy.payload.class",
];

#[derive(Clone, Copy)]
pub(super) struct WriterSettings<'a> {
    pub options: &'a Properties,
    pub table: Option<&'a Properties>,
}

impl<'a> WriterSettings<'a> {
    /// The value under any of a setting's names, unless it is empty.
    pub(super) fn get(self, names: &[&str]) -> Option<&'a str> {
        let find = |side: Option<&'a Properties>, prefix: &str| {
            let value = |name| side?.get(&format!("{prefix}{name}"));
            names.iter().filter_map(value).find(|text| !text.is_empty())
        };
        (find(Some(self.options), "").or_else(|| find(self.table, "")))
            .or_else(|| find(self.table, STORED_PREFIX))
            .map(String::as_str)
    }

    /// Without its package.
    pub(super) fn payload_class(self) -> Option<&'a str> {
        self.get(PAYLOAD_CLASS)?.rsplit('.').next()
    }
}
