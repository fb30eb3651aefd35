//! What Debezium's events look like, in any format.

use crate::avro::Schema;
use crate::enrich::rejection::{Reason, Rejection};
use crate::hudi::{Table, Writer, origins_in_envelope};
use crate::value::steps_of;

/// The columns in which Debezium's flattening and Hudi Streamer's give an event's `op`.
pub(super) const FLAT_OPERATIONS: [&str; 2] = ["__op", "_change_operation_type"];

pub(crate) const FULL_ROW_ADVICE: &str = "have the database log whole rows (PostgreSQL: ALTER \
    TABLE ... REPLICA IDENTITY FULL; MySQL: binlog_row_image=FULL)";

pub(super) fn missing_before() -> Rejection {
    let message = format!("the delete has no `before`, so its row is unknown; {FULL_ROW_ADVICE}");
    Rejection::new(Reason::IncompleteDelete, message)
}

pub(super) fn missing_after() -> Rejection {
    let message = "the event has no `after` record and is no delete, truncate or heartbeat; if the \
                   topic's events are already flattened, set [input] unwrap = \"none\"";
    Rejection::new(Reason::NotAnEnvelope, message)
}

/// The steps to a column of the row at `row`. Streamer's sources add some from the envelope.
pub(crate) fn locate(
    table: &Table,
    schema: &Schema,
    row: &[String],
    steps: &[String],
) -> Vec<String> {
    let in_row = [row, steps].concat();
    let is_added = table.writer() == Writer::Streamer && !row.is_empty();
    match steps {
        [name] if is_added && schema.column(&in_row).is_none() => match origins_in_envelope(name) {
            Some([origin]) => steps_of(origin),
            _ => in_row,
        },
        _ => in_row,
    }
}

/// A heartbeat holds the connector's clock and nothing else.
pub(crate) fn is_heartbeat(schema: &Schema) -> bool {
    schema.field_names() == ["ts_ms"]
}
