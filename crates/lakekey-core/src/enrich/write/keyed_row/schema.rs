//! Derives the schema of keyed rows from an input schema.

use std::sync::Arc;

use crate::avro;
use crate::avro::schema::{Type, TypeId};
use crate::avro::{Derived, Outline, References, Retyping, Schema};
use crate::convert::JsonTypes;
use crate::enrich::read::debezium;
use crate::enrich::settings::{ColumnTypes, EnrichSettings, Unwrap};
use crate::hudi::{IS_DELETED, KeyedFields};
use crate::json::Json;

/// All keyed rows share this name, since a registry treats a renamed record as incompatible.
const RECORD_NAME: &str = "KeyedRow";

/// What one pipeline's keyed rows are made from, and what their fields are called.
#[derive(Debug, Clone)]
pub struct KeyedForm {
    pub fields: KeyedFields,
    pub unwrap: Unwrap,
    pub types: ColumnTypes,
}

impl EnrichSettings {
    /// `None` if the output holds the original values.
    pub fn keyed_form(&self) -> Option<KeyedForm> {
        Some(KeyedForm {
            fields: self.keyed.clone()?,
            unwrap: self.unwrap,
            types: self.types,
        })
    }

    /// The schema with which a writer reads keyed rows in JSON. `types` are those of the input's
    /// values or of their rows. Every column of the row is optional, as a delete may lack it.
    pub fn keyed_json_schema(&self, types: &JsonTypes) -> Result<String, String> {
        let mut form = self.keyed_form().ok_or("the output holds no keyed rows")?;
        if !types.schema().looks_like_debezium() {
            form.unwrap = Unwrap::None;
        }
        Ok(form
            .derive(&types.optional_text()?, &[], References::Inlined)?
            .text)
    }

    /// The types of keyed rows in JSON. Without `[input] schema`, only lakekey's members are known.
    pub(crate) fn keyed_json_types(&self) -> Option<Arc<JsonTypes>> {
        let unknown = JsonTypes::new(r#"{"type": "record", "name": "Row", "fields": []}"#).ok()?;
        let text = self.keyed_json_schema(self.json_types.as_deref().unwrap_or(&unknown));
        let text = text.or_else(|_| self.keyed_json_schema(&unknown)).ok()?;
        JsonTypes::new(&text).ok().map(Arc::new)
    }
}

/// The row of one schema.
pub(super) struct RowType {
    pub(super) id: TypeId,
    /// The encoding of `true` in the row's own delete flag, if it has one.
    pub(super) own_flag: Option<&'static [u8]>,
}

impl KeyedForm {
    /// The schema of the keyed rows of an input schema, or why it gives none.
    pub fn derive(
        &self,
        text: &str,
        references: &[&str],
        treatment: References,
    ) -> Result<Derived, String> {
        avro::flatten(text, (references, treatment), |schema| {
            let row = self.row(schema)?;
            let KeyedFields {
                key,
                path,
                offset,
                operation,
            } = &self.fields;
            let mut leading = vec![
                field(key, "string"),
                field(path, "string"),
                field(offset, "long"),
            ];
            if row.own_flag.is_none() {
                leading.push(field(IS_DELETED, "boolean"));
                leading[3].set("default", Json::Boolean(false));
            }
            leading.extend(operation.iter().map(|name| field(name, "string")));
            Ok(Outline {
                name: RECORD_NAME,
                leading,
                row: schema[row.id].name().into(),
                retyped: match self.types {
                    ColumnTypes::Source => Vec::new(),
                    ColumnTypes::Sql => Retyping::columns_of(schema, row.id),
                },
            })
        })
    }

    pub(super) fn row(&self, schema: &Schema) -> Result<RowType, String> {
        let id = match self.unwrap {
            Unwrap::None => Some(schema.root()),
            Unwrap::Debezium => image_type(schema),
        };
        let Some((id, Type::Record { fields, .. })) = id.map(|id| (id, &schema[id])) else {
            return Err(match self.unwrap {
                Unwrap::None => "a keyed row is made from one record, and the schema's root is none",
                Unwrap::Debezium if debezium::is_heartbeat(schema) => "a heartbeat has no row",
                Unwrap::Debezium => {
                    "a keyed row needs an envelope whose `before` and `after` are one type of record"
                }
            }
            .into());
        };
        // Column names are case-insensitive in Spark and Hive.
        let find = |name: &str| fields.iter().find(|f| f.name.eq_ignore_ascii_case(name));
        let operation = self
            .fields
            .operation
            .as_deref()
            .map(|name| ("operation_field", name));
        for (setting, name) in self.fields.by_setting().into_iter().chain(operation) {
            if let Some(clash) = find(name) {
                return Err(format!(
                    "the row has a field {:?}, and a keyed row adds {name:?}; choose another name \
                     with [output] {setting}",
                    clash.name
                ));
            }
        }
        let own_flag = find(IS_DELETED).map(|flag| {
            let bytes = true_in(schema, flag.type_id).filter(|_| flag.name == IS_DELETED);
            bytes.ok_or_else(|| {
                format!(
                    "the row's field {:?} cannot mark a delete; it must be a boolean, optional or \
                     not, named exactly {IS_DELETED}",
                    flag.name
                )
            })
        });
        Ok(RowType {
            id,
            own_flag: own_flag.transpose()?,
        })
    }
}

fn field(name: &str, kind: &'static str) -> Json<'static> {
    Json::Object(vec![
        ("name".into(), Json::String(name.to_owned().into())),
        ("type".into(), Json::String(kind.into())),
    ])
}

/// The one type other than null that an envelope's `before` and `after` can hold.
fn image_type(schema: &Schema) -> Option<TypeId> {
    let Type::Record { fields, .. } = &schema[schema.root()] else {
        return None;
    };
    let mut types = fields
        .iter()
        .filter(|field| matches!(&*field.name, "before" | "after"))
        .flat_map(|field| schema.choices(&field.type_id))
        .filter(|id| !matches!(schema[**id], Type::Null));
    let first = types.next()?;
    types.all(|id| id == first).then_some(*first)
}

fn true_in(schema: &Schema, id: TypeId) -> Option<&'static [u8]> {
    let branches: Vec<_> = schema.choices(&id).iter().map(|id| &schema[*id]).collect();
    match (&schema[id], &branches[..]) {
        (Type::Boolean, _) => Some(&[1]),
        (_, [Type::Boolean, Type::Null]) => Some(&[0, 1]),
        (_, [Type::Null, Type::Boolean]) => Some(&[2, 1]),
        _ => None,
    }
}
