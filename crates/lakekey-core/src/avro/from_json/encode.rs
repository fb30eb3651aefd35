//! Writes a JSON record as the Avro datum that a producer would have sent.
//!
//! A union's value may be plain (`"a"`) or wrapped as Avro's own JSON does it (`{"string":"a"}`).

use super::scalars::{self, DecimalText};
use super::union::{self, Fit};
use crate::avro::schema::{RecordField, Schema, Type, TypeId};
use crate::avro::wire::{put_long, put_sized};
use crate::json::{Json, MAX_JSON_DEPTH};

/// Trying the branches of nested unions, or filling in nested defaults, can take exponential time.
const MAX_STEPS: usize = 10_000_000;
const MAX_DATUM_BYTES: usize = 64 << 20;

/// Appends the datum of a record. An ambiguous value is refused only in the `wanted` fields.
pub(crate) fn encode(
    schema: &Schema,
    wanted: &[String],
    json: &Json<'_>,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    Encoder::new(schema, wanted, out)
        .value(schema.root(), json, false)
        .map_err(|error| error.message)
}

/// The datum of one value.
pub(crate) fn encode_value(
    schema: &Schema,
    id: TypeId,
    json: &Json<'_>,
) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    let encoded = Encoder::new(schema, &[], &mut out).value(id, json, false);
    encoded.map(|()| out).map_err(|error| error.message)
}

/// The datum of a field's default.
pub(crate) fn encode_default(
    schema: &Schema,
    field: &RecordField,
    default: &Json<'_>,
) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    let mut encoder = Encoder::new(schema, &[], &mut out);
    encoder.is_default = true;
    encoder.path.push(&field.name);
    encoder
        .value(field.type_id, default, true)
        .map_err(|error| error.message)?;
    Ok(out)
}

struct EncodeError {
    message: String,
    /// How deep the error occurred. When several branches fail, the deepest error is reported.
    depth: usize,
}

type Result<T, E = EncodeError> = std::result::Result<T, E>;

struct Encoder<'a> {
    schema: &'a Schema,
    wanted: &'a [String],
    out: &'a mut Vec<u8>,
    path: Vec<&'a str>,
    depth: usize,
    steps: usize,
    /// In a default, a union's value is never wrapped, and takes the first branch that it fits.
    is_default: bool,
}

impl<'a> Encoder<'a> {
    fn new(schema: &'a Schema, wanted: &'a [String], out: &'a mut Vec<u8>) -> Self {
        Self {
            schema,
            wanted,
            out,
            path: Vec::new(),
            depth: 0,
            steps: 0,
            is_default: false,
        }
    }

    fn error(&self, problem: &str) -> EncodeError {
        let message = match self.path.join(".") {
            name if name.is_empty() => format!("the record {problem}"),
            name => format!("field {name:?} {problem}"),
        };
        EncodeError {
            message,
            depth: self.depth,
        }
    }

    fn mismatch(&self, json: &Json<'_>, expected: &str) -> EncodeError {
        let found = match json {
            Json::Null => "null".to_owned(),
            Json::Boolean(value) => value.to_string(),
            Json::Number(text) => text.chars().take(60).collect(),
            Json::String(text) => format!("{:?}", text.chars().take(60).collect::<String>()),
            Json::Array(_) => "an array".to_owned(),
            Json::Object(_) => "an object".to_owned(),
        };
        self.error(&format!("is {found}, but the schema wants {expected}"))
    }

    fn is_over_limit(&self) -> bool {
        self.steps > MAX_STEPS || self.out.len() > MAX_DATUM_BYTES
    }

