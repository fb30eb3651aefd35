//! Delivered records stay in the output topic for its whole retention period.

use crate::support::*;

const DAY_MS: i64 = 24 * 3600 * 1000;

fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_record_gets_the_whole_retention_and_is_never_refused_for_its_time() {
    let stage = Stage::on_broker();
    let lax = [
        ("retention.ms", "-1"),
        ("message.timestamp.after.max.ms", "9000000000"),
    ];
    stage.create("in", 1, &lax);
    stage.create("out", 1, &[("message.timestamp.before.max.ms", "3600000")]);
    stage.create("dlq", 1, &[]);
    let started = now_ms();
    let stamped = |number, days: i64| Event {
        timestamp: Some(started + days * DAY_MS),
        ..order(number, "IN")
    };
    stage.produce("in", &[stamped(0, -30), stamped(2, 2)]);
    stage.enrich("");
    stage.produce("in", &[stamped(4, 2)]);
    stage.enrich("output.timestamp = 'input'");
    stage.assert_output_is([0, 2, 4]);
    let is_fresh = |record: &topics::Stored| (started..=now_ms()).contains(&record.timestamp);
    assert!(stage.read("out").iter().all(is_fresh));
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_topic_that_would_discard_records_by_compaction_is_refused() {
    let stage = Stage::on_broker().with_topics();
    stage.create("by.IN", 1, &[("cleanup.policy", "compact,delete")]);
    stage.produce("in", &[order(0, "IN")]);
    for setting in [
        "output.topic = '@by.IN'",
        "dead_letter.topic = '@by.IN'",
        "output.topic = '@by.{partition_path.1}'",
    ] {
        for command in ["check", "run --until-end"] {
            stage
                .run(command, setting)
                .expect(1, &["by.IN is compacted"]);
        }
    }
    assert_eq!(stage.read("by.IN"), []);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn waiting_letters_are_counted_until_they_are_replayed() {
    let stage = Stage::on_broker();
    stage.create("in", 2, &[]);
    stage.create("out", 1, &[]);
    stage.create("dlq", 1, &[("retention.ms", &DAY_MS.to_string())]);
    let old = |id: &str| order_with(serde_json::json!({"id": id, "at": 473_385_600_000_i64}));
    stage.produce("in", &[old("a"), old("b")]);
    stage.enrich("");
    let lakekey = stage.start("run", "");
    let waiting = "waiting_dead_letters{reason=\"too_old\"}";
    lakekey.await_metric(waiting, 2);
    stage.produce("in", &[old("c")]);
    lakekey.await_metric(waiting, 3);
    let expiry = "dead_letter_expiry_timestamp_seconds";
    lakekey.await_metric(
        expiry,
        ((stage.read("dlq")[0].timestamp + DAY_MS) / 1000) as u32,
    );
    stage
        .run("dlq replay", "timestamps.earliest = '1980-01-01'")
        .expect(0, &["3 delivered"]);
    lakekey.await_metric(waiting, 0);
    lakekey.await_metric(expiry, 0);
}
