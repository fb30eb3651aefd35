//! The options that a writer needs in order to agree with lakekey's keys.

use super::definition::{KeyGen, Table};
use crate::hudi::options::lookup::Properties;
use crate::hudi::options::merge::MERGE_MODE_NAMES;
use crate::hudi::options::names::{BUCKET_COUNT, CLASS, PRECOMBINE, TABLE_NAME, TYPE, known_names};
use crate::hudi::options::writer::Writer;
use crate::hudi::writer::capabilities::{
    MERGE_HANDLE, NULL_FOR_MISSING, OLD_LISTS, PLAIN_MERGE_HANDLE,
};
use crate::hudi::writer::flink_factory::PARTITION_FORMAT;
use crate::hudi::writer::writer_config::{is_storage_option, translate_for_flink};

impl Table {
    /// What `writer` must be given to store every row that lakekey delivers, under its key, path
    /// and bucket.
    pub fn writer_options(&self, writer: Writer) -> Properties {
        let mut key_options: Vec<_> = known_names().collect();
        if writer == Writer::Flink {
            key_options.push(PARTITION_FORMAT.into());
        }
        let mut options = self.options.clone();
        options.retain(|name, _| key_options.contains(name) || is_storage_option(name));
        let ordering: Vec<_> = self.merge.ordering.iter().map(|f| &*f.name).collect();
        if !ordering.is_empty() {
            options.insert(PRECOMBINE.into(), ordering.join(","));
        } else if let Some(stated) = self.options.get(PRECOMBINE) {
            options.insert(PRECOMBINE.into(), stated.clone());
        }
        // Spark and Flink have different defaults.
        if let Some(buckets) = &self.buckets {
            options.insert(BUCKET_COUNT.into(), buckets.count.to_string());
        }
        if let Some(name) = &self.table_name {
            options.insert(TABLE_NAME.into(), name.clone());
        }
        // Only Streamer is sure to read the type, so give the class too.
        if let KeyGen::BuiltIn { kind, .. } = &self.keygen
            && self.writer.is_generic()
            && options.contains_key(TYPE)
        {
            options.insert(CLASS.into(), kind.class());
        }
        // The list structure is set in Hadoop's configuration instead.
        options.retain(|name, _| !name.ends_with(OLD_LISTS));
        if writer == Writer::Flink {
            translate_for_flink(&mut options, self.index, self.storage);
            return options;
        }
        options
            .entry(NULL_FOR_MISSING.into())
            .or_insert("true".into());
        if self.storage.needs_plain_handle {
            options.insert(MERGE_HANDLE.into(), PLAIN_MERGE_HANDLE.into());
        }
        options
    }

    /// The Spark session settings that a writer needs if it runs in Spark.
    pub fn spark_settings(&self) -> Properties {
        self.storage.spark_settings()
    }

    /// The merge mode that the options state, if the release has such modes.
    pub fn merge_mode(&self) -> Option<&str> {
        let mut stated = MERGE_MODE_NAMES
            .iter()
            .filter_map(|name| self.options.get(*name));
        stated
            .find(|mode| !mode.is_empty())
            .map(String::as_str)
            .filter(|_| self.release.has_merge_modes())
    }
}
