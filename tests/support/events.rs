//! Input records, encoded by apache-avro.

use apache_avro::Schema;
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use serde_json::json;

pub const ORDER_ID: u32 = 1;
pub const ORDER: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "note", "type": "string"},
    {"name": "id", "type": ["null", "string"]},
    {"name": "country", "type": ["null", "string"]},
    {"name": "at", "type": ["null", "long"]}]}"#;

/// 2026-03-01T00:00:00Z.
pub const MARCH_1: i64 = 1_772_323_200_000;

/// A record to produce.
#[derive(Clone, Default)]
pub struct Event {
    pub partition: i32,
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub timestamp: Option<i64>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

impl Event {
    pub fn of(value: impl Into<Vec<u8>>) -> Self {
        Self {
            value: Some(value.into()),
            ..Self::default()
        }
    }

    pub fn tombstone() -> Self {
        Self::default()
    }

    pub fn keyed(self, key: impl Into<Vec<u8>>) -> Self {
        Self {
            key: Some(key.into()),
            ..self
        }
    }

    pub fn to(self, partition: i32) -> Self {
        Self { partition, ..self }
    }

    pub fn header(mut self, name: &str, value: Option<&[u8]>) -> Self {
        self.headers.push((name.into(), value.map(Vec::from)));
        self
    }
}

pub fn framed(id: u32, schema: &str, fields: serde_json::Value) -> Vec<u8> {
    let schema = Schema::parse_str(schema).unwrap();
    let value = Value::try_from(fields).unwrap().resolve(&schema).unwrap();
    let datum = GenericDatumWriter::builder(&schema)
        .build()
        .unwrap()
        .write_value_to_vec(value);
    [&[0], &id.to_be_bytes()[..], &datum.unwrap()].concat()
}

/// Returns a valid order with `fields` overridden.
pub fn order_with(fields: serde_json::Value) -> Event {
    let mut all = json!({"note": "", "id": "x", "country": "IN", "at": MARCH_1});
    all.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    Event::of(framed(ORDER_ID, ORDER, all))
}

/// A good order whose record key and Kafka key are `id`.
pub fn order(id: impl ToString, country: &str) -> Event {
    order_with(json!({"id": id.to_string(), "country": country})).keyed(id.to_string())
}

/// Good orders with these numbers, over two input partitions and seven paths.
pub fn orders(numbers: std::ops::Range<i32>) -> Vec<Event> {
    let countries = ["IN", "US", "DE", "BR", "JP", "NG", "FR"];
    numbers
        .map(|n| order(n, countries[n as usize % 7]).to(n % 2))
        .collect()
}

/// Text that does not compress.
pub fn noise(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(length)
        .collect()
}
