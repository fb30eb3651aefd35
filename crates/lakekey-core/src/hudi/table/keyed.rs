//! A table of keyed rows, whose writer finds the key and the path in two string columns.

use super::definition::{KeyGen, Table};
use super::settings::{HudiSettings, SetupError};
use crate::hudi::keygen::record_key::{RecordKey, SurrogateKey};
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::{PAYLOAD_NAMES, Properties, WriterSettings};
use crate::hudi::options::merge::{Derivation, MERGE_MODE_NAMES, Merge, OPERATION_NAMES};
use crate::hudi::options::names::{
    CLASS, FLINK_INDEX_TYPE, HASH_FIELDS, HIVE_STYLE, INDEX_CLASS, INDEX_TYPE, KEY_FIELDS,
    PATH_FIELDS, PAYLOAD, PRECOMBINE, SLASH_DATES, URL_ENCODE,
};
use crate::hudi::options::release::KeyParsing;
use crate::hudi::writer::writer_config::is_storage_option;
use crate::table::Index;
use crate::table::merge::MergeRule;

/// The payload that compares ordering values across commits, in every release.
const EVENT_TIME_PAYLOAD: &str = "org.apache.hudi.common.model.DefaultHoodieRecordPayload";

/// The names of the columns that lakekey puts before the row's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyedFields {
    pub key: String,
    pub path: String,
    pub offset: String,
    /// Set if each change is a row of its own, with its operation in this column.
    pub operation: Option<String>,
}

impl Default for KeyedFields {
    fn default() -> Self {
        Self {
            key: "lake_key".into(),
            path: "lake_path".into(),
            offset: "lake_offset".into(),
            operation: None,
        }
    }
}

impl KeyedFields {
    /// Pairs of the `[output]` key and the column name that it sets.
    pub fn by_setting(&self) -> [(&'static str, &str); 3] {
        [
            ("key_field", &self.key),
            ("path_field", &self.path),
            ("offset_field", &self.offset),
        ]
    }
}

impl Table {
    /// Returns the table with which lakekey fills in keyed rows, and the table as their writer sees
    /// it.
    ///
    /// The user's options decide the key and the path. The bucket, the merge and the storage are up
    /// to the writer, so they come from the options that the writer will be given.
    pub(crate) fn for_keyed_rows(
        settings: &HudiSettings,
        fields: &KeyedFields,
        now_ms: i64,
    ) -> Result<[Self; 2], SetupError> {
        let mut key_settings = settings.clone();
        key_settings.table = None;
        key_settings.options.remove(HASH_FIELDS);
        let own = Self::new(&key_settings, now_ms)?;
        let writer_settings = HudiSettings {
            options: own.keyed_options(settings, fields),
            surrogate_key: SurrogateKey::None,
            ordering: None,
            ..settings.clone()
        };
        let writer = Self::new(&writer_settings, now_ms)?;
        let mut joined = Self {
            keygen: own.keygen,
            slots: own.slots,
            formatter: own.formatter,
            delete_markers: own.delete_markers,
            warnings: own.warnings,
            ..Self::new(&writer_settings, now_ms)?
        };
        for field in &mut joined.merge.ordering {
            if field.name == fields.offset {
                field.derivation = Derivation::Always;
            }
        }
        let warnings = joined.keyed_warnings(settings, fields);
        joined.warnings.extend(warnings);
        Ok([joined, writer])
    }

    fn keyed_options(&self, settings: &HudiSettings, fields: &KeyedFields) -> Properties {
        let mut options = settings.options.clone();
        options.retain(|name, _| is_storage_option(name) && name != HASH_FIELDS);
        // These payloads need the columns of Streamer's own Debezium sources.
        options.retain(|name, class| {
            !(PAYLOAD_NAMES.contains(&&**name) && class.ends_with("DebeziumAvroPayload"))
        });
        let (kind, path) = match self.is_partitioned() {
            true => (KeyGeneratorType::Simple, &*fields.path),
            false => (KeyGeneratorType::Nonpartitioned, ""),
        };
        let ordering = self.ordering_in_row(settings);
        let writer = WriterSettings {
            options: &options,
            table: settings.table.as_ref(),
        };
        // Hudi 0.x ignores a merge mode, so there it takes a payload to order by event time.
        let is_effective = |mode: &str| {
            self.release.has_merge_modes() || !mode.eq_ignore_ascii_case("EVENT_TIME_ORDERING")
        };
        let has_rule = writer.payload_class().is_some()
            || writer.get(MERGE_MODE_NAMES).is_some_and(is_effective);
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
        // From 1.0 on, Hudi merges by event time by default if the user names an ordering field.
        if !has_rule && (ordering.is_none() || !self.release.merges_by_event_time()) {
            set(PAYLOAD, EVENT_TIME_PAYLOAD);
        }
        if self.index == Index::Bucket {
            set(HASH_FIELDS, &fields.key);
        }
        // Without this option, a row whose path changes would stay under its first path.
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
    fn ordering_in_row(&self, settings: &HudiSettings) -> Option<String> {
        // Ignore the operation, since a table that is loaded by inserts still has ordering fields.
        let mut options = settings.options.clone();
        options.retain(|name, _| !OPERATION_NAMES.contains(&&**name));
        let writer = WriterSettings {
            options: &options,
            table: settings.table.as_ref(),
        };
        let fields = Merge::new(writer, settings.ordering.as_deref(), self.release).ordering;
        let is_in_row = fields
            .iter()
            .all(|field| field.derivation == Derivation::Never);
        let names: Vec<_> = fields.into_iter().map(|field| field.name).collect();
        (is_in_row && !names.is_empty()).then(|| names.join(","))
    }

    fn keyed_warnings(&self, settings: &HudiSettings, fields: &KeyedFields) -> Vec<String> {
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
                self.keygen,
                KeyGen::BuiltIn {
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
        if writer.payload_class().is_none() && self.merge.rule == MergeRule::Precombine {
            warnings.push(format!(
                "this table compares ordering values only within a commit, so an older event that \
                 comes later replaces its row; set {PAYLOAD} to {EVENT_TIME_PAYLOAD}"
            ));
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

/// The global index's name in its own options, such as `bloom` in `hoodie.bloom.index.*`.
fn index_family(options: &Properties) -> Option<&'static str> {
    let names = [INDEX_CLASS, INDEX_TYPE, FLINK_INDEX_TYPE];
    names.iter().find_map(|name| {
        let index = options.get(*name)?.to_lowercase();
        ["simple", "bloom", "record", "hbase"]
            .into_iter()
            .find(|family| index.contains(family))
    })
}
