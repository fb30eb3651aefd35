//! How a reader merges two versions of a row, by the table's own properties.

use std::cmp::Ordering;

use crate::avro::placeholder::is_placeholder;
use crate::hudi::options::lookup::{Properties, WriterSettings};
use crate::hudi::options::merge::{MERGE_MODE_NAMES, Merge};
use crate::hudi::options::release::Release;
use crate::hudi::options::table_config::stored_version;
use crate::hudi::table::Table;
use crate::table::merge::{MergeRule, compare_fields};
use crate::value::{Field, Value};

/// The id of the merger that leaves the merge to the payload class.
const BY_PAYLOAD: &str = "00000000-0000-0000-0000-000000000000";

pub(super) struct SnapshotMerge {
    rule: MergeRule,
    pub ordering: Vec<String>,
    /// Before Hudi 1.0, a delete is an empty payload. It always removes a base file's row, and any
    /// later record replaces it.
    has_empty_deletes: bool,
    keeps: Keeps,
}

/// Which values of the winning version give way to those of the other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keeps {
    Nothing,
    Nulls,
    Placeholders,
}

/// One of two versions of a row.
pub(super) struct Contender<'a> {
    pub ordering: &'a [Field<'a>],
    pub is_delete: bool,
}

impl Contender<'_> {
    /// Before Hudi 1.0, text and decimals have one Java class in a delete and another in a record,
    /// so the two are never compared.
    fn has_primitive_ordering(&self) -> bool {
        let mut values = self.ordering.iter().map(|field| field.value());
        !values.any(|value| matches!(value, Some(Value::String(_) | Value::Bytes(_))))
    }

    /// Hudi gives a delete with no ordering value an `int` of zero.
    fn is_unordered_delete(&self) -> bool {
        let is_default =
            |field: &Field<'_>| matches!(field.value(), None | Some(Value::Null | Value::Int(0)));
        self.is_delete && self.ordering.iter().all(is_default)
    }
}

impl SnapshotMerge {
    /// Fails if the table is merged by code of its owner's.
    pub(super) fn new(table: &Properties, release: &Release) -> Result<Self, String> {
        let stored = WriterSettings {
            options: table,
            table: Some(table),
        };
        let mode = stored.get(MERGE_MODE_NAMES);
        let has_empty_deletes =
            mode.is_none() && stored_version(table) < Some(8) && !release.has_merge_modes();
        let merger = stored.get(&["hoodie.record.merge.strategy.id"]);
        let (is_by_event_time, mut keeps) = match (mode, stored.payload_class()) {
            (Some("CUSTOM"), _) if merger.is_some_and(|id| id != BY_PAYLOAD) => {
                return Err("the table has a record merger of its own".into());
            }
            (Some("COMMIT_TIME_ORDERING"), _) => (false, Keeps::Nothing),
            (Some("EVENT_TIME_ORDERING"), _) => (true, Keeps::Nothing),
            (_, None) => (release.merges_by_event_time(), Keeps::Nothing),
            (_, Some(class)) => by_payload(class)?,
        };
        match stored.get(&["hoodie.table.partial.update.mode"]) {
            Some("IGNORE_DEFAULTS") => keeps = Keeps::Nulls,
            Some("FILL_UNAVAILABLE") => keeps = Keeps::Placeholders,
            _ => {}
        }
        let fields = Merge::new(stored, None, release).ordering.into_iter();
        let ordering: Vec<_> = fields.map(|field| field.name).collect();
        Ok(Self {
            rule: match is_by_event_time {
                _ if ordering.is_empty() => MergeRule::CommitTime,
                true => MergeRule::EventTime,
                false if has_empty_deletes => MergeRule::Precombine,
                false => MergeRule::CommitTime,
            },
            ordering,
            has_empty_deletes,
            keeps,
        })
    }

    /// Whether a log record replaces an earlier one.
    pub(super) fn replaces_log_record(&self, old: &Contender<'_>, new: &Contender<'_>) -> bool {
        match (old.is_delete, new.is_delete) {
            _ if self.rule == MergeRule::CommitTime => true,
            (true, false) if self.has_empty_deletes => true,
            (_, true) if self.has_empty_deletes && !new.has_primitive_ordering() => true,
            _ if old.is_unordered_delete() => !new.is_delete,
            _ => wins_or_ties(old, new),
        }
    }

    /// Whether the log's version of a row replaces the base file's.
    pub(super) fn replaces_base_row(&self, old: &Contender<'_>, new: &Contender<'_>) -> bool {
        self.rule != MergeRule::EventTime
            || (new.is_delete && self.has_empty_deletes)
            || wins_or_ties(old, new)
    }

    /// Whether the winner's `field` takes the loser's value. `is_partial` says that the winner's
    /// update named only some columns.
    pub(super) fn gives_way(&self, field: Field<'_>, is_partial: bool) -> bool {
        match (field, field.value()) {
            (Field::Absent { .. }, _) if is_partial => true,
            (_, None | Some(Value::Null)) => self.keeps == Keeps::Nulls,
            (_, Some(Value::String(bytes) | Value::Bytes(bytes))) => {
                self.keeps == Keeps::Placeholders && is_placeholder(bytes)
            }
            _ => false,
        }
    }
}

fn wins_or_ties(old: &Contender<'_>, new: &Contender<'_>) -> bool {
    let order = || compare_fields(old.ordering.iter().copied(), new.ordering.iter().copied());
    new.is_unordered_delete() || order() != Some(Ordering::Greater)
}

/// Whether a payload class heeds ordering values, and what it keeps of the older version.
fn by_payload(class: &str) -> Result<(bool, Keeps), String> {
    Ok(match class {
        "OverwriteWithLatestAvroPayload" | "AWSDmsAvroPayload" => (false, Keeps::Nothing),
        "OverwriteNonDefaultsWithLatestAvroPayload" => (false, Keeps::Nulls),
        "DefaultHoodieRecordPayload"
        | "EventTimeAvroPayload"
        | "ExpressionPayload"
        | "MySqlDebeziumAvroPayload" => (true, Keeps::Nothing),
        "PartialUpdateAvroPayload" => (true, Keeps::Nulls),
        "PostgresDebeziumAvroPayload" => (true, Keeps::Placeholders),
        _ => return Err(format!("the table is merged by the class {class}")),
    })
}

impl Table {
    /// Whether an update's null leaves the stored value as it is.
    pub(crate) fn ignores_nulls(&self) -> bool {
        let writer = WriterSettings {
            options: &self.options,
            table: None,
        };
        let merge = writer.payload_class().map(by_payload);
        matches!(merge, Some(Ok((_, Keeps::Nulls))))
    }
}
