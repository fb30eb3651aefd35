use serde_json::Value;

use crate::support::*;

const BY_MONTH: &str = "hudi.options.'hoodie.keygen.timebased.output.dateformat' = 'yyyy/MM'\n";

#[test]
#[ignore = "needs a Kafka broker"]
fn a_change_of_meaning_is_refused_from_any_group_and_a_change_of_spelling_is_not() {
    let stage = Stage::on_broker().with_topics();
    stage.enrich("").expect(0, &["created the contract topic"]);
    stage.produce("in", &orders(0..4));

    let drifted = format!("{BY_MONTH}input.group = '@other'\noutput.spread = 2");
    let phrases = [
        "Config conflict",
        "stored value",
        "yyyy/MM/dd",
        "output.spread",
    ];
    stage.run("run", &drifted).expect(3, &phrases);
    stage.run("check", &drifted).expect(3, &phrases);
    assert_eq!(stage.read("out"), []);

    stage.enrich(
        "output = { routing = 'partition-path', spread = 1 }
         [hudi]
         version = '0.15.0'
         [hudi.options]
         'hoodie.datasource.write.keygenerator.type' = 'unset'
         'hoodie.datasource.write.keygenerator.class' = 'org.apache.hudi.keygen.CustomKeyGenerator'
         'hoodie.keygen.timebased.output.dateformat' = 'unset'
         'hoodie.deltastreamer.keygen.timebased.output.dateformat' = 'yyyy/MM/dd'
         'hoodie.datasource.write.hive_style_partitioning' = false
         'hoodie.cleaner.commits.retained' = 5",
    );
    stage.assert_output_is(0..4);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn two_instances_racing_with_different_settings_end_with_one_winner() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..4));
    let rivals = ["", BY_MONTH].map(|changes| stage.start("run --until-end", changes));
    let mut codes = rivals.map(|rival| rival.wait().code);
    codes.sort();
    assert_eq!(codes, [Some(0), Some(3)]);
    stage.assert_output_is(0..4);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn added_partitions_stay_unused_until_the_contract_is_replaced() {
    let stage = Stage::on_broker().with_topics();
    let by_date = "hudi.options.'hoodie.datasource.write.partitionpath.field' = 'at:TIMESTAMP'";
    let lakekey = stage.start("run", by_date);
    lakekey.await_readiness(200, "ok");
    stage.grow("out", 16);
    lakekey.await_metric("unused_output_partitions", 4);
    lakekey.stop().expect(0, &["stays pinned to 12"]);
    stage.produce("in", &[order(0, "IN")]);
    stage.enrich(by_date).expect(0, &["stays pinned to 12"]);

    stage
        .run("contract replace", by_date)
        .expect(3, &["partitions", "Records move", "--yes"]);
    stage
        .run("contract show", by_date)
        .expect(0, &["\"partitions\": 12"]);
    stage
        .run("contract replace --yes", by_date)
        .expect(0, &["is stored"]);
    stage.produce("in", &[order(2, "IN")]);
    stage.enrich(by_date);
    let output = stage.read("out");
    let placed: Vec<_> = output
        .iter()
        .map(|record| (record.record_key(), record.partition))
        .collect();
    assert_eq!(placed, [("2", 6), ("0", 10)]);
    stage
        .run("contract replace", "")
        .expect(3, &["Updates and deletes will miss"]);
}

/// A stage whose contract topic holds the stored fixture, changed by `edit`.
fn stage_with_fixture(edit: impl FnOnce(&mut Value)) -> Stage {
    let stage = Stage::on_broker().with_topics();
    let mut contract: Value =
        serde_json::from_str(include_str!("../fixtures/contract-1.json")).unwrap();
    contract["topic"] = stage.name("out").into();
    edit(&mut contract);
    stage.create("contracts", 1, &[("cleanup.policy", "compact")]);
    let key = format!("{}/1/5f0c2a9be41d7733", stage.name("out"));
    stage.produce("contracts", &[Event::of(contract.to_string()).keyed(key)]);
    stage
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_contract_of_the_first_format_still_binds() {
    let stage = stage_with_fixture(|_| {});
    stage.enrich("");
    stage.run("run", BY_MONTH).expect(3, &["Config conflict"]);
    let is_contract = |record: &&topics::Stored| !record.key.as_ref().unwrap().contains(&b':');
    assert_eq!(
        stage.read("contracts").iter().filter(is_contract).count(),
        1
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_newer_format_and_a_shrunken_topic_are_refused() {
    let newer = stage_with_fixture(|contract| contract["format"] = 99.into());
    newer
        .run("run", "")
        .expect(1, &["format 99", "upgrade lakekey"]);
    newer
        .enrich("contract.enabled = false")
        .expect(0, &["the contract is off"]);
    let wider = stage_with_fixture(|contract| contract["partitions"] = 24.into());
    wider.run("run", "").expect(3, &["partitions", "24"]);
}

const OTHER_FORMAT: &str = "hudi.options.'hoodie.keygen.timebased.output.dateformat' = 'yyyy-MM'";

#[test]
#[ignore = "needs a Kafka broker"]
fn a_contract_that_is_deleted_under_a_run_is_stored_again() {
    let stage = Stage::on_broker().with_topics();
    let lakekey = stage.start("run", "");
    lakekey.await_readiness(200, "ok");
    stage.delete_now("contracts");
    lakekey.await_log("storing it again");
    wait_until("it is stored", || {
        stage.partitions("contracts") == 1 && !stage.read("contracts").is_empty()
    });
    lakekey.stop().expect(0, &[]);
    stage
        .run("run", OTHER_FORMAT)
        .expect(3, &["Config conflict"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_first_contract_for_a_topic_that_has_records_draws_a_warning() {
    const WARNING: &str = "already has records, but had no contract";
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &orders(0..10));
    assert!(!stage.enrich("").stderr.contains(WARNING));
    stage.delete("contracts");
    stage.enrich(OTHER_FORMAT).expect(0, &[WARNING]);
}
