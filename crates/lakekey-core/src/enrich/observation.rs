//! What an event says of its row, for a comparison with the table.

use std::sync::Arc;

use super::rejection::Reason;
use super::rules::Rules;
use super::track::TableSeed;
use crate::avro::{Plan, Schema, Scratch};
use crate::convert::{Converter, Printer};
use crate::hudi::{IS_DELETED, columns_from_envelope, origins_in_envelope};
use crate::json::Json;
use crate::table::stored::ColumnName;
use crate::value::{Fields, steps_of};

pub enum Observed<'a> {
    /// A heartbeat, or the tombstone after a delete.
    NoRow,
    /// No record key can be made of it.
    Unkeyed,
    Truncate,
    Event(Observation<'a>),
}

pub struct Observation<'a> {
    pub record_key: &'a str,
    /// `None` if the event does not give one.
    pub partition_path: Option<&'a str>,
    pub is_delete: bool,
    /// Whether it is a delete that lacks its row's path or ordering value.
    pub is_key_only: bool,
    /// Why the settings make a dead letter of an upsert.
    pub held_for: Option<Reason>,
    pub is_mended: bool,
    pub is_of_change_feed: bool,
    /// Whether its Kafka key is not made of the record key's fields.
    pub has_other_key: bool,
    /// `None` for a tombstone.
    pub row: Option<ObservedRow<'a>>,
}

#[derive(Clone, Copy)]
pub struct ObservedRow<'a> {
    pub(crate) schema: &'a Arc<Schema>,
    pub(crate) datum: &'a [u8],
    /// The field of an envelope that holds the row.
    pub(crate) image: Option<&'static str>,
}

impl ObservedRow<'_> {
    /// Where the event has a column of the table.
    pub(crate) fn source_of(&self, column: &[String]) -> ColumnName {
        let in_row = [&Vec::from_iter(self.image.map(str::to_owned)), column].concat();
        match origins_in_envelope(&column.join(".")) {
            Some([origin]) if self.schema.column(&in_row).is_none() => steps_of(origin),
            _ => in_row,
        }
    }
}

impl Observation<'_> {
    /// The row as the table stores it, spelled for Spark. `offset` is for a keyed row's field.
    pub fn stored_row(&self, rules: &Rules, offset: i64) -> Option<Json<'static>> {
        let ObservedRow {
            schema,
            datum,
            image,
        } = self.row?;
        let event = Printer::new(schema, Some(Converter::Spark)).print(schema.root(), datum)?;
        let mut row = image.map_or(Some(&event), |name| event.get(name))?.clone();
        let text = |text: &str| Json::String(text.to_owned().into());
        if let Some(names) = &rules.settings().keyed {
            row.set(&names.key, text(self.record_key));
            row.set(&names.path, text(self.partition_path?));
            row.set(&names.offset, Json::Number(offset.to_string().into()));
        } else if image.is_some() {
            for (column, origin) in columns_from_envelope() {
                let value = origin
                    .split('.')
                    .try_fold(&event, |json, step| json.get(step));
                value.inspect(|value| row.set(column, (*value).clone()));
            }
        }
        row.set(IS_DELETED, Json::Boolean(false));
        Some(row.to_static())
    }

    /// The state of a key whose row this is, as if it had been read from the table.
    pub fn seed(&self, rules: &Rules) -> Option<Vec<u8>> {
        let row = self.row?;
        let seed = TableSeed::new(rules.table());
        let paths = Vec::from_iter(seed.columns().iter().map(|name| row.source_of(name)));
        let plan = Plan::compile(row.schema, &paths);
        let mut scratch = Scratch::default();
        let fields = plan.read(row.datum, &mut scratch).ok()?;
        let mut state = Vec::new();
        seed.encode(self.partition_path?, |slot| fields.get(slot), &mut state);
        Some(state)
    }
}
