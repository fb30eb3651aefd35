//! Keyed rows: which of a record's bytes are its row, and the schema that goes with them.

use std::sync::Arc;

use super::{Unwrap, debezium};
use crate::avro::json::Json;
use crate::avro::schema::{Type, TypeId};
use crate::avro::{self, Derived, Outline, Plan, References, Schema, Scratch, wire};
use crate::table::hudi::{IS_DELETED, KeyedFields};
use crate::value::{Field, Fields, Value};

/// The same for every row, since a registry holds versions of different names incompatible.
const RECORD_NAME: &str = "KeyedRow";

/// What follows the key, the path and the offset in a keyed row.
#[derive(Debug, Clone, Copy)]
pub struct KeyedBody<'a> {
    /// `None` if the row has that field itself.
    pub is_deleted: Option<bool>,
    pub row: &'a [u8],
}

/// What one pipeline's keyed rows are made from, and what their fields are called.
#[derive(Debug, Clone)]
pub struct KeyedForm {
    pub fields: KeyedFields,
    pub unwrap: Unwrap,
}

/// The row of one schema.
struct Row {
    id: TypeId,
    /// If it has its own delete flag: the bytes that say true there.
    own_flag: Option<&'static [u8]>,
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
            let KeyedFields { key, path, offset } = &self.fields;
            let mut leading = vec![
                field(key, "string"),
                field(path, "string"),
                field(offset, "long"),
            ];
            if row.own_flag.is_none() {
                leading.push(field(IS_DELETED, "boolean"));
                leading[3].set("default", Json::Boolean(false));
            }
            Ok(Outline {
                name: RECORD_NAME,
                leading,
                row: schema[row.id].name().into(),
            })
        })
    }

    fn row(&self, schema: &Schema) -> Result<Row, String> {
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
        // Spark and Hive do not tell capitals from small letters.
        let find = |name: &str| fields.iter().find(|f| f.name.eq_ignore_ascii_case(name));
        for (setting, name) in self.fields.by_setting() {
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
        Ok(Row {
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
    let mut types = (fields.iter())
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

/// Cuts the row out of the records of one schema.
pub(super) struct RowCutter {
    /// For a flat record or for `after`, and then for `before`: the row, and its own delete flag.
    plan: Plan,
    is_envelope: bool,
    own_flag: Option<&'static [u8]>,
}

/// Buffers that one thread reuses from row to row.
#[derive(Default)]
pub(super) struct CutterSpace {
    scratch: Scratch,
    flagged: Vec<u8>,
}

impl RowCutter {
    pub(super) fn new(form: &KeyedForm, schema: &Arc<Schema>) -> Result<Self, String> {
        let is_envelope = form.unwrap == Unwrap::Debezium;
        let rows = match is_envelope {
            true => vec![vec!["after".to_owned()], vec!["before".to_owned()]],
            false => vec![Vec::new()],
        };
        let with_flag = |row: Vec<String>| [row.clone(), [row, vec![IS_DELETED.into()]].concat()];
        Ok(Self {
            own_flag: form.row(schema)?.own_flag,
            plan: Plan::compile(
                schema,
                &rows.into_iter().flat_map(with_flag).collect::<Vec<_>>(),
            ),
            is_envelope,
        })
    }

    /// `None` if the datum holds no such row. A delete always comes out marked as one.
    #[inline]
    pub(super) fn cut<'a>(
        &self,
        datum: &'a [u8],
        is_before: bool,
        is_delete: bool,
        space: &'a mut CutterSpace,
    ) -> Option<KeyedBody<'a>> {
        let is_deleted = self.own_flag.is_none().then_some(is_delete);
        let own_flag = self.own_flag.filter(|_| is_delete);
        let body = |row| Some(KeyedBody { is_deleted, row });
        if !self.is_envelope && own_flag.is_none() {
            return body(datum);
        }
        let record = self.plan.read(datum, &mut space.scratch).ok()?;
        let value = |slot| match record.get(slot) {
            Field::Found { value, .. } => Some(value),
            _ => None,
        };
        let slot = 2 * usize::from(is_before);
        value(slot).filter(|value| *value == Value::Record)?;
        let row = &datum[..record.end(slot)];
        let Some(optional_true) = own_flag else {
            return body(&row[record.start(slot)..]);
        };
        let (head, flag) = row.split_at(record.start(slot + 1));
        let (flag, tail) = match value(slot + 1)? {
            Value::Null => (optional_true, wire::int(flag).ok()?.1),
            _ => (&[1][..], &flag[1..]),
        };
        space.flagged.clear();
        for part in [&head[record.start(slot)..], flag, tail] {
            space.flagged.extend_from_slice(part);
        }
        body(&space.flagged)
    }
}

#[cfg(test)]
mod tests;
