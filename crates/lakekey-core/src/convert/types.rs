//! The types of a JSON event, compiled from an Avro schema.

use std::hash::Hasher;
use std::sync::Arc;

use fnv::FnvHasher;
use foldhash::HashMap;

use super::connect;
use crate::avro::Schema;
use crate::avro::schema::{Type, TypeId};
use crate::framing::SchemaRef;
use crate::json::Json;

/// The members of Debezium's `source` that a writer may order or partition by.
const SOURCE: [(&str, &str); 2] = [
    ("string", "name connector db schema table file sequence"),
    ("long", "ts_ms ts_us ts_ns lsn txId xmin pos row"),
];

/// A schema for JSON events.
#[derive(Debug)]
pub struct JsonTypes {
    /// The Avro schema as it was declared.
    text: String,
    /// The schema of the datums. Any member of an object can be missing, so every field of it is a
    /// union of null and one type, in that order.
    pub(crate) schema: Arc<Schema>,
    /// Follows from the text, so it is the same in every run.
    pub(crate) id: SchemaRef,
    /// Whether Kafka Connect's converter wrote the events.
    pub(crate) is_from_connect: bool,
    /// Indexed by type, and empty for any but a record.
    pub(super) records: Vec<Members>,
}

#[derive(Debug, Default)]
pub(super) struct Members {
    pub list: Vec<Member>,
    pub by_name: HashMap<String, usize>,
}

#[derive(Debug)]
pub(super) struct Member {
    pub name: String,
    /// The type besides null.
    pub kind: TypeId,
    pub is_required: bool,
}

impl JsonTypes {
    /// Compiles the text of an `.avsc` file.
    pub fn new(text: &str) -> Result<Self, String> {
        let declared = Schema::parse(text, &[]).map_err(|error| error.to_string())?;
        if !matches!(declared[declared.root()], Type::Record { .. }) {
            return Err("the schema of JSON events must be a record".into());
        }
        let schema = Schema::parse(&with_optional_fields(text, false)?, &[]);
        let schema = schema.map_err(|error| error.to_string())?;
        let by_name: HashMap<_, _> = declared.types().iter().map(|t| (t.name(), t)).collect();
        let records = schema
            .types()
            .iter()
            .map(|kind| match by_name.get(kind.name()) {
                Some(original) => members(&schema, kind, &declared, original),
                None => Ok(Members::default()),
            });
        let mut hasher = FnvHasher::default();
        hasher.write(text.as_bytes());
        Ok(Self {
            text: text.into(),
            records: records.collect::<Result<_, _>>()?,
            id: SchemaRef::ContentId(hasher.finish()),
            is_from_connect: schema.is_from_debezium(),
            schema: Arc::new(schema),
        })
    }

    /// Compiles the `schema` that Kafka Connect puts beside a `payload`.
    pub(crate) fn of_connect(text: &[u8]) -> Result<Self, String> {
        Ok(Self {
            is_from_connect: true,
            ..Self::new(&connect::to_avro(text)?)?
        })
    }

