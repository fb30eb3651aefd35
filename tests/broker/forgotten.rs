//! Committed offsets that have expired, or that point at records which retention has deleted.

use serde_json::json;

use crate::GUARANTEES;
use crate::support::*;

#[test]
#[ignore = "needs a Kafka broker"]
fn an_idle_group_goes_on_where_it_was() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        stage.produce("in", &orders(0..10));
        stage.enrich(guarantee);
        stage.expire_offsets("group");
        stage.produce("in", &orders(10..14));
        stage.enrich(guarantee).expect(0, &["4 delivered"]);
        stage.assert_output_is(0..14);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn forgotten_offsets_do_not_hide_a_loss_to_retention() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..4));
    stage.enrich("");
    stage.expire_offsets("group");
    stage.produce("in", &orders(4..10));
    stage.cut("in", 4);
    stage
        .run("run --until-end", "")
        .expect(1, &["deleted offsets 2 to 3", "lakekey resume"]);
    stage
        .run("resume", "")
        .expect(0, &["deleted 2 offsets", "not in the table"]);
    stage.enrich("");
    stage.assert_output_is([0, 1, 2, 3, 5, 7, 8, 9]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn after_a_crash_a_forgotten_group_waits_to_be_resumed() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..4));
    stage.enrich("");
    stage.produce("in", &orders(4..6));
    let lakekey = stage.start("run", "");
    wait_until("all is committed", || stage.committed() == [3, 3]);
    drop(lakekey);
    stage.expire_offsets("group");
    stage
        .run("run --until-end", "")
        .expect(1, &["have forgotten", "lakekey resume"]);
    stage
        .run("resume --dry-run", "")
        .expect(0, &["writes again", "Nothing was changed"]);
    stage
        .run("run --until-end", "")
        .expect(1, &["have forgotten"]);
    stage.run("resume", "").expect(0, &["The next run goes on"]);
    stage.enrich("").expect(0, &["Read 2 records"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_output_that_an_earlier_release_wrote_is_not_started_over() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..4));
    stage.enrich("contract.topic = '@scratch'");
    // Earlier releases stored only the contract in this topic, so copy only that record.
    stage.create("contracts", 1, &[("cleanup.policy", "compact")]);
    let is_contract = |record: &topics::Stored| !record.key.as_ref().unwrap().contains(&b':');
    let contract = stage.read("scratch").into_iter().find(is_contract).unwrap();
    stage.produce(
        "contracts",
        &[Event::of(contract.value.unwrap()).keyed(contract.key.unwrap())],
    );
    stage.expire_offsets("group");
    stage
        .run("run --until-end", "")
        .expect(1, &["would start over"]);
    stage.set_offsets("group", "in", 2);
    stage.enrich("");
    stage.assert_output_is(0..4);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_idle_replay_group_repeats_no_letter() {
    let stage = Stage::on_broker().with_topics();
    let old = |id: &str| order_with(json!({"id": id, "at": 473_385_600_000_i64}));
    let widened = "timestamps.earliest = '1980-01-01'";
    stage.produce("in", &[old("0")]);
    stage.enrich("");
    stage.run("dlq replay", widened).expect(0, &["1 delivered"]);
    stage.expire_offsets("group.dlq-replay");
    stage.produce("in", &[old("2")]);
    stage.enrich("");
    stage.run("dlq list", "").expect(0, &["dlq: 1\n"]);
    stage
        .run("dlq replay", widened)
        .expect(0, &["Read 1 dead letters"]);
    stage.assert_output_is([0, 2]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn the_expired_start_of_a_partition_that_was_added_meanwhile_is_a_loss() {
    let stage = Stage::on_broker().with_topics();
    stage.enrich("");
    stage.grow("in", 3);
    let added: Vec<_> = (0..6).map(|number| order(2 * number, "IN").to(2)).collect();
    stage.produce("in", &added);
    stage.cut_partition("in", 2, 5);
    stage
        .run("run --until-end", "")
        .expect(1, &["deleted offsets 0 to 4"]);
    stage.run("resume", "").expect(0, &["in,2:5"]);
    stage.enrich("");
    stage.assert_output_is([10]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn metadata_of_a_later_release_is_not_guessed_at() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..4));
    stage.set_offsets_with("group", "in", 1, r#"{"lakekey": 2, "offset": 1}"#);
    stage
        .run("run --until-end", "")
        .expect(1, &["format 2", "upgrade lakekey"]);
    assert_eq!(stage.read("out"), []);
}
