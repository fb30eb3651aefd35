//! How the writer chooses between two versions of a row, and what it needs in order to choose.

use super::options::tidy_list;
use super::release::Release;
use super::writer_settings::WriterSettings;
use crate::java::text;

const ORDERING: &[&str] = &[
    "hoodie.table.ordering.fields",
    "hoodie.datasource.write.precombine.field",
    "hoodie.table.precombine.field",
    "hoodie.payload.ordering.field",
    // Flink's names, then Spark SQL's.
    "ordering.fields",
    "precombine.field",
    "write.precombine.field",
    "orderingFields",
    "preCombineField",
];
const FLINK_NO_ORDERING: &str = "no_precombine";
pub(super) const MODE: &[&str] = &["hoodie.write.record.merge.mode", "hoodie.record.merge.mode"];
pub(super) const OPERATION: &[&str] = &["hoodie.datasource.write.operation", "write.operation"];
/// With any of these on, an insert compares ordering values too.
pub(super) const COMBINES: [&str; 3] = [
    "hoodie.combine.before.insert",
    "hoodie.datasource.write.insert.drop.duplicates",
    "write.precombine",
];
const OVERWRITE: &str = "OverwriteWithLatestAvroPayload";

/// The columns that Hudi Streamer's Debezium sources add, with their origins in the envelope.
const FROM_ENVELOPE: [(&str, &[&str]); 12] = [
    ("_event_lsn", &["source.lsn"]),
    ("_event_xmin", &["source.xmin"]),
    ("_event_tx_id", &["source.txId"]),
    ("_event_origin_ts_ms", &["source.ts_ms"]),
    ("_upstream_event_processed_ts_ms", &["ts_ms"]),
    ("_event_bin_file", &["source.file"]),
    ("_event_pos", &["source.pos"]),
    ("_event_row", &["source.row"]),
    ("_event_seq", &["source.file", "source.pos"]),
    ("_change_operation_type", &["op"]),
    ("db_shard_source_partition", &["source.name"]),
    ("db_schema_source_partition", &["source.schema"]),
];

/// The fields of the envelope from which Streamer's Debezium sources make the column `name`.
pub(crate) fn origins_in_envelope(name: &str) -> Option<&'static [&'static str]> {
    let (_, origins) = FROM_ENVELOPE.iter().find(|(known, _)| *known == name)?;
    Some(origins)
}

/// Which of two versions of a row the table keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum MergeRule {
    /// The one with the greater ordering value, or else the later.
    EventTime,
    /// The later, except that within one commit the ordering value decides.
    Precombine,
    /// The later.
    CommitTime,
    /// Both.
    Append,
}

/// One table's merge.
pub(crate) struct Merge {
    pub rule: MergeRule,
    /// Empty if the writer reads none.
    pub ordering: Vec<OrderingField>,
    /// Whether the writer takes a null ordering value.
    pub takes_null: bool,
}

pub(crate) struct OrderingField {
    pub name: String,
    pub supply: Supply,
}

/// Whether the writer makes a column itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Supply {
    Never,
    /// Where the event has no such field. It copies these fields of the envelope, if any.
    IfAbsent(&'static [&'static str]),
    /// A transformer's SQL assigns it.
    Always,
}

impl Merge {
    /// `stated` is `[hudi] ordering`, which outranks the options.
    pub(super) fn new(
        writer: WriterSettings<'_>,
        stated: Option<&[String]>,
        release: &Release,
    ) -> Self {
        let is_on = |name| writer.get(&[name]).is_some_and(text::is_true);
        let appends = (writer.get(OPERATION))
            .is_some_and(|name| matches!(&*name.to_lowercase(), "insert" | "bulk_insert"));
        let names = match stated {
            _ if appends && !COMBINES.into_iter().any(is_on) => Vec::new(),
            Some(names) => names.iter().flat_map(|name| tidy_list(name)).collect(),
            None => (writer.get(ORDERING))
                .filter(|list| *list != FLINK_NO_ORDERING)
                .map_or_else(Vec::new, tidy_list),
        };
        let (mode, class) = (
            writer.get(MODE).map(str::to_uppercase),
            writer.payload_class(),
        );
        let overwrites =
            mode.as_deref() == Some("COMMIT_TIME_ORDERING") || class == Some(OVERWRITE);
        let takes_null = overwrites && release.overwrites_without_ordering();
        let rule = match (mode.as_deref(), class) {
            _ if appends => MergeRule::Append,
            _ if takes_null || names.is_empty() => MergeRule::CommitTime,
            _ if overwrites => MergeRule::Precombine,
            (_, Some("AWSDmsAvroPayload" | "OverwriteNonDefaultsWithLatestAvroPayload")) => {
                MergeRule::Precombine
            }
            (None, None) if !release.merges_by_event_time() => MergeRule::Precombine,
            _ => MergeRule::EventTime,
        };
        let field = |name: &str| OrderingField {
            name: name.into(),
            supply: supply(name, writer),
        };
        Self {
            rule,
            ordering: names.into_iter().map(field).collect(),
            takes_null,
        }
    }
}

fn supply(name: &str, writer: WriterSettings<'_>) -> Supply {
    let mut supply = match origins_in_envelope(name) {
        Some(origins) => Supply::IfAbsent(origins),
        None if name.starts_with("_hoodie_") => Supply::IfAbsent(&[]),
        None => Supply::Never,
    };
    for (option, sql) in writer.options {
        let Some((_, kind)) = option.split_once("streamer.transformer.") else {
            continue;
        };
        let words: Vec<_> = (sql.split(|c: char| !c.is_alphanumeric() && c != '_'))
            .filter(|word| !word.is_empty())
            .collect();
        let is_name = |word: &&str| word.eq_ignore_ascii_case(name);
        if (words.windows(2)).any(|pair| pair[0].eq_ignore_ascii_case("as") && is_name(&pair[1])) {
            return Supply::Always;
        }
        // Only inline SQL can be seen to leave the column alone.
        if supply == Supply::Never && (kind != "sql" || words.iter().any(is_name)) {
            supply = Supply::IfAbsent(&[]);
        }
    }
    supply
}
