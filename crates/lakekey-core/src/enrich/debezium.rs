//! Finds the row inside a Debezium change event.

use super::deletes::FULL_ROW_ADVICE;
use super::{Reason, Rejection};
use crate::avro::{Row, Schema};
use crate::table::hudi::{Generator, Writer, origins_in_envelope};
use crate::value::{ColumnType, Field, Fields, Value};

const OP: usize = 0;
const BEFORE: usize = 1;
const AFTER: usize = 2;

/// The slots of an envelope: its own fields, then the row's under `after`, then under `before`.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub first_after: usize,
    first_before: usize,
}

impl Layout {
    /// The envelope's own fields that every plan reads. More may be added after them.
    pub(super) fn own_paths() -> Vec<Vec<String>> {
        ["op", "before", "after"]
            .map(|name| vec![name.to_owned()])
            .into()
    }

    /// Adds the row's fields to `paths`, which holds the envelope's own.
    pub(super) fn extend(
        generator: &Generator,
        schema: &Schema,
        paths: &mut Vec<Vec<String>>,
        in_row: &[Vec<String>],
    ) -> Self {
        let first_after = paths.len();
        for image in ["after", "before"] {
            let row = [image.to_owned()];
            paths.extend((in_row.iter()).map(|steps| locate(generator, schema, &row, steps)));
        }
        Self {
            first_after,
            first_before: first_after + in_row.len(),
        }
    }

    pub(super) fn after<'a>(self, envelope: &'a Row<'a>) -> Image<'a> {
        Image {
            envelope,
            first_slot: self.first_after,
            is_delete: false,
        }
    }

    /// The image that holds the event's row, or `None` for a truncate or a logical message.
    pub(super) fn image<'a>(self, envelope: &'a Row<'a>) -> Result<Option<Image<'a>>, Rejection> {
        let value = |slot| match envelope.get(slot) {
            Field::Found { value, .. } => value,
            _ => Value::Null,
        };
        let op = match value(OP) {
            Value::String(op) => op,
            Value::Enum(op) => op.as_bytes(),
            _ => b"",
        };
        match op {
            b"t" | b"m" => Ok(None),
            b"d" if value(BEFORE) == Value::Record => Ok(Some(Image {
                envelope,
                first_slot: self.first_before,
                is_delete: true,
            })),
            b"d" => Err(Rejection::new(
                Reason::IncompleteDelete,
                format!("the delete has no `before`, so its row is unknown; {FULL_ROW_ADVICE}"),
            )),
            _ if value(AFTER) == Value::Record => Ok(Some(self.after(envelope))),
            _ => Err(Rejection::new(
                Reason::NotAnEnvelope,
                "the event has no `after` record and is no delete, truncate or heartbeat; if the \
                 topic's events are already flattened, set [input] unwrap = \"none\"",
            )),
        }
    }
}

/// The steps to a column of the row at `row`. Streamer's sources add some from the envelope.
pub(crate) fn locate(
    generator: &Generator,
    schema: &Schema,
    row: &[String],
    steps: &[String],
) -> Vec<String> {
    let in_row = [row, steps].concat();
    let is_added = generator.writer() == Writer::Streamer && !row.is_empty();
    match steps {
        [name] if is_added && schema.column(&in_row).is_none() => match origins_in_envelope(name) {
            Some([origin]) => origin.split('.').map(str::to_owned).collect(),
            _ => in_row,
        },
        _ => in_row,
    }
}

/// A heartbeat holds the connector's clock and nothing else.
pub(super) fn is_heartbeat(schema: &Schema) -> bool {
    schema.field_names() == ["ts_ms"]
}

/// Whether an array under `after` holds a null. The writer never sees those under `before`.
pub(super) fn has_null_item(envelope: &Row<'_>) -> bool {
    match envelope.get(BEFORE) {
        Field::Found { .. } => envelope.has_null_item_apart_from(AFTER, BEFORE),
        _ => envelope.has_null_item(),
    }
}

/// The `before` or `after` of an envelope, seen as if it were the whole record.
pub(super) struct Image<'a> {
    envelope: &'a Row<'a>,
    first_slot: usize,
    pub is_delete: bool,
}

impl Fields for Image<'_> {
    fn get(&self, slot: usize) -> Field<'_> {
        within_image(self.envelope.get(self.first_slot + slot))
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        self.envelope.column_type(self.first_slot + slot)
    }
}

/// Counts depth from the image instead of from the envelope.
pub(super) fn within_image(field: Field<'_>) -> Field<'_> {
    match field {
        Field::Absent { depth } => Field::Absent {
            depth: depth.saturating_sub(1),
        },
        other => other,
    }
}
