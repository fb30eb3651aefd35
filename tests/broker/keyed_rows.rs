//! Keyed rows together with the stored contract, a replay and `check`.

use serde_json::json;

use crate::GUARANTEES;
use crate::support::keyed::*;
use crate::support::*;

/// A time in 1985, which is rejected as too old until the limit is widened.
const OLD: i64 = 473_385_600_000;
const GLOBAL: &str = "hudi.options.'hoodie.index.type' = 'GLOBAL_SIMPLE'\n";

fn old_order(id: &str) -> Event {
    order_with(json!({"id": id, "at": OLD}))
}

#[test]
#[ignore = "needs a Kafka broker"]
fn the_form_of_the_value_is_part_of_the_contract() {
    let stage = Stage::on_broker().with_topics();
    stage.evolve(ORDER_ID, ORDER);
    stage.produce("in", &orders(0..4));
    stage.enrich(KEYED);
    for (changes, setting) in [
        (String::new(), "output.value"),
        (
            format!("{KEYED}output.key_field = 'k'"),
            "output.keyed_fields",
        ),
        (
            format!("{KEYED}input.reader_schema = 'latest'"),
            "input.reader_schema",
        ),
    ] {
        stage.run("run --until-end", &changes).expect(3, &[setting]);
    }
    stage
        .run("contract replace", "")
        .expect(3, &["values of two forms"]);
    stage.assert_output_is(0..4);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replayed_row_has_its_offset_in_the_input_and_undoes_nothing() {
    for (guarantee, is_input_gone) in GUARANTEES.into_iter().zip([false, true]) {
        let stage = Stage::on_broker().with_topics();
        let settings = format!("{guarantee}{KEYED}{GLOBAL}");
        let events = [
            order("a", "IN"),
            old_order("b"),
            old_order("c"),
            order("b", "IN"),
        ];
        stage.produce("in", &events);
        stage.enrich(&settings);
        if is_input_gone {
            stage.cut("in", 4);
        }
        let widened = format!("{settings}timestamps.earliest = '1980-01-01'");
        stage
            .run("dlq replay", &widened)
            .expect(0, &["1 delivered", "superseded: 1"]);
        let rows = stage.keyed_rows("out");
        assert_eq!(column(&rows, "id"), json!(["a", "c", "b"]));
        assert_eq!(column(&rows, "lake_offset"), json!([0, 2, 3]));
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn check_asks_the_registry_and_names_the_ordering() {
    let stage = Stage::on_broker().with_topics();
    stage.evolve(ORDER_ID, ORDER);
    stage.produce("in", &orders(0..10));
    stage
        .run("check", KEYED)
        .expect(0, &["the first run registers"]);
    assert!(stage.schemas_of("out").is_empty());
    stage.enrich(KEYED);
    stage
        .run("check", KEYED)
        .expect(0, &["takes the rows of schema 1", "All checks passed"]);

    stage
        .run("check", KEYED)
        .expect(0, &["by lake_offset, which follows the log"]);
    stage.registry.refuse_with(Some(409));
    stage
        .run("check", KEYED)
        .expect(1, &["the compatibility rule of"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn check_says_what_streamer_cannot_read() {
    let stage = Stage::on_broker().with_topics();
    stage.evolve(ORDER_ID, ORDER);
    let provider = |subject: &str| {
        format!(
            "hudi.options.'hoodie.deltastreamer.schemaprovider.registry.url' = \
             'http://registry/subjects/@{subject}/versions/latest'\n"
        )
    };
    let named = "hudi.writer = 'streamer'\n";
    let transactional = GUARANTEES[1];
    let check = |parts: &[&str]| stage.run("check", &parts.concat());
    check(&[named, &provider("in-value")]).expect(0, &["All checks passed"]);
    check(&[named, &provider("out-value")]).expect(1, &["which the registry lacks"]);
    check(&[named, transactional]).expect(2, &["cannot read exactly-once output"]);
    check(&[transactional, &provider("out-value")]).expect(
        0,
        &[
            "cannot read exactly-once output",
            "which the registry lacks",
        ],
    );
}
