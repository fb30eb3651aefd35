//! Input that waits behind a producer's open transaction.

use rdkafka::producer::{BaseProducer, Producer};
use serde_json::Value;

use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn it_is_lag_with_a_cause_and_a_bounded_run_does_not_claim_the_end() {
    let stage = Stage::on_broker().with_topics();
    let order_in_0 = |id: i32| order(id, "IN").to(0);
    stage.produce("in", &[order_in_0(0)]);
    let id = stage.name("producer");
    let settings = [
        ("transactional.id", &*id),
        ("transaction.timeout.ms", "300000"),
    ];
    let producer: BaseProducer = stage.client(&settings).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    producer.begin_transaction().unwrap();
    stage.send(&producer, "in", &[order_in_0(1)]);
    stage.produce("in", &[2, 3].map(order_in_0));

    let why = "open transaction holds up 3 records";
    stage.run("run --until-end", "").expect(1, &[why]);
    let status: Value = stage.run("status --json", "").stdout.parse().unwrap();
    assert_eq!(status[0]["behind_open_transactions"], 3);
    let lakekey = stage.start("run", "");
    lakekey.await_metric("records_behind_open_transactions", 3);
    lakekey.await_log(why);
    producer.commit_transaction(PATIENCE).unwrap();
    lakekey.await_metric("records_behind_open_transactions", 0);
    lakekey.await_delivered(3);
}
