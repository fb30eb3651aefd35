//! A batch of stored rows, by column.

use std::ops::Range;

use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

/// A dotted column name, split at its dots.
pub type ColumnName = Vec<String>;

/// A value in a column. A range points into the column's `bytes`.
#[derive(Clone)]
enum Cell {
    Inline(Field<'static>),
    String(Range<usize>),
    Bytes(Range<usize>, Logical),
    Fixed(Range<usize>, Logical),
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
        self.push_as(value, self.logical);
    }

    /// Adds a field that was read elsewhere, with its own logical type.
    #[inline]
    pub(crate) fn push_field(&mut self, field: Field<'_>) {
        match field {
            Field::Found { value, logical, .. } => self.push_as(value, logical),
            Field::Absent { depth } => self.push_missing(Field::Absent { depth }),
            Field::NullParent => self.push_missing(Field::NullParent),
            Field::NotARecord => self.push_missing(Field::NotARecord),
        }
    }

    #[inline(always)]
    fn push_as(&mut self, value: Value<'_>, logical: Logical) {
        let mut keep = |bytes: &[u8]| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() - bytes.len()..self.bytes.len()
        };
        let inline = |value| Cell::Inline(found(value, logical));
        self.cells.push(match value {
            Value::String(bytes) => Cell::String(keep(bytes)),
            Value::Enum(symbol) => Cell::String(keep(symbol.as_bytes())),
            Value::Bytes(bytes) => Cell::Bytes(keep(bytes), logical),
            Value::Fixed(bytes) => Cell::Fixed(keep(bytes), logical),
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
        let bytes = |range: &Range<usize>| &self.bytes[range.clone()];
        match &self.cells[row] {
            Cell::Inline(field) => *field,
            Cell::String(range) => found(Value::String(bytes(range)), Logical::None),
            Cell::Bytes(range, logical) => found(Value::Bytes(bytes(range)), *logical),
            Cell::Fixed(range, logical) => found(Value::Fixed(bytes(range)), *logical),
        }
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
        column.push_field(self.get(row));
        column
    }
}

pub(crate) fn found(value: Value<'_>, logical: Logical) -> Field<'_> {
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
    /// The requested columns, in the order of the request. Those that a merge needs may follow.
    pub fields: Vec<Column>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.record_keys.cells.len()
    }

    /// No rows, in columns of these types.
    pub(crate) fn of_types(types: &[ColumnType]) -> Self {
        let column = |kind| Column::new(kind, Logical::None);
        Self {
            record_keys: column(ColumnType::Plain(Logical::None)),
            partition_paths: column(ColumnType::Plain(Logical::None)),
            fields: types.iter().copied().map(column).collect(),
        }
    }

    /// Keeps the first `count` rows.
    pub fn truncate(&mut self, count: usize) {
        let meta = [&mut self.record_keys, &mut self.partition_paths];
        for column in meta.into_iter().chain(&mut self.fields) {
            match count {
                0 => column.clear(),
                _ => column.cells.truncate(count),
            }
        }
    }

    /// Adds a row: its record key, its partition path, and then its fields.
    pub(crate) fn push<'a>(&mut self, row: impl IntoIterator<Item = Field<'a>>) {
        let meta = [&mut self.record_keys, &mut self.partition_paths];
        for (column, field) in meta.into_iter().chain(&mut self.fields).zip(row) {
            column.push_field(field);
        }
    }

    /// A row in the form that [`Self::push`] takes.
    pub(crate) fn row(&self, number: usize) -> impl Iterator<Item = Field<'_>> {
        let meta = [&self.record_keys, &self.partition_paths];
        let columns = meta.into_iter().chain(&self.fields);
        columns.map(move |column| column.get(number))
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
