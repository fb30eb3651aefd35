//! Records that are near the output's size limit, or large once decompressed.

use rdkafka::admin::{AdminOptions, AlterConfig, ResourceSpecifier};
use regex::Regex;
use serde_json::json;

use crate::GUARANTEES;
use crate::support::topics::{Stored, block_on};
use crate::support::*;

const PREDICTED: &str = "has max.message.bytes = 20000";

fn stage_with_a_limit() -> Stage {
    let stage = Stage::on_broker();
    stage.create("in", 1, &[]);
    stage.create("out", 3, &[("max.message.bytes", "20000")]);
    stage.create("dlq", 1, &[]);
    stage
}

fn noted(id: usize, note: &str) -> Event {
    order_with(json!({"id": id.to_string(), "note": note}))
}

fn messages(stage: &Stage) -> Vec<String> {
    let letters = stage.read("dlq");
    assert!(letters.iter().all(|l| l.reason() == "refused_by_broker"));
    let message = |letter: &Stored| letter.header("lakekey.error.message").into();
    letters.iter().map(message).collect()
}

#[test]
#[ignore = "needs a Kafka broker"]
fn records_over_a_known_limit_never_reach_the_broker_and_those_that_pack_small_do() {
    let templated = "output.topic = '@by.{partition_path.1}'\n";
    for settings in [GUARANTEES[0], GUARANTEES[1], templated] {
        let stage = stage_with_a_limit();
        stage.create("by.IN", 1, &[("max.message.bytes", "20000")]);
        let event = |id| match id % 3 {
            0 => noted(id, &noise(25_000)),
            1 => noted(id, "").header("trace", Some(noise(25_000).as_bytes())),
            _ => noted(id, &"again and ".repeat(50_000)),
        };
        stage.produce("in", &(0..90).map(event).collect::<Vec<_>>());
        stage
            .enrich(settings)
            .expect(0, &["30 delivered, 60 dead-lettered"]);
        let messages = messages(&stage);
        assert_eq!(messages.len(), 60);
        assert!(
            messages.iter().all(|m| m.contains(PREDICTED)),
            "{messages:?}"
        );
    }
}