    /// The types of the values whose rows have these types, in Debezium's envelope or not.
    pub fn of_values(&self, is_envelope: bool) -> Result<Self, String> {
        if !is_envelope || self.schema.looks_like_debezium() {
            return Self::new(&self.text);
        }
        let optional =
            |name: &str, kind: &str| format!(r#"{{"name":"{name}","type":["null",{kind}]}}"#);
        let record = |name: &str, fields: &[String]| {
            format!(
                r#"{{"type":"record","name":"{name}","fields":[{}]}}"#,
                fields.join(",")
            )
        };
        let source = SOURCE.iter().flat_map(|(kind, names)| {
            names
                .split(' ')
                .map(move |name| optional(name, &format!("\"{kind}\"")))
        });
        let row_name = Json::String(self.schema[self.schema.root()].name().into());
        let fields = [
            optional("before", &format!("{}\n", self.text)),
            optional("after", &row_name.to_string()),
            optional("source", &record("DebeziumSource", &Vec::from_iter(source))),
            optional("op", "\"string\""),
            optional("ts_ms", "\"long\""),
            optional("ts_us", "\"long\""),
            optional("ts_ns", "\"long\""),
        ];
        Self::new(&record("DebeziumEnvelope", &fields))
    }

    /// The types of a record that has only these fields of the row.
    pub(crate) fn row_with_only(&self, names: &[String]) -> Result<Self, String> {
        let json = Json::parse(&self.text).map_err(|error| error.to_string())?;
        let is_named =
            |field: &Json<'_>, name: &str| field.get("name").and_then(Json::as_str) == Some(name);
        let all = json.get("fields").map_or(&[][..], Json::items);
        let images = all
            .iter()
            .filter(|field| is_named(field, "before") || is_named(field, "after"));
        let mut kinds = images
            .filter_map(|field| field.get("type"))
            .flat_map(|kind| kind.items().iter().chain([kind]));
        let image =
            kinds.find(|kind| kind.get("fields").is_some() && self.schema.looks_like_debezium());
        let mut row = image.unwrap_or(&json).clone();
        let mut fields = row.get("fields").map_or(&[][..], Json::items).to_vec();
        fields.retain(|field| names.iter().any(|name| is_named(field, name)));
        row.set("fields", Json::Array(fields));
        Self::new(&row.to_string())
    }

    /// Whether a row of these types would be mistaken for Connect's wrapper.
    pub(crate) fn has_wrapper_names(&self) -> bool {
        let members = &self.records[self.schema.root()].by_name;
        members.contains_key("schema") && members.contains_key("payload")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The schema with every field optional, in a form that Java's Avro accepts.
    pub(crate) fn optional_text(&self) -> Result<String, String> {
        with_optional_fields(&self.text, true)
    }

    /// The schema of the datums, in which every field is optional.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }
}

fn members(
    schema: &Schema,
    kind: &Type,
    declared: &Schema,
    original: &Type,
) -> Result<Members, String> {
    let (
        Type::Record { fields, .. },
        Type::Record {
            fields: originals, ..
        },
    ) = (kind, original)
    else {
        return Ok(Members::default());
    };
    let mut members = Members::default();
    for (index, (field, original)) in fields.iter().zip(originals).enumerate() {
        let [_, kind] = *schema.choices(&field.type_id) else {
            return Err(format!(
                "the field {:?} must have one type besides null, since JSON converters take no \
                 other union",
                field.name
            ));
        };
        members.by_name.insert(field.name.clone(), index);
        members.list.push(Member {
            name: field.name.clone(),
            kind,
            is_required: declared.null_branch(original.type_id).is_none(),
        });
    }
    Ok(members)
}

fn with_optional_fields(text: &str, sets_defaults: bool) -> Result<String, String> {
    let mut json = Json::parse(text).map_err(|error| error.to_string())?;
    make_optional(&mut json, sets_defaults);
    Ok(json.to_string())
}

fn make_optional(kind: &mut Json<'_>, sets_defaults: bool) {
    match kind {
        Json::Array(branches) => {
            for branch in branches {
                make_optional(branch, sets_defaults);
            }
        }
        Json::Object(attributes) => {
            for (name, value) in attributes {
                match (&**name, value) {
                    ("fields", Json::Array(fields)) => {
                        for field in fields {
                            make_field_optional(field, sets_defaults);
                        }
                    }
                    ("type" | "items" | "values", inner) => make_optional(inner, sets_defaults),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn make_field_optional(field: &mut Json<'_>, sets_defaults: bool) {
    let mut branches = match field.get("type") {
        Some(Json::Array(branches)) => branches.clone(),
        kind => Vec::from_iter(kind.cloned()),
    };
    branches.retain(|branch| branch.get("type").unwrap_or(branch).as_str() != Some("null"));
    branches.insert(0, Json::String("null".into()));
    let mut kind = Json::Array(branches);
    make_optional(&mut kind, sets_defaults);
    field.set("type", kind);
    if sets_defaults {
        field.set("default", Json::Null);
    }
}
