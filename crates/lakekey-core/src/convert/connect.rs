//! Translates the schema that Kafka Connect's `JsonConverter` embeds in each message into Avro's,
//! as Connect's Avro converters do. The same changes then give the same table in either format.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::avro::{MAX_PRECISION, MAX_SCHEMA_BYTES};

const LOGICAL: &str = "org.apache.kafka.connect.data.";
/// The name of the record for an entry of a map whose keys are not text.
pub(super) const MAP_ENTRY: &str = "MapEntry";

pub(super) fn to_avro(text: &[u8]) -> Result<String, String> {
    if text.len() > MAX_SCHEMA_BYTES {
        return Err(format!(
            "it is over the limit of {} MiB",
            MAX_SCHEMA_BYTES >> 20
        ));
    }
    let schema: Value = serde_json::from_slice(text).map_err(|error| error.to_string())?;
    if schema["type"] != "struct" {
        return Err("it is no struct, so the payload is no row".into());
    }
    Ok(Translator::default().required(&schema, "Row")?.to_string())
}

#[derive(Default)]
struct Translator {
    /// The Connect fields of each record that has been defined, by its Avro name.
    defined: HashMap<String, Value>,
}

impl Translator {
    fn kind(&mut self, schema: &Value, name: &str) -> Result<Value, String> {
        let kind = self.required(schema, name)?;
        Ok(match schema["optional"] == true {
            true => json!(["null", kind]),
            false => kind,
        })
    }

    /// The type, whether it is optional or not. `name` is for a struct that has none.
    fn required(&mut self, schema: &Value, name: &str) -> Result<Value, String> {
        let mut kind = match schema["type"].as_str().unwrap_or_default() {
            "int8" | "int16" | "int32" => json!({"type": "int"}),
            "int64" => json!({"type": "long"}),
            "float" | "float32" => json!({"type": "float"}),
            "double" | "float64" => json!({"type": "double"}),
            same @ ("boolean" | "string" | "bytes") => json!({"type": same}),
            "array" => json!({"type": "array", "items": self.kind(&schema["items"], name)?}),
            "map" if schema["keys"]["type"] == "string" => {
                json!({"type": "map", "values": self.kind(&schema["values"], name)?})
            }
            "map" => json!({"type": "array", "items": self.map_entry(schema)?}),
            "struct" => {
                return self.record(schema["name"].as_str().unwrap_or(name), &schema["fields"]);
            }
            _ => return Err(format!("{name:?} has the unknown type {}", schema["type"])),
        };
        annotate(schema, &mut kind);
        Ok(kind)
    }

    fn map_entry(&mut self, map: &Value) -> Result<Value, String> {
        let fields = [("key", "keys"), ("value", "values")].map(|(field, member)| {
            let mut schema = map[member].as_object().cloned().unwrap_or_default();
            schema.insert("field".into(), field.into());
            schema
        });
        self.record(MAP_ENTRY, &json!(fields))
    }

    /// Connect repeats a struct wherever it is used, and Avro defines a name only once.
    fn record(&mut self, name: &str, fields: &Value) -> Result<Value, String> {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '.';
        let mut name = name.replace(|c| !is_legal(c), "_");
        if !name.contains('.') {
            name.insert_str(0, "connect.");
        }
        if let Some((known, _)) = self
            .defined
            .get_key_value(&name)
            .filter(|(_, f)| *f == fields)
        {
            return Ok(known.as_str().into());
        }
        if self.defined.contains_key(&name) {
            name += &self.defined.len().to_string();
        }
        self.defined.insert(name.clone(), fields.clone());
        let mut translated = Vec::new();
        for field in fields.as_array().ok_or("a struct has no list of fields")? {
            let field_name = field["field"].as_str().ok_or("a field has no name")?;
            // An envelope's two images must be one type, even if they have no name.
            let type_name = if field_name == "before" {
                "after"
            } else {
                field_name
            };
            translated.push(json!({"name": field_name, "type": self.kind(field, type_name)?}));
        }
        Ok(json!({"type": "record", "name": name, "fields": translated}))
    }
}

fn annotate(schema: &Value, kind: &mut Value) {
    if let Some(default) = schema.get("default") {
        let bytes = default.as_str().filter(|_| schema["type"] == "bytes");
        kind["connect.default"] = match bytes.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
            Some(bytes) => String::from_iter(bytes.into_iter().map(char::from)).into(),
            None => default.clone(),
        };
    }
    let Some(name) = schema["name"].as_str() else {
        return;
    };
    kind["connect.name"] = name.into();
    let parameter = |name| schema["parameters"][name].as_str()?.parse::<u32>().ok();
    kind["logicalType"] = match name.strip_prefix(LOGICAL) {
        Some("Date") => "date".into(),
        Some("Time") => "time-millis".into(),
        Some("Timestamp") => "timestamp-millis".into(),
        Some("Decimal") => {
            kind["scale"] = parameter("scale").unwrap_or(0).into();
            kind["precision"] = parameter("connect.decimal.precision")
                .unwrap_or(MAX_PRECISION)
                .into();
            "decimal".into()
        }
        _ => return,
    };
}
