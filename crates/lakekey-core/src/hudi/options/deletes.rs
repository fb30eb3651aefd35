//! The columns by which a flat row tells Hudi that it is a delete.

use super::lookup::WriterSettings;
use crate::value::{Field, Value};

pub(crate) const IS_DELETED: &str = "_hoodie_is_deleted";
const FIELD: &str = "hoodie.payload.delete.field";
const MARKER: &str = "hoodie.payload.delete.marker";
/// What Debezium's `ExtractNewRecordState` can add to a row. MongoDB's `__deleted` is a boolean.
const FLATTENED: [(&str, &str); 2] = [("__deleted", "true"), ("__op", "d")];

/// A top-level column, and the value in it that marks a delete.
pub(crate) struct DeleteMarker {
    pub field: String,
    value: Marker,
    /// Whether the writer's own options make it delete such a row.
    pub is_known_to_writer: bool,
}

enum Marker {
    True,
    Text(String),
}

impl DeleteMarker {
    /// The markers that apply under the writer's settings.
    pub(crate) fn all(writer: WriterSettings<'_>) -> Vec<Self> {
        let marker = |field: &str, value| Self {
            field: field.into(),
            value,
            is_known_to_writer: true,
        };
        let mut markers = vec![marker(IS_DELETED, Marker::True)];
        match writer.payload_class() {
            Some("AWSDmsAvroPayload") => markers.push(marker("Op", Marker::Text("D".into()))),
            Some("PostgresDebeziumAvroPayload" | "MySqlDebeziumAvroPayload") => {
                markers.push(marker("_change_operation_type", Marker::Text("d".into())));
            }
            _ => {}
        }
        if let Some((field, text)) = writer.get(&[FIELD]).zip(writer.get(&[MARKER])) {
            markers.push(marker(field, Marker::Text(text.into())));
        }
        for (field, text) in FLATTENED {
            if markers.iter().all(|known| known.field != field) {
                markers.push(Self {
                    is_known_to_writer: false,
                    ..marker(field, Marker::Text(text.into()))
                });
            }
        }
        markers
    }

    /// The options that make a writer treat this marker as a delete.
    pub(crate) fn options(&self) -> String {
        let text = match &self.value {
            Marker::True => "true",
            Marker::Text(text) => text,
        };
        format!("{FIELD}={} and {MARKER}={text}", self.field)
    }

    /// What the column holds in a delete.
    pub(crate) fn value(&self) -> Value<'_> {
        match &self.value {
            Marker::True => Value::Boolean(true),
            Marker::Text(text) => Value::String(text.as_bytes()),
        }
    }

    pub(crate) fn is_set(&self, field: Field<'_>) -> bool {
        let Field::Found { value, .. } = field else {
            return false;
        };
        match &self.value {
            Marker::True => value == Value::Boolean(true),
            Marker::Text(text) => reads_as(value, text),
        }
    }
}

/// Whether Java prints `value` as `text`.
fn reads_as(value: Value<'_>, text: &str) -> bool {
    match value {
        Value::String(bytes) => bytes == text.as_bytes(),
        Value::Enum(symbol) => symbol == text,
        Value::Boolean(flag) => text.parse() == Ok(flag),
        Value::Int(number) => itoa::Buffer::new().format(number) == text,
        Value::Long(number) => itoa::Buffer::new().format(number) == text,
        _ => false,
    }
}
