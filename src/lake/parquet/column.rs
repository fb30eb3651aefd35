//! Turns a Parquet column back into the Avro values that it was written from.

use std::sync::Arc;

use lakekey_core::hudi::storage::snapshot::WHOLE_ROW;
use lakekey_core::table::stored::Column;
use lakekey_core::value::{ColumnType, Field, Logical, Value};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, SchemaDescriptor};

use super::whole_rows::WholeRows;
use crate::lake::ranges::ObjectFile;

/// Where the values of one dotted name come from.
pub(super) enum ColumnSource {
    /// The file's schema has no such field.
    Missing(Field<'static>),
    Composite,
    Leaf(Box<Leaf>),
    /// It is set once a row group is started.
    WholeRows(Option<WholeRows>),
}

pub(super) struct Leaf {
    number: usize,
    descriptor: ColumnDescPtr,
    reader: Option<ColumnReader>,
}

impl ColumnSource {
    pub(super) fn find(schema: &SchemaDescriptor, steps: &[String]) -> Self {
        if steps == [WHOLE_ROW] {
            return Self::WholeRows(None);
        }
        let mut depth = 0;
        for (number, descriptor) in schema.columns().iter().enumerate() {
            let path = descriptor.path().parts();
            let shared = path.iter().zip(steps).take_while(|(a, b)| a == b).count();
            match (shared == steps.len(), shared == path.len()) {
                (true, true) if descriptor.max_rep_level() == 0 => {
                    return Self::Leaf(Box::new(Leaf {
                        number,
                        descriptor: descriptor.clone(),
                        reader: None,
                    }));
                }
                (true, _) => return Self::Composite,
                (false, true) => return Self::Missing(Field::NotARecord),
                (false, false) => depth = depth.max(shared),
            }
        }
        Self::Missing(Field::Absent { depth })
    }

    /// An empty column of the matching type.
    pub(super) fn column(&self) -> Column {
        let (kind, logical) = match self {
            Self::Missing(_) => (ColumnType::Absent, Logical::None),
            Self::Composite | Self::WholeRows(_) => {
                (ColumnType::Plain(Logical::None), Logical::None)
            }
            Self::Leaf(leaf) => avro_type(&leaf.descriptor),
        };
        Column::new(kind, logical)
    }

    /// Starts to read the next row group.
    pub(super) fn start(
        &mut self,
        file: &Arc<ObjectFile>,
        group: &RowGroupMetaData,
    ) -> Result<(), ParquetError> {
        if let Self::WholeRows(rows) = self {
            *rows = Some(WholeRows::open(file, group)?);
        }
        if let Self::Leaf(leaf) = self {
            let chunk = group.column(leaf.number);
            let first = chunk
                .dictionary_page_offset()
                .unwrap_or(chunk.data_page_offset());
            if first < 0 || chunk.compressed_size() < 0 {
                return Err(ParquetError::General("its footer is damaged".into()));
            }
            let window = Arc::new(file.up_to(first as u64 + chunk.compressed_size() as u64));
            let pages = SerializedPageReader::new(window, chunk, group.num_rows() as usize, None)?;
            leaf.reader = Some(get_column_reader(leaf.descriptor.clone(), Box::new(pages)));
        }
        Ok(())
    }

