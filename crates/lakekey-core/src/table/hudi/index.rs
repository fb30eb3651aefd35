//! The scope of the writer's index, which decides whose order must be kept.

use super::options::{BUCKET_ENGINE, INDEX_TYPE};
use super::{Route, Setup};
use crate::java::text;

pub(super) const FLINK_INDEX_TYPE: &str = "index.type";
const TYPES: &str = "SIMPLE, BLOOM, BUCKET, RECORD_LEVEL_INDEX, GLOBAL_SIMPLE, GLOBAL_BLOOM, \
                     RECORD_INDEX, GLOBAL_RECORD_LEVEL_INDEX, HBASE, INMEMORY or FLINK_STATE";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Index {
    /// A key is unique within one partition path.
    PerPartition,
    /// A key is unique in the table. Without `updates_path`, a row stays under its first path.
    Global { updates_path: bool },
    /// The simple bucket index.
    Bucket,
}

/// It outranks the type.
const INDEX_CLASS: &str = "hoodie.index.class";

/// The type that one of Hudi's own classes stands for.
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
        _ => return None,
    })
}

pub(super) fn read(setup: &mut Setup<'_>) -> Result<Index, String> {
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
    // An append has no index.
    let by_default = matches!(setup.route, Route::FlinkAvro | Route::FlinkEither)
        .then_some((FLINK_INDEX_TYPE, "FLINK_STATE"));
    let Some((option, name)) = by_class.or(by_type).or(by_default) else {
        return Ok(Index::PerPartition);
    };
    let flag = |name: &str, default| options.get(name).map_or(default, text::is_true);
    let global = |family, default| Index::Global {
        updates_path: flag(
            &format!("hoodie.{family}.index.update.partition.path"),
            default,
        ),
    };
    Ok(match name.to_uppercase().as_str() {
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
