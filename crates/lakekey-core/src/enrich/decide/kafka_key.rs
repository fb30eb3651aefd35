//! Derives a record key from a Kafka key, which is all that a tombstone has.

use crate::hudi::{Role, Table};
use crate::table::event_time::Window;
use crate::table::{Keys, Origin};
use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

/// How a topic's Kafka keys relate to its record keys, as learnt from its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum TextKeys {
    /// The Kafka key is the value of the only key field. This is assumed until a row shows
    /// otherwise.
    #[default]
    FieldValue,
    RecordKey,
    /// Using the Kafka key as a record key could delete another row.
    Unrelated,
}

impl TextKeys {
    #[inline]
    pub(crate) fn learn(&mut self, kafka_key: Option<&[u8]>, record_key: &str) {
        if let Some(key) = kafka_key.filter(|_| *self != Self::Unrelated) {
            *self = match record_key.as_bytes().strip_suffix(key) {
                Some([]) => Self::RecordKey,
                Some([.., b':']) => Self::FieldValue,
                _ => Self::Unrelated,
            };
        }
    }
}

/// Fills `keys` from a Kafka key that is not Avro. Returns whether the path is the row's own.
pub(crate) fn keys_of_text(
    table: &Table,
    relation: TextKeys,
    key: &[u8],
    origin: Origin<'_>,
    keys: &mut Keys,
) -> Result<bool, String> {
    let unrelated =
        || "it is neither a record of the input's format nor the record key's text".to_owned();
    let text = str::from_utf8(key).map_err(|_| unrelated())?;
    // Connect's JSON and string converters write the whole key struct, and not its value.
    let is_value = !text.starts_with(['{', '"'])
        && !text.starts_with("Struct{")
        && !text.contains(char::is_control);
    match relation {
        TextKeys::RecordKey => {
            table.adopt(text, keys).map_err(|error| error.message)?;
            Ok(!table.is_partitioned())
        }
        TextKeys::FieldValue if is_value && key_fields(table).count() == 1 => {
            keys_of_fields(table, &TextKey { table, key }, origin, keys)
        }
        _ => Err(unrelated()),
    }
}

/// Fills `keys` from the fields of a Kafka key. Returns whether the path is the row's own.
pub(crate) fn keys_of_fields(
    table: &Table,
    fields: &impl Fields,
    origin: Origin<'_>,
    keys: &mut Keys,
) -> Result<bool, String> {
    let is_found = |slot| matches!(fields.get(slot), Field::Found { .. });
    if key_fields(table).next().is_none() {
        return Err("the record key is made of no field".into());
    }
    if let Some(slot) = key_fields(table).find(|slot| !is_found(*slot)) {
        return Err(format!(
            "it lacks the field {:?}",
            table.fields()[slot].name
        ));
    }
    match table.generate(fields, origin, Window::ALL_TIME, keys) {
        Ok(()) if (0..table.fields().len()).all(is_found) => Ok(true),
        Err(error) if keys.record_key.is_empty() => Err(error.message),
        _ => {
            let record_key = std::mem::take(&mut keys.record_key);
            table
                .adopt(&record_key, keys)
                .map_err(|error| error.message)?;
            Ok(false)
        }
    }
}

/// The slots of the record key's fields.
pub(crate) fn key_fields(table: &Table) -> impl Iterator<Item = usize> {
    let fields = table.fields().iter().enumerate();
    fields.filter_map(|(slot, field)| (field.role == Role::Key).then_some(slot))
}

/// A row whose one key field holds the Kafka key's text.
pub(crate) struct TextKey<'a> {
    pub table: &'a Table,
    pub key: &'a [u8],
}

impl Fields for TextKey<'_> {
    fn get(&self, slot: usize) -> Field<'_> {
        match self.table.fields()[slot].role {
            Role::Key => Field::Found {
                value: Value::String(self.key),
                logical: Logical::None,
                shape: Shape::Plain,
            },
            _ => Field::Absent { depth: 0 },
        }
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        match self.table.fields()[slot].role {
            Role::Key => ColumnType::Plain(Logical::None),
            _ => ColumnType::Absent,
        }
    }
}
