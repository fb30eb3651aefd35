//! Keyed rows whose columns have SQL types.

use serde_json::{Value, json};

use crate::support::keyed::{KEYED, column};
use crate::support::*;

const SQL: &str = "output.types = 'sql'\n";

fn debezium(kind: &str, name: &str) -> Value {
    json!({"type": kind, "connect.name": format!("io.debezium.time.{name}")})
}

/// Sends an order whose `extra` column has this type and value.
fn send(stage: &Stage, id: u32, kind: Value, value: Value) {
    let mut schema: Value = ORDER.parse().unwrap();
    let fields = schema["fields"].as_array_mut().unwrap();
    fields.push(json!({"name": "extra", "type": kind}));
    let row = json!({"id": "a", "country": "IN", "at": MARCH_1, "note": "", "extra": value});
    stage.evolve(id, &schema.to_string());
    stage.produce("in", &[Event::of(framed(id, &schema.to_string(), row))]);
}

#[test]
fn each_kind_of_timestamp_becomes_microseconds_so_a_new_precision_is_harmless() {
    let stage = Stage::on_mock();
    let zoned = json!("2026-03-01T05:30:00.001+05:30");
    send(&stage, 2, debezium("long", "Timestamp"), json!(MARCH_1 + 1));
    send(
        &stage,
        3,
        debezium("long", "MicroTimestamp"),
        json!(MARCH_1 * 1000 + 1000),
    );
    send(&stage, 4, debezium("string", "ZonedTimestamp"), zoned);
    stage
        .enrich(&format!("{KEYED}{SQL}"))
        .expect(0, &["3 delivered"]);
    let micros = MARCH_1 * 1000 + 1000;
    assert_eq!(
        column(&stage.keyed_rows("out"), "extra"),
        json!([micros, micros, micros])
    );
    let schema = stage.schemas_of("out").pop().unwrap().to_string();
    assert!(schema.contains("timestamp-micros"), "{schema}");
}

#[test]
fn a_date_names_its_folder_as_a_date() {
    let stage = Stage::on_mock();
    send(&stage, 2, debezium("int", "Date"), json!(20513));
    let by_day = "hudi.options.'hoodie.datasource.write.partitionpath.field' = 'extra:SIMPLE'";
    stage.enrich(&format!("{KEYED}{SQL}{by_day}"));
    assert_eq!(stage.read("out")[0].path(), "2026-03-01");
}

#[test]
fn a_value_that_the_type_cannot_hold_is_a_dead_letter() {
    let stage = Stage::on_mock();
    send(
        &stage,
        2,
        debezium("string", "ZonedTimestamp"),
        json!("soon"),
    );
    stage.enrich(&format!("{KEYED}{SQL}"));
    let [letter] = &stage.read("dlq")[..] else {
        panic!("expected one letter")
    };
    assert_eq!(letter.reason(), "bad_value");
    assert!(letter.header("lakekey.error.message").contains("extra"));
}

#[test]
fn they_need_keyed_rows() {
    Stage::on_mock().run("run", SQL).expect(2, &["keyed-row"]);
}
