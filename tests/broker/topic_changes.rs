//! Topics and groups that an operator changes while lakekey runs.

use crate::GUARANTEES;
use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn an_input_that_is_created_anew_stops_the_run_with_the_remedy() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..10));
    let lakekey = stage.start("run", "");
    wait_until("all is committed", || stage.committed() == [5, 5]);
    stage.delete("in");
    stage.create("in", 2, &[]);
    stage.produce("in", &orders(100..130));
    lakekey
        .wait()
        .expect(1, &["deleted and created again", "--to-earliest"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_partition_that_was_empty_has_an_offset_to_show_a_later_loss() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.enrich(guarantee);
        stage.produce("in", &orders(0..20));
        stage.cut("in", 8);
        stage
            .run("run --until-end", guarantee)
            .expect(1, &["deleted offsets 0 to 7"]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_new_group_commits_the_end_of_a_partition_that_retention_emptied() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..20));
        stage.cut("in", 10);
        let lakekey = stage.start("run", guarantee);
        wait_until("both are committed", || stage.committed() == [10, 10]);
        lakekey.stop().expect(0, &[]);
        stage.assert_output_is((1..20).step_by(2));
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_offset_past_the_end_is_not_taken_for_finished() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..20));
        stage.set_offsets("group", "in", 500);
        stage.enrich(guarantee).expect(0, &["stands at offset 500"]);
        stage.assert_output_is(0..20);
        assert_eq!(stage.committed(), [10, 10]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_refused_join_is_an_outage_with_a_cause_and_a_stop_says_that_work_is_left() {
    let stage = Stage::on_broker().with_topics();
    let too_long =
        "input.kafka = { 'session.timeout.ms' = 2000000, 'max.poll.interval.ms' = 2000000 }";
    let lakekey = stage.start("run --until-end", too_long);
    lakekey.await_readiness(503, "Invalid session timeout");
    lakekey
        .stop()
        .expect(0, &["cannot join the group", "Stopped before the end"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_dead_letter_that_waits_for_its_topic_counts_once_towards_the_breaker() {
    let stage = Stage::on_broker().with_topics();
    let settings = "dead_letter.max_consecutive = 1
        output.kafka.'topic.metadata.propagation.max.ms' = 500";
    let lakekey = stage.start("run", settings);
    lakekey.await_readiness(200, "ok");
    stage.delete("dlq");
    lakekey.await_readiness(503, &format!("{} no longer exists", stage.name("dlq")));
    stage.produce("in", &[Event::of("junk")]);
    lakekey.await_log("trying again");
    stage.create("dlq", 1, &[]);
    wait_until("it is committed", || stage.committed() == [1, 0]);
    lakekey.stop().expect(0, &[]);
    assert_eq!(stage.read("dlq").len(), 1);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn deleting_a_quiet_topic_of_a_template_is_no_outage() {
    let stage = Stage::on_broker().with_topics();
    stage.create("by.IN", 1, &[]);
    stage.create("by.US", 1, &[]);
    stage.produce("in", &[order(0, "IN"), order(2, "US")]);
    let lakekey = stage.start("run", "output.topic = '@by.{partition_path.1}'");
    lakekey.await_delivered(2);
    stage.delete("by.IN");
    // Growing this topic proves that a metadata refresh has run since the other was deleted.
    stage.grow("by.US", 2);
    lakekey.await_metric("unused_output_partitions", 1);
    lakekey.await_readiness(200, "ok");
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_input_that_is_gone_for_good_does_not_hide_that_another_was_replaced() {
    let stage = Stage::on_broker().with_topics();
    stage.create("gone", 1, &[]);
    stage.produce("in", &orders(0..10));
    let lakekey = stage.start("run", "input.topics = ['@gone', '@in']");
    lakekey.await_delivered(10);
    stage.delete("gone");
    lakekey.await_readiness(503, &format!("{} no longer exists", stage.name("gone")));
    stage.delete("in");
    stage.create("in", 2, &[]);
    stage.produce("in", &orders(100..130));
    let replaced = format!("{} was deleted and created again", stage.name("in"));
    lakekey.wait().expect(1, &[&replaced]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_empty_log_below_the_groups_offset_is_read_from_its_start_when_it_fills() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.set_offsets("group", "in", 500);
        let lakekey = stage.start("run", guarantee);
        wait_until("the offsets are corrected", || stage.committed() == [0, 0]);
        lakekey.signal("STOP");
        stage.produce("in", &orders(0..2000));
        lakekey.signal("CONT");
        lakekey.await_delivered(2000);
        lakekey.stop().expect(0, &["stands at offset 500"]);
        stage.assert_output_is(0..2000);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_partition_that_the_input_gains_is_read() {
    let stage = Stage::on_broker().with_topics();
    let lakekey = stage.start("run", "");
    lakekey.await_readiness(200, "ok");
    stage.grow("in", 3);
    stage.produce("in", &[order(1, "IN").to(2)]);
    lakekey.await_delivered(1);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_record_for_a_deleted_topic_of_a_template_holds_up_no_other() {
    let cases = GUARANTEES.map(|guarantee| [(guarantee, "dead-letter"), (guarantee, "create")]);
    for (guarantee, missing_topic) in cases.concat() {
        let stage = Stage::on_broker().with_topics();
        stage.create("by.IN", 3, &[]);
        stage.create("by.US", 1, &[]);
        stage.produce("in", &[order(0, "IN"), order(1, "US")]);
        let settings = format!(
            "{guarantee}output.topic = '@by.{{partition_path.1}}'\noutput.missing_topic = '{missing_topic}'"
        );
        let lakekey = stage.start("run", &settings);
        lakekey.await_delivered(2);
        stage.delete("by.IN");
        stage.produce("in", &[order(2, "IN"), order(3, "US")]);
        wait_until("all is committed", || stage.committed() == [4, 0]);
        let gone = format!("{} is gone", stage.name("by.IN"));
        lakekey.stop().expect(0, &[&gone]);
        assert_eq!(stage.read("by.US").len(), 2);
        if missing_topic == "create" {
            assert_eq!(
                (stage.partitions("by.IN"), stage.read("by.IN").len()),
                (3, 1)
            );
        } else {
            let [letter] = &stage.read("dlq")[..] else {
                panic!("expected one")
            };
            assert_eq!(letter.reason(), "missing_topic");
        }
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_output_that_comes_back_smaller_is_named_and_written_once_it_has_grown() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..100));
    let lakekey = stage.start("run", "");
    lakekey.await_delivered(100);
    stage.delete("out");
    stage.create("out", 2, &[]);
    let shrunk = format!(
        "{} has 2 partitions, and routing is pinned to 12",
        stage.name("out")
    );
    lakekey.await_readiness(503, &shrunk);
    stage.produce("in", &orders(100..200));
    lakekey.await_log("trying again");
    stage.grow("out", 12);
    wait_until("all is committed", || stage.committed() == [100, 100]);
    lakekey.stop().expect(0, &[]);
    stage.assert_output_is(100..200);
}
