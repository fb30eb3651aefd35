//! Writes a JSON record as the Avro datum that a producer would have sent.
//!
//! A union's value may be plain (`"a"`) or wrapped as Avro's own JSON does it (`{"string":"a"}`).

use super::record::JsonSchema;
use super::scalars::{self, Reading};
use crate::avro::json::{Json, MAX_JSON_DEPTH};
use crate::avro::schema::{Annotation, RecordField, Schema, Type, TypeId};
use crate::avro::wire::{put_long, put_sized};

/// Trying the branches of nested unions, or filling in nested defaults, can take exponential time.
const MAX_STEPS: usize = 10_000_000;
const MAX_DATUM_BYTES: usize = 64 << 20;

pub(super) fn encode(
    json_schema: &JsonSchema,
    json: &Json<'_>,
    out: &mut Vec<u8>,
) -> Result<(), String> {
    let JsonSchema { schema, wanted } = json_schema;
    Encoder::new(schema, wanted, out)
        .value(schema.root(), json, false)
        .map_err(|misfit| misfit.message)
}

/// The datum of a field's default.
pub(in crate::avro) fn encode_default(
    schema: &Schema,
    field: &RecordField,
    default: &Json<'_>,
) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    let mut encoder = Encoder::new(schema, &[], &mut out);
    encoder.is_default = true;
    encoder.path.push(&field.name);
    (encoder.value(field.type_id, default, true)).map_err(|misfit| misfit.message)?;
    Ok(out)
}

struct Misfit {
    message: String,
    /// Of several branches that fail, the one that got furthest explains the most.
    depth: usize,
}

