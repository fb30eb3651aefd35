//! The fields that a reader is asked for. All others are skipped.

use crate::hudi::Table;

/// A field's slot is its index in its list. It is what [`crate::value::Fields::get`] takes.
pub(crate) struct Projection {
    /// It starts with the table's key and path fields, in the table's order.
    pub in_row: Vec<Vec<String>>,
    pub in_envelope: Vec<Vec<String>>,
}

impl Projection {
    pub(crate) fn of(table: &Table) -> Self {
        Self {
            in_row: table.fields().iter().map(|f| f.steps.clone()).collect(),
            in_envelope: Vec::new(),
        }
    }

    /// Returns the field's slot in the row.
    pub(crate) fn add_to_row(&mut self, steps: Vec<String>) -> usize {
        self.in_row.push(steps);
        self.in_row.len() - 1
    }

    /// Returns the field's slot in the envelope.
    pub(crate) fn add_to_envelope(&mut self, steps: Vec<String>) -> usize {
        self.in_envelope.push(steps);
        self.in_envelope.len() - 1
    }
}
