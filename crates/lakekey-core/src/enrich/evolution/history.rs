//! Remembers a table's columns, and finds the changes in a new schema that would harm it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::columns::{ABSENT, Column, MAX_COLUMNS, RowColumns};

/// What is known of a table's columns. It is stored as JSON, so its field and type names must not
/// change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnHistory {
    /// Every type that each column was written with, by dotted name.
    types: BTreeMap<String, BTreeSet<String>>,
    /// The name of the latest row's record, and its columns in their order.
    pub(super) record: String,
    latest: Vec<String>,
    /// The latest columns that are in a nested record and are not nullable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    required: Vec<String>,
}

impl ColumnHistory {
    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    /// A sentence for each change in `new` that would harm the table.
    pub fn harms(&self, new: &RowColumns) -> Vec<String> {
        let changed = |column: &Column| match self.types.get(&column.name) {
            Some(known) => self.retyped(column, known, new),
            None if column.kind == ABSENT => None,
            None => self.renamed(column, new),
        };
        let changes = new.columns.iter().filter_map(changed);
        changes.chain(self.dropped(new)).collect()
    }

    /// A sentence for each column that `new` adds with a default, which the stored rows lack.
    pub fn gaps(&self, new: &RowColumns) -> Vec<String> {
        let is_added = |column: &&Column| {
            column.has_default && !self.is_empty() && !self.types.contains_key(&column.name)
        };
        let sentence = |column: &Column| {
            format!(
                "the new column {:?} has a default, for which the source sends no events, so the \
                 rows already in the table keep a null there; have them sent again, as Debezium's \
                 incremental snapshot does",
                column.name
            )
        };
        new.columns.iter().filter(is_added).map(sentence).collect()
    }

    /// Records that the table is written with `new`.
    pub fn enter(&mut self, new: &RowColumns) {
        for column in &new.columns {
            self.add(&column.name, &column.kind);
        }
        let present = new.columns.iter().filter(|column| column.kind != ABSENT);
        self.latest = present.map(|column| column.name.clone()).collect();
        let required = new
            .columns
            .iter()
            .filter(|column| column.is_required_within);
        self.required = required.map(|column| column.name.clone()).collect();
        self.record.clone_from(&new.record);
    }

    /// Adds the types that another instance has seen.
    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            return self.clone_from(other);
        }
        for (name, kinds) in &other.types {
            kinds.iter().for_each(|kind| self.add(name, kind));
        }
    }

    fn add(&mut self, name: &str, kind: &str) {
        let has_room = self.types.len() < MAX_COLUMNS;
        match self.types.get_mut(name) {
            Some(kinds) if kinds.contains(kind) => {}
            Some(kinds) => drop(kinds.insert(kind.into())),
            None if has_room => drop(self.types.insert(name.into(), [kind.into()].into())),
            None => {}
        }
    }

    fn retyped(
        &self,
        column: &Column,
        known: &BTreeSet<String>,
        new: &RowColumns,
    ) -> Option<String> {
        if known.iter().any(|kind| column.means_the_same_as(kind)) {
            return None;
        }
        let Column { name, kind, .. } = column;
        let old = known.iter().next_back()?;
        // A record of another name is another kind of row, which need not have every partition
        // field.
        let is_other_record = new.record != self.record;
        if (kind == ABSENT || old == ABSENT) && (new.is_resolved || is_other_record) {
            return None;
        }
        // Hudi widens a whole number to its text, which also gives the same key.
        let is_plain = |kind: &String| matches!(&**kind, "int" | "long" | "string");
        if is_other_record && is_plain(kind) && is_plain(old) && column.role != Some("ordering") {
            return None;
        }
        let harm = match column.role {
            Some("ordering") => "newer events could lose to the stored rows",
            Some(_) => "updates and deletes would miss the stored rows",
            None => "the column would mix both, or stop the writer",
        };
        let what = column
            .role
            .map_or("column".into(), |role| format!("{role} field"));
        Some(format!(
            "the {what} {name:?} was {old} and is {kind}, so {harm}"
        ))
    }

    fn dropped(&self, new: &RowColumns) -> impl Iterator<Item = String> {
        let matters = new.needs_nested_fields && new.record == self.record;
        let is_dropped = move |name: &&String| {
            matters
                && !new.has(name)
                && name
                    .rsplit_once('.')
                    .is_some_and(|(parent, _)| new.has(parent))
        };
        self.required.iter().filter(is_dropped).map(|name| {
            format!("the nested field {name:?} is gone and takes no null, which stops the writer")
        })
    }

    fn renamed(&self, column: &Column, new: &RowColumns) -> Option<String> {
        if new.is_resolved && !new.is_keyed {
            return None;
        }
        let is_gone = |name: &&String| !new.has(name);
        let by_alias = || {
            let known = column
                .aliases
                .iter()
                .filter(|alias| self.types.contains_key(*alias));
            known.into_iter().find(is_gone)
        };
        let by_case = || {
            let same = self
                .types
                .keys()
                .filter(|name| name.eq_ignore_ascii_case(&column.name));
            same.into_iter().find(is_gone)
        };
        let old = by_alias()
            .or_else(by_case)
            .or_else(|| self.predecessor(column, new))?;
        Some(format!(
            "the column {old:?} has become {:?}, so the table would hold two half-empty columns",
            column.name
        ))
    }

    /// The dropped column of the same type whose position this one has taken.
    fn predecessor(&self, column: &Column, new: &RowColumns) -> Option<&String> {
        if !new.is_positional || new.record != self.record {
            return None;
        }
        let earlier = new.columns.iter().take_while(|c| c.name != column.name);
        let places = earlier.filter_map(|c| self.latest.iter().position(|name| *name == c.name));
        let first = places.last().map_or(0, |place| place + 1);
        let mut gone = self.latest[first..]
            .iter()
            .take_while(|name| !new.has(name));
        let is_alike = |kinds: &BTreeSet<String>| kinds.iter().any(|k| column.means_the_same_as(k));
        gone.find(|name| self.types.get(*name).is_some_and(is_alike))
    }
}
