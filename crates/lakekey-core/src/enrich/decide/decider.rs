//! Computes the key and the path of a change, and finds out what the change does to its row.

use std::cell::OnceCell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::dates::DateWatch;
use super::deletes::{DeleteCheck, IncompleteDelete};
use super::ordering::Ordering;
use super::times::TimeWatch;
use crate::avro::{Schema, UnsupportedType};
use crate::enrich::read::change::Change;
use crate::enrich::read::form::{Form, UNWRAP_ADVICE};
use crate::enrich::read::projection::Projection;
use crate::enrich::rejection::{Reason, Rejection};
use crate::enrich::rules::Rules;
use crate::hudi::{Role, Table};
use crate::table::event_time::{Unit, Window};
use crate::table::merge::Version;
use crate::table::{Keys, Origin};
use crate::value::{Field, Fields, Value};

/// Real keys take tens of bytes. Both limits keep a corrupt field out of the headers.
pub const MAX_KEY_BYTES: usize = 32 * 1024;
const MAX_PATH_BYTES: usize = 4 * 1024;

/// What a change does to its row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Action {
    Upsert,
    /// A delete that the index will find the row for.
    Delete,
    IncompleteDelete(Box<IncompleteDelete>),
}

impl Action {
    /// Whether the change is worth sending to the writer, if the checks admit it.
    pub(crate) fn reaches_output(&self) -> bool {
        match self {
            Self::Upsert | Self::Delete => true,
            Self::IncompleteDelete(delete) => delete.may_succeed(),
        }
    }
}

/// What is known of a change once it has a key and a path.
pub(crate) struct Assessment {
    pub action: Action,
    /// Set if the row must not be stored as it is.
    pub objection: Option<Box<Rejection>>,
}

/// Assesses the changes of one schema.
pub(crate) struct Decider {
    schema: Arc<Schema>,
    form: Form,
    /// Whether each change is a row of its own, so that none is a delete.
    is_logged: bool,
    pub ordering: Ordering,
    /// The columns with an array that may hold a null, quoted for a message.
    pub nullable_arrays: Option<String>,
    /// For each delete marker that the schema has, its index in the table's list and its slot.
    markers: Vec<(usize, usize)>,
    dates: SmallVec<[DateWatch; 2]>,
    times: Vec<TimeWatch>,
    /// Indexed by [`Change::is_before`], and built on first use.
    delete_checks: [OnceCell<DeleteCheck>; 2],
}

impl Decider {
    /// Adds the fields that it needs to `projection`.
    pub(crate) fn new(
        rules: &Rules,
        schema: &Arc<Schema>,
        form: Form,
        projection: &mut Projection,
    ) -> Self {
        let row = &form.row()[..];
        let mut markers = Vec::new();
        for (index, marker) in rules.table().delete_markers().iter().enumerate() {
            let steps = vec![marker.field.clone()];
            if schema.column(&[row, &steps].concat()).is_some() {
                markers.push((index, projection.add_to_row(steps)));
            }
        }
        Self {
            schema: schema.clone(),
            form,
            markers,
            times: TimeWatch::all(rules, schema, row, projection),
            ordering: Ordering::new(rules, schema, row, projection),
            nullable_arrays: schema.unsupported_columns(row, UnsupportedType::NullableItems),
            dates: SmallVec::new(),
            is_logged: (rules.settings().keyed.as_ref())
                .is_some_and(|names| names.operation.is_some()),
            delete_checks: Default::default(),
        }
    }

