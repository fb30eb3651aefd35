//! Which of two schemas in an output's subject is the newer.

use std::collections::BTreeMap;
use std::sync::Arc;

use lakekey_core::framing::SchemaRef;
use serde_json::Value;

use crate::registry::schema_text::SchemaText;

/// A registry adds a version only for a new text, so this attribute is added. Avro ignores it.
const MARKER: &str = "lakekey.follows_version";

/// A schema for the output, with what is known of its age.
#[derive(Clone)]
pub(super) struct OutputSchema {
    /// The id of the input's schema that this one is derived from.
    pub input_id: SchemaRef,
    pub text: Arc<SchemaText>,
    /// The index of the input whose subject lists that schema, and the schema's position there.
    listing: Option<(usize, usize)>,
}

impl OutputSchema {
    pub(super) fn new(input_id: SchemaRef, text: Arc<SchemaText>) -> Self {
        Self {
            input_id,
            text,
            listing: None,
        }
    }

    pub(super) fn listed_at(self, input: usize, position: usize) -> Self {
        Self {
            listing: Some((input, position)),
            ..self
        }
    }
}

/// Whether `added` is older than `other`, whose `origin` may be unknown after a restart.
///
/// A registry knows the order only within one subject. Between subjects an id can mislead, because
/// a lagging input registers its old schema late. So a schema that has more columns, and can read
/// the other's rows, counts as the newer.
pub(super) fn is_older(
    added: &OutputSchema,
    other: &SchemaText,
    origin: Option<&OutputSchema>,
) -> bool {
    if let Some((input, position)) = added.listing
        && let Some((other_input, other_position)) = origin.and_then(|origin| origin.listing)
        && input == other_input
    {
        return position < other_position;
    }
    let own = columns(&added.text);
    let others = columns(other);
    let has_lower_id = origin.is_some_and(|origin| {
        origin.input_id.is_same_kind(added.input_id)
            && origin.input_id.number().is_some()
            && added.input_id < origin.input_id
    });
    match (extra_columns(&own, &others), extra_columns(&others, &own)) {
        (None, Some(true)) => true,
        (Some(true), None) => false,
        _ => has_lower_id,
    }
}

/// Whether each column has a default, by its path.
type Columns = BTreeMap<String, bool>;

/// Whether all the columns that only `one` has have defaults, so that it can read rows of `other`.
/// `None` if there is no such column.
fn extra_columns(one: &Columns, other: &Columns) -> Option<bool> {
    let is_outermost = |path: &str| {
        let parent = path.rsplit_once('.').map_or("", |(parent, _)| parent);
        parent.is_empty() || other.contains_key(parent)
    };
    let added = one
        .iter()
        .filter(|(path, _)| !other.contains_key(*path) && is_outermost(path));
    added
        .map(|(_, has_default)| *has_default)
        .reduce(|all, each| all && each)
}

fn columns(text: &SchemaText) -> Columns {
    fn collect(kind: &Value, path: &str, found: &mut Columns) {
        match kind {
            Value::Array(branches) => branches.iter().for_each(|each| collect(each, path, found)),
            Value::Object(_) => {
                for field in kind["fields"].as_array().into_iter().flatten() {
                    let path = format!("{path}.{}", field["name"].as_str().unwrap_or_default());
                    collect(&field["type"], &path, found);
                    found.insert(path, field.get("default").is_some());
                }
                for inner in ["type", "items", "values"] {
                    collect(&kind[inner], path, found);
                }
            }
            _ => {}
        }
    }
    let mut found = Columns::new();
    collect(
        &parse_without_marker(text).unwrap_or_default(),
        "",
        &mut found,
    );
    found
}

/// Compares the parsed JSON, because a registry may change white space and the order of members.
pub(super) fn is_same(one: &SchemaText, other: &SchemaText) -> bool {
    parse_without_marker(one).is_some_and(|one| Some(one) == parse_without_marker(other))
}

fn parse_without_marker(text: &SchemaText) -> Option<Value> {
    let mut schema: Value = serde_json::from_str(&text.schema).ok()?;
    schema.as_object_mut()?.shift_remove(MARKER);
    Some(schema)
}

/// The same schema with a marker, so that a subject whose latest version is `last` takes it as new.
pub(super) fn as_new_version(text: &SchemaText, last: &str) -> Option<SchemaText> {
    let mut schema = parse_without_marker(text)?;
    schema[MARKER] = last.into();
    Some(SchemaText {
        schema: schema.to_string(),
        ..text.clone()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A column that ends in `?` has a default.
    fn schema(id: u32, columns: &str) -> OutputSchema {
        let field = |name: &str| match name.strip_suffix('?') {
            Some(name) => json!({"name": name, "type": "int", "default": 0}),
            None => json!({"name": name, "type": "int"}),
        };
        let fields: Vec<_> = columns.split(' ').map(field).collect();
        let inner = json!({"type": "record", "name": "Line", "fields": fields});
        let lines = json!({"name": "lines", "type": ["null", {"type": "array", "items": inner}]});
        let text = json!({"type": "record", "name": "Order", "fields": [lines]}).to_string();
        OutputSchema::new(SchemaRef::Id(id), Arc::new(SchemaText::new(text)))
    }

    #[test]
    fn one_subject_decides_by_its_order_and_elsewhere_no_column_is_lost() {
        for (added, other, expected) in [
            (
                schema(1, "a").listed_at(0, 1),
                schema(2, "a b?").listed_at(0, 0),
                false,
            ),
            (
                schema(2, "a").listed_at(1, 0),
                schema(1, "a b?").listed_at(0, 0),
                true,
            ),
            (schema(1, "a b?"), schema(2, "a"), false),
            (schema(2, "a"), schema(1, "a b"), false),
            (schema(1, "a b"), schema(2, "a"), true),
            (schema(1, "a b?"), schema(2, "a c?"), true),
            (schema(2, "a b?"), schema(1, "a c?"), false),
        ] {
            let found = is_older(&added, &other.text, Some(&other));
            assert_eq!(
                found, expected,
                "{} {}",
                added.text.schema, other.text.schema
            );
        }
        assert!(is_older(&schema(2, "a"), &schema(1, "a b?").text, None));
    }
}
