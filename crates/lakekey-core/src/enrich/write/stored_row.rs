//! Makes the datum of an event from a table's row, which is JSON in Spark's spelling.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::avro::schema::{Annotation, Type, TypeId};
use crate::avro::{NewValue, Schema, encode_value};
use crate::enrich::read::form::Form;
use crate::hudi::columns_from_envelope;
use crate::json::Json;
use crate::value::{Logical, Value};

/// An upsert of `row`. An envelope takes from `template` whatever the table does not store.
pub(crate) fn as_event(
    schema: &Schema,
    form: Form,
    template: Option<&[u8]>,
    row: &Json<'_>,
) -> Result<Vec<u8>, String> {
    let id = schema
        .record_at(&form.row())
        .ok_or("its schema holds no row")?;
    let fields = encode_value(schema, id, &respelled(schema, id, row))?;
    if form != Form::Envelope {
        return Ok(fields);
    }
    let scalar = |value| NewValue::Scalar(value, Logical::None);
    let mut edits = vec![
        ("before", NewValue::NULL),
        ("after", NewValue::Record(&fields)),
        ("op", scalar(Value::String(b"u"))),
    ];
    for (column, origin) in columns_from_envelope() {
        if let Some(Json::Number(text) | Json::String(text)) = row.get(column) {
            edits.push((origin, scalar(Value::String(text.as_bytes()))));
        }
    }
    let mut datum = Vec::new();
    let edited = schema.edit(schema.root(), template, &edits, &mut datum);
    edited.ok_or("the envelope cannot hold the row's position in the log")?;
    Ok(datum)
}

/// The value as a file of records would spell it, without the columns that only the table has.
fn respelled<'a>(schema: &'a Schema, id: TypeId, json: &'a Json<'_>) -> Json<'a> {
    let mut kinds = schema.choices(&id).iter().map(|id| &schema[*id]);
    match (kinds.find(|kind| !matches!(kind, Type::Null)), json) {
        (Some(Type::Record { fields, .. }), Json::Object(members)) => {
            let member = |name: &str| {
                members
                    .iter()
                    .find(|(own, _)| own.eq_ignore_ascii_case(name))
            };
            let members = fields.iter().filter_map(|field| {
                let (_, value) = member(&field.name)?;
                Some((
                    field.name.as_str().into(),
                    respelled(schema, field.type_id, value),
                ))
            });
            Json::Object(members.collect())
        }
        (Some(Type::Array(item)), Json::Array(items)) => Json::Array(
            items
                .iter()
                .map(|own| respelled(schema, *item, own))
                .collect(),
        ),
        (Some(Type::Map(item)), Json::Object(members)) => {
            let entry = |(name, value): &'a (_, Json<'_>)| {
                (Clone::clone(name), respelled(schema, *item, value))
            };
            Json::Object(members.iter().map(entry).collect())
        }
        (Some(Type::Bytes(annotation) | Type::Fixed { annotation, .. }), Json::String(text))
            if !matches!(annotation, Annotation::Decimal { .. })
                && let Ok(bytes) = BASE64_STANDARD.decode(&**text) =>
        {
            Json::String(bytes.into_iter().map(char::from).collect())
        }
        (Some(Type::Long(Annotation::Timestamp { local: true, .. })), Json::String(text)) => {
            Json::String(text.trim_end_matches('Z').into())
        }
        _ => json.clone(),
    }
}
