//! Reads a schema's JSON, accepting whatever a Confluent registry can hold.
//!
//! That is more than the specification allows and apache-avro accepts: Confluent's parser checks
//! neither names nor defaults. Only what decides the bytes of a datum is checked here.

use std::collections::{HashMap, HashSet};

use super::annotations::{connect, decimal, int_annotation, long_annotation, non_negative_int};
use super::names::{full_name, split_name};
use super::schema::{RecordField, Schema, Type, TypeId};
use crate::json::Json;

/// The limit on a schema's text together with its references. Registries stop near 1 MB.
pub const MAX_SCHEMA_BYTES: usize = 8 << 20;

/// A namespace is copied into each name under it, so a long one would multiply the memory.
const MAX_NAME_BYTES: usize = 1024;
const MAX_BYTES_OF_ALL_NAMES: usize = 2 * MAX_SCHEMA_BYTES;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(String);

type Result<T> = std::result::Result<T, SchemaError>;

fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(SchemaError(message.into()))
}

/// Text from the schema, made safe and short enough for a message.
fn quote(text: &str) -> String {
    format!("{:?}", text.chars().take(200).collect::<String>())
}

impl Schema {
    /// Parses `text`, which may use the named types of `references`. These may come in any order.
    pub fn parse(text: &str, references: &[&str]) -> Result<Self> {
        let documents = documents(text, references)?;
        Ok(Self::from_documents(&documents)?.0)
    }

    /// The schema of the last document, and where each named type is defined.
    pub(super) fn from_documents<'a>(documents: &'a [Json<'a>]) -> Result<(Self, Definitions<'a>)> {
        let mut parser = Parser::default();
        let mut root = 0;
        for (number, document) in documents.iter().enumerate() {
            parser.document = number;
            root = parser.parse_type(document, "")?;
        }
        parser.link(root)
    }
}

/// The JSON of the references, and then of the schema.
pub(super) fn documents<'a>(text: &'a str, references: &[&'a str]) -> Result<Vec<Json<'a>>> {
    let size = text.len() + references.iter().map(|text| text.len()).sum::<usize>();
    if size > MAX_SCHEMA_BYTES {
        return refuse(format!(
            "the schema has {size} bytes, over the limit of {} MiB",
            MAX_SCHEMA_BYTES >> 20
        ));
    }
    let read = |text, what| {
        Json::parse(text).or_else(|error| refuse(format!("cannot read {what}: {error}")))
    };
    let document = read(text, "the schema")?;
    let references = references
        .iter()
        .map(|text| read(text, "a referenced schema"));
    references.chain([Ok(document)]).collect()
}

/// The named types, by their full names.
pub(super) type Definitions<'a> = HashMap<String, Definition<'a>>;

#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    id: TypeId,
    pub json: &'a Json<'a>,
    /// The number of the document that holds it.
    pub document: usize,
}

#[derive(Default)]
struct Parser<'a> {
    types: Vec<Type>,
    definitions: Definitions<'a>,
    document: usize,
    aliases: HashMap<String, String>,
    /// References to named types. Each has a placeholder in `types` until `link` resolves it.
    name_uses: Vec<NameUse<'a>>,
    name_bytes: usize,
}

struct NameUse<'a> {
    placeholder: TypeId,
    name: &'a str,
    full_name: String,
}

impl<'a> Parser<'a> {
    fn add(&mut self, kind: Type) -> TypeId {
        self.types.push(kind);
        self.types.len() - 1
    }

    fn parse_type(&mut self, json: &'a Json<'a>, namespace: &str) -> Result<TypeId> {
        let kind = match (json, json.get("type")) {
            (Json::String(name), _) => return self.by_name(name, json, namespace),
            (Json::Array(branches), _) => self.union(branches, namespace)?,
            (_, Some(Json::String(kind))) => match &**kind {
                "record" | "error" | "enum" | "fixed" => return self.define(kind, json, namespace),
                "array" => {
                    Type::Array(self.parse_type(required(json, "an array", "items")?, namespace)?)
                }
                "map" => Type::Map(self.parse_type(required(json, "a map", "values")?, namespace)?),
                name => return self.by_name(name, json, namespace),
            },
            (_, Some(inner)) => return self.parse_type(inner, namespace),
            (Json::Object(_), None) => return refuse("an object in the schema has no \"type\""),
            (Json::Null, _) => return refuse("the type null must be written in quotes"),
            _ => return refuse("a type must be a name, an object or a list"),
        };
        Ok(self.add(kind))
    }

