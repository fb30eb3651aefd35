//! Change data capture: Debezium's envelopes and tombstones.

use serde_json::{Value, json};

use crate::support::keyed::{KEYED, column};
use crate::support::*;

const ENVELOPE: &str = r#"{"type": "record", "name": "Envelope", "fields": [
    {"name": "before", "type": ["null", {"type": "record", "name": "Value", "fields": [
        {"name": "id", "type": "int"},
        {"name": "country", "type": ["null", "string"]},
        {"name": "at", "type": "long"}]}]},
    {"name": "after", "type": ["null", "Value"]},
    {"name": "op", "type": "string"}]}"#;
const KEY: &str = r#"{"type": "record", "name": "Key", "fields": [{"name": "id", "type": "int"}]}"#;
const DEBEZIUM: &str = "input.unwrap = 'debezium'\ninput.truncates = 'ignore'\n";
const HEARTBEAT: &str =
    r#"{"type": "record", "name": "Heartbeat", "fields": [{"name": "ts_ms", "type": "long"}]}"#;

/// An insert, a whole delete, a delete with only its key, its tombstone, and events with no row.
fn stage_with_changes() -> Stage {
    let stage = Stage::on_mock();
    for (id, schema) in [(2, ENVELOPE), (3, KEY), (4, HEARTBEAT)] {
        stage.registry.register(id, schema);
    }
    let change = |op: &str, before: &Value, after: &Value| {
        Event::of(framed(
            2,
            ENVELOPE,
            json!({"op": op, "before": before, "after": after}),
        ))
    };
    let row = json!({"id": 7, "country": "IN", "at": MARCH_1});
    let none = Value::Null;
    stage.produce(
        "in",
        &[
            change("c", &none, &row),
            change("d", &row, &none),
            change("d", &json!({"id": 7, "country": null, "at": 0}), &none),
            Event::tombstone().keyed(framed(3, KEY, json!({"id": 7}))),
            change("t", &none, &none),
            Event::of(framed(4, HEARTBEAT, json!({"ts_ms": MARCH_1}))),
            order(1, "IN"),
        ],
    );
    stage
}

#[test]
fn keyed_rows_replace_the_envelope_and_its_tombstones() {
    let stage = stage_with_changes();
    stage.evolve(4, HEARTBEAT);
    stage.evolve(2, ENVELOPE);
    stage.enrich(&format!("{KEYED}{DEBEZIUM}"));
    let rows = stage.keyed_rows("out");
    assert_eq!(
        rows[1],
        json!({"lake_key": "7", "lake_path": "IN/2026/03/01", "lake_offset": 1,
            "_hoodie_is_deleted": true, "id": 7, "country": "IN", "at": MARCH_1})
    );
    assert_eq!(
        column(&rows, "_hoodie_is_deleted"),
        json!([false, true, true])
    );
    assert_eq!(stage.schemas_of("out").len(), 1);
    let input = stage.read("in");
    let letters = stage.read("dlq");
    assert_eq!(letters[0].reason(), "incomplete_delete");
    assert_eq!(letters[0].value, input[2].value);
}

#[test]
fn a_delete_lands_where_its_insert_did_or_is_kept() {
    let stage = stage_with_changes();
    stage.enrich(DEBEZIUM).expect(
        0,
        &[
            "2 delivered, 2 dead-lettered, 3 dropped",
            "1 incomplete delete went to the output",
        ],
    );
    let mut paths: Vec<_> = stage
        .read("out")
        .iter()
        .map(|r| r.path().to_owned())
        .collect();
    paths.sort();
    assert_eq!(
        paths,
        [
            "IN/2026/03/01",
            "IN/2026/03/01",
            "__HIVE_DEFAULT_PARTITION__/1970/01/01"
        ]
    );
    let letters = stage.read("dlq");
    assert_eq!(
        letters
            .iter()
            .map(|letter| letter.reason())
            .collect::<Vec<_>>(),
        ["incomplete_delete", "not_an_envelope"]
    );
    let message = letters[0].header("lakekey.error.message");
    assert!(
        message.contains("\"country\"") && message.contains("REPLICA IDENTITY FULL"),
        "{message}"
    );
}

#[test]
fn the_copy_of_an_incomplete_delete_is_counted_apart() {
    let stage = stage_with_changes();
    let lakekey = stage.start("run", DEBEZIUM);
    lakekey.await_metric("forwarded_incomplete_deletes_total", 1);
    lakekey.await_metric("records_total{outcome=\"dead_lettered\"}", 2);
    lakekey.await_delivered(2);
    lakekey.await_metric("records_consumed_total", 7);
}

#[test]
fn with_nowhere_to_keep_an_incomplete_delete_only_routing_by_key_goes_on() {
    let stage = stage_with_changes();
    let settings = &format!("{DEBEZIUM}dead_letter = 'unset'");
    stage
        .run("run", settings)
        .expect(1, &["offset 2", "incomplete_delete"]);
    assert_eq!(stage.read("out").len(), 2);
    let by_key = format!("{settings}\noutput.routing = 'record-key'");
    stage
        .run("run", &by_key)
        .expect(1, &["offset 6", "not_an_envelope"]);
    assert_eq!(stage.read("out").len(), 3);
}

#[test]
fn routed_by_key_a_bare_delete_and_its_tombstone_follow_the_row() {
    let stage = stage_with_changes();
    stage.produce("in", &[Event::tombstone().keyed("7")]);
    stage.enrich(&format!(
        "{DEBEZIUM}input.tombstones = 'forward'\noutput.routing = 'record-key'"
    ));
    let output = stage.read("out");
    assert_eq!(output.len(), 5);
    assert!(
        output
            .iter()
            .all(|record| record.partition == output[0].partition)
    );
    assert_eq!(output[2].header("lakekey.bad_timestamp"), "too_old");
    assert_eq!((&output[3].value, output[3].record_key()), (&None, "7"));
    assert_eq!((&output[4].value, output[4].headers.len()), (&None, 0));
}

#[test]
fn an_envelope_read_as_a_flat_record_gets_a_hint() {
    let stage = stage_with_changes();
    stage
        .run("run", "dead_letter = 'unset'")
        .expect(1, &["offset 0", "unwrap = \"debezium\""]);
}
