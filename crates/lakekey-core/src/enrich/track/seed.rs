//! Makes a key's first state from the row that a table already has.

use super::columns::{self, Columns};
use super::state::{KeyState, Place};
use crate::hudi::{Derivation, Role, Table};
use crate::table::stored::ColumnName;
use crate::value::{Field, steps_of};

/// Turns a table's rows into states.
pub struct TableSeed {
    /// The partition fields, and then the ordering fields.
    names: Vec<String>,
    partition_fields: usize,
}

impl TableSeed {
    pub fn new(table: &Table) -> Self {
        let in_path = table.fields().iter().filter(|f| f.role != Role::Key);
        let mut names: Vec<_> = in_path.map(|field| field.steps.join(".")).collect();
        let partition_fields = names.len();
        let ordering = table.merge().ordering.iter();
        let in_row = ordering.filter(|field| field.derivation != Derivation::Always);
        names.extend(in_row.map(|field| field.name.clone()));
        Self {
            names,
            partition_fields,
        }
    }

    /// The columns that [`Self::encode`] reads.
    pub fn columns(&self) -> Vec<ColumnName> {
        self.names.iter().map(|name| steps_of(name)).collect()
    }

    /// Appends the state of a row under `path`. `column` takes an index into [`Self::columns`].
    pub fn encode<'a>(&self, path: &str, column: impl Fn(usize) -> Field<'a>, out: &mut Vec<u8>) {
        let mut values = [Vec::new(), Vec::new()];
        for (index, name) in self.names.iter().enumerate() {
            let list = &mut values[usize::from(index >= self.partition_fields)];
            columns::put(list, name, column(index));
        }
        let [columns, ordering] = [Columns(&values[0]), Columns(&values[1])];
        KeyState::unseen(ordering, Place { path, columns }).encode(out);
    }
}
