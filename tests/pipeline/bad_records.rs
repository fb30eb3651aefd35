use serde_json::json;

use crate::support::*;

#[test]
fn each_kind_of_bad_record_becomes_a_whole_dead_letter() {
    let stage = Stage::on_mock();
    let good = order(1, "IN").value.unwrap();
    let cases = [
        ("missing_key", order_with(json!({"id": null}))),
        ("bad_framing", Event::of(r#"{"id":1}"#)),
        ("bad_framing", Event::of([0, 0, 0])),
        ("empty_value", Event::of("")),
        ("decode_error", Event::of(&good[..good.len() - 3])),
        ("unknown_schema", Event::of([0, 0, 0, 3, 231, 2])),
        ("null", order_with(json!({"at": null}))),
        ("wrong_unit", order_with(json!({"at": MARCH_1 * 1000}))),
        ("too_old", order_with(json!({"at": -MARCH_1}))),
        ("future", order_with(json!({"at": MARCH_1 * 3}))),
        (
            "unsafe_path",
            order_with(json!({"country": "../\u{1b}[2J\n"})),
        ),
        ("too_long", order_with(json!({"id": "x".repeat(40_000)}))),
        ("null_partition", order_with(json!({"country": ""}))),
        ("tombstone", Event::tombstone()),
    ];
    let events: Vec<_> = cases
        .iter()
        .map(|(_, event)| {
            Event {
                timestamp: Some(5),
                ..event.clone()
            }
            .keyed("k")
            .header("h", Some(b"v"))
        })
        .collect();
    stage.produce("in", &[events.clone(), orders(0..10)].concat());
    let ended =
        stage.enrich("input.tombstones = 'dead-letter'\noutput.null_partition = 'dead-letter'");

    assert!(
        !ended.stderr.contains('\u{1b}'),
        "a record's text reached the log unescaped"
    );
    stage.assert_output_is(0..10);
    let letters = stage.read("dlq");
    assert_eq!(letters.len(), cases.len());
    for (offset, letter) in letters.iter().enumerate() {
        assert_eq!(letter.reason(), cases[offset].0);
        assert_eq!(
            (&letter.key, &letter.value),
            (&events[offset].key, &events[offset].value)
        );
        assert_eq!(letter.header("h"), "v");
        assert_eq!(letter.header("lakekey.source.topic"), stage.name("in"));
        assert_eq!(letter.header("lakekey.source.partition"), "0");
        assert_eq!(letter.header("lakekey.source.offset"), offset.to_string());
        assert!(
            letter.timestamp > MARCH_1,
            "a dead letter must get its whole retention"
        );
    }
    assert!(
        letters[7]
            .header("lakekey.error.message")
            .to_lowercase()
            .contains("microseconds")
    );
}

#[test]
fn without_a_dead_letter_topic_the_run_stops_at_the_record() {
    let stage = Stage::on_mock();
    stage.produce(
        "in",
        &[
            order(0, "IN"),
            order(2, "US"),
            Event::of("junk"),
            order(4, "IN"),
        ],
    );
    let place = format!("topic {} partition 0 offset 2", stage.name("in"));
    stage
        .run("run", "dead_letter = 'unset'")
        .expect(1, &[&place, "[dead_letter]"]);
    assert_eq!(stage.committed(), [2, 0]);
    stage.assert_output_is([0, 2]);
}

#[test]
fn on_bad_forward_gives_hudis_path_and_a_flag() {
    let stage = Stage::on_mock();
    stage.produce(
        "in",
        &[order_with(json!({"at": MARCH_1 / 1000, "country": "a:b"}))],
    );
    stage.enrich("timestamps.on_bad = 'forward'\noutput.unsafe_paths = 'allow'");
    let record = stage.read("out").remove(0);
    assert_eq!(
        (record.path(), record.header("lakekey.bad_timestamp")),
        ("a:b/1970/01/21", "wrong_unit")
    );
}

#[test]
fn on_bad_fail_stops_only_for_a_timestamp() {
    let stage = Stage::on_mock();
    stage.produce("in", &[Event::of("junk"), order_with(json!({"at": null}))]);
    stage
        .run("run --until-end", "timestamps.on_bad = 'fail'")
        .expect(1, &["offset 1", "on_bad"]);
    assert_eq!(
        (stage.committed(), stage.read("dlq").len()),
        (vec![1, 0], 1)
    );
}

#[test]
fn the_circuit_breaker_stops_a_run_of_bad_records() {
    let stage = Stage::on_mock();
    stage.produce("in", &vec![Event::of("junk"); 50]);
    stage
        .run("run", "dead_letter.max_consecutive = 10")
        .expect(1, &["offset 10", "circuit breaker"]);
    assert_eq!(
        (stage.committed(), stage.read("dlq").len()),
        (vec![10, 0], 10)
    );
}

#[test]
fn one_unknown_schema_id_repeated_floods_neither_the_registry_nor_the_log() {
    let stage = Stage::on_mock();
    stage.produce(
        "in",
        &[vec![Event::of([0, 0, 0, 3, 231, 2]); 10_000], orders(0..2)].concat(),
    );
    let ended = stage
        .enrich("dead_letter.max_consecutive = 10000")
        .expect(0, &["2 delivered, 10,000 dead-lettered"]);
    assert!(stage.registry.requests() < 20 && ended.stderr.lines().count() < 30);
}
