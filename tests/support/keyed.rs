//! Keyed rows, read back by apache-avro.

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use serde_json::Value;

use super::Stage;

pub const KEYED: &str = "output.value = 'keyed-row'\n";

/// Decodes a datum, and fails if any byte is left over.
pub fn decode(schema: &Value, mut datum: &[u8]) -> Value {
    let schema = Schema::parse_str(schema["schema"].as_str().unwrap()).unwrap();
    let reader = GenericDatumReader::builder(&schema).build().unwrap();
    let value = reader.read_value(&mut datum).unwrap();
    assert_eq!(datum, b"");
    value.try_into().unwrap()
}

impl Stage {
    /// The schemas under a topic's subject.
    pub fn schemas_of(&self, topic: &str) -> Vec<Value> {
        self.registry
            .versions(&self.name(&format!("{topic}-value")))
    }

    /// Adds a version to the input's subject.
    pub fn evolve(&self, id: u32, schema: &str) {
        self.registry
            .add_version(&self.name("in-value"), id, schema, &[]);
    }

    /// Returns a topic's keyed rows in input offset order, and checks each against its headers.
    pub fn keyed_rows(&self, topic: &str) -> Vec<Value> {
        let records = self.read(topic);
        let schemas = self.schemas_of(topic);
        let row = |record: &super::topics::Stored| {
            let (frame, datum) = record.value.as_ref().unwrap().split_at(5);
            assert_eq!(frame[0], 0);
            let id = u32::from_be_bytes(frame[1..].try_into().unwrap());
            let row = decode(schemas.iter().find(|s| s["id"] == id).unwrap(), datum);
            assert_eq!(row["lake_key"], record.record_key());
            assert_eq!(row["lake_path"], record.path());
            row
        };
        let mut rows: Vec<_> = records.iter().map(row).collect();
        rows.sort_by_key(|row| row["lake_offset"].as_i64());
        rows
    }
}

/// One field of each row.
pub fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

/// [`super::ORDER`] with more fields at its end.
pub fn order_schema_with(fields: &str) -> String {
    format!("{}, {fields}]}}", super::ORDER.strip_suffix("]}").unwrap())
}
