//! Which options `writer-config` passes on to a writer, and how Flink spells them.

use super::capabilities::{MERGE_HANDLE, NULL_FOR_MISSING, OLD_LISTS, WriterCapabilities};
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::{PAYLOAD_NAMES, Properties};
use crate::hudi::options::merge::{COMBINE_FLAGS, MERGE_MODE_NAMES, OPERATION_NAMES};
use crate::hudi::options::names::{CLASS, FLINK_INDEX_TYPE, INDEX_TYPE, TABLE_NAMES};
use crate::table::Index;

pub use crate::hudi::options::names::{OPERATION, PAYLOAD, PRECOMBINE, TABLE_NAME, TABLE_TYPE};

const BOOTSTRAP: &str = "index.bootstrap.enabled";

/// Prefixes of the options that say how rows are stored and merged. Unrelated options are never
/// passed on, since they may hold secrets.
const STORAGE_PREFIXES: [&str; 22] = [
    TABLE_NAMES[0],
    TABLE_NAMES[1],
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
    BOOTSTRAP,
    NULL_FOR_MISSING,
    MERGE_HANDLE,
];

/// Spark's name of an option, and Flink's.
const FLINK_NAMES: [(&str, &str); 4] = [
    (PRECOMBINE, "precombine.field"),
    (PAYLOAD, "payload.class"),
    (OPERATION, "write.operation"),
    (TABLE_TYPE, "table.type"),
];

pub(crate) fn is_storage_option(name: &str) -> bool {
    let mut merge_names = [
        PAYLOAD_NAMES,
        MERGE_MODE_NAMES,
        OPERATION_NAMES,
        &COMBINE_FLAGS,
    ]
    .into_iter();
    STORAGE_PREFIXES.iter().any(|start| name.starts_with(start))
        || merge_names.any(|names| names.contains(&name))
        || name.ends_with(".index.update.partition.path")
        || name.ends_with(OLD_LISTS)
}

/// Rewrites options from Spark's names to Flink's.
pub(crate) fn translate_for_flink(
    options: &mut Properties,
    scope: Index,
    storage: WriterCapabilities,
) {
    for (in_spark, in_flink) in FLINK_NAMES {
        if let Some(value) = options.remove(in_spark) {
            options.entry(in_flink.into()).or_insert(value);
        }
    }
    // Flink's jars contain only the Avro class of each generator.
    if let Some(class) = options.get_mut(CLASS)
        && let Some(kind) = KeyGeneratorType::from_class(class)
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
        let is_global = matches!(scope, Index::Global { .. });
        options.insert("index.global.enabled".into(), is_global.to_string());
        // Without a bootstrap, a job with fresh state knows no stored row and would duplicate each
        // one.
        options.entry(BOOTSTRAP.into()).or_insert("true".into());
    }
    if storage.has_new_lists {
        options.insert(format!("hadoop.{OLD_LISTS}"), "false".into());
    }
}
