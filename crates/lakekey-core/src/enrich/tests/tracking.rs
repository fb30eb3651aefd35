//! Moves and completed deletes. The events are JSON, so that a test can show them whole.

use serde_json::{Value, json};

use super::rig::*;
use crate::enrich::*;
use crate::hudi::{KeyedFields, Writer};

const ROW: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "id", "type": "long"},
    {"name": "country", "type": ["null", "string"]},
    {"name": "at", "type": ["null", "long"]},
    {"name": "updated", "type": ["null", "long"]},
    {"name": "note", "type": "string"},
    {"name": "_hoodie_is_deleted", "type": ["null", "boolean"]}]}"#;
const KEY: &[u8] = br#"{"id": 7}"#;
const DE: &str = "DE/2026/03/01";
const FR: &str = "FR/2026/03/01";
const BY_UPDATED: [(&str, &str); 1] = [("hoodie.datasource.write.precombine.field", "updated")];
const GLOBAL: (&str, &str) = ("hoodie.index.type", "GLOBAL_SIMPLE");

fn envelopes() -> EnrichSettings {
    EnrichSettings {
        unwrap: Unwrap::Debezium,
        ..json_input(Some(ROW))
    }
}

fn keyed(settings: EnrichSettings) -> EnrichSettings {
    EnrichSettings {
        keyed: Some(KeyedFields::default()),
        ..settings
    }
}

fn tracked(options: &[(&str, &str)], settings: EnrichSettings) -> Rig {
    let mut rig = Rig::new(&hudi(Writer::Spark, options), settings);
    rig.states = Some(States::default());
    rig
}

fn row(country: &str, updated: i64) -> Value {
    json!({"id": 7, "country": country, "at": MARCH_1, "updated": MARCH_1 + updated, "note": "n"})
}

fn change(op: &str, before: Value, after: Value) -> Value {
    json!({"before": before, "after": after, "source": {"lsn": 5, "own": "kept"}, "op": op})
}

fn update(country: &str, updated: i64) -> Value {
    change("u", Value::Null, row(country, updated))
}

fn key_only_delete() -> Value {
    change("d", json!({"id": 7, "note": ""}), Value::Null)
}

/// The path and the value of each output record.
fn send(rig: &mut Rig, value: &Value) -> Result<Vec<(String, Value)>, String> {
    let text = (!value.is_null()).then(|| value.to_string());
    let sent = rig.send_all(Some(KEY), text.as_deref().map(str::as_bytes))?;
    let parsed = |sent: &Sent| serde_json::from_str(sent.text()).unwrap();
    Ok(Vec::from_iter(
        sent.iter().map(|s| (s.keys()[1].into(), parsed(s))),
    ))
}

/// What the writer is told: `+` and the path of each row, and `-` and that of each delete.
#[track_caller]
fn told(rig: &mut Rig, value: Value) -> String {
    let describe = |(path, value): (String, Value)| {
        let is_delete = value["op"] == "d" || value["_hoodie_is_deleted"] == true;
        format!("{}{}", if is_delete { '-' } else { '+' }, &path[..2])
    };
    Vec::from_iter(send(rig, &value).unwrap().into_iter().map(describe)).join(" ")
}

#[test]
fn a_row_is_deleted_from_each_path_that_it_leaves() {
    for settings in [envelopes(), keyed(envelopes())] {
        let rig = &mut tracked(&[], settings);
        assert_eq!(told(rig, update("DE", 1)), "+DE");
        assert_eq!(told(rig, update("DE", 2)), "+DE");
        assert_eq!(told(rig, update("FR", 3)), "-DE +FR");
        assert_eq!(told(rig, update("DE", 4)), "-FR +DE");
        assert_eq!(told(rig, key_only_delete()), "-DE");
        assert_eq!(told(rig, Value::Null), "");
        assert_eq!(told(rig, change("c", Value::Null, row("FR", 5))), "+FR");
    }
}

#[test]
fn a_whole_before_needs_no_state() {
    let rig = &mut Rig::new(&hudi(Writer::Spark, &[]), envelopes());
    assert_eq!(
        told(rig, change("u", row("DE", 1), row("FR", 2))),
        "-DE +FR"
    );
    assert_eq!(told(rig, change("u", row("FR", 2), row("FR", 3))), "+FR");
    assert_eq!(
        told(rig, change("u", json!({"id": 7, "note": ""}), row("IN", 4))),
        "+IN"
    );
}

