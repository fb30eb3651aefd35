//! How `run` and `check` treat records that the writer would fail on, or would key differently.

use serde_json::json;

use crate::support::*;

const BY_TIME: &str = "[hudi.options]\n'hoodie.datasource.write.partitionpath.field' = 'x:SIMPLE'";
const MILLIS: &str = r#"{"type": "long", "logicalType": "timestamp-millis"}"#;

/// An input whose orders have a further column `x`, one for each value.
fn stage_with(kind: &str, values: &[i64]) -> Stage {
    let schema =
        |kind: &str| ORDER.replacen('[', &format!(r#"[{{"name": "x", "type": {kind}}},"#), 1);
    let stage = Stage::on_mock();
    stage.registry.register(2, &schema(kind));
    let subject = format!("{}-value", stage.name("in"));
    stage.registry.set_latest(&subject, 2, &schema(kind));
    let event = |x| {
        let order = json!({"x": x, "note": "", "id": "7", "country": "IN", "at": MARCH_1});
        Event::of(framed(2, &schema("\"long\""), order))
    };
    stage.produce("in", &Vec::from_iter(values.iter().map(event)));
    stage
}

#[test]
fn infinity_in_an_ordinary_column_is_a_dead_letter() {
    let stage = stage_with(MILLIS, &[MARCH_1, 9_223_372_036_825_200_000, -MARCH_1 * 30]);
    stage.enrich("");
    assert_eq!(stage.read("out").len(), 2);
    let letters = stage.read("dlq");
    assert_eq!(
        Vec::from_iter(letters.iter().map(|letter| letter.reason())),
        ["bad_value"]
    );
}

#[test]
fn a_run_stops_to_ask_for_the_writer_before_it_sends_anything() {
    let stage = stage_with(MILLIS, &[MARCH_1]);
    stage
        .run("check", BY_TIME)
        .expect(1, &["[hudi]", "1772357400120000"]);
    let ended = stage.run("run --until-end", BY_TIME);
    ended.expect(2, &["[hudi] writer", "1772357400120000"]);
    assert!(stage.read("out").is_empty() && stage.read("dlq").is_empty());

    stage.enrich(&format!("hudi.writer = 'avro'\n{BY_TIME}"));
    assert_eq!(stage.read("out")[0].path(), MARCH_1.to_string());
}

#[test]
fn check_refuses_a_schema_that_can_never_be_written() {
    let stage = stage_with(r#"["long", "string"]"#, &[]);
    stage.run("check", "").expect(1, &["\"x\" holds a union"]);
    stage
        .run("check", "output.unstorable = 'forward'")
        .expect(0, &[]);
}