    fn union(&mut self, branches: &'a [Json<'a>], namespace: &str) -> Result<Type> {
        let mut ids = Vec::new();
        for branch in branches {
            let id = self.parse_type(branch, namespace)?;
            if matches!(self.types[id], Type::Union(_)) {
                return refuse("a union holds another union");
            }
            ids.push(id);
        }
        Ok(Type::Union(ids))
    }

    fn by_name(&mut self, name: &'a str, json: &Json<'_>, namespace: &str) -> Result<TypeId> {
        let kind = match name {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "int" => Type::Int(int_annotation(json)),
            "long" => Type::Long(long_annotation(json)),
            "float" => Type::Float,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes(decimal(json, u32::MAX)),
            _ => {
                let full_name = self.full_name(name, namespace)?;
                self.name_uses.push(NameUse {
                    placeholder: self.types.len(),
                    name,
                    full_name,
                });
                Type::Null
            }
        };
        Ok(self.add(kind))
    }

    fn define(&mut self, kind: &str, json: &'a Json<'a>, enclosing: &str) -> Result<TypeId> {
        let Some(name) = json.get("name").and_then(Json::as_str) else {
            return refuse(format!("a type of kind {kind} has no \"name\""));
        };
        let name = self.full_name(
            name,
            json.get("namespace")
                .and_then(Json::as_str)
                .unwrap_or(enclosing),
        )?;
        match self.definitions.get(&name) {
            // Two references may define the same type.
            Some(earlier) if earlier.json == json => return Ok(earlier.id),
            Some(_) => {
                return refuse(format!(
                    "type {} has two different definitions",
                    quote(&name)
                ));
            }
            None => {}
        }
        let id = self.add(Type::Null);
        for alias in strings(json, "aliases") {
            let alias = self.full_name(alias, split_name(&name).0)?;
            self.name_bytes += name.len();
            self.aliases.insert(alias, name.clone());
        }
        let document = self.document;
        self.definitions
            .insert(name.clone(), Definition { id, json, document });
        self.types[id] = match kind {
            "enum" => enumeration(name, json)?,
            "fixed" => fixed(name, json)?,
            _ => self.record(name, json)?,
        };
        Ok(id)
    }

    fn record(&mut self, name: String, json: &'a Json<'a>) -> Result<Type> {
        let Some(Json::Array(list)) = json.get("fields") else {
            return refuse(format!("record {} has no list of \"fields\"", quote(&name)));
        };
        let namespace = split_name(&name).0;
        let mut seen = HashSet::new();
        let mut fields = Vec::new();
        for field in list {
            let (Some(Json::String(field_name)), Some(kind)) =
                (field.get("name"), field.get("type"))
            else {
                return refuse(format!(
                    "field {} of record {} needs a \"name\" and a \"type\"",
                    fields.len() + 1,
                    quote(&name)
                ));
            };
            if !seen.insert(field_name) {
                let name = quote(&name);
                let field = quote(field_name);
                return refuse(format!("record {name} has two fields named {field}"));
            }
            fields.push(RecordField {
                is_retyped: false,
                name: field_name.to_string(),
                aliases: strings(field, "aliases").map(str::to_owned).collect(),
                type_id: self.parse_type(kind, namespace)?,
                default: field.get("default").map(Json::to_static),
                connect: connect(kind),
                tags: strings(field, "confluent:tags")
                    .map(str::to_owned)
                    .collect(),
                is_encrypted: false,
            });
        }
        Ok(Type::Record { name, fields })
    }

    fn full_name(&mut self, name: &str, namespace: &str) -> Result<String> {
        let full_name = full_name(name, namespace);
        if full_name.len() > MAX_NAME_BYTES {
            return refuse(format!(
                "the name {} is over {MAX_NAME_BYTES} bytes long",
                quote(&full_name)
            ));
        }
        self.name_bytes += full_name.len();
        if self.name_bytes > MAX_BYTES_OF_ALL_NAMES {
            return refuse(format!(
                "the schema's full names add up to more than {} MiB",
                MAX_BYTES_OF_ALL_NAMES >> 20
            ));
        }
        Ok(full_name)
    }

    /// Points every use of a name at its definition.
    fn link(mut self, root: TypeId) -> Result<(Schema, Definitions<'a>)> {
        let mut target: Vec<TypeId> = (0..self.types.len()).collect();
        for NameUse {
            placeholder,
            name,
            full_name,
        } in &self.name_uses
        {
            // Java falls back on the type of that name in no namespace.
            match self
                .definitions
                .get(full_name)
                .or_else(|| self.definitions.get(*name))
            {
                Some(definition) => target[*placeholder] = definition.id,
                None => {
                    let name = quote(name);
                    return refuse(format!(
                        "type {name} is not defined in the schema or its references"
                    ));
                }
            }
        }
        for kind in &mut self.types {
            match kind {
                Type::Array(id) | Type::Map(id) => *id = target[*id],
                Type::Union(ids) => ids.iter_mut().for_each(|id| *id = target[*id]),
                Type::Record { fields, .. } => {
                    fields
                        .iter_mut()
                        .for_each(|field| field.type_id = target[field.type_id]);
                }
                _ => {}
            }
        }
        let schema = Schema::new(self.types, target[root], self.aliases);
        Ok((schema, self.definitions))
    }
}

fn required<'a>(json: &'a Json<'a>, owner: &str, member: &str) -> Result<&'a Json<'a>> {
    json.get(member)
        .ok_or_else(|| SchemaError(format!("{owner} has no {member:?}")))
}

fn strings<'a>(json: &'a Json<'_>, member: &str) -> impl Iterator<Item = &'a str> {
    json.get(member)
        .into_iter()
        .flat_map(Json::items)
        .filter_map(Json::as_str)
}

fn enumeration(name: String, json: &Json<'_>) -> Result<Type> {
    let symbols = match json.get("symbols") {
        Some(Json::Array(list)) => list
            .iter()
            .map(|item| item.as_str().map(str::to_owned))
            .collect(),
        _ => None,
    };
    match symbols {
        Some(symbols) => Ok(Type::Enum {
            name,
            symbols,
            default: json.get("default").and_then(Json::as_str).map(Into::into),
        }),
        None => refuse(format!("enum {} has no list of \"symbols\"", quote(&name))),
    }
}

fn fixed(name: String, json: &Json<'_>) -> Result<Type> {
    let Some(size) = json.get("size").and_then(non_negative_int) else {
        return refuse(format!(
            "fixed {} needs a whole number as its \"size\"",
            quote(&name)
        ));
    };
    let digits = (std::f64::consts::LOG10_2 * (8.0 * f64::from(size) - 1.0)).floor() as u32;
    Ok(Type::Fixed {
        name,
        size: size as usize,
        annotation: decimal(json, digits),
    })
}
