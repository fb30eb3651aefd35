//! Converts the schema and the datums of records whose row has columns to retype.

use std::sync::Arc;

use super::conversion::{Conversion, Failure, long};
use crate::avro::from_json::encode_default;
use crate::avro::schema::{Connect, RecordField, Schema, Type, TypeId};
use crate::avro::wire;
use crate::json::Json;

/// Only the row's own columns are converted, and the items of those that are arrays.
pub(crate) struct Retyping {
    source: Arc<Schema>,
    pub target: Arc<Schema>,
    row: TypeId,
    /// One for each field of the row.
    columns: Vec<Option<Conversion>>,
    /// The columns that a delete needs, and that therefore take no stand-in.
    key_columns: Vec<String>,
}

/// The SQL type of a column, for a schema's text.
pub(crate) struct RetypedColumn {
    pub name: String,
    pub leaf: Json<'static>,
    pub default: Option<Json<'static>>,
}

impl Retyping {
    /// `None` if no column of the record `row` has another SQL type.
    pub(crate) fn new(source: &Arc<Schema>, row: TypeId, key_columns: Vec<String>) -> Option<Self> {
        let fields = || source.fields_in(row);
        let columns: Vec<_> = fields().map(|field| conversion(source, field)).collect();
        columns.iter().flatten().next()?;
        let mut types = source.types.clone();
        let retype = |(field, conversion): (&RecordField, &Option<Conversion>)| {
            let Some(conversion) = *conversion else {
                return field.clone();
            };
            let convert = |default: &Json<'_>| convert_default(source, field, conversion, default);
            let of_database = field.connect.as_ref().and_then(|own| own.default.as_ref());
            RecordField {
                type_id: add_type(&mut types, field.type_id, conversion),
                default: field.default.as_ref().and_then(convert),
                connect: of_database.and_then(convert).map(|default| {
                    let default = Some(default);
                    Box::new(Connect {
                        name: None,
                        default,
                    })
                }),
                is_retyped: true,
                ..field.clone()
            }
        };
        let fields = fields().zip(&columns).map(retype).collect();
        let name = source[row].name().into();
        types[row] = Type::Record { name, fields };
        let mut target = Schema::new(types, source.root, source.aliases.clone());
        target.is_wholly_encrypted = source.is_wholly_encrypted;
        Some(Self {
            source: source.clone(),
            target: Arc::new(target),
            row,
            columns,
            key_columns,
        })
    }

    /// What changes in the text of the record `row`.
    pub(crate) fn columns_of(schema: &Schema, row: TypeId) -> Vec<RetypedColumn> {
        let describe = |field: &RecordField| {
            let conversion = conversion(schema, field)?;
            let convert = |default: &Json<'_>| convert_default(schema, field, conversion, default);
            Some(RetypedColumn {
                name: field.name.clone(),
                leaf: conversion.target_json(),
                default: field.default.as_ref().and_then(convert),
            })
        };
        schema.fields_in(row).filter_map(describe).collect()
    }

    /// Fills `out` with the datum in the target schema. The error is `None` if the datum is broken.
    pub(crate) fn apply(&self, mut datum: &[u8], out: &mut Vec<u8>) -> Result<(), Option<String>> {
        let schema = &*self.source;
        let bytes = &mut datum;
        out.clear();
        if self.row == schema.root {
            self.convert_row(bytes, false, out)?;
        }
        for field in schema
            .fields_in(schema.root)
            .filter(|_| self.row != schema.root)
        {
            let id = copy_branch(schema, field.type_id, bytes, out).map_err(|_| None)?;
            match id == self.row {
                true => self.convert_row(bytes, field.name == "before", out)?,
                false => out.extend_from_slice(schema.split_value(id, bytes).ok_or(None)?),
            }
        }
        // The read step says what is wrong with any further bytes.
        out.extend_from_slice(bytes);
        Ok(())
    }

    /// An old value that does not fit must not keep its row from being changed or deleted.
    fn convert_row(
        &self,
        bytes: &mut &[u8],
        is_old: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), Option<String>> {
        let fields = self
            .source
            .fields_in(self.row)
            .zip(self.target.fields_in(self.row));
        for ((field, new), conversion) in fields.zip(&self.columns) {
            let mut value = self.source.split_value(field.type_id, bytes).ok_or(None)?;
            let Some(conversion) = conversion else {
                out.extend_from_slice(value);
                continue;
            };
            let start = out.len();
            match convert(&self.source, field.type_id, *conversion, &mut value, out) {
                Ok(()) => {}
                Err(Failure::Unfit(_)) if is_old && !self.key_columns.contains(&field.name) => {
                    out.truncate(start);
                    out.extend(self.target.blank(new.type_id).ok_or(None)?);
                }
                Err(Failure::Unfit(why)) => {
                    return Err(Some(format!("field {:?}: {why}", field.name)));
                }
                Err(Failure::Malformed) => return Err(None),
            }
        }
        Ok(())
    }
}

