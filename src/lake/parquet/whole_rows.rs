//! Reads every column of a Parquet file's rows, as JSON in Spark's spelling.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lakekey_core::convert::{stored_decimal, stored_time};
use lakekey_core::json::Json;
use lakekey_core::table::stored::Column;
use lakekey_core::value::Value;
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::metadata::page_index::RowGroupPageIndex;
use parquet::file::properties::ReaderProperties;
use parquet::file::serialized_reader::SerializedRowGroupReader;
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::record::{Field, Row};

use crate::lake::ranges::ObjectFile;

/// The rows of one row group.
pub(super) struct WholeRows(ReaderIter);

impl WholeRows {
    pub(super) fn open(
        file: &Arc<ObjectFile>,
        group: &RowGroupMetaData,
    ) -> Result<Self, ParquetError> {
        let properties = Arc::new(ReaderProperties::builder().build());
        let no_index = RowGroupPageIndex::new(0, None);
        let reader =
            SerializedRowGroupReader::new(Arc::new(file.whole()), group, no_index, properties)?;
        TreeBuilder::new()
            .as_iter(group.schema_descr_ptr(), &reader)
            .map(Self)
    }

    pub(super) fn fill(&mut self, count: usize, column: &mut Column) -> Result<(), ParquetError> {
        for _ in 0..count {
            let row = self
                .0
                .next()
                .ok_or(ParquetError::EOF("its rows end early".into()))??;
            column.push(Value::String(object(&row).to_string().as_bytes()));
        }
        Ok(())
    }
}

fn object(row: &Row) -> Json<'_> {
    let members = row.get_column_iter();
    Json::Object(
        members
            .map(|(name, field)| (name.into(), json(field)))
            .collect(),
    )
}

fn json(field: &Field) -> Json<'_> {
    let real = |text: String| match &*text {
        "NaN" | "inf" | "-inf" => Json::String(text.replace("inf", "Infinity").into()),
        _ => Json::Number(text.into()),
    };
    match field {
        Field::Null => Json::Null,
        Field::Bool(flag) => Json::Boolean(*flag),
        Field::Float(number) => real(format!("{number:?}")),
        Field::Double(number) => real(format!("{number:?}")),
        Field::Decimal(decimal) => stored_decimal(decimal.data(), decimal.scale()),
        Field::Str(text) => Json::String(text.into()),
        Field::Bytes(bytes) => Json::String(BASE64_STANDARD.encode(bytes.data()).into()),
        Field::Date(days) => stored_time((*days).into(), None),
        Field::TimestampMillis(count) => stored_time(*count, Some(1_000)),
        Field::TimestampMicros(count) => stored_time(*count, Some(1_000_000)),
        Field::TimeMillis(count) => Json::Number(count.to_string().into()),
        Field::TimeMicros(count) => Json::Number(count.to_string().into()),
        Field::Group(row) => object(row),
        Field::ListInternal(list) => Json::Array(list.elements().iter().map(json).collect()),
        Field::MapInternal(map) => {
            let name = |key| match json(key) {
                Json::String(text) => text,
                other => other.to_string().into(),
            };
            Json::Object(
                map.entries()
                    .iter()
                    .map(|(key, value)| (name(key), json(value)))
                    .collect(),
            )
        }
        whole_number => Json::Number(whole_number.to_string().into()),
    }
}
