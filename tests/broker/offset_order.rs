//! The offset field of keyed rows never decreases for a key.

use serde_json::json;

use crate::support::keyed::{KEYED, column};
use crate::support::*;

/// Returns version `number` of the single row that these tests update.
fn version(number: i32) -> Event {
    order_with(json!({"note": number.to_string()})).keyed("x")
}

fn versions(numbers: std::ops::Range<i32>) -> Vec<Event> {
    numbers.map(version).collect()
}

/// Checks that the offset field puts the versions in their order, with no ties.
#[track_caller]
fn assert_ordered(stage: &Stage, count: i32) {
    let rows = stage.keyed_rows("out");
    let expected: Vec<_> = (0..count).map(|number| number.to_string()).collect();
    assert_eq!(column(&rows, "note"), json!(expected));
    assert!(rows.is_sorted_by(|a, b| a["lake_offset"] != b["lake_offset"]));
}

fn stage_after_five_versions() -> Stage {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &versions(0..5));
    stage.enrich(KEYED);
    assert_eq!(
        column(&stage.keyed_rows("out"), "lake_offset"),
        json!([0, 1, 2, 3, 4])
    );
    stage
}

#[test]
#[ignore = "needs a Kafka broker"]
fn it_rises_each_time_the_input_is_created_again() {
    let stage = stage_after_five_versions();
    for numbers in [5..8, 8..9] {
        let stamped = |event| Event {
            timestamp: Some(jiff::Timestamp::now().as_millisecond() - 3_600_000),
            ..event
        };
        stage.replace(
            "in",
            2,
            &Vec::from_iter(versions(numbers).into_iter().map(stamped)),
        );
        stage.enrich(KEYED).expect(0, &["created again"]);
    }
    assert_ordered(&stage, 9);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn it_rises_when_the_input_gains_partitions_behind_a_backlog() {
    let stage = stage_after_five_versions();
    stage.produce("in", &versions(5..8));
    stage.grow("in", 3);
    stage.produce("in", &[version(8).to(1)]);
    stage.enrich(KEYED);
    stage.produce("in", &[version(9).to(1)]);
    stage.enrich(KEYED);
    assert_ordered(&stage, 10);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn it_rises_when_a_key_moves_to_an_old_partition_under_a_run() {
    let stage = stage_after_five_versions();
    let lakekey = stage.start("run", KEYED);
    stage.produce("in", &[version(5)]);
    lakekey.await_delivered(1);
    stage.grow("in", 3);
    stage.produce("in", &[version(6).to(1)]);
    lakekey.await_delivered(2);
    assert_ordered(&stage, 7);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn it_rises_across_two_inputs_and_across_two_pipelines() {
    let one_pipeline = ["input.topics = ['@in', '@in2']"; 2];
    let two_pipelines = ["input = { topics = ['@in2'], group = '@second' }", ""];
    for [second, first] in [one_pipeline, two_pipelines] {
        let stage = stage_after_five_versions();
        stage.create("in2", 1, &[]);
        stage.produce("in2", &versions(5..7));
        stage.enrich(&format!("{KEYED}{second}"));
        stage.produce("in", &[version(7)]);
        stage.enrich(&format!("{KEYED}{first}"));
        assert_ordered(&stage, 8);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn it_rises_on_a_cluster_that_was_given_only_the_output() {
    let stage = stage_after_five_versions();
    stage.create("moved", 1, &[]);
    stage.produce("moved", &[version(5)]);
    let moved = "input = { topics = ['@moved'], group = '@new' }\ncontract.topic = '@fresh'";
    stage.enrich(&format!("{KEYED}{moved}"));
    assert_ordered(&stage, 6);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replayed_letter_has_the_value_of_its_place_in_the_log() {
    let stage = stage_after_five_versions();
    let old = order_with(json!({"id": "y", "note": "6", "at": 473_385_600_000_i64}));
    stage.replace("in", 2, &[version(5), old, version(7)]);
    stage.enrich(KEYED);
    stage
        .run("dlq replay", KEYED)
        .expect(0, &["1 still failing"]);
    let widened = format!("{KEYED}timestamps.earliest = '1980-01-01'");
    stage
        .run("dlq replay", &widened)
        .expect(0, &["1 delivered"]);
    assert_ordered(&stage, 8);
}
