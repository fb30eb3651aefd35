//! State that must survive a restart: the input's identity, and which records are already written.

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};
use serde_json::json;

use crate::GUARANTEES;
use crate::support::*;

const REFUSAL: [&str; 2] = ["deleted and created again", "--to-earliest"];

fn stored_offsets(stage: &Stage) -> TopicPartitionList {
    let group: BaseConsumer = stage
        .client(&[("group.id", &stage.name("group"))])
        .create()
        .unwrap();
    let partitions = stage.all_partitions("in", Offset::Invalid);
    group.committed_offsets(partitions, PATIENCE).unwrap()
}

fn replace_input(stage: &Stage, numbers: std::ops::Range<i32>) {
    stage.delete("in");
    stage.create("in", 2, &[]);
    stage.produce("in", &orders(numbers));
}

#[test]
#[ignore = "needs a Kafka broker"]
fn offsets_of_an_earlier_topic_are_refused_at_each_start_until_the_group_is_reset() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..10));
        stage.enrich(guarantee);
        let old = stored_offsets(&stage);
        replace_input(&stage, 10..40);
        // Kafka deleted the offsets with the topic, but a running instance would commit them again.
        let group: BaseConsumer = stage
            .client(&[("group.id", &stage.name("group"))])
            .create()
            .unwrap();
        group.commit(&old, CommitMode::Sync).unwrap();
        for command in ["run", "run --until-end"] {
            stage.run(command, guarantee).expect(1, &REFUSAL);
        }
        stage.set_offsets("group", "in", 0);
        stage.enrich(guarantee);
        stage.assert_output_is(0..40);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_restart_after_the_input_was_replaced_under_a_run_skips_nothing_in_silence() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..1000));
    let lakekey = stage.start("run", "output.commit_interval = '100ms'");
    wait_until("all is committed", || stage.committed() == [500, 500]);
    // Freeze lakekey so that it never sees the topic missing or empty.
    lakekey.signal("STOP");
    replace_input(&stage, 1000..4000);
    lakekey.signal("CONT");
    lakekey.wait().expect(1, &REFUSAL);
    let restart = stage.run("run --until-end", "");
    if restart.code != Some(0) {
        restart.expect(1, &REFUSAL);
        stage.set_offsets("group", "in", 0);
        stage.enrich("");
    }
    let mut keys: Vec<i32> = stage
        .read("out")
        .iter()
        .map(|r| r.record_key().parse().unwrap())
        .collect();
    keys.sort_unstable();
    keys.dedup();
    assert_eq!(keys, (0..4000).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs a Kafka broker"]
fn offsets_without_metadata_are_taken_up_and_get_the_topics_id() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..21));
        stage.set_offsets("group", "in", 10);
        stage.enrich(guarantee);
        stage.assert_output_is([20]);
        for entry in stored_offsets(&stage).elements() {
            assert!(entry.metadata().contains("topic_id"), "{entry:?}");
        }
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn nothing_repeats_after_a_stop_in_the_midst_of_refusals() {
    let stage = Stage::on_broker();
    stage.create("in", 2, &[]);
    stage.create("out", 12, &[("max.message.bytes", "20000")]);
    stage.create("dlq", 1, &[]);
    let is_large = |number: &i32| number % 500 == 499;
    let mut events = orders(0..10_000);
    for number in (0..10_000).filter(is_large) {
        events[number as usize] = order_with(json!({"note": noise(40_000)})).to(number / 500 % 2);
    }
    stage.produce("in", &events);
    for _ in 0..2 {
        // Under this codec only the broker can tell what is too large.
        let lakekey = stage.start("run", "output.kafka.'compression.type' = 'snappy'");
        let refused = "rejected_records_total{reason=\"refused_by_broker\"}";
        wait_until("some are refused", || lakekey.metric(refused) >= Some(1.0));
        lakekey.stop().expect(0, &["everything committed"]);
    }
    assert!(
        stage.committed().iter().sum::<i64>() < 10_000,
        "it was not stopped midway"
    );
    stage.enrich("");
    stage.assert_output_is((0..10_000).filter(|number| !is_large(number)));
    assert_eq!(stage.read("dlq").len(), 20);
}
