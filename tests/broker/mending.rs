//! Dead letters that a rule, an edit or a discard settles.

use serde_json::{Value, json};

use crate::GUARANTEES;
use crate::support::*;

type Encode = fn(Value) -> Event;

/// A stage for each format, with its settings and what makes an event of some fields.
fn stages() -> [(Stage, String, Encode); 2] {
    let [avro, text] = [(); 2].map(|()| Stage::on_broker().with_topics());
    let settings = text.json_input() + GUARANTEES[1];
    let as_json = |mut fields: Value| {
        fields["note"] = "".into();
        fields["country"] = "IN".into();
        Event::of(fields.to_string())
    };
    [
        (avro, GUARANTEES[0].into(), order_with),
        (text, settings, as_json),
    ]
}

fn listed(stage: &Stage, settings: &str) -> Vec<Value> {
    let ended = stage.run("dlq list --json", settings).expect(0, &[]);
    ended
        .stdout
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

fn delivered(stage: &Stage) -> Vec<String> {
    let mut keys = Vec::from_iter(
        stage
            .read("out")
            .iter()
            .map(|record| record.record_key().to_owned()),
    );
    keys.sort();
    keys
}

#[test]
#[ignore = "needs a Kafka broker"]
fn the_printed_rule_cures_old_letters_unless_they_are_superseded() {
    for (stage, settings, event) in stages() {
        let rows = [
            ("a", MARCH_1 / 1000),
            ("b", MARCH_1 / 1000),
            ("b", MARCH_1),
            ("c", 0),
        ];
        stage.produce(
            "in",
            &rows.map(|(id, at)| event(json!({"id": id, "at": at}))),
        );
        stage.enrich(&settings);
        let table = stage
            .run("dlq list", &settings)
            .expect(0, &["would cure 2 of the letters"])
            .stdout;
        let rule = &table[table.find("[mend").unwrap()..table.find("\nAdd them").unwrap()];
        stage
            .run("dlq replay", &(settings + rule))
            .expect(0, &["1 delivered, 1 still failing", "superseded: 1"]);
        assert_eq!(delivered(&stage), ["a", "b"]);
        assert!(
            stage
                .read("out")
                .iter()
                .all(|record| record.path() == "IN/2026/03/01")
        );
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_edited_letter_is_sent_once_and_the_others_wait_as_they_were() {
    for (stage, settings, event) in stages() {
        let rows = [
            json!({"id": "a", "at": 0}),
            json!({"id": null, "at": MARCH_1}),
            json!({"id": "c", "at": 1}),
            json!({"id": "d", "at": 2}),
        ];
        stage.produce("in", &rows.map(event));
        stage.enrich(&settings);
        let before = listed(&stage, &settings);
        let mut edited = before[..3].to_vec();
        edited[0]["row"]["at"] = MARCH_1.into();
        edited[1]["row"]["id"] = "b".into();
        edited[2]["row"]["at"] = 5.into();
        // As a Windows editor saves the output of `jq -s`.
        let file = stage.file("letters.json");
        std::fs::write(
            &file,
            format!("\u{feff}{:#}", json!(edited)).replace('\n', "\r\n"),
        )
        .unwrap();
        let replay = format!("dlq replay --file {}", file.display());
        stage
            .run(&replay, &settings)
            .expect(0, &["2 delivered, 2 still waiting"]);
        stage
            .run(&replay, &settings)
            .expect(0, &["Left out 2 letters", "0 delivered"]);
        assert_eq!(delivered(&stage), ["a", "b"]);
        let after = listed(&stage, &settings);
        assert!(
            after
                .iter()
                .map(|letter| &letter["value"])
                .eq(before[2..].iter().map(|letter| &letter["value"]))
        );
        assert_eq!(after[1]["message"], before[3]["message"]);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_file_with_a_row_that_does_not_fit_sends_nothing() {
    let [(stage, settings, event), _] = stages();
    stage.produce(
        "in",
        &["a", "b"].map(|id| event(json!({"id": id, "at": 0}))),
    );
    stage.enrich(&settings);
    for (member, value, phrase) in [
        ("at", json!("soon"), "wants a long"),
        ("ta", json!(1), "no field \"ta\""),
    ] {
        let mut letters = listed(&stage, &settings);
        letters[0]["row"]["at"] = MARCH_1.into();
        letters[1]["row"][member] = value;
        let file = stage.file("letters.jsonl");
        std::fs::write(&file, format!("{}\n{}\n", letters[0], letters[1])).unwrap();
        stage
            .run(&format!("dlq replay --file {}", file.display()), &settings)
            .expect(2, &["line 2", phrase]);
    }
    assert_eq!(stage.read("out"), []);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn filters_choose_what_is_discarded_and_what_is_replayed() {
    for (stage, settings, event) in stages() {
        let in_seconds = |id| event(json!({"id": id, "at": MARCH_1 / 1000}));
        stage.produce(
            "in",
            &[
                in_seconds("a"),
                in_seconds("b").to(1),
                event(json!({"id": "c", "at": 0})),
            ],
        );
        stage.enrich(&settings);
        let settings = settings + "mend.at.units = ['seconds']";
        stage
            .run("dlq discard --reason future", &settings)
            .expect(0, &["No waiting dead letter"]);
        stage
            .run("dlq discard --partition 1", &settings)
            .expect(0, &["Discarded 1 dead letter; 2 still"]);
        stage
            .run("dlq replay --reason too_old", &settings)
            .expect(0, &["0 delivered, 2 still waiting"]);
        stage
            .run("dlq replay", &settings)
            .expect(0, &["1 delivered, 1 still failing"]);
        stage
            .run("dlq discard", &settings)
            .expect(0, &["Discarded 1 dead letter; 0 still"]);
        assert_eq!(delivered(&stage), ["a"]);
        assert!(listed(&stage, &settings).is_empty());
    }
}
