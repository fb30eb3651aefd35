//! Reads a table's merge rule and ordering fields from the writer's options.

use super::lookup::{WriterSettings, tidy_list};
use super::names::{OPERATION, PRECOMBINE};
use super::release::Release;
use crate::java::text;
use crate::table::merge::MergeRule;

const ORDERING: &[&str] = &[
    "hoodie.table.ordering.fields",
    PRECOMBINE,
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
pub(crate) const MERGE_MODE_NAMES: &[&str] =
    &["hoodie.write.record.merge.mode", "hoodie.record.merge.mode"];
pub(crate) const OPERATION_NAMES: &[&str] = &[OPERATION, "write.operation"];
/// With any of these on, an insert compares ordering values too.
pub(crate) const COMBINE_FLAGS: [&str; 3] = [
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

/// Those of Streamer's columns that are copies of one field of the envelope, each with that field.
pub(crate) fn columns_from_envelope() -> impl Iterator<Item = (&'static str, &'static str)> {
    let copies = FROM_ENVELOPE
        .iter()
        .filter(|(_, origins)| origins.len() == 1);
    copies.map(|(column, origins)| (*column, origins[0]))
}

/// How one table merges two versions of a row.
pub(crate) struct Merge {
    pub rule: MergeRule,
    /// The ordering fields. Empty if the writer reads none.
    pub ordering: Vec<OrderingField>,
    /// Whether the writer accepts a null ordering value.
    pub takes_null: bool,
    pub has_postgres_payload: bool,
}

pub(crate) struct OrderingField {
    pub name: String,
    pub derivation: Derivation,
}

/// Whether the writer derives a column itself, so that events need not have it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Derivation {
    Never,
    /// If the event lacks the field. The writer derives it from these fields of the envelope, if
    /// any are listed.
    IfAbsent(&'static [&'static str]),
    /// The column is always derived, as by a transformer's SQL.
    Always,
}

impl Merge {
    /// `stated` is `[hudi] ordering`, which takes precedence over the options.
    pub(crate) fn new(
        writer: WriterSettings<'_>,
        stated: Option<&[String]>,
        release: &Release,
    ) -> Self {
        let is_on = |name| writer.get(&[name]).is_some_and(text::is_true);
        let appends = writer
            .get(OPERATION_NAMES)
            .is_some_and(|name| matches!(&*name.to_lowercase(), "insert" | "bulk_insert"));
        let names = match stated {
            _ if appends && !COMBINE_FLAGS.into_iter().any(is_on) => Vec::new(),
            Some(names) => names.iter().flat_map(|name| tidy_list(name)).collect(),
            None => writer
                .get(ORDERING)
                .filter(|list| *list != FLINK_NO_ORDERING)
                .map_or_else(Vec::new, tidy_list),
        };
        let mode = writer.get(MERGE_MODE_NAMES).map(str::to_uppercase);
        let class = writer.payload_class();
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
            derivation: derivation(name, writer),
        };
        Self {
            rule,
            ordering: names.into_iter().map(field).collect(),
            takes_null,
            has_postgres_payload: class == Some("PostgresDebeziumAvroPayload"),
        }
    }

    /// Whether a delete loses to a version of its row that has a greater ordering value.
    pub(crate) fn can_ignore_deletes(&self) -> bool {
        matches!(self.rule, MergeRule::EventTime | MergeRule::Precombine)
    }

    /// Refuses several ordering fields before Hudi 1.1, which would read the list as one field's
    /// name.
    pub(crate) fn check(&self, release: &Release) -> Result<(), String> {
        if self.ordering.len() < 2 || release.orders_by_several_fields() {
            return Ok(());
        }
        let names: Vec<_> = self.ordering.iter().map(|field| &*field.name).collect();
        Err(format!(
            "the ordering fields are {names:?}, but Hudi {} takes only one; several need Hudi 1.1 \
             or later",
            release.name
        ))
    }
}

fn derivation(name: &str, writer: WriterSettings<'_>) -> Derivation {
    let mut derivation = match origins_in_envelope(name) {
        Some(origins) => Derivation::IfAbsent(origins),
        None if name.starts_with("_hoodie_") => Derivation::IfAbsent(&[]),
        None => Derivation::Never,
    };
    for (option, sql) in writer.options {
        let Some((_, kind)) = option.split_once("streamer.transformer.") else {
            continue;
        };
        let words: Vec<_> = sql
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let is_name = |word: &&str| word.eq_ignore_ascii_case(name);
        if words
            .windows(2)
            .any(|pair| pair[0].eq_ignore_ascii_case("as") && is_name(&pair[1]))
        {
            return Derivation::Always;
        }
        // A transformer may add the column, unless it is inline SQL that never mentions it.
        if derivation == Derivation::Never && (kind != "sql" || words.iter().any(is_name)) {
            derivation = Derivation::IfAbsent(&[]);
        }
    }
    derivation
}
