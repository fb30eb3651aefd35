//! Prints the field values of a record key, so that different values never look alike.

use std::fmt::{self, Write};
use std::sync::Arc;

use num_bigint::BigInt;

use crate::avro::{Plan, Schema, Scratch};
use crate::enrich::{Rules, Unwrap, locate};
use crate::hudi::Role;
use crate::value::{Field, Fields, Logical, Value};

pub(super) struct KeyValues {
    /// For each image of the row: a slot for the image itself, and then one for each key field.
    plan: Plan,
    /// Two for an envelope, and one for a flat row.
    images: usize,
    names: Vec<String>,
    scratch: Scratch,
    text: String,
}

impl KeyValues {
    pub(super) fn new(rules: &Rules, schema: &Arc<Schema>) -> Self {
        let fields = || {
            rules
                .table()
                .fields()
                .iter()
                .filter(|field| matches!(field.role, Role::Key))
        };
        let row_paths = match rules.settings().unwrap {
            Unwrap::None => vec![vec![]],
            Unwrap::Debezium => vec![vec!["after".to_owned()], vec!["before".to_owned()]],
        };
        let mut paths = Vec::new();
        for row_path in &row_paths {
            paths.push(row_path.clone());
            paths.extend(
                fields().map(|field| locate(rules.table(), schema, row_path, &field.steps)),
            );
        }
        Self {
            plan: Plan::compile(schema, &paths),
            images: row_paths.len(),
            names: fields().map(|field| field.name.clone()).collect(),
            scratch: Scratch::default(),
            text: String::new(),
        }
    }

    /// Such as `id = "7", region = null`.
    pub(super) fn describe(&mut self, datum: &[u8]) -> &str {
        self.text.clear();
        let Ok(row) = self.plan.read(datum, &mut self.scratch) else {
            return "";
        };
        let mut row_slots = (0..self.images).map(|image| image * (self.names.len() + 1));
        let row_slot = row_slots.find(|&slot| row.get(slot).value() == Some(Value::Record));
        for (slot, name) in (row_slot.unwrap_or(0) + 1..).zip(&self.names) {
            let comma = if self.text.is_empty() { "" } else { ", " };
            let _ = write!(
                self.text,
                "{comma}{name} = {}",
                DisplayedField(row.get(slot))
            );
        }
        &self.text
    }
}

/// Leaves out the type: a column that went from int to long or to string still holds the same ids.
struct DisplayedField<'a>(Field<'a>);

impl fmt::Display for DisplayedField<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Field::Found { value, logical, .. } = self.0 else {
            return f.write_str("null");
        };
        match value {
            Value::Boolean(value) => write!(f, "\"{value}\""),
            Value::Int(value) => write!(f, "\"{value}\""),
            Value::Long(value) => write!(f, "\"{value}\""),
            Value::Float(value) => write!(f, "\"{value}\""),
            Value::Double(value) => write!(f, "\"{value}\""),
            Value::Enum(symbol) => write!(f, "{symbol:?}"),
            Value::String(bytes) | Value::Bytes(bytes) | Value::Fixed(bytes) => {
                match (logical, std::str::from_utf8(bytes)) {
                    // A decimal's bytes may be padded, and its value is the same.
                    (Logical::Decimal { scale }, _) => {
                        write!(f, "{}e-{scale}", BigInt::from_signed_bytes_be(bytes))
                    }
                    (_, Ok(text)) => write!(f, "{text:?}"),
                    (_, Err(_)) => write!(f, "\"{}\"", bytes.escape_ascii()),
                }
            }
            // No key is made from a record, an array or a map.
            Value::Null | Value::Record | Value::Array | Value::Map => f.write_str("null"),
        }
    }
}
