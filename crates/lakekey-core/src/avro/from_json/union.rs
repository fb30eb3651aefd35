//! Ranks the branches of a union by how well a JSON value suits them.

use crate::avro::schema::{Annotation, RecordField, Schema, Type, TypeId};
use crate::json::Json;

/// The branches to try, the best first, each with its index and the JSON to encode in it.
pub(super) fn candidates<'j, 'a>(
    schema: &Schema,
    branches: &[TypeId],
    json: &'j Json<'a>,
    is_default: bool,
) -> Vec<(Fit, usize, &'j Json<'a>)> {
    let mut candidates = Vec::new();
    for (index, &branch) in branches.iter().enumerate() {
        let kind = &schema[branch];
        if is_default {
            if is_text(kind) == json.as_str().is_some() {
                candidates.push((Fit::Natural, index, json));
            }
            continue;
        }
        if let Json::Object(members) = json
            && let [(label, inner)] = members.as_slice()
            && is_label_of(kind, label)
        {
            candidates.push((Fit::Wrapped, index, inner));
        }
        if let Some(fit) = fit(kind, json) {
            candidates.push((fit, index, json));
        }
    }
    candidates.sort_by_key(|&(fit, ..)| fit);
    candidates
}

fn is_text(kind: &Type) -> bool {
    matches!(
        kind,
        Type::String | Type::Bytes(_) | Type::Fixed { .. } | Type::Enum { .. }
    )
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
pub(super) enum Fit {
    Wrapped,
    Natural,
    /// The branch holds the value, but a narrower type might too: a double for an integer, or a map
    /// for a record.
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
            match json
                .member_names()
                .filter(|name| is_known(fields, name))
                .count()
            {
                known if known == json.member_names().count() => Fit::Natural,
                // A single unknown member is more likely a wrong label than a record of only nulls.
                0 if json.member_names().count() == 1 => return None,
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