    /// Watches each partition field that may hold a date. `declared` gives the types of a slot.
    pub(crate) fn watch_dates<'a>(
        &mut self,
        table: &Table,
        declared: impl Fn(usize) -> Vec<Field<'a>>,
    ) {
        let is_text = |field: &Field<'_>| matches!(field.value(), Some(Value::String(_)));
        for (slot, field) in table.fields().iter().enumerate() {
            let path = [self.form.row(), field.steps.clone()].concat();
            let column = self.schema.column(&path);
            let unit = column.and_then(|c| c.time_type()).map(Unit::from);
            if field.role == Role::Partition
                && (unit.is_some() || declared(slot).iter().any(is_text))
            {
                self.dates.push(DateWatch { slot, unit });
            }
        }
    }

    #[inline]
    pub(crate) fn is_delete(&self, table: &Table, change: &impl Change) -> bool {
        !self.is_logged && self.removes_row(table, change)
    }

    /// Debezium's letter for the change, if the table is a log of changes.
    #[inline(always)]
    pub(crate) fn logged_operation(&self, table: &Table, change: &impl Change) -> Option<u8> {
        self.is_logged.then(|| match change.operation() {
            Some([letter]) if letter.is_ascii() => *letter,
            _ if self.removes_row(table, change) => b'd',
            _ => b'c',
        })
    }

    #[inline]
    fn removes_row(&self, table: &Table, change: &impl Change) -> bool {
        let row = change.row();
        let is_set =
            |&(index, slot): &(usize, usize)| table.delete_markers()[index].is_set(row.get(slot));
        change.is_before() || self.markers.iter().any(is_set)
    }

    /// Fills `keys`. Fails if Hudi would give no key or path, or if either is too long.
    #[inline(always)]
    pub(crate) fn assess(
        &self,
        rules: &Rules,
        change: &impl Change,
        is_delete: bool,
        origin: Origin<'_>,
        now_ms: i64,
        keys: &mut Keys,
    ) -> Result<Assessment, Rejection> {
        let table = rules.table();
        let row = &change.row();
        let window = window(rules, now_ms);
        if let Err(error) = table.generate(row, origin, window, keys) {
            return Err(self.explain(table, change, is_delete, error.into()));
        }
        let mut action = Action::Upsert;
        let mut placeholder = None;
        if is_delete {
            action = self.delete_action(table, change, table.deletes_by_path(), window);
        } else {
            for watch in &self.dates {
                watch.note(row, table.fields(), window, keys);
            }
            for watch in &self.times {
                watch.check(row, window, keys);
            }
            // The writer stores no value of a delete, so these two checks are for upserts.
            keys.null_in_array = change.has_null_item() && !rules.stores_null_items();
            placeholder = stored_placeholder(table, change);
        }
        let ordering = self.ordering.check(row, change.envelope(), keys);
        check_length("record key", &keys.record_key, MAX_KEY_BYTES)?;
        check_length("partition path", &keys.partition_path, MAX_PATH_BYTES)?;
        let objection = placeholder.or(ordering.err().map(Box::new));
        Ok(Assessment { action, objection })
    }

    /// The ordering values by which the writer merges the change.
    pub(crate) fn version(&self, table: &Table, change: &impl Change) -> Version {
        let is_delete = self.is_delete(table, change);
        self.ordering
            .version(&change.row(), change.envelope(), is_delete)
    }

    /// The options that the writer needs in order to recognise this schema's deletes, if they are
    /// not set.
    pub(crate) fn unconfigured_marker(&self, table: &Table) -> Option<String> {
        let all = table.delete_markers();
        let mut present = self.markers.iter().map(|(index, _)| &all[*index]);
        let first = present.clone().next()?;
        let is_unconfigured = present.all(|marker| !marker.is_known_to_writer);
        is_unconfigured.then(|| first.options())
    }

    /// Whether a flat row can tell the writer that it is a delete.
    pub(crate) fn has_known_marker(&self, table: &Table) -> bool {
        let mut present = self.markers.iter();
        present.any(|(index, _)| table.delete_markers()[*index].is_known_to_writer)
    }

    /// Whether the records are a database's changes, by Debezium's marks or those of AWS DMS.
    pub(crate) fn is_change_feed(&self, table: &Table) -> bool {
        let mut markers = self.markers.iter();
        let name = |index: usize| &*table.delete_markers()[index].field;
        self.schema.is_from_debezium() && self.form != Form::UnopenedEnvelope
            || markers.any(|(index, _)| matches!(name(*index), "Op" | "_change_operation_type"))
    }

    /// Whether a delete has a null or a stand-in where the writer needs an ordering value.
    pub(crate) fn lacks_ordering(&self, rules: &Rules, change: &impl Change, now_ms: i64) -> bool {
        let action = self.delete_action(rules.table(), change, false, window(rules, now_ms));
        action != Action::Delete || self.ordering.has_null(&change.row(), change.envelope())
    }

    fn delete_action(
        &self,
        table: &Table,
        change: &impl Change,
        needs_path: bool,
        window: Window,
    ) -> Action {
        let can_lose = self.ordering.is_in_row() && table.merge().can_ignore_deletes();
        let mut missing = None;
        if needs_path || can_lose {
            missing = self.missing_field(table, change, needs_path);
        }
        if missing.is_none() && can_lose {
            missing = self
                .times
                .iter()
                .filter(|time| time.is_ordering)
                .find_map(|time| time.too_early(&change.row(), window))
                .map(|name| IncompleteDelete::Ordering { field: name.into() });
        }
        match missing {
            Some(missing) => Action::IncompleteDelete(Box::new(missing)),
            None => Action::Delete,
        }
    }

    /// The field for which a delete holds only a stand-in. Partition fields count only if
    /// `needs_path`.
    fn missing_field(
        &self,
        table: &Table,
        change: &impl Change,
        needs_path: bool,
    ) -> Option<IncompleteDelete> {
        let new_check = || match change.is_before() {
            true => DeleteCheck::new(table, &self.schema, &["before".into()]),
            false => DeleteCheck::new(table, &self.schema, &self.form.row()),
        };
        let check = self.delete_checks[usize::from(change.is_before())].get_or_init(new_check);
        change.with_fields(&check.paths, |fields| {
            check.missing_field(table, needs_path, fields)
        })
    }

    /// Names the likely cause of the key generator's failure.
    #[cold]
    fn explain(
        &self,
        table: &Table,
        change: &impl Change,
        is_delete: bool,
        mut rejection: Rejection,
    ) -> Rejection {
        if self.form == Form::UnopenedEnvelope && rejection.reason == Reason::MissingKey {
            rejection.message += UNWRAP_ADVICE;
        }
        if is_delete
            && rejection.bad_timestamp.is_some()
            && let Some(missing) = self.missing_field(table, change, true)
        {
            return Rejection {
                bad_timestamp: rejection.bad_timestamp,
                ..missing.rejection()
            };
        }
        rejection
    }
}

#[inline]
fn window(rules: &Rules, now_ms: i64) -> Window {
    Window {
        earliest_ms: rules.settings().earliest_ms,
        latest_ms: now_ms.saturating_add(rules.settings().max_ahead_ms),
    }
}

/// Rejects a placeholder that the table's merge would store over the real value.
#[inline]
fn stored_placeholder(table: &Table, change: &impl Change) -> Option<Box<Rejection>> {
    let placeholders = change.placeholders();
    if placeholders.is_empty() {
        return None;
    }
    // A row under a new primary key is an insert, and has no stored value to keep.
    let is_merged =
        table.keeps_unavailable_values() && change.operation().is_none_or(|op| op == b"u");
    let is_in_keys = |name: &str| table.fields().iter().any(|f| f.steps[0] == name);
    placeholders
        .iter()
        .find(|found| !is_merged || !found.is_plain || is_in_keys(found.column))
        .map(|found| Box::new(found.rejection()))
}

fn check_length(what: &str, text: &str, limit: usize) -> Result<(), Rejection> {
    let length = text.len();
    if length <= limit {
        return Ok(());
    }
    let message = format!("the {what} takes {length} bytes, and the limit is {limit}");
    Err(Rejection::new(Reason::TooLong, message))
}
