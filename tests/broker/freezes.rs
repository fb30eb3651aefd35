//! A frozen instance that resumes after its partitions were assigned to another.

use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn it_writes_nothing_that_it_held_or_had_fetched() {
    let stage = Stage::on_broker().with_topics();
    let rows = |note: &str| -> Vec<_> {
        let row = |number: i32| order_with(json!({"id": number.to_string(), "note": note}));
        (0..200).map(row).collect()
    };
    // The linger holds records in the producer's queue, and the queue limit holds the rest in the
    // worker.
    let slow = "output.kafka = { 'linger.ms' = 2500, 'queue.buffering.max.messages' = 50 }";
    let frozen = stage.start("run", slow);
    frozen.await_readiness(200, "ok");
    stage.produce("in", &rows("inserted"));
    wait_until("records are queued", || {
        frozen.metric("in_flight_records") > Some(0.0)
    });
    frozen.signal("STOP");

    stage.produce("in", &rows("deleted"));
    stage.enrich("");
    let before = stage.read("out");
    frozen.signal("CONT");
    frozen.await_metric("rebalances_total{event=\"assigned\"}", 2);
    frozen.stop().expect(0, &[]);
    assert_eq!(stage.read("out").len(), before.len());
}
