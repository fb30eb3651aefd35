//! Records that the broker refuses, which fail their whole batch.

use serde_json::json;

use crate::GUARANTEES;
use crate::support::*;

fn stage_with(output: &[(&str, &str)], dead_letters: &[(&str, &str)]) -> Stage {
    let stage = Stage::on_broker();
    stage.create("in", 2, &[]);
    stage.create("out", 3, output);
    stage.create("dlq", 1, dead_letters);
    stage
}

/// Corrupts some of 2,000 orders, and checks that only those become dead letters.
#[track_caller]
fn assert_only_the_spoilt_are_refused(
    output: &[(&str, &str)],
    spoil: impl Fn(i32, Event) -> Event,
) {
    const SPOILT: [i32; 5] = [0, 700, 701, 702, 1999];
    for guarantee in GUARANTEES {
        let stage = stage_with(output, &[]);
        let mut events = orders(0..2000);
        for number in SPOILT {
            events[number as usize] = spoil(number, events[number as usize].clone());
        }
        stage.produce("in", &events);
        stage
            .enrich(&format!("{guarantee}output.timestamp = 'input'"))
            .expect(
                0,
                &["Read 2,000 records", "1,995 delivered, 5 dead-lettered"],
            );

        stage.assert_output_is((0..2000).filter(|number| !SPOILT.contains(number)));
        let letters = stage.read("dlq");
        assert!(
            letters
                .iter()
                .all(|letter| letter.reason() == "refused_by_broker")
        );
        for number in SPOILT {
            let copies = letters
                .iter()
                .filter(|letter| letter.value == events[number as usize].value);
            assert_eq!(copies.count(), 1);
        }
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_record_too_large_only_with_our_headers_spares_its_neighbours() {
    assert_only_the_spoilt_are_refused(
        &[
            ("max.message.bytes", "20000"),
            ("compression.type", "uncompressed"),
        ],
        |number, _| order_with(json!({"id": noise(12_000)})).to(number % 2),
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_record_with_a_refused_timestamp_spares_its_neighbours() {
    assert_only_the_spoilt_are_refused(
        &[("message.timestamp.before.max.ms", "86400000")],
        |_, event| Event {
            timestamp: Some(1000),
            ..event
        },
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_size_limit_that_is_learnt_only_from_refusals_loses_nothing() {
    for guarantee in GUARANTEES {
        let stage = stage_with(&[], &[]);
        stage.create("small.IN", 1, &[("max.message.bytes", "10000")]);
        let events: Vec<_> = (0..300)
            .map(|n| order_with(json!({"id": n.to_string(), "note": noise(500)})))
            .collect();
        stage.produce("in", &events);
        stage.enrich(&format!(
            "{guarantee}output.topic = '@small.{{partition_path.1}}'"
        ));
        let keys: Vec<_> = stage
            .read("small.IN")
            .iter()
            .map(|r| r.record_key().parse::<i32>().unwrap())
            .collect();
        assert_eq!(keys, (0..300).collect::<Vec<_>>());
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_refused_dead_letter_stops_the_run_at_its_offset() {
    for guarantee in GUARANTEES {
        let limits = ["5000", "200"].map(|bytes| [("max.message.bytes", bytes)]);
        let stage = stage_with(&limits[0], &limits[1]);
        stage.produce(
            "in",
            &[
                order(0, "IN"),
                order_with(json!({"note": noise(20_000)})),
                order(2, "IN"),
            ],
        );
        stage
            .run("run", guarantee)
            .expect(1, &["partition 0 offset 1", "even its dead letter"]);
        assert!(stage.committed()[0] <= 1);
    }
}

/// A record without a delivery report would delay the run for the whole `drain_timeout`.
#[test]
#[ignore = "needs a Kafka broker"]
fn records_queued_at_the_moment_of_a_refusal_are_not_stranded() {
    for _ in 0..5 {
        let stage = Stage::on_broker();
        stage.create("in", 1, &[]);
        stage.create("out", 1, &[("max.message.bytes", "20000")]);
        stage.create("dlq", 1, &[]);
        let large = order_with(json!({"note": noise(40_000)}));
        let mut events = vec![order(0, "IN"), Event::of("junk"), order(2, "IN"), large];
        events.extend(vec![Event::of("junk"); 60]);
        events.push(order(4, "IN"));
        stage.produce("in", &events);
        stage
            .enrich("output.drain_timeout = '10m'")
            .expect(0, &["3 delivered, 62 dead-lettered"]);
    }
}
