//! A tombstone is dropped only if it follows a delete. Otherwise it counts as the delete.

use serde_json::json;

use crate::support::keyed::{KEYED, column};
use crate::support::*;

const KEY: &str =
    r#"{"type": "record", "name": "Key", "fields": [{"name": "id", "type": "string"}]}"#;
const FLATTENED: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "id", "type": "string"}, {"name": "country", "type": "string"},
    {"name": "at", "type": "long"}, {"name": "__deleted", "type": "string"}]}"#;
const GLOBAL: &str = "hudi.options.'hoodie.index.type' = 'GLOBAL_SIMPLE'\n";

/// The mock cannot create the state topic. tests/broker has the cases with tracking.
const UNTRACKED: &str = "tracking.enabled = false\n";
const MARKER: &str = "tracking.enabled = false\n\
                      hudi.options.'hoodie.payload.delete.field' = '__deleted'\n\
                      hudi.options.'hoodie.payload.delete.marker' = 'true'\n";

fn key(id: &str) -> Vec<u8> {
    framed(3, KEY, json!({"id": id}))
}

fn row(id: &str, is_deleted: bool) -> Event {
    let row =
        json!({"id": id, "country": "IN", "at": MARCH_1, "__deleted": is_deleted.to_string()});
    Event::of(framed(2, FLATTENED, row)).keyed(key(id))
}

fn tombstone(id: &str) -> Event {
    Event::tombstone().keyed(key(id))
}

fn stage_with(events: &[Event]) -> Stage {
    let stage = Stage::on_mock();
    stage.evolve(2, FLATTENED);
    stage.registry.register(3, KEY);
    stage.produce("in", events);
    stage
}

#[test]
fn alone_it_becomes_a_keyed_delete_even_before_any_row() {
    let events = [
        tombstone("first"),
        row("a", true),
        tombstone("b"),
        tombstone("a"),
        row("a", false),
        tombstone("a"),
    ];
    let stage = stage_with(&events);
    stage
        .enrich(&format!("{KEYED}{GLOBAL}"))
        .expect(0, &["5 delivered, 0 dead-lettered, 1 dropped"]);
    let rows = stage.keyed_rows("out");
    assert_eq!(
        column(&rows, "lake_key"),
        json!(["first", "a", "b", "a", "a"])
    );
    assert_eq!(column(&rows, "id"), column(&rows, "lake_key"));
    assert_eq!(
        column(&rows, "_hoodie_is_deleted"),
        json!([true, true, true, false, true])
    );
    assert_eq!(stage.schemas_of("out").len(), 1);
}

#[test]
fn its_delete_is_remembered_over_a_restart_and_no_other_is_taken_for_it() {
    let stage = stage_with(&[row("a", true), row("b", true).to(1)]);
    stage.enrich(MARKER);
    stage.produce("in", &[tombstone("a"), tombstone("c").to(1)]);
    stage
        .enrich(MARKER)
        .expect(0, &["1 dead-lettered, 1 dropped"]);
    let letters = stage.read("dlq");
    assert_eq!(
        (letters[0].reason(), &letters[0].key),
        ("tombstone", &Some(key("c")))
    );
}

#[test]
fn it_follows_its_row_where_the_output_goes_by_the_key() {
    let stage = stage_with(&[row("a", false), tombstone("a")]);
    stage.enrich(GLOBAL);
    let [row, tombstone] = &stage.read("out")[..] else {
        panic!("expected two records")
    };
    assert_eq!(
        (tombstone.partition, &tombstone.value),
        (row.partition, &None)
    );
}

#[test]
fn it_is_a_dead_letter_where_it_cannot_remove_its_row() {
    let by_time = format!("{KEYED}{GLOBAL}hudi.ordering = ['at']");
    let of_customer = order("a", "IN").keyed("customer");
    for (settings, events, reason) in [
        (KEYED.into(), vec![tombstone("a")], "incomplete_delete"),
        (by_time, vec![tombstone("a")], "incomplete_delete"),
        (
            format!("{KEYED}{GLOBAL}"),
            vec![of_customer, Event::tombstone().keyed("customer")],
            "tombstone",
        ),
        (GLOBAL.into(), vec![Event::tombstone()], "tombstone"),
    ] {
        let stage = stage_with(&events);
        let settings = format!("{UNTRACKED}{settings}");
        stage.enrich(&settings).expect(0, &["1 dead-lettered"]);
        assert_eq!(stage.read("dlq")[0].reason(), reason, "{settings}");
    }
}

#[test]
fn check_fails_where_the_writer_would_store_a_flattened_delete_as_a_row() {
    let stage = stage_with(&[row("a", true)]);
    stage
        .run("check", "")
        .expect(1, &["hoodie.payload.delete.field=__deleted"]);
    let others = [KEYED, "output.unstorable = 'forward'"].map(|cure| format!("{UNTRACKED}{cure}"));
    for cure in [MARKER, &others[0], &others[1]] {
        stage.run("check", cure).expect(0, &[]);
    }
}

#[test]
fn a_flattened_delete_that_the_writer_would_store_as_a_row_is_a_dead_letter() {
    let stage = stage_with(&[row("a", false), row("a", true)]);
    stage.enrich(UNTRACKED).expect(0, &["1 dead-lettered"]);
    assert_eq!(stage.read("out").len(), 1);
    assert_eq!(stage.read("dlq")[0].reason(), "bad_schema");
}

#[test]
fn a_letter_is_listed_by_its_record_key_or_else_by_its_decoded_kafka_key() {
    let old = order_with(json!({"id": "o-7", "at": 5})).keyed(key("other"));
    let stage = stage_with(&[old, Event::of("junk").keyed(key("k-8"))]);
    stage.enrich(UNTRACKED);
    stage
        .run("dlq list", "")
        .expect(0, &[" o-7 ", r#" {"id":"k-8"} "#]);
}
