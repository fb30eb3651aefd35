//! A run that stops itself at a record, and `resume`.

use serde_json::{Value, json};

use crate::GUARANTEES;
use crate::support::keyed::{KEYED, column};
use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn the_breaker_stays_tripped_until_it_is_resumed() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce(
            "in",
            &[vec![Event::of("junk"); 2500], vec![order(0, "IN")]].concat(),
        );
        for _ in 0..2 {
            stage
                .run("run --until-end", guarantee)
                .expect(1, &["breaker tripped", "lakekey resume"]);
            assert_eq!(stage.read("dlq").len(), 1000);
        }
        stage
            .run("check", guarantee)
            .expect(1, &["breaker tripped"]);
        stage.run("resume", guarantee).expect(0, &["however many"]);
        stage
            .enrich(guarantee)
            .expect(0, &["1 delivered, 1,500 dead-lettered"]);
        stage.produce("in", &vec![Event::of("junk"); 1001]);
        stage
            .run("run --until-end", guarantee)
            .expect(1, &["breaker tripped"]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn the_breaker_lets_other_settings_try() {
    let stage = Stage::on_broker().with_topics();
    let old = order_with(json!({"at": 473_385_600_000_i64}));
    stage.produce("in", &vec![old; 5]);
    let strict = "dead_letter.max_consecutive = 2\n";
    for _ in 0..2 {
        stage
            .run("run --until-end", strict)
            .expect(1, &["offset 2", "breaker tripped"]);
    }
    let widened = format!("{strict}timestamps.earliest = '1980-01-01'");
    stage.enrich(&widened).expect(0, &["3 delivered"]);
    stage.enrich(strict);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_bad_record_with_nowhere_to_go_is_passed_only_on_request() {
    let stage = Stage::on_broker().with_topics();
    stage.produce(
        "in",
        &[Event::of("junk"), order(0, "IN"), Event::of("junk")],
    );
    let alone = "dead_letter = 'unset'";
    stage
        .run("run --until-end", alone)
        .expect(1, &["offset 0", "lakekey resume"]);
    stage
        .run("resume", alone)
        .expect(0, &["passes this one record"]);
    stage
        .run("run --until-end", alone)
        .expect(1, &["offset 2", "1 delivered", "1 dropped"]);
}

const DEBEZIUM: &str = "input.unwrap = 'debezium'\n";

/// An envelope whose row has the order's fields, and then `column`.
fn envelope(column: Value) -> String {
    let fields = json!([
        {"name": "id", "type": "string"}, {"name": "country", "type": "string"},
        {"name": "at", "type": "long"}, column]);
    let row = json!({"type": "record", "name": "Value", "fields": fields});
    let fields = json!([
        {"name": "before", "type": ["null", row]}, {"name": "after", "type": ["null", "Value"]},
        {"name": "op", "type": "string"}]);
    json!({"type": "record", "name": "Envelope", "fields": fields}).to_string()
}

fn seen_at(unit: &str) -> String {
    let kind = json!({"type": "long", "connect.name": format!("io.debezium.time.{unit}")});
    envelope(json!({"name": "seen", "type": kind}))
}

fn insert(id: u32, schema: &str, key: &str) -> Event {
    let row = json!({"id": key, "country": "IN", "at": MARCH_1, "seen": 1});
    Event::of(framed(
        id,
        schema,
        json!({"op": "c", "before": null, "after": row}),
    ))
}

#[test]
#[ignore = "needs a Kafka broker"]
fn each_truncate_stops_the_run_until_it_is_resumed() {
    let stage = Stage::on_broker().with_topics();
    let schema = &seen_at("Timestamp");
    stage.registry.register(2, schema);
    let truncate = Event::of(framed(
        2,
        schema,
        json!({"op": "t", "before": null, "after": null}),
    ));
    let events = [
        insert(2, schema, "0"),
        truncate.clone(),
        insert(2, schema, "2"),
        truncate,
    ];
    stage.produce("in", &events);
    for _ in 0..2 {
        stage
            .run("run --until-end", DEBEZIUM)
            .expect(1, &["offset 1", "truncated", "lakekey resume"]);
        stage.assert_output_is([0]);
    }
    stage
        .run("resume", DEBEZIUM)
        .expect(0, &["empty the table"]);
    stage
        .run("run --until-end", DEBEZIUM)
        .expect(1, &["offset 3"]);
    stage.enrich(&format!("{DEBEZIUM}input.truncates = 'ignore'"));
    stage.assert_output_is([0, 2]);
    stage.run("resume", DEBEZIUM).expect(0, &["Nothing keeps"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_column_that_changes_its_unit_between_two_runs_stops_the_second() {
    for is_killed in [false, true] {
        let stage = Stage::on_broker().with_topics();
        let settings = &format!("{DEBEZIUM}{KEYED}output.commit_interval = '50ms'");
        let [millis, micros] = &["Timestamp", "MicroTimestamp"].map(seen_at);
        stage.evolve(2, millis);
        stage.produce("in", &[insert(2, millis, "a")]);
        let lakekey = stage.start("run", settings);
        wait_until("it is committed", || stage.committed() == [1, 0]);
        if !is_killed {
            lakekey.stop().expect(0, &[]);
            // After this cut, the first schema survives only in the stored history.
            stage.cut("in", 1);
            stage
                .run("check", settings)
                .expect(0, &["skipped.operations=none"]);
            stage.evolve(3, micros);
            stage
                .run("check", settings)
                .expect(1, &["\"seen\" was io.debezium.time.Timestamp"]);
        } else {
            drop(lakekey);
            stage.evolve(3, micros);
        }
        stage.produce("in", &[insert(3, micros, "b")]);
        for _ in 0..2 {
            stage
                .run("run --until-end", settings)
                .expect(1, &["offset 1", "\"seen\""]);
        }
        assert_eq!(stage.read("out").len(), 1);
        stage.run("resume", settings).expect(0, &["new table"]);
        stage.enrich(settings);
        assert_eq!(
            column(&stage.keyed_rows("out"), "lake_key"),
            json!(["a", "b"])
        );
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_column_that_arrives_with_a_default_is_reported_and_goes_on() {
    let stage = Stage::on_broker().with_topics();
    let region = r#"{"name": "region", "type": "string", "default": "emea"}"#;
    let wider = keyed::order_schema_with(region);
    stage.evolve(2, &wider);
    stage.produce("in", &[order(0, "IN")]);
    stage.enrich("");
    let row = json!({"note": "", "id": "2", "country": "IN", "at": MARCH_1, "region": "emea"});
    stage.produce("in", &[Event::of(framed(2, &wider, row))]);
    for command in ["check", "run --until-end"] {
        stage
            .run(command, "")
            .expect(0, &["\"region\"", "incremental snapshot"]);
    }
    stage.assert_output_is([0, 2]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn offsets_of_an_earlier_topic_are_reset_by_resume() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..10));
    let metadata = r#"{"lakekey": 1, "offset": 3, "topic_id": "AAAAAAAAAAEAAAAAAAAAAg"}"#;
    stage.set_offsets_with("group", "in", 3, metadata);
    stage
        .run("run", "")
        .expect(1, &["created again", "lakekey resume"]);
    stage.run("resume", "").expect(0, &["from its start"]);
    stage.enrich("");
    stage.assert_output_is(0..10);
}
