//! Records that fit the input topic but are too large for the output and dead-letter topics.

use base64::prelude::{BASE64_STANDARD, Engine};
use rdkafka::admin::{AdminOptions, AlterConfig, ResourceSpecifier};
use serde_json::{Value, json};

use crate::GUARANTEES;
use crate::support::topics::block_on;
use crate::support::*;

/// A broker's default `max.message.bytes`.
const LIMIT: usize = 1_048_588;

fn listed(stage: &Stage, settings: &str) -> Vec<Value> {
    let printed = stage.run("dlq list --json", settings).expect(0, &[]).stdout;
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

fn bytes(value: &Value) -> Option<Vec<u8>> {
    value
        .as_str()
        .map(|text| BASE64_STANDARD.decode(text).unwrap())
}

/// Returns incompressible bytes.
fn random(length: usize) -> Vec<u8> {
    std::iter::repeat_with(|| fastrand::u8(..))
        .take(length)
        .collect()
}

/// Sends `large` as order 1 between two other orders, and checks that it is kept as a dead letter
/// and can be replayed to the output.
#[track_caller]
fn assert_is_kept_and_replayed(large: &Event, codec: &str, settings: &str) {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        let properties = [
            ("max.in.flight", "1"),
            ("message.max.bytes", "10000000"),
            ("compression.type", codec),
        ];
        let producer = stage.client(&properties).create().unwrap();
        for event in [&order(0, "IN"), large, &order(2, "IN")] {
            stage.send(&producer, "in", std::slice::from_ref(event));
        }
        let narrow = format!("{guarantee}{settings}");
        stage
            .enrich(&narrow)
            .expect(0, &["2 delivered, 1 dead-lettered"]);
        assert_eq!(stage.committed(), [3, 0]);

        // A replay with unchanged settings leaves the dead letter as it is.
        stage
            .run("dlq replay", &narrow)
            .expect(0, &["0 delivered, 1 still failing"]);
        let [letter] = &listed(&stage, "")[..] else {
            panic!("not one letter");
        };
        assert_eq!(
            [&letter["reason"], &letter["source"]["offset"]],
            [&json!("refused_by_broker"), &json!(1)]
        );
        assert!(bytes(&letter["key"]) == large.key && bytes(&letter["value"]) == large.value);

        let name = stage.name("out");
        let change = [
            AlterConfig::new(ResourceSpecifier::Topic(&name)).set("max.message.bytes", "5000000")
        ];
        block_on(stage.admin().alter_configs(&change, &AdminOptions::new())).unwrap();
        stage
            .run("dlq replay", guarantee)
            .expect(0, &["1 delivered, 0 still failing"]);
        let output = stage.read("out");
        let keys: Vec<_> = output.iter().map(|record| record.record_key()).collect();
        assert_eq!(keys, ["0", "2", "1"]);
        let record = &output[2];
        assert!(record.key == large.key && record.value == large.value);
        assert!(record.headers[..record.headers.len() - 2] == large.headers);
        assert_eq!(listed(&stage, "").len(), 0);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_record_that_fits_only_under_the_inputs_codec() {
    // Random text from a small alphabet compresses badly with lz4, but well with entropy coding.
    let note: String = std::iter::repeat_with(|| fastrand::char('a'..='d'))
        .take(2_700_000)
        .collect();
    let large = order_with(json!({"id": "1", "note": note}))
        .keyed("k")
        .header("none", None);
    for codec in ["zstd", "gzip"] {
        assert_is_kept_and_replayed(&large, codec, "");
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_record_just_under_the_limit_wherever_its_bytes_are() {
    let small = order(1, "IN");
    let room = LIMIT - 90 - small.value.as_ref().unwrap().len();
    let mut padded = small.clone();
    padded.value.as_mut().unwrap().extend(random(room));
    assert_is_kept_and_replayed(&padded, "none", "");
    assert_is_kept_and_replayed(&small.clone().keyed(random(room)), "none", "");
    // With snappy, only the broker can tell that the record is too large.
    let snappy = "output.kafka.'compression.type' = 'snappy'";
    assert_is_kept_and_replayed(&small.header("h", Some(&random(room))), "none", snappy);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_record_larger_than_the_producers_whole_queue() {
    let large = order_with(json!({"id": "1", "note": noise(200_000)}));
    assert_is_kept_and_replayed(
        &large,
        "none",
        "output.kafka.'queue.buffering.max.kbytes' = 100",
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_letter_in_parts_keeps_its_own_reason() {
    let stage = Stage::on_broker().with_topics();
    let junk = [&b"junk"[..], &random(LIMIT - 90)].concat();
    stage.produce("in", &[Event::of(&junk[..])]);
    stage.enrich("output.kafka.'compression.type' = 'snappy'");
    let letter = &listed(&stage, "")[0];
    assert_eq!(letter["reason"], "bad_framing");
    assert!(bytes(&letter["value"]) == Some(junk));
}

#[test]
#[ignore = "needs a Kafka broker"]
fn stored_parts_are_found_among_other_records_and_their_loss_is_told() {
    const ORDERS: &str = "input.topics = ['orders']";

    let whole: Value = include_str!("../fixtures/dead-letter-1.json")
        .parse()
        .unwrap();
    let stage = Stage::on_broker().with_topics();
    for line in include_str!("../fixtures/dead-letter-parts-1.jsonl").lines() {
        let stored: Value = line.parse().unwrap();
        let headers = stored["headers"].as_array().unwrap().iter();
        let record = headers.fold(
            Event::of(bytes(&stored["value"]).unwrap()),
            |record, pair| {
                record.header(
                    pair[0].as_str().unwrap(),
                    pair[1].as_str().map(str::as_bytes),
                )
            },
        );
        stage.produce(
            "dlq",
            &[vec![record], vec![Event::of("someone else's"); 200]].concat(),
        );
    }
    let [letter] = &listed(&stage, ORDERS)[..] else {
        panic!("not one letter");
    };
    assert_eq!(
        [&letter["key"], &letter["value"]],
        [&whole["key"], &whole["value"]]
    );

    stage.cut("dlq", 1);
    stage
        .run("dlq list", ORDERS)
        .expect(0, &["orders/3@41", "has lost some of its parts"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_batch_that_unpacks_past_the_clients_limit_names_that_limit() {
    let stage = Stage::on_broker().with_topics();
    let properties = [
        ("message.max.bytes", "10000000"),
        ("compression.type", "zstd"),
    ];
    let large = order_with(json!({"note": "a".repeat(8_000_000)}));
    stage.send(&stage.client(&properties).create().unwrap(), "in", &[large]);
    let narrow = "input.kafka.'fetch.max.bytes' = 1000000\ninput.kafka.'receive.message.max.bytes' = 2000000";
    for command in ["audit", "run --until-end"] {
        stage
            .run(command, narrow)
            .expect(1, &["more than receive.message.max.bytes"]);
    }
    stage.enrich("").expect(0, &["Read 1 record"]);
}
