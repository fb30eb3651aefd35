use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, Producer};

use crate::GUARANTEES;
use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn two_workers_deliver_everything_once_and_a_restart_adds_nothing() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..5000));
        stage
            .run("run --until-end --workers 2", guarantee)
            .expect(0, &["5,000 delivered"]);
        assert_eq!(stage.committed(), [2500, 2500]);
        stage.enrich(guarantee).expect(0, &["Read 0 records"]);
        stage.assert_output_is(0..5000);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_idle_partition_does_not_cut_short_the_transactions_of_a_backlog() {
    const RECORDS: u32 = 90_000;
    // A worker counts as caught up when its backlog is no larger than this.
    const SMALL_BACKLOG: u32 = 10_000;
    let stage = Stage::on_broker().with_topics();
    let old = |event: Event| Event {
        timestamp: Some(MARCH_1),
        ..event.to(0)
    };
    let backlog: Vec<_> = orders(0..RECORDS as i32).into_iter().map(old).collect();
    stage.produce("in", &backlog);
    let settings = "output = { guarantee = 'exactly-once', commit_interval = '5m', \
                    kafka.'transaction.timeout.ms' = 900000 }";
    let lakekey = stage.start("run", settings);
    // The metric counts a record only once it is committed.
    let delivered = || lakekey.metric(r#"records_total{outcome="delivered"}"#);
    wait_until("it commits", || delivered() > Some(0.0));
    let first = delivered().unwrap();
    assert!(first >= f64::from(RECORDS - SMALL_BACKLOG), "{first}");
    lakekey.await_delivered(RECORDS);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_empty_input_ends_at_once() {
    Stage::on_broker()
        .with_topics()
        .enrich("")
        .expect(0, &["Read 0 records"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_topic_that_cannot_be_created_is_named_with_the_command_that_creates_it() {
    let stage = Stage::on_broker();
    stage.create("in", 1, &[]);
    // Kafka takes no name that differs from another only in `.` and `_`.
    stage.create("out_a", 1, &[]);
    let command = format!("--create --topic {}", stage.name("out.a"));
    for arguments in ["check", "run"] {
        stage
            .run(arguments, "output.topic = '@out.a'")
            .expect(1, &[&command]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn aborted_and_open_input_is_not_forwarded_and_the_output_has_no_gaps() {
    let stage = Stage::on_broker().with_topics();
    let producer: BaseProducer = stage
        .client(&[("transactional.id", &stage.name("source"))])
        .create()
        .unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    let begin = |numbers: &[i32]| {
        producer.begin_transaction().unwrap();
        stage.send(
            &producer,
            "in",
            &numbers.iter().map(|n| order(n, "IN")).collect::<Vec<_>>(),
        );
    };
    begin(&[0, 2, 4]);
    producer.commit_transaction(PATIENCE).unwrap();
    begin(&[6, 8]);
    producer.abort_transaction(PATIENCE).unwrap();
    begin(&[10]);

    stage
        .run("run --until-end", "")
        .expect(1, &["open transaction"]);
    stage.assert_output_is([0, 2, 4]);
    assert_eq!(
        stage.committed(),
        [7, 0],
        "past both markers, and not into the open transaction"
    );

    let lakekey = stage.start("run", "");
    lakekey.await_readiness(200, "ok");
    producer.commit_transaction(PATIENCE).unwrap();
    wait_until("the last marker is committed", || {
        stage.committed() == [9, 0]
    });
    assert_eq!(
        stage
            .read("out")
            .iter()
            .map(|record| record.offset)
            .collect::<Vec<_>>(),
        [0, 1, 2, 3]
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn scaling_up_and_down_from_one_file_repeats_nothing() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        let lags = |lakekey: &Lakekey| lakekey.get("/metrics").1.matches("lag_records{").count();
        let first = stage.start("run", guarantee);
        wait_until("the first owns both partitions", || lags(&first) == 2);
        let second = stage.start("run", guarantee);
        let mut sent = 0;
        let mut feed = || {
            stage.produce("in", &orders(sent..sent + 500));
            sent += 500;
        };
        wait_until("each owns one partition", || {
            feed();
            lags(&first) == 1 && lags(&second) == 1
        });
        feed();
        first.stop().expect(0, &["partitions revoked"]);
        feed();
        wait_until("all is committed", || {
            stage.committed().iter().sum::<i64>() == i64::from(sent)
        });
        second.stop().expect(0, &[]);
        stage.assert_output_is(0..sent);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_frozen_instance_cannot_commit_what_its_successor_has_taken_over() {
    let stage = Stage::on_broker().with_topics();
    let frozen = stage.start("run", GUARANTEES[1]);
    frozen.await_readiness(200, "ok");
    stage.produce("in", &orders(0..20_000));
    wait_until("it is at work", || {
        frozen.metric("records_consumed_total") > Some(0.0)
    });
    frozen.signal("STOP");
    stage.enrich(GUARANTEES[1]);

    frozen.signal("CONT");
    frozen.await_metric("rebalances_total{event=\"lost\"}", 1);
    stage.produce("in", &orders(20_000..20_010));
    wait_until("it has rejoined", || stage.committed() == [10_005, 10_005]);
    frozen.stop().expect(0, &[]);
    stage.assert_output_is(0..20_010);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn offsets_deleted_before_they_were_read_are_never_skipped_in_silence() {
    for (deleted_to, survivors) in [(8, vec![16, 18]), (10, vec![])] {
        let stage = Stage::on_broker().with_topics();
        let even =
            |numbers: std::ops::Range<i32>| numbers.map(|n| order(2 * n, "IN")).collect::<Vec<_>>();
        stage.produce("in", &even(0..2));
        stage.enrich("");
        stage.produce("in", &even(2..10));
        stage.cut("in", deleted_to);

        let loss = format!("deleted offsets 2 to {}", deleted_to - 1);
        stage
            .run("run --until-end", "")
            .expect(1, &[&loss, "on_lost_offsets"]);
        assert_eq!(stage.committed(), [2, 0]);
        let lakekey = stage.start("run", "input.on_lost_offsets = 'continue'");
        wait_until("it has carried on", || stage.committed() == [10, 0]);
        lakekey.await_metric("lost_offsets_total", deleted_to as u32 - 2);
        lakekey.stop().expect(0, &[&loss]);
        stage.assert_output_is([vec![0, 2], survivors].concat());
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_successor_starts_where_a_slow_transaction_leaves_the_offsets() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..20));
        let predecessor: BaseProducer = stage
            .client(&[("transactional.id", &stage.name("slow"))])
            .create()
            .unwrap();
        let member: BaseConsumer = stage
            .client(&[("group.id", &stage.name("group"))])
            .create()
            .unwrap();
        let offsets = stage.all_partitions("in", Offset::Offset(8));
        predecessor.init_transactions(PATIENCE).unwrap();
        predecessor.begin_transaction().unwrap();
        predecessor
            .send_offsets_to_transaction(&offsets, &member.group_metadata().unwrap(), PATIENCE)
            .unwrap();

        let successor = stage.start("run --until-end", guarantee);
        successor.await_log("partitions assigned");
        // Start a second instance, because librdkafka gives up on pending offsets only in a
        // rebalance.
        let second = stage.start("run --until-end", guarantee);
        second.await_log("partitions assigned");
        std::thread::sleep(std::time::Duration::from_secs(3));
        predecessor.commit_transaction(PATIENCE).unwrap();
        for instance in [successor, second] {
            instance.wait().expect(0, &[]);
        }
        stage.assert_output_is(16..20);
    }
}
