//! Reads contracts of format 1, which holds phrases where later formats hold identifiers.
//!
//! Stored records contain these exact phrases, so they must not change when messages are reworded.

use serde_json::Value;

use super::setting::SettingValues;

/// The settings of a format 1 record, under the present names and values.
pub(super) fn upgrade(settings: &SettingValues) -> SettingValues {
    let entries = settings.iter().map(|(name, value)| {
        let name = identifier(name);
        (name.to_owned(), identifier_value(name, value))
    });
    entries.collect()
}

fn identifier(name: &str) -> &str {
    match name {
        "record key form (key generator and Hudi version)" => "record_key.form",
        "path of a null timestamp" => "partition_path.null_timestamp",
        "time zone of logical timestamps in the path" => "partition_path.logical_timestamp_zone",
        "bucket key parsing (Hudi version)" => "bucket.key_parsing",
        _ => name,
    }
}

fn identifier_value(name: &str, value: &str) -> String {
    const SLASH_DATES: &str = "hoodie.datasource.write.slash.separated.date.partitioning";
    match (name, value) {
        ("record_key.form", "field:value") => "field-value".into(),
        ("bucket.key_parsing", "as before Hudi 1.0") => "split".into(),
        (SLASH_DATES, "true, as in Hudi 1.2.0") => "unguarded".into(),
        ("hoodie.keygen.timebased.output.timezone", "each value's own") => "per-value".into(),
        ("hoodie.keygen.timebased.timestamp.type", _) => value.replace("SCALAR ", "SCALAR:"),
        ("hoodie.keygen.timebased.input.dateformat", _) => Value::from(patterns(value)).to_string(),
        _ => value.into(),
    }
}

/// Splits date patterns at each " or " that stands outside a pattern's quotes.
fn patterns(list: &str) -> Vec<String> {
    const OR: &str = " or ";
    let mut patterns = Vec::<String>::new();
    for piece in list.split(OR) {
        match patterns.last_mut() {
            Some(open) if open.matches('\'').count() % 2 == 1 => open.extend([OR, piece]),
            _ => patterns.push(piece.into()),
        }
    }
    patterns
}
