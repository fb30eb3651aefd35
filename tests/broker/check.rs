use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn a_sound_setup_ends_with_a_worked_example_and_nothing_written() {
    let stage = Stage::on_broker().with_topics();
    stage
        .registry
        .set_latest(&stage.name("in-value"), ORDER_ID, ORDER);
    let phrases = [
        "record key      id-1",
        "country-1/2026/03/01",
        " of 12",
        "the settings are unproved",
        "All checks passed",
    ];
    stage.run("check", "").expect(0, &phrases);
    assert_eq!(stage.partitions("contracts"), 0);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn every_failure_is_listed_with_its_remedy() {
    let stage = Stage::on_broker();
    stage.create("in", 1, &[]);
    stage.create("dlq", 1, &[("max.message.bytes", "1000")]);
    stage.create("contracts", 1, &[]);
    stage
        .registry
        .set_latest(&stage.name("in-value"), ORDER_ID, ORDER);
    let misspelt = "hudi.options.'hoodie.datasource.write.partitionpath.field' = 'contry:SIMPLE'";
    stage.run("check", misspelt).expect(
        1,
        &[
            &format!("a run creates {}", stage.name("out")),
            "raise its max.message.bytes",
            "set its cleanup.policy=compact",
            "did you mean \"country\"?",
        ],
    );
    stage.registry.fail_with(Some(401));
    stage
        .run("check", "")
        .expect(1, &["401", "under [registry]"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_incomplete_file_is_still_checked_as_far_as_it_goes() {
    let stage = Stage::on_broker().with_topics();
    stage
        .run("check", "input.group = 'unset'\nregistry = 'unset'")
        .expect(2, &["`group`", "`url`", "12 partitions", "none yet"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn the_topics_and_the_level_of_a_template_are_checked() {
    let stage = Stage::on_broker().with_topics();
    stage.create("by.IN", 1, &[("cleanup.policy", "compact")]);
    stage
        .registry
        .set_latest(&stage.name("in-value"), ORDER_ID, ORDER);
    stage
        .run("check", "output.topic = '@by.{partition_path.5}'")
        .expect(1, &["by.IN is compacted", "has no level 5"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn the_newest_records_decide_and_no_offset_moves() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &vec![Event::of("junk"); 2000]);
    stage
        .run("check", "")
        .expect(1, &["0 of the newest 500 records", "500 bad_framing"]);
    stage.produce("in", &orders(0..1000));
    stage.run("check", "").expect(
        0,
        &["500 of the newest 500 records", "  key 50", "/2026/03/01"],
    );
    assert_eq!(stage.committed(), [0, 0]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_fix_is_offered_only_if_it_works_on_the_sample() {
    const FIX: &str = "timestamp.scalar.time.unit=microseconds";
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &vec![order_with(json!({"at": MARCH_1 * 1000})); 5]);
    stage
        .run("check", "")
        .expect(1, &["5 wrong_unit", "5 of 5 would be", FIX]);
    stage.produce("in", &vec![order_with(json!({"at": null})); 20]);
    let ended = stage
        .run("check", "")
        .expect(1, &["0 of the newest 25 records"]);
    assert!(!ended.stdout.contains(FIX), "{}", ended.stdout);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_schema_that_would_stop_the_writer_is_named_before_any_record_comes() {
    let stage = Stage::on_broker().with_topics();
    let tags = r#"{"name": "tags", "type": {"type": "array", "items": ["null", "string"]}}"#;
    let schema = ORDER.replacen('[', &format!("[{tags},"), 1);
    stage
        .registry
        .set_latest(&stage.name("in-value"), 2, &schema);
    let phrases = ["\"tags\"", "write-old-list-structure", "unproved"];
    stage
        .run("check", "hudi.ordering = ['at']\nhudi.version = '0.15.0'")
        .expect(0, &phrases);
    let absent = stage.run("check", "hudi.ordering = ['updated_at']");
    absent.expect(1, &["ordering field \"updated_at\" is not in the schema"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_format_that_fits_only_a_stand_in_is_not_offered() {
    let stage = Stage::on_broker().with_topics();
    let at = |time| order_with(json!({"note": time}));
    let mut events = vec![at("soon"); 20];
    events.extend(vec![at("1970-01-01T00:00:00Z"); 5]);
    stage.produce("in", &events);
    let by_text = "[hudi.options]
        'hoodie.datasource.write.partitionpath.field' = 'note:TIMESTAMP'
        'hoodie.keygen.timebased.timestamp.type' = 'DATE_STRING'
        'hoodie.keygen.timebased.input.dateformat' = 'dd.MM.yyyy'";
    let ended = stage.run("check", by_text).expect(1, &["25 unparseable"]);
    assert!(!ended.stdout.contains("HH:mm"), "{}", ended.stdout);
}
