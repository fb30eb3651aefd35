//! Infers an Avro schema from a sample of JSON rows, or widens a schema to take them.

use std::collections::{BTreeSet, HashMap};

use super::numbers::is_integer;
use super::times::iso_instant_ms;
use crate::json::Json;

/// An object with more names than this across the sample is taken for a map.
const MAX_FIELDS: usize = 1_000;
const MAX_DEPTH: usize = 50;

/// The kinds of value that one member has had in a sample.
#[derive(Default)]
pub struct Inference {
    scalars: BTreeSet<Scalar>,
    items: Option<Box<Self>>,
    /// In the order of their first appearance. Set if it has been an object.
    members: Option<Vec<(String, Self)>>,
    positions: HashMap<String, usize>,
    has_null: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scalar {
    Boolean,
    Whole,
    Fraction,
    /// A whole number that no long holds.
    Huge,
    Text,
    IsoTime,
    /// Short text that ends in base64's padding, as Connect's decimals mostly do.
    Base64,
}

pub struct Inferred {
    /// The text of an `.avsc` file.
    pub schema: String,
    /// A sentence for each kind of guess, with the members that it concerns.
    pub guesses: Vec<String>,
}

impl Inference {
    pub fn add(&mut self, row: &Json<'_>) {
        self.add_at(row, 0);
    }

    fn add_at(&mut self, value: &Json<'_>, depth: usize) {
        let scalar = match value {
            Json::Null => return self.has_null = true,
            Json::Boolean(_) => Scalar::Boolean,
            Json::Number(text) if text.parse::<i64>().is_ok() => Scalar::Whole,
            Json::Number(text) if is_integer(text) => Scalar::Huge,
            Json::Number(_) => Scalar::Fraction,
            Json::String(text) if iso_instant_ms(text).is_some() => Scalar::IsoTime,
            Json::String(text)
                if text.ends_with('=') && matches!(text.len(), 4 | 8 | 12 | 16 | 20 | 24) =>
            {
                Scalar::Base64
            }
            Json::Array(items) if depth < MAX_DEPTH => {
                let own = self.items.get_or_insert_default();
                return items.iter().for_each(|item| own.add_at(item, depth + 1));
            }
            Json::Object(members) if depth < MAX_DEPTH => {
                let own = self.members.get_or_insert_default();
                for (name, value) in members {
                    let position = *self.positions.entry(name.to_string()).or_insert(own.len());
                    if position == own.len() {
                        own.push((name.to_string(), Self::default()));
                    }
                    own[position].1.add_at(value, depth + 1);
                }
                return;
            }
            _ => Scalar::Text,
        };
        self.scalars.insert(scalar);
    }

    /// A record named `name`, in which every field is optional.
    pub fn schema(&self, name: &str) -> Inferred {
        let empty = object([
            ("type", text("record")),
            ("name", text(name)),
            ("fields", Json::Array(Vec::new())),
        ]);
        self.widened(empty)
    }

    /// `schema` with a field for each member that it lacks. `None` if it lacks none.
    pub fn widen(&self, schema: &str) -> Option<Inferred> {
        let known = Json::parse(schema).ok()?.to_static();
        let before = pretty(&known);
        Some(self.widened(known)).filter(|wider| wider.schema != before)
    }

    fn widened(&self, mut schema: Json<'static>) -> Inferred {
        let mut guesses = Guesses::default();
        self.extend(&mut schema, "", &mut guesses);
        Inferred {
            schema: pretty(&schema),
            guesses: guesses.sentences(),
        }
    }

    fn extend(&self, kind: &mut Json<'static>, prefix: &str, guesses: &mut Guesses) {
        let attributes = match kind {
            Json::Array(branches) => {
                return branches
                    .iter_mut()
                    .for_each(|branch| self.extend(branch, prefix, guesses));
            }
            Json::Object(attributes) => attributes,
            _ => return,
        };
        for (attribute, value) in attributes {
            match (&**attribute, value, &self.items) {
                ("type", inner, _) => self.extend(inner, prefix, guesses),
                ("items", inner, Some(items)) => items.extend(inner, prefix, guesses),
                ("fields", Json::Array(fields), _) => self.extend_fields(fields, prefix, guesses),
                _ => {}
            }
        }
    }