/// Setting the default compression level explicitly changes no byte, but makes lakekey leave every
/// size check to the broker.
#[test]
#[ignore = "needs a Kafka broker"]
fn near_the_limit_the_same_records_pass_as_when_the_broker_judges() {
    for (codec, level) in [("lz4", 0), ("gzip", 6), ("zstd", 3)] {
        let note = |id: usize| noise(12_000 + 2500 * id) + &"again and ".repeat(3000);
        let events: Vec<_> = (0..12).map(|id| noted(id, &note(id))).collect();
        let outcome = |more: &str| {
            let stage = stage_with_a_limit();
            stage.produce("in", &events);
            stage.enrich(&format!(
                "[output.kafka]\n'compression.type' = '{codec}'\n{more}"
            ));
            let predicted = messages(&stage).iter().any(|m| m.contains(PREDICTED));
            let key = |record: &Stored| record.record_key().to_owned();
            (
                stage.read("out").iter().map(key).collect::<Vec<_>>(),
                predicted,
            )
        };
        let (passed, is_foreseen) = outcome("");
        assert!(is_foreseen && !passed.is_empty(), "{codec}: {passed:?}");
        let by_the_broker = outcome(&format!("'compression.level' = {level}"));
        assert_eq!((passed, false), by_the_broker, "{codec}");
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_limit_that_changes_under_a_run_is_followed_both_ways() {
    let stage = stage_with_a_limit();
    let set_limit = |bytes| {
        let name = stage.name("out");
        let change = AlterConfig::new(ResourceSpecifier::Topic(&name));
        let change = [change.set("max.message.bytes", bytes)];
        block_on(stage.admin().alter_configs(&change, &AdminOptions::new())).unwrap();
        // Wait twice as long as the manual says that lakekey may keep using an old limit.
        std::thread::sleep(std::time::Duration::from_secs(2));
    };
    let run = stage.start("run", "");
    let send = |id| stage.produce("in", &[noted(id, &noise(25_000))]);
    send(0);
    wait_until("the first letter", || messages(&stage).len() == 1);
    set_limit("50000");
    send(1);
    run.await_delivered(1);
    set_limit("20000");
    (2..5).for_each(send);
    wait_until("the other letters", || messages(&stage).len() == 4);
    run.stop();
    assert!(messages(&stage)[3].contains(PREDICTED));
}

#[test]
#[ignore = "needs a Kafka broker"]
fn transactions_commit_between_refusals_that_cannot_be_foreseen() {
    let stage = stage_with_a_limit();
    let event = |id| noted(id, &noise(if id % 10 == 5 { 25_000 } else { 10 }));
    stage.produce("in", &(0..60).map(event).collect::<Vec<_>>());
    let settings = "output.commit_interval = '1h'\noutput.kafka.'compression.type' = 'snappy'";
    let run = stage.start("run", &format!("{}{settings}", GUARANTEES[1]));
    run.await_delivered(54);
    let commits = run.metric(r#"transactions_total{outcome="committed"}"#);
    assert!(commits >= Some(6.0), "{commits:?}");
    run.stop();
    stage.assert_output_is((0..60).filter(|id| id % 10 != 5));
}

#[test]
#[ignore = "needs a Kafka broker"]
fn fetches_are_small_for_records_that_pack_to_nothing_and_grow_for_others() {
    let largest_fetch = |events: Vec<Event>| {
        let stage = Stage::on_broker().with_topics();
        let properties = [
            ("max.in.flight", "1"),
            ("compression.type", "zstd"),
            ("batch.size", "50000"),
        ];
        stage.send(&stage.client(&properties).create().unwrap(), "in", &events);
        let settings = "input.kafka.debug = 'protocol'";
        let run = stage.start("run --log-level=debug", settings);
        run.await_delivered(events.len() as u32);
        let response = Regex::new(r"Received FetchResponse \(v\d+, (\d+) bytes").unwrap();
        let log = run.stop().stderr;
        let sizes = response
            .captures_iter(&log)
            .map(|found| found[1].parse::<usize>().unwrap());
        sizes.max().unwrap()
    };
    let repetitive = noted(0, &"again and ".repeat(50_000));
    assert!(largest_fetch(vec![repetitive; 500]) < 20_000);
    assert!(largest_fetch((0..6000).map(|id| noted(id, &noise(5000))).collect()) > 500_000);
}

/// Compressible and incompressible records alternate, so the fetch size falls and rises.
#[test]
#[ignore = "needs a Kafka broker"]
fn a_change_of_the_fetch_size_loses_and_repeats_nothing_and_disturbs_no_group() {
    const CHANGE: &str = "takes over the fetching";

    let protocols = [
        "",
        "input.kafka.'partition.assignment.strategy' = 'range'",
        "input.kafka = { 'group.protocol' = 'consumer', 'session.timeout.ms' = 'unset', \
         'heartbeat.interval.ms' = 'unset' }",
    ];
    for (guarantee, protocol) in GUARANTEES.iter().cycle().zip(protocols) {
        let stage = Stage::on_broker().with_topics();
        let event = |id: usize| {
            let note = match id {
                15_000..15_010 => "again and ".repeat(50_000),
                _ => noise(300),
            };
            noted(id, &note).to(id as i32 % 2)
        };
        let produce =
            |ids: std::ops::Range<usize>| stage.produce("in", &Vec::from_iter(ids.map(event)));
        let start = || stage.start("run --log-level=debug", &format!("{guarantee}{protocol}"));
        produce(0..15_000);
        let first = start();
        first.await_delivered(15_000);
        assert_eq!(first.log().matches(CHANGE).count(), 1);
        produce(15_000..15_100);
        first.await_delivered(15_100);
        assert!(first.log().matches(CHANGE).count() > 1);
        assert!(!first.log().contains("partitions revoked"));

        let second = start();
        second.await_log("1 input partitions assigned");
        produce(15_100..15_200);
        wait_until("both have read on", || {
            stage.committed().iter().sum::<i64>() == 15_200
        });
        second.stop().expect(0, &[]);
        produce(15_200..15_300);
        wait_until("the first has both again", || {
            stage.committed() == [7650, 7650]
        });
        first.stop().expect(0, &[]);
        stage.assert_output_is(0..15_300);

        let audit = stage.run("audit --json", "").expect(0, &[]).stdout;
        let audit: serde_json::Value = audit.parse().unwrap();
        assert_eq!(
            [&audit["records"], &audit["distinct_keys"]],
            [15_300, 15_300]
        );
    }
}