    /// Replaces what `column` holds with the next `count` rows.
    pub(super) fn fill(&mut self, count: usize, column: &mut Column) -> Result<(), ParquetError> {
        column.clear();
        match self {
            Self::Missing(why) => (0..count).for_each(|_| column.push_missing(*why)),
            Self::Composite => (0..count).for_each(|_| column.push(Value::Record)),
            Self::WholeRows(rows) => {
                return rows
                    .as_mut()
                    .expect("a row group was started")
                    .fill(count, column);
            }
            Self::Leaf(leaf) => return leaf.fill(count, column),
        }
        Ok(())
    }
}

impl Leaf {
    fn fill(&mut self, count: usize, column: &mut Column) -> Result<(), ParquetError> {
        let descriptor = &*self.descriptor;
        let is_decimal = matches!(column.kind(), ColumnType::Decimal { .. });
        let is_text = matches!(
            descriptor.converted_type(),
            ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON
        );
        let batch = Batch {
            descriptor,
            count,
            column,
        };
        match self.reader.as_mut().expect("a row group was started") {
            ColumnReader::BoolColumnReader(r) => batch.read(r, |c, v| c.push(Value::Boolean(*v))),
            ColumnReader::Int32ColumnReader(r) if is_decimal => {
                batch.read(r, |c, v| c.push(Value::Bytes(&v.to_be_bytes())))
            }
            ColumnReader::Int64ColumnReader(r) if is_decimal => {
                batch.read(r, |c, v| c.push(Value::Bytes(&v.to_be_bytes())))
            }
            ColumnReader::Int32ColumnReader(r) => batch.read(r, |c, v| c.push(Value::Int(*v))),
            ColumnReader::Int64ColumnReader(r) => batch.read(r, |c, v| c.push(Value::Long(*v))),
            ColumnReader::Int96ColumnReader(r) => {
                batch.read(r, |c, v| c.push(Value::Long(v.to_micros())))
            }
            ColumnReader::FloatColumnReader(r) => batch.read(r, |c, v| c.push(Value::Float(*v))),
            ColumnReader::DoubleColumnReader(r) => batch.read(r, |c, v| c.push(Value::Double(*v))),
            ColumnReader::ByteArrayColumnReader(r) if is_text => {
                batch.read(r, |c, v| c.push(Value::String(v.data())))
            }
            ColumnReader::ByteArrayColumnReader(r) => {
                batch.read(r, |c, v| c.push(Value::Bytes(v.data())))
            }
            ColumnReader::FixedLenByteArrayColumnReader(r) => {
                batch.read(r, |c, v| c.push(Value::Fixed(v.data())))
            }
        }
    }
}

struct Batch<'a> {
    descriptor: &'a ColumnDescriptor,
    count: usize,
    column: &'a mut Column,
}

impl Batch<'_> {
    fn read<T: DataType>(
        self,
        reader: &mut ColumnReaderImpl<T>,
        push: impl Fn(&mut Column, &T::T),
    ) -> Result<(), ParquetError> {
        let mut levels = Vec::new();
        let mut values = Vec::with_capacity(self.count);
        let (rows, ..) = reader.read_records(self.count, Some(&mut levels), None, &mut values)?;
        if rows != self.count {
            let name = self.descriptor.path();
            return Err(ParquetError::EOF(format!("the column {name} ends early")));
        }
        let present = self.descriptor.max_def_level();
        let is_optional = self.descriptor.self_type().is_optional();
        // A column that is never null has no levels.
        levels.resize(rows, present);
        let mut rest = values.iter();
        for level in levels {
            let value = if level == present { rest.next() } else { None };
            match value {
                Some(value) => push(self.column, value),
                None if is_optional && level + 1 == present => self.column.push(Value::Null),
                None => self.column.push_missing(Field::NullParent),
            }
        }
        Ok(())
    }
}

fn avro_type(column: &ColumnDescriptor) -> (ColumnType, Logical) {
    let logical = match (column.logical_type_ref(), column.converted_type()) {
        (Some(LogicalType::Timestamp(time)), _) => match (&time.unit, time.is_adjusted_to_u_t_c) {
            (TimeUnit::MILLIS, true) => Logical::TimestampMillis,
            (TimeUnit::MICROS, true) => Logical::TimestampMicros,
            (TimeUnit::MILLIS, false) => Logical::LocalTimestampMillis,
            (TimeUnit::MICROS, false) => Logical::LocalTimestampMicros,
            (TimeUnit::NANOS, _) => return (ColumnType::OtherTime, Logical::None),
        },
        (_, ConvertedType::TIMESTAMP_MILLIS) => Logical::TimestampMillis,
        (_, ConvertedType::TIMESTAMP_MICROS) => Logical::TimestampMicros,
        (_, ConvertedType::TIME_MICROS) => return (ColumnType::OtherTime, Logical::None),
        (_, ConvertedType::DATE) => Logical::Date,
        (_, ConvertedType::DECIMAL) => {
            let precision = column.type_precision() as u32;
            let scale = column.type_scale() as u32;
            return (
                ColumnType::Decimal { precision },
                Logical::Decimal { scale },
            );
        }
        _ if column.physical_type() == Physical::INT96 => Logical::TimestampMicros,
        _ => Logical::None,
    };
    (ColumnType::Plain(logical), logical)
}
