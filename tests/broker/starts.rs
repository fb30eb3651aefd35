//! `[input] start` sets where a new group begins, and applies only once.

use crate::GUARANTEES;
use crate::support::*;

fn delivered(stage: &Stage) -> Vec<i32> {
    let records = stage.read("out").into_iter();
    let mut numbers: Vec<_> = records.map(|r| r.record_key().parse().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_checkpoint_is_where_the_first_run_begins_and_where_the_writer_can_go_back_to() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage
            .registry
            .set_latest(&stage.name("in-value"), ORDER_ID, ORDER);
        stage.produce("in", &orders(0..20));
        let start = format!("{guarantee}input.start = '@in,0:4,1:3'");
        stage
            .run("check", &start)
            .expect(0, &["the first run begins at", "in,0:4,1:3"]);
        stage
            .run("checkpoint", &start)
            .expect(1, &["has no offsets"]);
        stage.enrich(&start);
        stage.produce("in", &orders(20..24));
        stage.enrich(&start);
        stage.assert_output_is(7..24);
        stage.run("check", &start).expect(0, &["has been used"]);
        let printed = stage.run("checkpoint", &start).stdout;
        assert_eq!(printed, stage.name("in,0:12,1:12\n"));
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn latest_skips_nothing_after_a_restart_in_a_new_partition_or_once_the_offsets_expire() {
    let stage = Stage::on_broker().with_topics();
    let start = "input.start = 'latest'";
    stage.produce("in", &[order(1, "IN")]);
    stage.enrich(start);
    stage.grow("in", 3);
    stage.produce("in", &[order(2, "IN").to(1), order(3, "IN").to(2)]);
    stage.enrich(start);
    assert_eq!(delivered(&stage), [2, 3]);
    stage.expire_offsets("group");
    stage.produce("in", &[order(4, "IN")]);
    stage.enrich(start);
    assert_eq!(delivered(&stage), [2, 3, 4]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_start_that_is_added_to_a_running_group_never_applies() {
    let stage = Stage::on_broker().with_topics();
    let start = "input.start = 'latest'";
    stage.produce("in", &[order(1, "IN")]);
    stage.enrich("");
    stage.produce("in", &[order(2, "IN")]);
    stage.enrich(start).expect(0, &["start does not apply"]);
    stage.expire_offsets("group");
    stage.produce("in", &[order(3, "IN")]);
    stage.enrich(start);
    assert_eq!(delivered(&stage), [1, 2, 3]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_time_is_looked_up_in_each_partition_unless_it_may_have_left_the_log() {
    let stage = Stage::on_broker();
    stage.create("in", 2, &[("retention.ms", "-1")]);
    stage.create("out", 1, &[("retention.ms", "-1")]);
    stage.create("dlq", 1, &[]);
    let at = |number: i32, ms: i64| Event {
        timestamp: Some(MARCH_1 + ms),
        ..order(number, "IN")
    };
    stage.produce("in", &[at(1, -1), at(2, 0), at(3, 1), at(4, -1).to(1)]);
    let start = "input.start = '2026-03-01T05:30:00+05:30'\n";
    stage.enrich(start);
    assert_eq!(delivered(&stage), [2, 3]);

    stage.cut("in", 2);
    let other = format!("{start}input.group = '@other'\n");
    stage
        .run("run", &other)
        .expect(1, &["may have left the log"]);
    stage.enrich(&(other + "input.on_lost_offsets = 'continue'"));
    assert_eq!(delivered(&stage), [2, 3, 3]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn offsets_that_are_not_in_the_log_are_refused_and_use_nothing_up() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..20));
    stage.cut("in", 5);
    for (start, code, why) in [
        ("@in,0:4,1:0", 1, "has left the log"),
        ("@in,1:0", 1, "has left the log"),
        ("@in,0:5,1:11", 1, "past its end"),
        ("@in,0:5,2:0", 2, "partition 2, which does not exist"),
        ("@other,0:5", 2, "one checkpoint for each topic"),
        ("2999-01-01", 2, "in the future"),
        ("newest", 2, "expected earliest, latest"),
    ] {
        stage
            .run("run", &format!("input.start = '{start}'"))
            .expect(code, &[why]);
    }
    stage.enrich("input.start = '@in,0:9,1:9'");
    stage.assert_output_is(18..20);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn the_offsets_of_a_run_that_died_before_its_commit_still_hold() {
    let stage = Stage::on_broker().with_topics();
    stage.create("contracts", 1, &[("cleanup.policy", "compact")]);
    stage.produce("in", &orders(0..10));
    let group = stage.name("group");
    let hash = crc32fast::hash(b"latest");
    let subject = format!("start:{group}:{hash:08x}");
    let claim = serde_json::json!({
        "format": 1, "subject": subject, "group": group, "start": "latest",
        "pending": {stage.name("in"): {"0": 3, "1": 3}},
    });
    stage.produce(
        "contracts",
        &[Event::of(claim.to_string()).keyed(subject + "/1/0")],
    );
    stage.enrich("input.start = 'latest'");
    stage.assert_output_is(6..10);
    stage
        .run("contract show", "")
        .expect(0, &[&stage.name("out")]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_start_that_is_corrected_stops_the_run_and_then_applies() {
    for is_forgotten in [false, true] {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..20));
        stage.enrich("input.start = '@in,0:9,1:9'");
        if is_forgotten {
            stage.expire_offsets("group");
        }
        let corrected = "input.start = '@in,0:8,1:10'";
        for command in ["run --until-end", "check"] {
            stage
                .run(command, corrected)
                .expect(3, &["start has changed", "lakekey resume"]);
        }
        stage
            .run("resume", corrected)
            .expect(0, &["begins at", "in,0:8,1:10"]);
        stage.enrich(corrected);
        stage.enrich(corrected);
        stage.enrich("");
        assert_eq!(delivered(&stage), [16, 18, 18, 19]);
    }
}
