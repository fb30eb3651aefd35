use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::GUARANTEES;
use crate::support::*;

fn listed(stage: &Stage, filters: &str) -> Vec<Value> {
    let ended = stage
        .run(format!("dlq list --json {filters}").trim(), "")
        .expect(0, &[]);
    ended
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replay_delivers_what_is_fixed_once_and_keeps_the_rest() {
    for guarantee in GUARANTEES {
        let stage = Stage::on_broker().with_topics();
        let old = order_with(json!({"id": "1", "at": -MARCH_1 / 10}))
            .to(1)
            .header("h", Some(b"v"));
        stage.produce(
            "in",
            &[
                order(0, "IN"),
                Event::of("junk\u{1b}").keyed("\u{1b}[2J"),
                old.clone(),
            ],
        );
        stage.enrich(guarantee);

        let table = stage
            .run("dlq list", "")
            .expect(0, &[": 2\n", "too_old", "bad_framing"]);
        assert!(!table.stdout.contains('\u{1b}'));
        let [letter] = &listed(&stage, "--reason too_old")[..] else {
            panic!("expected one")
        };
        assert_eq!(
            letter["source"],
            json!({"topic": stage.name("in"), "partition": 1, "offset": 0})
        );
        assert_eq!(
            letter["value"],
            BASE64_STANDARD.encode(old.value.as_ref().unwrap())
        );
        assert_eq!(listed(&stage, "--partition 0").len(), 1);

        let fixed = format!("{guarantee}timestamps.earliest = '1950-01-01'");
        stage
            .run("dlq replay", &fixed)
            .expect(0, &["1 delivered, 1 still failing"]);
        stage
            .run("dlq replay", &fixed)
            .expect(0, &["0 delivered, 1 still failing"]);
        stage.assert_output_is([0, 1]);
        let replayed = stage
            .read("out")
            .into_iter()
            .find(|record| record.record_key() == "1")
            .unwrap();
        let names: Vec<_> = replayed
            .headers
            .iter()
            .map(|(name, _)| name.as_str())
            .collect();
        assert_eq!(names, ["h", "_hoodie_record_key", "_hoodie_partition_path"]);
        let [left] = &listed(&stage, "")[..] else {
            panic!("expected one")
        };
        assert_eq!(
            (&left["reason"], &left["source"]["offset"]),
            (&json!("bad_framing"), &json!(1))
        );
        assert_eq!(listed(&stage, "--all").len(), 4);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_dead_letter_of_the_first_format_is_listed_and_replayed_with_its_surrogate_key() {
    let fixture: Value =
        serde_json::from_str(include_str!("../fixtures/dead-letter-1.json")).unwrap();
    let bytes = |value: &Value| BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap();
    let mut letter = Event::of(bytes(&fixture["value"])).keyed(bytes(&fixture["key"]));
    for pair in fixture["headers"].as_array().unwrap() {
        letter = letter.header(
            pair[0].as_str().unwrap(),
            pair[1].as_str().map(str::as_bytes),
        );
    }
    let stage = Stage::on_broker().with_topics();
    stage.produce("dlq", &[letter.clone(), Event::of("someone else's")]);

    assert_eq!(
        listed(&stage, "").len(),
        0,
        "it is from another enricher's input"
    );
    let settings = "input.topics = ['orders']
        timestamps.on_bad = 'forward'
        hudi.surrogate_key = 'kafka-offset'
        hudi.options.'hoodie.datasource.write.recordkey.field' = 'unset'";
    stage
        .run("dlq list", settings)
        .expect(0, &["orders/3@41", "wrong_unit"]);
    stage
        .run("dlq replay", settings)
        .expect(0, &["1 delivered"]);
    let record = stage.read("out").remove(0);
    assert_eq!((&record.key, &record.value), (&letter.key, &letter.value));
    assert_eq!(
        (record.record_key(), record.header("trace")),
        ("orders_3_41", "abc")
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replay_ends_even_if_the_registry_stays_down() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &[order_with(json!({"at": null}))]);
    stage.enrich("");
    stage.registry.fail_with(Some(503));
    stage.run("dlq replay", "").expect(1, &["gave up", "503"]);
    assert_eq!(listed(&stage, "").len(), 1);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replay_says_that_it_passes_over_the_letters_of_other_topics() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &[Event::of("junk")]);
    stage.enrich("");
    let passed_over = format!("passing over dead letters of {}", stage.name("in"));
    stage
        .run("dlq replay", "input.topics = ['other']")
        .expect(0, &[&passed_over, "0 still failing"]);
}

const TOO_OLD: i64 = -MARCH_1 / 10;
const MENDED: &str = "timestamps.earliest = '1950-01-01'\n";

/// Sets up two pipelines with one group name, whose dead letters alternate in both partitions of
/// one topic.
fn stage_with_two_pipelines() -> (Stage, [String; 2]) {
    let stage = Stage::on_broker();
    stage.create("dlq", 2, &[]);
    let settings = ["a", "b"].map(|name| {
        stage.create(name, 2, &[]);
        stage.create(&format!("{name}.out"), 1, &[]);
        format!("input.topics = ['@{name}']\noutput.topic = '@{name}.out'\n")
    });
    let old = |n| order_with(json!({"at": TOO_OLD})).to(n % 2);
    for (name, settings) in ["a", "b"].iter().zip(&settings).cycle().take(4) {
        stage.produce(name, &(0..10).map(old).collect::<Vec<_>>());
        stage.enrich(settings);
    }
    (stage, settings)
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replay_uses_up_no_letters_of_another_pipeline_with_the_same_group() {
    for guarantee in GUARANTEES {
        let (stage, [a, b]) = stage_with_two_pipelines();
        let replay = |settings: &str, summary| {
            let settings = format!("{guarantee}{MENDED}{settings}");
            stage.run("dlq replay", &settings).expect(0, &[summary]);
        };
        replay(&a, ": 20 delivered");
        stage.run("dlq list", &a).expect(0, &["No dead letters"]);
        stage.run("dlq list", &b).expect(0, &[": 20\n"]);
        replay(&b, ": 20 delivered");
        replay(&a, ": 0 delivered");
        replay(&b, ": 0 delivered");
        assert_eq!(["a.out", "b.out"].map(|t| stage.read(t).len()), [20, 20]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn replays_of_two_pipelines_in_one_group_can_run_at_once() {
    let (stage, settings) = stage_with_two_pipelines();
    let replays =
        settings.map(|settings| stage.start("dlq replay", &format!("{MENDED}{settings}")));
    for replay in replays {
        replay.wait().expect(0, &[": 20 delivered"]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replay_offset_without_metadata_stands_for_every_topic() {
    let (stage, settings) = stage_with_two_pipelines();
    stage.set_offsets("group.dlq-replay", "dlq", 10);
    for settings in settings {
        let replay = stage.run("dlq replay", &format!("{MENDED}{settings}"));
        replay.expect(0, &[": 10 delivered"]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replay_after_a_killed_one_says_what_it_waits_for() {
    let stage = Stage::on_broker().with_topics();
    stage.produce("in", &[order_with(json!({"at": TOO_OLD}))]);
    stage.enrich("");
    stage.registry.fail_with(Some(503));
    let killed = stage.start("dlq replay --include-superseded", MENDED);
    killed.await_log("partitions assigned");
    drop(killed);
    stage.registry.fail_with(None);
    let replay = stage.run("dlq replay", MENDED);
    replay.expect(0, &["waiting to join the group", "1 delivered"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn json_holds_no_character_that_a_terminal_acts_on() {
    const MESSAGE: &str = "a\u{9b}b\u{202e}c";
    let stage = Stage::on_broker().with_topics();
    let headers = [
        ("error.message", MESSAGE),
        ("source.topic", "t"),
        ("source.partition", "0"),
        ("source.offset", "0"),
    ];
    let letter = headers
        .iter()
        .fold(Event::of("junk"), |letter, (name, value)| {
            letter.header(&format!("lakekey.{name}"), Some(value.as_bytes()))
        });
    stage.produce("dlq", &[letter]);
    let line = stage.run("dlq list --json --all", "").expect(0, &[]).stdout;
    assert!(line.is_ascii(), "{line:?}");
    assert_eq!(
        serde_json::from_str::<Value>(&line).unwrap()["message"],
        MESSAGE
    );
}
