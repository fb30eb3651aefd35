//! Tells whether the settings have changed since a run stopped at a record.
//!
//! The checksum is stored with the stop. It is made of the file's own keys and values, so that it
//! stays the same across releases, and an upgrade does not forget a tripped breaker.

use std::collections::BTreeMap;

use lakekey_core::enrich::ReaderSchema;
use serde_json::{Value, json};

use super::expand::Node;
use super::table::TableConfig;

/// The keys that can make a record good or bad, or that limit the bad ones, by their table.
const KEYS: [(&str, &str); 7] = [
    (
        "input",
        "format schema unwrap reader_schema tombstones truncates",
    ),
    ("registry", "kind url use_id id_bytes"),
    ("hudi", "version writer jvm_timezone surrogate_key ordering"),
    ("timestamps", "earliest max_ahead on_bad fields"),
    (
        "output",
        "topic routing spread key value key_field path_field offset_field record_key_header \
         partition_path_header timestamp unsafe_paths null_partition null_in_array unstorable \
         max_topics missing_topic",
    ),
    ("tracking", "enabled topic"),
    ("dead_letter", "topic max_share window max_consecutive"),
];

/// The values that a file gives to [`KEYS`].
#[derive(Clone)]
pub(crate) struct JudgingSettings(BTreeMap<String, Value>);

impl JudgingSettings {
    pub(super) fn of(tree: &Node) -> Self {
        let mut values = BTreeMap::new();
        for (table, keys) in KEYS {
            for key in keys.split(' ') {
                if let Some(node) = tree.get(table).and_then(|table| table.get(key)) {
                    values.insert(format!("{table}.{key}"), json!(node));
                }
            }
        }
        values.extend(tree.get("mend").map(|rules| ("mend".into(), json!(rules))));
        Self(values)
    }

    /// It covers what `table` has read from other files too.
    pub(super) fn checksum(&self, table: &TableConfig) -> u32 {
        let reader_fields = match &table.enrich.reader_schema {
            ReaderSchema::Fixed(schema) => schema.field_names(),
            ReaderSchema::Writer | ReaderSchema::Latest => Vec::new(),
        };
        let mut text = json!([self.0, table.hudi.options, reader_fields]).to_string();
        text.extend(table.enrich.json_types.iter().map(|types| types.text()));
        crc32fast::hash(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use crate::config::ConfigFile;

    const FILE: &str = "kafka.'bootstrap.servers' = 'b'
        input = { topics = ['in'], group = 'g' }
        registry.url = 'http://r'
        hudi = { version = '1.1.1', options.'hoodie.datasource.write.recordkey.field' = 'id' }
        output.topic = 'out'
        ";

    fn checksum(text: &str) -> u32 {
        let file = ConfigFile::parse(text, Path::new("")).unwrap();
        file.pipeline().unwrap().checksum()
    }

    #[test]
    fn a_stored_checksum_holds_until_a_setting_that_judges_records_changes() {
        let stored = 3_486_350_946;
        assert_eq!(checksum(FILE), stored);
        assert_eq!(checksum(&format!("{FILE}workers = 2")), stored);
        assert_ne!(
            checksum(&format!("{FILE}timestamps.on_bad = 'forward'")),
            stored
        );
        assert_ne!(checksum(&FILE.replace("'id'", "'uuid'")), stored);
        assert_ne!(
            checksum(&format!("{FILE}mend.at.units = ['seconds']")),
            stored
        );
        assert_ne!(
            checksum(&FILE.replace("group =", "format = 'json', group =")),
            stored
        );
    }
}
