//! Reads the attributes of a type: its logical type, and what Kafka Connect adds.

use super::schema::{Annotation, Connect};
use crate::json::Json;

/// A Java `int` that is not negative.
pub(super) fn non_negative_int(json: &Json<'_>) -> Option<u32> {
    let Json::Number(text) = json else {
        return None;
    };
    text.parse::<i32>().ok()?.try_into().ok()
}

fn logical_type<'a>(json: &'a Json<'_>) -> &'a str {
    json.get("logicalType")
        .and_then(Json::as_str)
        .unwrap_or_default()
}

pub(super) fn int_annotation(json: &Json<'_>) -> Annotation {
    match logical_type(json) {
        "date" => Annotation::Date,
        "time-millis" => Annotation::Time { per_second: 1_000 },
        _ => Annotation::None,
    }
}

pub(super) fn long_annotation(json: &Json<'_>) -> Annotation {
    let name = logical_type(json);
    let local = name.starts_with("local-");
    match name.strip_prefix("local-").unwrap_or(name) {
        "time-micros" if !local => Annotation::Time {
            per_second: 1_000_000,
        },
        "timestamp-millis" => Annotation::Timestamp {
            per_second: 1_000,
            local,
        },
        "timestamp-micros" => Annotation::Timestamp {
            per_second: 1_000_000,
            local,
        },
        "timestamp-nanos" => Annotation::Timestamp {
            per_second: 1_000_000_000,
            local,
        },
        _ => Annotation::None,
    }
}

/// Java ignores a decimal annotation that breaks these rules, and Hudi then prints the raw bytes.
pub(super) fn decimal(json: &Json<'_>, max_precision: u32) -> Annotation {
    let precision = json.get("precision").and_then(non_negative_int);
    let scale = json.get("scale").map_or(Some(0), non_negative_int);
    match (logical_type(json), precision, scale) {
        ("decimal", Some(precision @ 1..), Some(scale))
            if scale <= precision && precision <= max_precision =>
        {
            Annotation::Decimal { precision, scale }
        }
        _ => Annotation::None,
    }
}

/// Kafka Connect's attributes on a type, on a branch of its union, or on the items of its array.
pub(super) fn connect(kind: &Json<'_>) -> Option<Box<Connect>> {
    if let Json::Array(branches) = kind {
        return branches.iter().find_map(connect);
    }
    let name = kind.get("connect.name");
    if name.is_none()
        && let Some(items) = kind.get("items")
    {
        let mut of_items = connect(items)?;
        of_items.default = None;
        return Some(of_items);
    }
    let name = name.and_then(Json::as_str).map(str::to_owned);
    let default = kind.get("connect.default").map(Json::to_static);
    if name.is_none() && default.is_none() {
        return None;
    }
    Some(Box::new(Connect { name, default }))
}
