//! A sample of stored rows.

use super::rows::Rows;
use crate::value::ColumnType;

/// An evenly spaced sample of the offered rows, in bounded memory.
#[derive(Clone)]
pub struct Sample {
    rows: Vec<Rows>,
    limit: usize,
    offered: u64,
    /// A row is kept if its number is a multiple of this.
    stride: u64,
}

impl Sample {
    /// `limit` must be even.
    pub fn of_at_most(limit: usize) -> Self {
        Self {
            rows: Vec::new(),
            limit,
            offered: 0,
            stride: 1,
        }
    }

    #[inline]
    pub fn offer(&mut self, rows: &Rows, number: usize) {
        if self.offered & (self.stride - 1) == 0 {
            if self.rows.len() == self.limit {
                self.rows = self.rows.drain(..).step_by(2).collect();
                self.stride *= 2;
            }
            self.rows.push(rows.only(number));
        }
        self.offered += 1;
    }

    /// Each sampled row, with the number of offered rows that it represents.
    pub(crate) fn weighted(&self) -> impl Iterator<Item = (&Rows, f64)> {
        let weight = self.offered as f64 / self.rows.len() as f64;
        self.rows.iter().map(move |row| (row, weight))
    }

    /// Whether any file had this type in the column.
    pub fn has_type(&self, column: usize, kind: ColumnType) -> bool {
        self.rows
            .iter()
            .any(|row| row.fields[column].kind() == kind)
    }
}
