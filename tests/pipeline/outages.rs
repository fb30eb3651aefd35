use std::time::Duration;

use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr};

use crate::support::*;

#[test]
fn a_registry_outage_longer_than_the_poll_interval_only_pauses_the_flow() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..200));
    stage.registry.fail_with(Some(503));
    let lakekey = stage.start("run", "input.kafka.'max.poll.interval.ms' = 6000");
    for status in [503, 429, 401] {
        stage.registry.fail_with(Some(status));
        lakekey.await_readiness(503, &status.to_string());
        std::thread::sleep(Duration::from_secs(2));
    }
    lakekey.await_metric(
        &format!(
            "consumer_lag_records{{partition=\"0\",topic=\"{}\"}}",
            stage.name("in")
        ),
        100,
    );
    assert_eq!(lakekey.metric("outage{cause=\"registry\"}"), Some(1.0));
    assert_eq!(lakekey.get("/healthz").0, 200);
    assert_eq!(stage.committed(), [0, 0]);

    stage.registry.fail_with(None);
    lakekey.await_delivered(200);
    lakekey.await_readiness(200, "ok");
    assert_eq!(
        lakekey.metric("rebalances_total{event=\"lost\"}"),
        Some(0.0)
    );
    stage.assert_output_is(0..200);
    assert_eq!(stage.read("dlq"), []);
}

#[test]
fn waits_for_brokers_that_are_down_at_start_or_later() {
    let stage = Stage::on_mock();
    let mock = stage.mock.as_ref().unwrap();
    stage.produce("in", &orders(0..100));
    mock.broker_down(1).unwrap();
    let lakekey = stage.start("run", "input.kafka.'session.timeout.ms' = 60000");
    for delivered in [100, 200] {
        lakekey.await_metric("outage{cause=\"broker\"}", 1);
        assert_eq!(
            (lakekey.get("/readyz").0, lakekey.get("/healthz").0),
            (503, 200)
        );
        mock.broker_up(1).unwrap();
        if delivered == 200 {
            stage.produce("in", &orders(100..200));
        }
        lakekey.await_delivered(delivered);
        lakekey.await_readiness(200, "ok");
        mock.broker_down(1).unwrap();
    }
    mock.broker_up(1).unwrap();
    stage.assert_output_is(0..200);
}

#[test]
fn a_refused_write_is_retried_in_order_and_never_committed_past() {
    let stage = Stage::on_mock();
    let mock = stage.mock.as_ref().unwrap();
    stage.produce("in", &orders(0..300));
    let refusal = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    mock.request_errors(RDKafkaApiKey::Produce, &[refusal; 1000]);
    let lakekey = stage.start("run", "");
    lakekey.await_metric("outage{cause=\"credentials\"}", 1);
    assert_eq!(stage.committed(), [0, 0]);

    mock.clear_request_errors(RDKafkaApiKey::Produce);
    lakekey.await_delivered(300);
    assert_eq!(lakekey.metric("records_consumed_total"), Some(300.0));
    stage.assert_output_is(0..300);
    assert_eq!(stage.read("dlq"), []);
}

#[test]
fn a_full_queue_keeps_the_order_and_each_header_once() {
    let stage = Stage::on_mock();
    let mut events = orders(0..1000);
    for event in events.iter_mut().step_by(2) {
        *event = event.clone().header("trace", event.value.as_deref());
    }
    stage.produce("in", &events);
    stage
        .mock
        .as_ref()
        .unwrap()
        .broker_round_trip_time(1, Duration::from_millis(5))
        .unwrap();
    stage.enrich("output.kafka.'queue.buffering.max.messages' = 10");
    stage.assert_output_is(0..1000);
    let mut traced = 0;
    for record in stage.read("out") {
        let (own, added) = record.headers.split_at(record.headers.len() - 2);
        let names = [&added[0].0, &added[1].0];
        assert_eq!(names, ["_hoodie_record_key", "_hoodie_partition_path"]);
        assert!(own.is_empty() || own == [("trace".into(), record.value)]);
        traced += own.len();
    }
    assert_eq!(traced, 500);
}

#[test]
fn a_stop_with_the_brokers_gone_ends_in_time_and_says_that_work_is_left() {
    let stage = Stage::on_mock();
    stage.produce("in", &orders(0..10));
    let lakekey = stage.start(
        "run",
        "output = { commit_interval = '1h', drain_timeout = '2s' }",
    );
    lakekey.await_delivered(10);
    stage.mock.as_ref().unwrap().broker_down(1).unwrap();
    lakekey.stop().expect(1, &["will be read again"]);
}

#[test]
fn a_stop_while_waiting_for_brokers_is_clean() {
    let stage = Stage::on_mock();
    stage.mock.as_ref().unwrap().broker_down(1).unwrap();
    let lakekey = stage.start("run", "");
    lakekey.await_log("is starting");
    lakekey.stop().expect(0, &[]);
}

#[test]
fn an_instance_that_is_denied_its_transactional_id_takes_no_partitions_from_the_others() {
    const EXACTLY_ONCE: &str = "output.guarantee = 'exactly-once'";
    let stage = Stage::on_mock();
    let allowed = stage.start("run", EXACTLY_ONCE);
    allowed.await_readiness(200, "ok");
    let denial = RDKafkaRespErr::RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
    let mock = stage.mock.as_ref().unwrap();
    mock.request_errors(RDKafkaApiKey::InitProducerId, &[denial; 1000]);
    let denied = stage.start("run", EXACTLY_ONCE);
    denied.await_metric("outage{cause=\"credentials\"}", 1);
    stage.produce("in", &orders(0..20));
    allowed.await_delivered(20);
    assert_eq!(
        allowed.metric("rebalances_total{event=\"revoked\"}"),
        Some(0.0)
    );
    assert!(
        !denied
            .stop()
            .expect(0, &[])
            .stderr
            .contains("partitions assigned")
    );
}