    /// `strict` says that the value is known to be in Avro's own JSON encoding.
    fn value(&mut self, id: TypeId, json: &Json<'_>, strict: bool) -> Result<()> {
        self.steps += 1;
        if self.depth > MAX_JSON_DEPTH || self.is_over_limit() {
            // Whichever branch is tried next would run into the same limit.
            self.steps += MAX_STEPS;
            return Err(EncodeError {
                message: "the record is too deeply nested or too large".to_owned(),
                depth: usize::MAX,
            });
        }
        self.depth += 1;
        let result = match (&self.schema[id], json) {
            (Type::Union(branches), _) => self.union(branches, json, strict),
            (Type::Record { fields, .. }, Json::Object(_)) => self.record(fields, json, strict),
            (Type::Array(item), Json::Array(items)) => self.block(items.len(), |this, index| {
                this.value(*item, &items[index], strict)
            }),
            (Type::Map(value), Json::Object(members)) => {
                self.block(members.len(), |this, index| {
                    put_sized(this.out, members[index].0.as_bytes());
                    this.value(*value, &members[index].1, strict)
                })
            }
            (kind, _) => self.scalar(kind, json, strict),
        };
        self.depth -= 1;
        result
    }

    fn scalar(&mut self, kind: &Type, json: &Json<'_>, strict: bool) -> Result<()> {
        let decimal_text = match self.path.last() {
            _ if strict => DecimalText::Avro,
            Some(name) if self.wanted.iter().any(|wanted| wanted == name) => {
                DecimalText::Unambiguous
            }
            _ => DecimalText::Likeliest,
        };
        scalars::encode(kind, json, decimal_text, self.out)
            .map_err(|expected| self.mismatch(json, &expected))
    }

    fn block(
        &mut self,
        count: usize,
        mut item: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        if count > 0 {
            put_long(self.out, count as i64);
            (0..count).try_for_each(|index| item(self, index))?;
        }
        put_long(self.out, 0);
        Ok(())
    }

    fn record(&mut self, fields: &'a [RecordField], json: &Json<'_>, strict: bool) -> Result<()> {
        for field in fields {
            self.path.push(&field.name);
            let result = match json.get(&field.name) {
                Some(value) => self.value(field.type_id, value, strict),
                None => self.missing_field(field, fields, json),
            };
            self.path.pop();
            result?;
        }
        Ok(())
    }

    /// A field that the JSON leaves out takes its default, or else null.
    fn missing_field(
        &mut self,
        field: &RecordField,
        fields: &[RecordField],
        json: &Json<'_>,
    ) -> Result<()> {
        // Otherwise "orderId" in place of "order_id" would silently give a null key.
        if let Some(other) = json.member_names().find(|name| {
            letters(name).eq(letters(&field.name))
                && !fields.iter().any(|known| known.name == *name)
        }) {
            return Err(self.error(&format!(
                "is missing, but the record has {other:?}; names must match exactly"
            )));
        }
        let start = self.out.len();
        for fallback in field.default.iter().chain([&Json::Null]) {
            match self.value(field.type_id, fallback, true) {
                Err(_) if !self.is_over_limit() => self.out.truncate(start),
                result => return result,
            }
        }
        Err(self.error("is missing, and the schema gives it no usable default"))
    }

    fn union(&mut self, branches: &[TypeId], json: &Json<'_>, strict: bool) -> Result<()> {
        self.steps += branches.len();
        let candidates = union::candidates(self.schema, branches, json, self.is_default);
        let start = self.out.len();
        let mut best: Option<EncodeError> = None;
        for (fit, index, json) in candidates {
            put_long(self.out, index as i64);
            match self.value(branches[index], json, strict || fit == Fit::Wrapped) {
                Err(error) if !self.is_over_limit() => {
                    if best.as_ref().is_none_or(|best| best.depth < error.depth) {
                        best = Some(error);
                    }
                    self.out.truncate(start);
                }
                result => return result,
            }
        }
        Err(best.unwrap_or_else(|| {
            let names: Vec<_> = branches
                .iter()
                .take(10)
                .map(|&branch| self.schema[branch].name())
                .collect();
            self.mismatch(json, &format!("one of {names:?}"))
        }))
    }
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
}