type Result<T, E = Misfit> = std::result::Result<T, E>;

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

    fn misfit(&self, problem: &str) -> Misfit {
        let message = match self.path.join(".") {
            name if name.is_empty() => format!("the record {problem}"),
            name => format!("field {name:?} {problem}"),
        };
        Misfit {
            message,
            depth: self.depth,
        }
    }

    fn mismatch(&self, json: &Json<'_>, expected: &str) -> Misfit {
        let found = match json {
            Json::Null => "null".to_owned(),
            Json::Boolean(value) => value.to_string(),
            Json::Number(text) => text.chars().take(60).collect(),
            Json::String(text) => format!("{:?}", text.chars().take(60).collect::<String>()),
            Json::Array(_) => "an array".to_owned(),
            Json::Object(_) => "an object".to_owned(),
        };
        self.misfit(&format!("is {found}, but the schema wants {expected}"))
    }

    fn is_spent(&self) -> bool {
        self.steps > MAX_STEPS || self.out.len() > MAX_DATUM_BYTES
    }

    /// `strict` says that the value is known to be in Avro's own JSON encoding.
    fn value(&mut self, id: TypeId, json: &Json<'_>, strict: bool) -> Result<()> {
        self.steps += 1;
        if self.depth > MAX_JSON_DEPTH || self.is_spent() {
            // Whichever branch is tried next would run into the same limit.
            self.steps += MAX_STEPS;
            return Err(Misfit {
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
        let reading = match self.path.last() {
            _ if strict => Reading::Avro,
            Some(name) if self.wanted.iter().any(|wanted| wanted == name) => Reading::Certain,
            _ => Reading::Likeliest,
        };
        scalars::encode(kind, json, reading, self.out)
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
                None => self.absent(field, fields, json),
            };
            self.path.pop();
            result?;
        }
        Ok(())
    }

    /// A field that the JSON leaves out takes its default, or else null.
    fn absent(
        &mut self,
        field: &RecordField,
        fields: &[RecordField],
        json: &Json<'_>,
    ) -> Result<()> {
        // "orderId" for "order_id" would otherwise turn into a null key without a word.
        if let Some(other) = member_names(json).find(|name| {
            letters(name).eq(letters(&field.name))
                && !fields.iter().any(|known| known.name == *name)
        }) {
            return Err(self.misfit(&format!(
                "is missing, but the record has {other:?}; names must match exactly"
            )));
        }
        let start = self.out.len();
        for stand_in in field.default.iter().chain([&Json::Null]) {
            match self.value(field.type_id, stand_in, true) {
                Err(_) if !self.is_spent() => self.out.truncate(start),
                result => return result,
            }
        }
        Err(self.misfit("is missing, and the schema gives it no usable default"))
    }

    fn union(&mut self, branches: &[TypeId], json: &Json<'_>, strict: bool) -> Result<()> {
        self.steps += branches.len();
        let mut tries = Vec::new();
        for (index, &branch) in branches.iter().enumerate() {
            let kind = &self.schema[branch];
            if self.is_default {
                let is_alike = is_text(kind) == json.as_str().is_some();
                tries.extend(is_alike.then_some((Fit::Natural, index, json)));
                continue;
            }
            if let Json::Object(members) = json
                && let [(label, inner)] = members.as_slice()
                && is_label_of(kind, label)
            {
                tries.push((Fit::Wrapped, index, inner));
            }
            tries.extend(fit(kind, json).map(|fit| (fit, index, json)));
        }
        tries.sort_by_key(|&(fit, ..)| fit);

        let start = self.out.len();
        let mut best: Option<Misfit> = None;
        for (fit, index, json) in tries {
            put_long(self.out, index as i64);
            match self.value(branches[index], json, strict || fit == Fit::Wrapped) {
                Err(misfit) if !self.is_spent() => {
                    best = best
                        .filter(|best| best.depth >= misfit.depth)
                        .or(Some(misfit));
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

fn is_text(kind: &Type) -> bool {
    matches!(
        kind,
        Type::String | Type::Bytes(_) | Type::Fixed { .. } | Type::Enum { .. }
    )
}

fn member_names<'a>(json: &'a Json<'_>) -> impl Iterator<Item = &'a str> {
    let members = if let Json::Object(members) = json {
        members.as_slice()
    } else {
        &[]
    };
    members.iter().map(|(name, _)| &**name)
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|letter| letter.is_alphanumeric())
        .flat_map(char::to_lowercase)
}

/// Java labels a branch with its full name. Others use the short one, or add the logical type.
fn is_label_of(kind: &Type, label: &str) -> bool {
    let name = kind.name();
    label == name
        || name
            .rsplit_once('.')
            .is_some_and(|(_, short)| short == label)
        || matches!(kind, Type::Int(_) | Type::Long(_) | Type::Bytes(_))
            && label.split_once('.').is_some_and(|(base, _)| base == name)
}

/// How well a JSON value suits a branch, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Wrapped,
    Natural,
    /// For a number, a double that would hold it as well as an integer type does.
    Wider,
    Converted,
}

fn fit(kind: &Type, json: &Json<'_>) -> Option<Fit> {
    let is_known =
        |fields: &[RecordField], name: &str| fields.iter().any(|field| field.name == name);
    Some(match (kind, json) {
        (Type::Null, Json::Null) => Fit::Natural,
        (Type::Null, _) | (_, Json::Null) => return None,
        (Type::Record { fields, .. }, Json::Object(_)) => {
            match member_names(json)
                .filter(|name| is_known(fields, name))
                .count()
            {
                known if known == member_names(json).count() => Fit::Natural,
                // One unknown member is more likely a wrong label than a record of nothing but nulls.
                0 if member_names(json).count() == 1 => return None,
                _ => Fit::Converted,
            }
        }
        (Type::Map(_), Json::Object(_)) => Fit::Wider,
        (_, Json::Object(_)) => return None,
        (Type::Int(_) | Type::Long(_), Json::Number(text)) if !text.contains(['.', 'e', 'E']) => {
            Fit::Natural
        }
        (Type::Double | Type::Bytes(Annotation::Decimal { .. }), Json::Number(_)) => Fit::Wider,
        (Type::Boolean, Json::Boolean(_))
        | (Type::Array(_), Json::Array(_))
        | (Type::String | Type::Enum { .. }, Json::String(_)) => Fit::Natural,
        _ => Fit::Converted,
    })
}
