//! Writes the schema of a record that has some leading fields, and then those of a row.
//!
//! It works on the JSON, since readers depend on attributes that a parsed schema loses. apache-avro
//! too drops those of a primitive, such as the `connect.name` that makes an `int` a date.

use std::collections::{BTreeSet, HashSet};

use super::names::{full_name, split_name};
use super::parse::{self, Definitions};
use super::schema::Schema;
use super::sql::RetypedColumn;
use crate::json::{Json, MAX_JSON_DEPTH};

const PRIMITIVES: [&str; 8] = [
    "null", "boolean", "int", "long", "float", "double", "string", "bytes",
];

/// A schema that was derived from a source schema.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Derived {
    pub text: String,
    /// The indexes of the source schema's references that this schema needs.
    pub references: BTreeSet<usize>,
}

/// What to put in the new record.
pub(crate) struct Outline<'a> {
    /// The record's name without a namespace. It gets the namespace of the row.
    pub name: &'a str,
    pub leading: Vec<Json<'static>>,
    /// The full name of the row's record.
    pub row: String,
    pub retyped: Vec<RetypedColumn>,
}

/// How a derived schema treats the types that the source schema's references define.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub enum References {
    #[default]
    Kept,
    /// The derived schema contains their definitions.
    Inlined,
}

/// Derives the new schema. `outline` receives the parsed source schema and says what to build.
pub(crate) fn flatten<'n>(
    text: &str,
    (references, treatment): (&[&str], References),
    outline: impl FnOnce(&Schema) -> Result<Outline<'n>, String>,
) -> Result<Derived, String> {
    let documents = parse::documents(text, references).map_err(|error| error.to_string())?;
    let (schema, definitions) =
        Schema::from_documents(&documents).map_err(|error| error.to_string())?;
    let Outline {
        name,
        mut leading,
        row,
        retyped,
    } = outline(&schema)?;
    let namespace = split_name(&row).0;
    let definition = definitions[&row];
    let mut copier = Copier {
        definitions: &definitions,
        own_documents: [definition.document, references.len()],
        treatment,
        written: HashSet::new(),
        references: BTreeSet::new(),
    };
    let mut record = definition.json.clone();
    let mut fields = record.get("fields").map_or(&[][..], Json::items).to_vec();
    for field in &mut fields {
        let name = field.get("name").and_then(Json::as_str);
        if let Some(column) = retyped.iter().find(|column| Some(&*column.name) == name) {
            column.apply(field);
        }
    }
    record.set("fields", Json::Array(fields));
    leading.extend(copier.fields(&record, namespace, 1)?);

    let mut name = name.to_owned();
    while definitions.contains_key(&full_name(&name, namespace)) {
        name.push('_');
    }
    record.set("name", Json::String(name.into()));
    if !namespace.is_empty() || record.get("namespace").is_some() {
        record.set("namespace", Json::String(namespace.into()));
    }
    record.set("fields", Json::Array(leading));
    // These attributes identify the row's record, so the new record must not have them.
    if let Json::Object(members) = &mut record {
        members.retain(|(key, _)| !matches!(&**key, "aliases" | "connect.name"));
    }
    Ok(Derived {
        text: record.to_string(),
        references: copier.references,
    })
}

/// Copies types, defining each named one where it is first used, unless a reference does.
struct Copier<'d, 'a> {
    definitions: &'d Definitions<'a>,
    /// The documents of the row and of the source schema, which the new schema replaces.
    own_documents: [usize; 2],
    treatment: References,
    written: HashSet<&'d str>,
    references: BTreeSet<usize>,
}

impl<'a> Copier<'_, 'a> {
    fn fields(
        &mut self,
        record: &Json<'a>,
        namespace: &str,
        depth: usize,
    ) -> Result<Vec<Json<'a>>, String> {
        let fields = record.get("fields").map_or(&[][..], Json::items).iter();
        fields
            .map(|field| self.with_member(field, "type", namespace, depth + 2))
            .collect()
    }

    /// Clones an object, and copies the type under its `member`.
    fn with_member(
        &mut self,
        json: &Json<'a>,
        member: &'a str,
        namespace: &str,
        depth: usize,
    ) -> Result<Json<'a>, String> {
        let mut copy = json.clone();
        if let Some(inner) = json.get(member) {
            copy.set(member, self.copy_type(inner, namespace, depth + 1)?);
        }
        Ok(copy)
    }

    fn copy_type(
        &mut self,
        json: &Json<'a>,
        namespace: &str,
        depth: usize,
    ) -> Result<Json<'a>, String> {
        if depth > MAX_JSON_DEPTH {
            return Err(format!(
                "its row's types are nested more than {MAX_JSON_DEPTH} levels deep"
            ));
        }
        let text = |member| json.get(member).and_then(Json::as_str);
        match (json, json.as_str().or(text("type"))) {
            (Json::Array(branches), _) => branches
                .iter()
                .map(|branch| self.copy_type(branch, namespace, depth + 1))
                .collect::<Result<_, _>>()
                .map(Json::Array),
            (_, Some(name)) if PRIMITIVES.contains(&name) => Ok(json.clone()),
            (Json::String(name), _) => self.named(name, namespace, namespace, depth),
            (_, Some("array")) => self.with_member(json, "items", namespace, depth),
            (_, Some("map")) => self.with_member(json, "values", namespace, depth),
            (_, Some("record" | "error" | "enum" | "fixed")) => {
                let own = text("namespace").unwrap_or(namespace);
                self.named(text("name").unwrap_or_default(), own, namespace, depth)
            }
            (_, Some(name)) => self.named(name, namespace, namespace, depth),
            (_, None) => self.with_member(json, "type", namespace, depth),
        }
    }

    /// The type that `name` means in `namespace`, as it must be written within `enclosing`.
    fn named(
        &mut self,
        name: &str,
        namespace: &str,
        enclosing: &str,
        depth: usize,
    ) -> Result<Json<'a>, String> {
        let find = |name: &str| self.definitions.get_key_value(name);
        let (name, definition) = find(&full_name(name, namespace))
            .or_else(|| find(name))
            .ok_or_else(|| format!("type {name:?} is not defined"))?;
        let is_own = self.treatment == References::Inlined
            || self.own_documents.contains(&definition.document);
        if !is_own {
            self.references.insert(definition.document);
        }
        if !is_own || !self.written.insert(name) {
            return Ok(Json::String(name.clone().into()));
        }
        let (namespace, short) = split_name(name);
        let mut copy = definition.json.clone();
        copy.set("name", Json::String(short.to_owned().into()));
        if namespace != enclosing || copy.get("namespace").is_some() {
            copy.set("namespace", Json::String(namespace.to_owned().into()));
        }
        if copy.get("fields").is_some() {
            let fields = self.fields(definition.json, namespace, depth)?;
            copy.set("fields", Json::Array(fields));
        }
        Ok(copy)
    }
}
