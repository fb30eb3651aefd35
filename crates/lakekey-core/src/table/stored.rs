//! Rows that a table holds, by column, whichever file format they came from.

use std::ops::Range;

use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

/// A dotted column name, split at its dots.
pub type ColumnName = Vec<String>;

/// A value in a column. A range points into the column's `bytes`.
#[derive(Clone)]
enum Cell {
    Inline(Field<'static>),
    String(Range<usize>),
    Bytes(Range<usize>),
    Fixed(Range<usize>),
}

#[derive(Clone)]
pub struct Column {
    kind: ColumnType,
    logical: Logical,
    cells: Vec<Cell>,
    bytes: Vec<u8>,
}

impl Column {
    pub fn new(kind: ColumnType, logical: Logical) -> Self {
        Self {
            kind,
            logical,
            cells: Vec::new(),
            bytes: Vec::new(),
        }
    }

    pub fn kind(&self) -> ColumnType {
        self.kind
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.bytes.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        let mut keep = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        let inline = |value| Cell::Inline(found(value, self.logical));
        self.cells.push(match value {
            Value::String(bytes) => Cell::String(keep(bytes)),
            Value::Enum(symbol) => Cell::String(keep(symbol.as_bytes())),
            Value::Bytes(bytes) => Cell::Bytes(keep(bytes)),
            Value::Fixed(bytes) => Cell::Fixed(keep(bytes)),
            Value::Null => Cell::Inline(found(Value::Null, Logical::None)),
            Value::Boolean(value) => inline(Value::Boolean(value)),
            Value::Int(value) => inline(Value::Int(value)),
            Value::Long(value) => inline(Value::Long(value)),
            Value::Float(value) => inline(Value::Float(value)),
            Value::Double(value) => inline(Value::Double(value)),
            Value::Record => inline(Value::Record),
            Value::Array => inline(Value::Array),
            Value::Map => inline(Value::Map),
        });
    }

    /// Adds a row that has no value in this column, such as one whose parent is null.
    pub fn push_missing(&mut self, missing: Field<'static>) {
        self.cells.push(Cell::Inline(missing));
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Field<'_> {
        let value = match &self.cells[row] {
            Cell::Inline(field) => return *field,
            Cell::String(range) => Value::String(&self.bytes[range.clone()]),
            Cell::Bytes(range) => Value::Bytes(&self.bytes[range.clone()]),
            Cell::Fixed(range) => Value::Fixed(&self.bytes[range.clone()]),
        };
        found(value, self.logical)
    }

    /// Empty unless the cell is a string.
    #[inline]
    pub fn text(&self, row: usize) -> &[u8] {
        match &self.cells[row] {
            Cell::String(range) => &self.bytes[range.clone()],
            _ => &[],
        }
    }

    fn only(&self, row: usize) -> Self {
        let mut column = Self::new(self.kind, self.logical);
        match &self.cells[row] {
            Cell::Inline(field) => column.push_missing(*field),
            _ => {
                if let Field::Found { value, .. } = self.get(row) {
                    column.push(value);
                }
            }
        }
        column
    }
}

fn found(value: Value<'_>, logical: Logical) -> Field<'_> {
    Field::Found {
        value,
        logical,
        shape: Shape::Plain,
    }
}

/// Some rows of one file. All columns are equally long.
#[derive(Clone)]
pub struct Rows {
    pub record_keys: Column,
    pub partition_paths: Column,
    /// The requested columns, in the order of the request.
    pub fields: Vec<Column>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.record_keys.cells.len()
    }

    pub(crate) fn only(&self, row: usize) -> Self {
        Self {
            record_keys: self.record_keys.only(row),
            partition_paths: self.partition_paths.only(row),
            fields: self.fields.iter().map(|column| column.only(row)).collect(),
        }
    }
}

/// One row, as a key generator reads it.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub rows: &'a Rows,
    pub number: usize,
    /// For each of the key generator's slots, its index in `rows.fields`.
    pub columns: &'a [usize],
    /// Converts timestamps back to milliseconds, since Spark stores them as microseconds.
    pub in_millis: bool,
}

impl Fields for Row<'_> {
    #[inline(always)]
    fn get(&self, slot: usize) -> Field<'_> {
        match self.rows.fields[self.columns[slot]].get(self.number) {
            Field::Found {
                value: Value::Long(micros),
                logical: Logical::TimestampMicros,
                ..
            } if self.in_millis => found(Value::Long(micros / 1000), Logical::TimestampMillis),
            field => field,
        }
    }

    #[inline]
    fn column_type(&self, slot: usize) -> ColumnType {
        match self.rows.fields[self.columns[slot]].kind {
            ColumnType::Plain(Logical::TimestampMicros) if self.in_millis => {
                ColumnType::Plain(Logical::TimestampMillis)
            }
            kind => kind,
        }
    }
}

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
        self.rows.iter().any(|row| row.fields[column].kind == kind)
    }
}
