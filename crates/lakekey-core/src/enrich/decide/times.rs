//! Checks the time fields that are not part of the path. An update whose ordering time is in
//! seconds would lose to every row in milliseconds, and one from the far future would beat every
//! later update.

use super::dates::{iso_date, start_ms};
use crate::avro::Schema;
use crate::enrich::read::projection::Projection;
use crate::enrich::rules::Rules;
use crate::hudi::{Finding, Role, implausible_time};
use crate::table::Keys;
use crate::table::event_time::{Unit, Window};
use crate::value::{Field, Fields, Value, steps_of};

/// The types in which Debezium writes a point in time as ISO text.
const TEXT_TIMES: [&str; 3] = [
    "io.debezium.time.ZonedTimestamp",
    "io.debezium.time.IsoTimestamp",
    "io.debezium.time.IsoDate",
];

/// A field of the row that is known to be a time.
pub(crate) struct TimeWatch {
    name: String,
    slot: usize,
    /// `None` for text.
    unit: Option<Unit>,
    pub is_ordering: bool,
}

impl TimeWatch {
    /// Watches the ordering fields that the schema declares as times, and `[timestamps] fields`.
    /// Adds them to `projection`.
    pub(crate) fn all(
        rules: &Rules,
        schema: &Schema,
        row: &[String],
        projection: &mut Projection,
    ) -> Vec<Self> {
        let stated = &rules.settings().time_fields;
        let ordering = &rules.table().merge().ordering;
        let is_ordering = |name: &String| ordering.iter().any(|field| field.name == *name);
        let is_in_path = |name: &String| {
            let mut fields = rules.table().fields().iter();
            fields.any(|field| field.role == Role::Timestamp && field.name == *name)
        };
        let others = stated.keys().filter(|name| !is_ordering(name));
        let names = ordering.iter().map(|field| &field.name).chain(others);
        let watch = |name: &String| {
            let steps = steps_of(name);
            let column = schema.column(&[row, &steps].concat())?;
            let unit = stated
                .get(name)
                .copied()
                .or(column.time_type().map(Unit::from));
            let is_text = column
                .connect_name()
                .is_some_and(|c| TEXT_TIMES.contains(&c));
            (unit.is_some() || is_text).then(|| Self {
                name: name.clone(),
                slot: projection.add_to_row(steps),
                unit,
                is_ordering: is_ordering(name),
            })
        };
        names
            .filter(|name| !is_in_path(name))
            .filter_map(watch)
            .collect()
    }

    /// Notes the first bad time in `keys`. A null is left to the other checks.
    #[inline]
    pub(crate) fn check(&self, row: &impl Fields, window: Window, keys: &mut Keys) {
        let Some((ms, count)) = self.read(row).filter(|(ms, _)| !window.contains(*ms)) else {
            return;
        };
        let role = if self.is_ordering { "ordering " } else { "" };
        let subject = format!("{role}field {:?}", self.name);
        keys.bad_timestamp
            .get_or_insert(implausible_time(&subject, ms, count, window));
    }

    /// The field's name, if its time is before any that a stored row can have.
    pub(crate) fn too_early(&self, row: &impl Fields, window: Window) -> Option<&str> {
        let (ms, _) = self.read(row)?;
        (ms < window.earliest_ms).then_some(&self.name)
    }

    /// The time, and the number that it was written as.
    #[inline]
    fn read(&self, row: &impl Fields) -> Option<(i64, Option<i64>)> {
        let Field::Found { value, .. } = row.get(self.slot) else {
            return None;
        };
        let count = match value {
            Value::Int(count) => count.into(),
            Value::Long(count) => count,
            Value::String(b"infinity") => return Some((i64::MAX, None)),
            Value::String(b"-infinity") => return Some((i64::MIN, None)),
            Value::String(text) => return Some((start_ms(iso_date(text)?)?, None)),
            _ => return None,
        };
        Some((self.unit?.to_ms(count), Some(count)))
    }
}

/// A finding for each of `[timestamps] fields` that is missing from the row.
pub(crate) fn review(rules: &Rules, schema: &Schema, row: &[String]) -> Vec<Finding> {
    let is_absent = |name: &&String| schema.column(&[row, &steps_of(name)].concat()).is_none();
    let finding = |name| Finding {
        fatal: false,
        message: format!("[timestamps] fields names {name:?}, which is not in the schema"),
    };
    let names = rules.settings().time_fields.keys();
    names.filter(is_absent).map(finding).collect()
}