    fn extend_fields(&self, fields: &mut Vec<Json<'static>>, prefix: &str, guesses: &mut Guesses) {
        for (name, member) in self.members.iter().flatten() {
            let path = format!("{prefix}{name}");
            match fields
                .iter_mut()
                .find(|field| field.get("name").and_then(Json::as_str) == Some(name))
            {
                Some(field) => member.extend(field, &format!("{path}."), guesses),
                None if !is_avro_name(name) => guesses.note(BAD_NAME, &path),
                None => {
                    let kind = Json::Array(vec![text("null"), member.kind(&path, guesses)]);
                    fields.push(object([
                        ("name", text(name)),
                        ("type", kind),
                        ("default", Json::Null),
                    ]));
                }
            }
        }
    }

    fn kind(&self, path: &str, guesses: &mut Guesses) -> Json<'static> {
        use Scalar::*;
        let scalars = Vec::from_iter(self.scalars.iter().copied());
        let (name, guess) = match (&scalars[..], &self.items, &self.members) {
            ([], None, Some(members))
                if (1..=MAX_FIELDS).contains(&members.len())
                    && members.iter().any(|(name, _)| is_avro_name(name)) =>
            {
                let name = text(&format!("{}_record", path.replace('.', "_")));
                let mut record = object([
                    ("type", text("record")),
                    ("name", name),
                    ("fields", Json::Array(Vec::new())),
                ]);
                self.extend(&mut record, &format!("{path}."), guesses);
                return record;
            }
            ([], None, Some(_)) => {
                guesses.note(MAP, path);
                let values = Json::Array(vec![text("null"), text("string")]);
                return object([("type", text("map")), ("values", values)]);
            }
            ([], Some(items), None) => {
                let kind = items.kind(path, guesses);
                let kind = if items.has_null {
                    Json::Array(vec![text("null"), kind])
                } else {
                    kind
                };
                return object([("type", text("array")), ("items", kind)]);
            }
            ([], None, None) => ("string", Some(ONLY_NULL)),
            (_, Some(_), _) | (_, _, Some(_)) => ("string", Some(MIXED)),
            ([Boolean], ..) => ("boolean", None),
            ([Whole], ..) => ("long", None),
            ([Fraction] | [Whole, Fraction], ..) => ("double", Some(FRACTION)),
            ([Huge] | [Whole, Huge], ..) => ("string", Some(HUGE)),
            ([IsoTime], ..) => ("string", Some(TIME)),
            ([Base64] | [Text, Base64], ..) => ("string", Some(BASE64)),
            ([Text | IsoTime, ..], ..) => ("string", None),
            _ => ("string", Some(MIXED)),
        };
        if let Some(guess) = guess {
            guesses.note(guess, path);
        }
        text(name)
    }
}

const ONLY_NULL: &str = "Only null or empty in the sample, and so taken for text";
const MIXED: &str = "Of several types in the sample, and so taken for text";
const FRACTION: &str =
    "Taken for doubles, which round; no sample shows a decimal's precision and scale";
const HUGE: &str = "Too large for a long, and so taken for text";
const TIME: &str = "Left as text, although they look like dates or times";
const BASE64: &str =
    "Left as text, although they look like Kafka Connect's decimals, whose scale no sample shows";
const MAP: &str = "Taken for maps of text";
const BAD_NAME: &str = "Left out, since Avro allows no such name";

#[derive(Default)]
struct Guesses(std::collections::BTreeMap<&'static str, Vec<String>>);

impl Guesses {
    fn note(&mut self, guess: &'static str, path: &str) {
        self.0.entry(guess).or_default().push(path.into());
    }

    fn sentences(self) -> Vec<String> {
        let sentence = |(guess, paths): (_, Vec<_>)| format!("{guess}: {}.", paths.join(", "));
        self.0.into_iter().map(sentence).collect()
    }
}

fn is_avro_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_numeric())
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

fn text(text: &str) -> Json<'static> {
    Json::String(text.to_owned().into())
}

fn object<const N: usize>(members: [(&'static str, Json<'static>); N]) -> Json<'static> {
    Json::Object(members.map(|(name, value)| (name.into(), value)).into())
}

/// The schema with each of the root's fields on a line of its own.
fn pretty(schema: &Json<'_>) -> String {
    let Json::Object(attributes) = schema else {
        return schema.to_string();
    };
    let lines = attributes.iter().map(|(name, value)| match &**name {
        "fields" => {
            let fields = Vec::from_iter(value.items().iter().map(|field| format!("    {field}")));
            format!("  \"fields\": [\n{}\n  ]", fields.join(",\n"))
        }
        _ => format!("  {}: {value}", text(name)),
    });
    format!("{{\n{}\n}}\n", Vec::from_iter(lines).join(",\n"))
}
