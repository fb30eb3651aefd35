//! The options that lakekey's results rest on, as each writer spells them.

use std::collections::BTreeMap;

use super::index::FLINK_INDEX_TYPE;
use super::options::{BUCKET_COUNT, CLASS, INDEX_TYPE, known_names};
use super::writer::PARTITION_FORMAT;
use super::writer_settings::PAYLOAD_CLASS;
use super::{Generator, Index, Writer, merge};

type Properties = BTreeMap<String, String>;

pub const PRECOMBINE: &str = "hoodie.datasource.write.precombine.field";
pub const PAYLOAD: &str = "hoodie.datasource.write.payload.class";
pub const OPERATION: &str = "hoodie.datasource.write.operation";
pub const TABLE_TYPE: &str = "hoodie.datasource.write.table.type";

/// How the names begin that say how rows are stored and merged, whatever their keys. Other options
/// are none of lakekey's business, and may hold secrets.
const STORAGE: [&str; 19] = [
    "hoodie.table.name",
    "hoodie.write.table.version",
    "hoodie.index.",
    "hoodie.bucket.index.",
    "hoodie.metadata.enable",
    "hoodie.metadata.record.",
    "hoodie.metadata.global.record.",
    "hoodie.payload.delete.",
    "hoodie.bulkinsert.sort.mode",
    "hoodie.datasource.write.row.writer.enable",
    TABLE_TYPE,
    "table.type",
    FLINK_INDEX_TYPE,
    "index.global.enabled",
    "changelog.enabled",
    "write.insert.cluster",
    "clustering.schedule.enabled",
    "hoodie.populate.meta.fields",
    super::OLD_LISTS,
];

/// Spark's name of an option, and Flink's.
const IN_FLINK: [(&str, &str); 4] = [
    (PRECOMBINE, "precombine.field"),
    (PAYLOAD, "payload.class"),
    (OPERATION, "write.operation"),
    (TABLE_TYPE, "table.type"),
];

pub(super) fn is_about_storage(name: &str) -> bool {
    let mut of_merge = [
        PAYLOAD_CLASS,
        merge::MODE,
        merge::OPERATION,
        &merge::COMBINES,
    ]
    .into_iter();
    STORAGE.iter().any(|start| name.starts_with(start))
        || of_merge.any(|names| names.contains(&name))
        || name.ends_with(".index.update.partition.path")
        || name.ends_with(super::OLD_LISTS)
}

impl Generator {
    /// What `writer` must be given to store the keys, paths and buckets that lakekey computes.
    pub fn writer_options(&self, writer: Writer) -> Properties {
        let mut of_keys: Vec<_> = known_names().collect();
        if writer == Writer::Flink {
            of_keys.push(PARTITION_FORMAT.into());
        }
        let mut options = self.options.clone();
        options.retain(|name, _| of_keys.contains(name) || is_about_storage(name));
        let ordering: Vec<_> = self.merge.ordering.iter().map(|f| &*f.name).collect();
        let stated = self.options.get(PRECOMBINE).cloned();
        let ordering = (!ordering.is_empty()).then(|| ordering.join(","));
        options.extend(ordering.or(stated).map(|list| (PRECOMBINE.into(), list)));
        // Spark and Flink have different defaults.
        if let Some(buckets) = &self.buckets {
            options.insert(BUCKET_COUNT.into(), buckets.count.to_string());
        }
        if writer == Writer::Flink {
            self.respell_for_flink(&mut options);
        }
        options
    }

    fn respell_for_flink(&self, options: &mut Properties) {
        for (in_spark, in_flink) in IN_FLINK {
            if let Some(value) = options.remove(in_spark) {
                options.entry(in_flink.into()).or_insert(value);
            }
        }
        // Its jars hold only the Avro twin of each generator.
        if let Some(class) = options.get_mut(CLASS)
            && let Some(kind) = super::Kind::from_class(class)
        {
            *class = kind.avro_class();
        }
        let stated = options
            .remove(INDEX_TYPE)
            .or(options.remove(FLINK_INDEX_TYPE));
        let has_buckets = stated.is_some_and(|name| name.eq_ignore_ascii_case("BUCKET"));
        let index = if has_buckets { "BUCKET" } else { "FLINK_STATE" };
        options.insert(FLINK_INDEX_TYPE.into(), index.into());
        if !has_buckets {
            options.retain(|name, _| !name.ends_with(".index.update.partition.path"));
            let is_global = matches!(self.index, Index::Global { .. });
            options.insert("index.global.enabled".into(), is_global.to_string());
        }
    }
}
