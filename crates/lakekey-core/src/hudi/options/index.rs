//! Reads the scope of the writer's index from its options.

use super::mode::KeyGenMode;
use super::names::{BUCKET_ENGINE, FLINK_INDEX_TYPE, INDEX_CLASS, INDEX_TYPE};
use super::setup::Setup;
use crate::java::text;
use crate::table::Index;

const TYPES: &str = "SIMPLE, BLOOM, BUCKET, RECORD_LEVEL_INDEX, GLOBAL_SIMPLE, GLOBAL_BLOOM, \
                     RECORD_INDEX, GLOBAL_RECORD_LEVEL_INDEX, HBASE, INMEMORY or FLINK_STATE";

/// The index type that one of Hudi's own index classes implements.
fn type_of_class(class: &str) -> Option<&'static str> {
    let (_, name) = class.strip_prefix("org.apache.hudi.")?.rsplit_once('.')?;
    Some(match name {
        "HoodieSimpleIndex" => "SIMPLE",
        "HoodieBloomIndex" => "BLOOM",
        "HoodieGlobalSimpleIndex" => "GLOBAL_SIMPLE",
        "HoodieGlobalBloomIndex" => "GLOBAL_BLOOM",
        "HoodieSimpleBucketIndex" => "BUCKET",
        "HoodieInMemoryHashIndex" => "INMEMORY",
        "SparkHoodieHBaseIndex" => "HBASE",
        "SparkMetadataTableRecordIndex" => "RECORD_INDEX",
        "SparkMetadataTableRecordLevelIndex" => "RECORD_LEVEL_INDEX",
        "SparkMetadataTableGlobalRecordLevelIndex" => "GLOBAL_RECORD_LEVEL_INDEX",
        _ => return None,
    })
}

pub(crate) fn read_index(setup: &mut Setup<'_>) -> Result<Index, String> {
    let class = setup.options.non_empty(INDEX_CLASS);
    if let Some(class) = class.filter(|class| type_of_class(class).is_none()) {
        setup.warn(format!(
            "{INDEX_CLASS} is {class:?}, which outranks {INDEX_TYPE} in the writer. lakekey does \
             not know that class, so set {INDEX_TYPE} here to an index of the same scope"
        ));
    }
    let options = &setup.options;
    let by_type = [INDEX_TYPE, FLINK_INDEX_TYPE]
        .into_iter()
        .find_map(|option| Some((option, options.non_empty(option)?)));
    let by_class = class
        .and_then(type_of_class)
        .map(|name| (INDEX_CLASS, name));
    // Flink's upsert defaults to its state index. Its append mode has no index.
    let by_default = matches!(setup.mode, KeyGenMode::FlinkAvro | KeyGenMode::FlinkEither)
        .then_some((FLINK_INDEX_TYPE, "FLINK_STATE"));
    match by_class.or(by_type).or(by_default) {
        Some((option, name)) => index_of_type(option, name, setup),
        None => Ok(Index::PerPartition),
    }
}

/// `option` is the option that asked for the index type `name`, for messages.
fn index_of_type(option: &str, name: &str, setup: &mut Setup<'_>) -> Result<Index, String> {
    let options = &setup.options;
    let flag = |name: &str, default| options.get(name).map_or(default, text::is_true);
    let global = |family, default| Index::Global {
        updates_path: flag(
            &format!("hoodie.{family}.index.update.partition.path"),
            default,
        ),
    };
    let release = setup.release.name;
    let is_new = setup.release.has_record_level_indexes();
    Ok(match name.to_uppercase().as_str() {
        "RECORD_LEVEL_INDEX" | "GLOBAL_RECORD_LEVEL_INDEX" if !is_new => {
            return Err(format!(
                "{option} asks for {name}, which Hudi {release} lacks; it needs Hudi 1.1 or later, \
                 and before that the one record index is the global RECORD_INDEX"
            ));
        }
        "HBASE" if is_new => {
            return Err(format!(
                "{option} asks for {name}, which Hudi {release} lacks, since it ended with 1.0; \
                 GLOBAL_RECORD_LEVEL_INDEX has the same scope"
            ));
        }
        "SIMPLE" | "BLOOM" | "RECORD_LEVEL_INDEX" => Index::PerPartition,
        "GLOBAL_BLOOM" => global("bloom", true),
        "GLOBAL_SIMPLE" => global("simple", true),
        "RECORD_INDEX" | "GLOBAL_RECORD_LEVEL_INDEX" => global("record", false),
        "HBASE" => global("hbase", false),
        "INMEMORY" => Index::Global {
            updates_path: false,
        },
        "FLINK_STATE"
            if flag("index.global.enabled", true) && !flag("changelog.enabled", false) =>
        {
            Index::Global { updates_path: true }
        }
        "FLINK_STATE" => Index::PerPartition,
        "BUCKET" => match options.get(BUCKET_ENGINE).unwrap_or("SIMPLE") {
            "SIMPLE" => Index::Bucket,
            "CONSISTENT_HASHING" => {
                setup.warn(format!(
                    "with {BUCKET_ENGINE} CONSISTENT_HASHING, buckets depend on the table's history, \
                     so lakekey computes none and treats the index as one per partition"
                ));
                Index::PerPartition
            }
            other => {
                return Err(format!(
                    "{BUCKET_ENGINE} is {other:?}; it must be SIMPLE or CONSISTENT_HASHING"
                ));
            }
        },
        _ => return Err(format!("{option} is {name:?}; it must be {TYPES}")),
    })
}
