//! A table of keyed rows, whose writer finds the key and the path in two string columns.

use std::collections::BTreeMap;

use super::choice::Kind;
use super::index::FLINK_INDEX_TYPE;
use super::options::{
    CLASS, HASH_FIELDS, HIVE_STYLE, INDEX_TYPE, KEY_FIELDS, PATH_FIELDS, SLASH_DATES, URL_ENCODE,
};
use super::record_key::RecordKey;
use super::release::KeyParsing;
use super::writer_config::{PAYLOAD, PRECOMBINE, is_about_storage};
use super::writer_settings::{PAYLOAD_CLASS, WriterSettings};
use super::{Engine, Generator, Index, Merge, Settings, SetupError, Supply, SurrogateKey, merge};

type Properties = BTreeMap<String, String>;

/// The payload that compares ordering values across commits, in every release.
const BY_ORDERING_VALUE: &str = "org.apache.hudi.common.model.DefaultHoodieRecordPayload";

/// The names of the columns that lakekey puts before the row's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyedFields {
    pub key: String,
    pub path: String,
    pub offset: String,
}

impl Default for KeyedFields {
    fn default() -> Self {
        Self {
            key: "lake_key".into(),
            path: "lake_path".into(),
            offset: "lake_offset".into(),
        }
    }
}

impl KeyedFields {
    /// Each name, after the key of `[output]` that sets it.
    pub fn by_setting(&self) -> [(&'static str, &str); 3] {
        [
            ("key_field", &self.key),
            ("path_field", &self.path),
            ("offset_field", &self.offset),
        ]
    }
}

impl Generator {
    /// The generator that fills in keyed rows, and the one that their writer runs.
    ///
    /// The user's options decide the key and the path. The bucket, the merge and the table belong to
    /// the writer, so they come from the very options that it will be given.
    pub(crate) fn for_keyed_rows(
        settings: &Settings,
        fields: &KeyedFields,
        now_ms: i64,
    ) -> Result<[Self; 2], SetupError> {
        let mut of_keys = settings.clone();
        of_keys.table = None;
        of_keys.options.remove(HASH_FIELDS);
        let own = Self::new(&of_keys, now_ms)?;
        let of_writer = Settings {
            options: own.keyed_options(settings, fields),
            surrogate_key: SurrogateKey::None,
            ordering: None,
            ..settings.clone()
        };
        let writer = Self::new(&of_writer, now_ms)?;
        let mut joined = Self {
            engine: own.engine,
            wanted: own.wanted,
            text: own.text,
            delete_markers: own.delete_markers,
            warnings: own.warnings,
            ..Self::new(&of_writer, now_ms)?
        };
        for field in &mut joined.merge.ordering {
            if field.name == fields.offset {
                field.supply = Supply::Always;
            }
        }
        let warnings = joined.keyed_warnings(settings, fields);
        joined.warnings.extend(warnings);
        Ok([joined, writer])
    }

    fn keyed_options(&self, settings: &Settings, fields: &KeyedFields) -> Properties {
        let mut options = settings.options.clone();
        options.retain(|name, _| is_about_storage(name) && name != HASH_FIELDS);
        // These payloads need the columns of Streamer's own Debezium sources.
        options.retain(|name, class| {
            !(PAYLOAD_CLASS.contains(&&**name) && class.ends_with("DebeziumAvroPayload"))
        });
        let (kind, path) = match self.is_partitioned() {
            true => (Kind::Simple, &*fields.path),
            false => (Kind::Nonpartitioned, ""),
        };
        let ordering = self.ordering_in_row(settings);
        let writer = WriterSettings {
            options: &options,
            table: settings.table.as_ref(),
        };
        let has_rule = writer.payload_class().or(writer.get(merge::MODE)).is_some();
        let mut set = |name: &str, value: &str| options.insert(name.into(), value.into());
        set(CLASS, &kind.class());
        set(KEY_FIELDS, &fields.key);
        set(PATH_FIELDS, path);
        set(HIVE_STYLE, "false");
        set(URL_ENCODE, "false");
        if settings.options.contains_key(SLASH_DATES) {
            set(SLASH_DATES, "false");
        }
        set(PRECOMBINE, ordering.as_ref().unwrap_or(&fields.offset));
        if ordering.is_none() && !has_rule {
            set(PAYLOAD, BY_ORDERING_VALUE);
        }
        if self.index == Index::Bucket {
            set(HASH_FIELDS, &fields.key);
        }
        // Or else a row whose path changes would stay under its first.
        if let (Index::Global { .. }, Some(family)) = (self.index, index_family(&settings.options))
        {
            set(
                &format!("hoodie.{family}.index.update.partition.path"),
                "true",
            );
        }
        options
    }

    /// The ordering fields that the user names, if they are the row's own.
    fn ordering_in_row(&self, settings: &Settings) -> Option<String> {
        // A table that is loaded by inserts has its ordering fields all the same.
        let mut options = settings.options.clone();
        options.retain(|name, _| !merge::OPERATION.contains(&&**name));
        let writer = WriterSettings {
            options: &options,
            table: settings.table.as_ref(),
        };
        let fields = Merge::new(writer, settings.ordering.as_deref(), self.release).ordering;
        let is_in_row = fields.iter().all(|field| field.supply == Supply::Never);
        let names: Vec<_> = fields.into_iter().map(|field| field.name).collect();
        (is_in_row && !names.is_empty()).then(|| names.join(","))
    }

    fn keyed_warnings(&self, settings: &Settings, fields: &KeyedFields) -> Vec<String> {
        let mut warnings = Vec::new();
        let key = &fields.key;
        if let Some(buckets) = &self.buckets {
            let stated = settings.options.get(HASH_FIELDS);
            if stated.is_some_and(|stated| stated != key) {
                warnings.push(format!(
                    "{HASH_FIELDS} has no effect on keyed rows, whose writer hashes {key}"
                ));
            }
            let is_composite = matches!(
                self.engine,
                Engine::BuiltIn {
                    key: RecordKey::Composite { .. },
                    ..
                }
            );
            if is_composite && buckets.parsing == KeyParsing::Split {
                warnings.push(format!(
                    "Hudi {} looks for a part named {key} in a key such as id:1,region:eu, finds \
                     none, and puts every row in one bucket; use Hudi 1.0 or later, or another index",
                    self.release.name
                ));
            }
        }
        let writer = WriterSettings {
            options: &settings.options,
            table: None,
        };
        if writer.payload_class() == Some("PostgresDebeziumAvroPayload") {
            warnings.push(
                "keyed rows cannot use PostgresDebeziumAvroPayload, so a large column that an update \
                 did not log is stored as __debezium_unavailable_value; set REPLICA IDENTITY FULL \
                 on such a table"
                    .into(),
            );
        }
        if self.index
            == (Index::Global {
                updates_path: false,
            })
        {
            warnings.push(format!(
                "this index cannot move a row, so a row whose {} changes stays under its first path",
                fields.path
            ));
        }
        warnings
    }
}

/// The word by which a global index's own options go.
fn index_family(options: &Properties) -> Option<&'static str> {
    let names = ["hoodie.index.class", INDEX_TYPE, FLINK_INDEX_TYPE];
    names.iter().find_map(|name| {
        let index = options.get(*name)?.to_lowercase();
        ["simple", "bloom", "record", "hbase"]
            .into_iter()
            .find(|family| index.contains(family))
    })
}