#[test]
fn a_global_index_is_never_told_of_a_move() {
    let rig = &mut tracked(&[GLOBAL, BY_UPDATED[0]], keyed(envelopes()));
    assert_eq!(told(rig, update("DE", 1)), "+DE");
    assert_eq!(told(rig, change("u", row("DE", 1), row("FR", 2))), "+FR");
    let sent = send(rig, &key_only_delete()).unwrap();
    assert_eq!(sent.len(), 1);
    assert_eq!(sent[0].1["updated"], MARCH_1 + 2);
}

#[test]
fn a_completed_envelope_gains_its_rows_values_and_keeps_the_rest() {
    let rig = &mut tracked(&BY_UPDATED, envelopes());
    told(rig, update("DE", 9));
    let before = json!({"id": 7, "country": "DE", "at": MARCH_1, "updated": MARCH_1 + 9,
        "note": "", "_hoodie_is_deleted": null});
    let expected = (DE.to_owned(), change("d", before, Value::Null));
    assert_eq!(send(rig, &key_only_delete()).unwrap(), [expected]);
}

#[test]
fn a_tombstone_becomes_a_delete_that_has_every_required_member() {
    let settings = EnrichSettings {
        tracking: Tracking::On,
        ..json_input(Some(ROW))
    };
    let rig = &mut tracked(&BY_UPDATED, settings);
    told(rig, row("FR", 3));
    let delete = json!({"id": 7, "country": "FR", "at": MARCH_1, "updated": MARCH_1 + 3,
        "note": "", "_hoodie_is_deleted": true});
    assert_eq!(send(rig, &Value::Null).unwrap(), [(FR.to_owned(), delete)]);
}

#[test]
fn a_made_delete_keeps_connects_wrapper() {
    let field = |name: &str, kind: &str| json!({"field": name, "type": kind, "optional": true});
    let schema = json!({"type": "struct", "fields": [field("id", "int64"),
        field("country", "string"), field("at", "int64"), field("_hoodie_is_deleted", "boolean")]});
    let wrapped = |country: &str, is_deleted: bool| {
        json!({"schema": schema, "payload":
            {"id": 7, "country": country, "at": MARCH_1, "_hoodie_is_deleted": is_deleted}})
    };
    let settings = EnrichSettings {
        tracking: Tracking::On,
        ..json_input(None)
    };
    let rig = &mut tracked(&[], settings);
    send(rig, &wrapped("DE", false)).unwrap();
    let moved = send(rig, &wrapped("FR", false)).unwrap();
    assert_eq!(moved[0], (DE.to_owned(), wrapped("DE", true)));
    let deleted = send(rig, &Value::Null).unwrap();
    assert_eq!(deleted, [(FR.to_owned(), wrapped("FR", true))]);
}

#[test]
fn a_late_event_does_not_move_the_row_back() {
    let rig = &mut tracked(&BY_UPDATED, envelopes());
    assert_eq!(told(rig, update("FR", 5)), "+FR");
    assert_eq!(told(rig, update("DE", 4)), "");
    assert_eq!(told(rig, update("IN", 6)), "-FR +IN");
}

#[test]
fn the_delete_of_an_unknown_key_is_held_back() {
    let why = send(&mut tracked(&[], envelopes()), &key_only_delete()).unwrap_err();
    assert!(why.starts_with("incomplete_delete"), "{why}");
}

#[test]
fn a_move_that_would_lose_a_large_value_is_held_back() {
    let rig = &mut tracked(&[], keyed(envelopes()));
    told(rig, update("DE", 1));
    let mut moved = update("FR", 2);
    moved["after"]["note"] = "__debezium_unavailable_value".into();
    let why = send(rig, &moved).unwrap_err();
    assert!(why.starts_with("unavailable_value"), "{why}");
    assert_eq!(told(rig, key_only_delete()), "-DE");
}

#[test]
fn no_state_is_kept_unless_the_kafka_key_is_the_record_key_and_the_table_needs_it() {
    let count = |options: &[(&str, &str)], key: &[u8]| {
        let mut rig = tracked(options, keyed(envelopes()));
        let value = update("DE", 1).to_string();
        rig.send_all(Some(key), Some(value.as_bytes())).unwrap();
        rig.states.unwrap().0.len()
    };
    assert_eq!(count(&[], KEY), 1);
    assert_eq!(count(&[], b"7"), 1);
    assert_eq!(count(&[], br#"{"id": 7, "tenant": 1}"#), 0);
    assert_eq!(count(&[GLOBAL], KEY), 0);
}
