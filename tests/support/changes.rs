//! A change feed as PostgreSQL sends it by default, and the table that a writer makes of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Event, MARCH_1, Stage, framed};

const SCHEMA_ID: u32 = 20;
const ENVELOPE: &str = r#"{"type": "record", "name": "Envelope", "fields": [
    {"name": "before", "type": ["null", {"type": "record", "name": "Value", "fields": [
        {"name": "id", "type": "int"},
        {"name": "country", "type": ["null", "string"]},
        {"name": "at", "type": ["null", "long"]}]}]},
    {"name": "after", "type": ["null", "Value"]},
    {"name": "op", "type": "string"}]}"#;

pub const CHANGES: &str = "input.unwrap = 'debezium'\noutput.value = 'keyed-row'\n";

fn change(id: i32, op: &str, before: Value, after: Value) -> Event {
    let fields = json!({"op": op, "before": before, "after": after});
    Event::of(framed(SCHEMA_ID, ENVELOPE, fields))
        .keyed(id.to_string())
        .to(id % 2)
}

pub fn update(id: i32, country: &str) -> Event {
    update_at(id, country, MARCH_1)
}

pub fn update_at(id: i32, country: &str, at: i64) -> Event {
    change(
        id,
        "u",
        Value::Null,
        json!({"id": id, "country": country, "at": at}),
    )
}

/// It holds only its key.
pub fn delete(id: i32) -> Event {
    change(
        id,
        "d",
        json!({"id": id, "country": null, "at": null}),
        Value::Null,
    )
}

impl Stage {
    pub fn with_change_feed(self) -> Self {
        self.evolve(SCHEMA_ID, ENVELOPE);
        self
    }

    /// Each row's key and country, as a per-partition index merges the output's keyed rows.
    pub fn table(&self) -> Vec<String> {
        let mut rows = BTreeMap::new();
        for row in self.keyed_rows("out") {
            let text = |name: &str| row[name].as_str().unwrap().to_owned();
            rows.insert((text("lake_key"), text("lake_path")), row);
        }
        rows.retain(|_, row| row["_hoodie_is_deleted"] == false);
        Vec::from_iter(
            rows.into_keys()
                .map(|(key, path)| format!("{key} {}", &path[..2])),
        )
    }
}