/// A column is converted only if it has one type besides null, as have its items.
fn conversion(schema: &Schema, field: &RecordField) -> Option<Conversion> {
    let only = |id| match schema.non_null_types(id)[..] {
        [kind] => Some(kind),
        _ => None,
    };
    let leaf = match only(&field.type_id)? {
        Type::Array(item) => only(item)?,
        kind => kind,
    };
    let name = field.connect.as_ref().and_then(|own| own.name.as_deref());
    Conversion::of(leaf, name.unwrap_or_default()).filter(|_| !field.is_encrypted)
}

fn add_type(types: &mut Vec<Type>, id: TypeId, conversion: Conversion) -> TypeId {
    let inner = |id: &TypeId, types: &mut Vec<Type>| add_type(types, *id, conversion);
    let kind = match types[id].clone() {
        Type::Null => return id,
        Type::Union(branches) => Type::Union(branches.iter().map(|id| inner(id, types)).collect()),
        Type::Array(item) => Type::Array(inner(&item, types)),
        _ => conversion.target(),
    };
    types.push(kind);
    types.len() - 1
}

/// Copies a union's index, and returns the type of the value that follows.
fn copy_branch(
    schema: &Schema,
    id: TypeId,
    bytes: &mut &[u8],
    out: &mut Vec<u8>,
) -> Result<TypeId, Failure> {
    let Type::Union(branches) = &schema[id] else {
        return Ok(id);
    };
    let index = long(bytes)?;
    wire::put_long(out, index);
    branches
        .get(index as usize)
        .copied()
        .ok_or(Failure::Malformed)
}

fn convert(
    schema: &Schema,
    id: TypeId,
    conversion: Conversion,
    bytes: &mut &[u8],
    out: &mut Vec<u8>,
) -> Result<(), Failure> {
    match &schema[copy_branch(schema, id, bytes, out)?] {
        Type::Null => Ok(()),
        Type::Array(item) => loop {
            let count;
            (count, *bytes) = wire::block_count(bytes).map_err(|_| Failure::Malformed)?;
            wire::put_long(out, count as i64);
            if count == 0 {
                return Ok(());
            }
            (0..count).try_for_each(|_| convert(schema, *item, conversion, bytes, out))?;
        },
        Type::Record { fields, .. } => {
            let is_optional = matches!(schema[fields[0].type_id], Type::Union(_));
            conversion.apply(bytes, is_optional, out)
        }
        _ => conversion.apply(bytes, false, out),
    }
}

/// `None` if the default has no new form.
fn convert_default(
    schema: &Schema,
    field: &RecordField,
    conversion: Conversion,
    default: &Json<'_>,
) -> Option<Json<'static>> {
    match default {
        Json::Null => return Some(Json::Null),
        Json::Array(items) => return items.is_empty().then(|| Json::Array(Vec::new())),
        _ => {}
    }
    let datum = encode_default(schema, field, default).ok()?;
    let bytes = &mut &datum[..];
    let id = copy_branch(schema, field.type_id, bytes, &mut Vec::new()).ok()?;
    let mut value = Vec::new();
    convert(schema, id, conversion, bytes, &mut value).ok()?;
    Some(match conversion.target() {
        Type::Bytes(_) => Json::String(
            wire::sized(&value)
                .ok()?
                .0
                .iter()
                .copied()
                .map(char::from)
                .collect(),
        ),
        _ => Json::Number(wire::long(&value).ok()?.0.to_string().into()),
    })
}

impl RetypedColumn {
    /// Gives the column's field, as a schema's text has it, its new type.
    pub(crate) fn apply(&self, field: &mut Json<'_>) {
        if let Some(mut kind) = field.get("type").cloned() {
            self.replace_leaf(&mut kind);
            field.set("type", kind);
        }
        if let Json::Object(members) = field {
            members.retain(|(name, _)| name != "default");
            members.extend(self.default.clone().map(|value| ("default".into(), value)));
        }
    }

    fn replace_leaf(&self, kind: &mut Json<'_>) {
        match (
            kind.get("items").cloned(),
            kind.get("type").unwrap_or(kind).as_str(),
        ) {
            (_, Some("null")) => {}
            (Some(mut items), _) => {
                self.replace_leaf(&mut items);
                *kind = Json::Object(vec![
                    ("type".into(), Json::String("array".into())),
                    ("items".into(), items),
                ]);
            }
            _ => match kind {
                Json::Array(branches) => branches.iter_mut().for_each(|own| self.replace_leaf(own)),
                _ => *kind = self.leaf.clone(),
            },
        }
    }
}
