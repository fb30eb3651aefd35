//! What the writer can store, once it has the options that `writer-config` prints.

use crate::hudi::options::lookup::{Properties, WriterSettings};
use crate::hudi::options::merge::{Derivation, Merge};
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::{LOGICAL_TIMESTAMPS, TABLE_TYPE};
use crate::hudi::options::release::Release;
use crate::hudi::options::setup::Setup;
use crate::hudi::options::writer::Writer;
use crate::java::text;
use crate::table::merge::MergeRule;

/// A Parquet setting. It belongs in Hadoop's configuration, not in Hudi's.
pub(crate) const OLD_LISTS: &str = "parquet.avro.write-old-list-structure";
pub(crate) const NULL_FOR_MISSING: &str = "hoodie.write.set.null.for.missing.columns";
pub(crate) const MERGE_HANDLE: &str = "hoodie.write.merge.handle.class";
/// The default handle of 1.1 fails when it compares a decimal or a date with a stored one.
pub(crate) const PLAIN_MERGE_HANDLE: &str = "org.apache.hudi.io.HoodieWriteMergeHandle";

/// Without these, Spark refuses a date before 1582 and a timestamp before 1900.
const CALENDAR: [&str; 4] = [
    "spark.sql.avro.datetimeRebaseModeInRead",
    "spark.sql.avro.datetimeRebaseModeInWrite",
    "spark.sql.parquet.datetimeRebaseModeInRead",
    "spark.sql.parquet.datetimeRebaseModeInWrite",
];

#[derive(Clone, Copy)]
pub(crate) struct WriterCapabilities {
    release: &'static Release,
    /// Whether the writer is told to use Parquet's standard lists, which have room for nulls.
    pub has_new_lists: bool,
    /// Whether the user's own options ask for those lists.
    pub states_new_lists: bool,
    /// Whether Spark's data source writes the table.
    pub is_spark: bool,
    /// Whether every event becomes one of Spark's rows, even a delete.
    pub makes_rows: bool,
    pub merges_on_read: bool,
    /// Whether the writer reads a timestamp as a Java object, and not as its number.
    pub has_java_timestamps: bool,
    pub(crate) needs_plain_handle: bool,
    /// Whether a decimal or a date can be compared with a stored one.
    pub compares_logical_values: bool,
}

impl WriterCapabilities {
    pub(crate) fn new(setup: &mut Setup<'_>, writer: WriterSettings<'_>, merge: &Merge) -> Self {
        let release = setup.release;
        let lists = writer
            .options
            .iter()
            .find(|(name, _)| name.ends_with(OLD_LISTS));
        let stated = lists.map(|(_, value)| value.eq_ignore_ascii_case("false"));
        if stated == Some(true) && !release.reads_both_lists() {
            setup.warn(format!(
                "with {OLD_LISTS} off, Hudi {} empties the arrays in files that were written with \
                 it on; keep it only if the table has had it from its first commit",
                release.name
            ));
        }
        let is_flink = setup.writer == Writer::Flink;
        let uses_default_handle_ordering = release.merges_through_reader()
            && merge.rule == MergeRule::EventTime
            && merge
                .ordering
                .iter()
                .any(|field| field.derivation == Derivation::Never);
        // Hudi 1.1 turns the other payloads into rules that only its default handle follows.
        let has_plain_payload = writer
            .payload_class()
            .is_none_or(|class| class == "DefaultHoodieRecordPayload");
        let handle = writer.get(&[MERGE_HANDLE]);
        let needs_plain_handle =
            uses_default_handle_ordering && has_plain_payload && handle.is_none();
        let has_plain_handle = needs_plain_handle || handle == Some(PLAIN_MERGE_HANDLE);
        Self {
            release,
            has_new_lists: stated.unwrap_or(release.reads_both_lists() && !is_flink),
            states_new_lists: stated == Some(true),
            is_spark: matches!(setup.writer, Writer::Unnamed | Writer::Spark),
            makes_rows: match setup.writer {
                Writer::Streamer => setup.mode == KeyGenMode::Transformer,
                writer => writer != Writer::Flink,
            },
            merges_on_read: writer
                .get(&[TABLE_TYPE, "table.type", "hoodie.table.type"])
                .is_some_and(|name| text::trim(name).eq_ignore_ascii_case("MERGE_ON_READ")),
            has_java_timestamps: setup.flag(LOGICAL_TIMESTAMPS),
            needs_plain_handle,
            compares_logical_values: !uses_default_handle_ordering || has_plain_handle,
        }
    }

    pub(crate) fn release(self) -> &'static str {
        self.release.name
    }

    pub(crate) fn takes_local_timestamps(self) -> bool {
        self.release.takes_local_timestamps()
    }

    pub(crate) fn merges_through_reader(self) -> bool {
        self.release.merges_through_reader()
    }

    /// The settings that must go to the Spark session, since they do nothing as Hudi options.
    pub(crate) fn spark_settings(self) -> Properties {
        let calendar = CALENDAR.map(|name| (name.into(), "CORRECTED".into()));
        let lists = (format!("spark.hadoop.{OLD_LISTS}"), "false".into());
        calendar
            .into_iter()
            .chain(self.has_new_lists.then_some(lists))
            .collect()
    }
}
