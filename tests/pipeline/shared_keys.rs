//! Input topics that have the same record keys, as those of two shards do.

use serde_json::Value;

use crate::support::keyed::KEYED;
use crate::support::*;

const SHARDS: &str = "input.topics = ['@in', '@in2']\n";

#[test]
fn check_and_audit_say_that_two_inputs_share_keys_whatever_orders_the_rows() {
    let stage = Stage::on_mock();
    stage.create("in2", 2, &[]);
    stage.evolve(ORDER_ID, ORDER);
    // The larger shard's newest keys are far from the other shard's keys.
    stage.produce("in", &orders(0..5000));
    stage.produce("in2", &orders(6000..6010));
    let shared = |settings: &str| {
        let report = stage.run("audit --json", settings).expect(0, &[]).stdout;
        report.parse::<Value>().unwrap()["keys_in_several_inputs"].clone()
    };
    assert!(!stage.run("check", SHARDS).stdout.contains("share keys"));
    let while_apart = shared(SHARDS);

    stage.produce("in2", &orders(7..8));
    let by_row = format!("{KEYED}hudi.ordering = ['at']");
    for settings in ["", KEYED, &by_row].map(|more| format!("{SHARDS}{more}")) {
        stage
            .run("check", &settings)
            .expect(0, &["the inputs share keys", "such as 7"]);
        stage
            .run("audit --strict", &settings)
            .expect(1, &["The inputs share keys", "keys_in_several_inputs"]);
    }
    assert_eq!([while_apart, shared(SHARDS)], [0, 1]);
}
