//! Reads every column of a Parquet file's rows, as JSON in Spark's spelling.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lakekey_core::convert::{stored_decimal, stored_time};
use lakekey_core::json::Json;
use lakekey_core::table::stored::Column;
use lakekey_core::value::Value;
use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::ParquetError;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::metadata::page_index::RowGroupPageIndex;
use parquet::file::properties::ReaderProperties;
use parquet::file::serialized_reader::SerializedRowGroupReader;
use parquet::record::reader::{ReaderIter, TreeBuilder};
use parquet::record::{Field, Row};
use parquet::schema::types::{Type, TypePtr};

use crate::lake::ranges::ObjectFile;

/// The rows of one row group.
pub(super) struct WholeRows(ReaderIter, TypePtr);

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
            .map(|rows| Self(rows, group.schema_descr().root_schema_ptr()))
    }

    pub(super) fn fill(&mut self, count: usize, column: &mut Column) -> Result<(), ParquetError> {
        for _ in 0..count {
            let row = self
                .0
                .next()
                .ok_or(ParquetError::EOF("its rows end early".into()))??;
            column.push(Value::String(object(&row, &self.1).to_string().as_bytes()));
        }
        Ok(())
    }
}

/// A group's field. Where the schema has none, the type itself will do.
fn child(kind: &Type, index: usize) -> &Type {
    let fields = if kind.is_group() {
        kind.get_fields()
    } else {
        &[]
    };
    fields.get(index).map_or(kind, |field| field)
}

fn object<'a>(row: &'a Row, kind: &Type) -> Json<'a> {
    let members = row.get_column_iter().enumerate();
    let member = |(index, (name, field)): (usize, (&'a String, _))| {
        (name.into(), json(field, child(kind, index)))
    };
    Json::Object(members.map(member).collect())
}

/// The reader wraps a list of the old, two-level layout in a second list. Hudi writes that layout
/// by default.
fn array<'a>(elements: &'a [Field], kind: &Type) -> Json<'a> {
    let is_list = |kind: &Type| kind.get_basic_info().converted_type() == ConvertedType::LIST;
    let is_repeated = |kind: &Type| kind.get_basic_info().repetition() == Repetition::REPEATED;
    let is_element = |inner: &Type| {
        let is_named = inner.name() == "array" || inner.name().ends_with("_tuple");
        inner.is_primitive()
            || !is_list(inner)
                && (inner.get_fields().len() > 1 || is_named && !is_repeated(child(inner, 0)))
    };
    let inner = child(kind, 0);
    let (elements, item) = match elements {
        _ if !is_list(kind) => (elements, kind),
        [Field::ListInternal(list)] if is_element(inner) => (list.elements(), inner),
        _ => (elements, child(inner, 0)),
    };
    Json::Array(elements.iter().map(|field| json(field, item)).collect())
}

fn json<'a>(field: &'a Field, kind: &Type) -> Json<'a> {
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
        Field::Group(row) => object(row, kind),
        Field::ListInternal(list) => array(list.elements(), kind),
        Field::MapInternal(map) => {
            let entry = child(kind, 0);
            let name = |key| match json(key, child(entry, 0)) {
                Json::String(text) => text,
                other => other.to_string().into(),
            };
            Json::Object(
                map.entries()
                    .iter()
                    .map(|(key, value)| (name(key), json(value, child(entry, 1))))
                    .collect(),
            )
        }
        whole_number => Json::Number(whole_number.to_string().into()),
    }
}

#[cfg(test)]
mod tests {
    use parquet::data_type::Int32Type;
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::file::writer::SerializedFileWriter;
    use parquet::schema::parser::parse_message_type;

    use super::*;

    #[test]
    fn a_list_is_one_array_in_either_layout() {
        for (inner, definition, repetition, expected) in [
            ("repeated int32 array;", 1, 1, "[1,2]"),
            (
                "repeated group list { required int32 element; }",
                1,
                1,
                "[1,2]",
            ),
            (
                "repeated group array { required int32 b; }",
                1,
                1,
                r#"[{"b":1},{"b":2}]"#,
            ),
            (
                "repeated group array (LIST) { repeated int32 array; }",
                2,
                2,
                "[[1,2]]",
            ),
        ] {
            let text = format!("message m {{ required group a (LIST) {{ {inner} }} }}");
            let schema = Arc::new(parse_message_type(&text).unwrap());
            let file = tempfile::tempfile().unwrap();
            let mut writer =
                SerializedFileWriter::new(&file, schema.clone(), Arc::default()).unwrap();
            let mut group = writer.next_row_group().unwrap();
            let mut column = group.next_column().unwrap().unwrap();
            let values = column.typed::<Int32Type>();
            values
                .write_batch(&[1, 2], Some(&[definition; 2]), Some(&[0, repetition]))
                .unwrap();
            column.close().unwrap();
            group.close().unwrap();
            writer.close().unwrap();
            let reader = SerializedFileReader::new(file).unwrap();
            let row = reader.get_row_iter(None).unwrap().next().unwrap().unwrap();
            assert_eq!(
                object(&row, &schema).to_string(),
                format!(r#"{{"a":{expected}}}"#)
            );
        }
    }
}
