//! A replay must not undo newer events.

use serde_json::{Value, json};

use crate::GUARANTEES;
use crate::support::*;

const CHANGE: &str = r#"{"type": "record", "name": "Change", "fields": [
    {"name": "id", "type": "string"},
    {"name": "country", "type": ["null", "string"]},
    {"name": "at", "type": ["null", "long"]},
    {"name": "version", "type": "long"},
    {"name": "_hoodie_is_deleted", "type": "boolean"}]}"#;

const GLOBAL: &str = "hudi.options.'hoodie.index.type' = 'GLOBAL_SIMPLE'\n";
const BY_VERSION: &str = "hudi.ordering = ['version']\n";
const WIDENED: &str = "timestamps.earliest = '1980-01-01'\n";
/// A time in 1985, which is rejected as too old until the limit is widened.
const OLD: i64 = 473_385_600_000;

fn change(id: &str, at: impl Into<Value>, version: i64, is_deleted: bool) -> Event {
    let at = at.into();
    let country = (!at.is_null()).then_some("DE");
    let row = json!({"id": id, "country": country, "at": at, "version": version, "_hoodie_is_deleted": is_deleted});
    Event::of(framed(2, CHANGE, row))
}

fn stage_after(settings: &str, events: &[Event]) -> Stage {
    let stage = Stage::on_broker().with_topics();
    stage.registry.register(2, CHANGE);
    stage.produce("in", events);
    stage.enrich(settings);
    stage
}

/// Replays with the limit widened, and returns the keys that this added to the output.
#[track_caller]
fn replayed(stage: &Stage, flags: &str, settings: &str, phrases: &[&str]) -> Vec<String> {
    let before: Vec<_> = stage
        .read("out")
        .iter()
        .map(|r| (r.partition, r.offset))
        .collect();
    let command = format!("dlq replay {flags}");
    stage
        .run(command.trim(), &format!("{settings}{WIDENED}"))
        .expect(0, phrases);
    let added = stage
        .read("out")
        .into_iter()
        .filter(|r| !before.contains(&(r.partition, r.offset)));
    let mut keys: Vec<_> = added.map(|record| record.record_key().to_owned()).collect();
    keys.sort();
    keys
}

/// Returns events that give each row one dead letter, along with that row's other changes.
fn history() -> Vec<Event> {
    let stamped = |event: Event, timestamp| Event {
        timestamp: Some(timestamp),
        ..event
    };
    let now = jiff::Timestamp::now().as_millisecond();
    vec![
        change("alone", OLD, 5, false),
        change("corrected", OLD, 5, false),
        change("corrected", MARCH_1, 6, false),
        change("deleted", OLD, 5, false),
        change("deleted", OLD, 6, true),
        change("deleted-bare", OLD, 5, false),
        change("deleted-bare", Value::Null, 0, true),
        change("followed-by-older", OLD, 5, false),
        change("followed-by-older", MARCH_1, 4, false),
        change("late", MARCH_1, 6, false),
        change("late", OLD, 5, false),
        change("followed-by-letter", OLD, 5, false),
        change("followed-by-letter", 0, 6, false),
        stamped(change("tied-later", OLD, 5, false), now - 10),
        stamped(change("tied-later", MARCH_1, 5, false).to(1), now),
        stamped(change("tied-sooner", OLD, 5, false), now),
        stamped(change("tied-sooner", MARCH_1, 5, false).to(1), now - 10),
    ]
}

#[test]
#[ignore = "needs a Kafka broker"]
fn by_event_time_the_greater_ordering_value_wins_and_a_loser_stays_replayable() {
    for guarantee in GUARANTEES {
        let settings = format!("{guarantee}{GLOBAL}{BY_VERSION}");
        let stage = stage_after(&settings, &history());
        let first = format!("{}/0@1 ", stage.name("in"));
        assert_eq!(
            replayed(
                &stage,
                "",
                &settings,
                &["4 delivered, 2 still failing", "superseded: 5", &first]
            ),
            [
                "alone",
                "followed-by-letter",
                "followed-by-older",
                "tied-sooner"
            ]
        );
        assert!(replayed(&stage, "", &settings, &["superseded: 5"]).is_empty());
        stage
            .run("dlq list --reason superseded", "")
            .expect(0, &[": 5\n", "wins over it"]);
        assert_eq!(
            replayed(&stage, "--include-superseded", &settings, &[]),
            ["corrected", "deleted", "deleted-bare", "late", "tied-later"]
        );
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn with_no_ordering_field_the_later_event_wins() {
    let stage = stage_after(GLOBAL, &history());
    assert_eq!(
        replayed(&stage, "", GLOBAL, &[]),
        ["alone", "followed-by-letter", "late", "tied-sooner"]
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn by_commit_time_the_later_event_wins_and_before_hudi_1_1_so_does_the_greater() {
    for (rule, expected) in [
        (
            "hudi.options.'hoodie.write.record.merge.mode' = 'COMMIT_TIME_ORDERING'\n",
            &["late"][..],
        ),
        ("hudi.version = '0.15.0'\n", &[]),
    ] {
        let settings = format!("{GLOBAL}{BY_VERSION}{rule}");
        let stage = stage_after(&settings, &history()[7..11]);
        assert_eq!(replayed(&stage, "", &settings, &[]), expected);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn under_an_index_for_each_partition_another_path_is_another_row() {
    let stage = stage_after(BY_VERSION, &history()[..7]);
    let expected = ["alone", "corrected", "deleted-bare"];
    assert_eq!(
        replayed(
            &stage,
            "",
            BY_VERSION,
            &["superseded: 1", "incomplete_delete"]
        ),
        expected
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn in_a_table_that_only_appends_no_letter_is_superseded() {
    let settings = format!("{GLOBAL}hudi.options.'hoodie.datasource.write.operation' = 'insert'\n");
    let stage = stage_after(&settings, &history()[..5]);
    assert_eq!(
        replayed(&stage, "", &settings, &[]),
        ["alone", "corrected", "deleted"]
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn an_event_counts_once_it_is_delivered_by_a_run_or_by_a_replay() {
    let events = [
        change("a", 0, 1, false),
        change("a", OLD, 2, false),
        change("b", OLD, 1, false),
    ];
    let stage = stage_after(GLOBAL, &events);
    stage.produce("in", &[change("b", MARCH_1, 2, true)]);
    assert_eq!(replayed(&stage, "", GLOBAL, &[]), ["a", "b"]);
    let any_time = format!("{GLOBAL}timestamps.on_bad = 'forward'\n");
    assert!(replayed(&stage, "", &any_time, &["superseded: 1"]).is_empty());
}

#[test]
#[ignore = "needs a Kafka broker"]
fn once_the_input_has_expired_the_output_decides() {
    let stage = stage_after(GLOBAL, &history()[..5]);
    stage.cut("in", 5);
    assert_eq!(
        replayed(&stage, "", GLOBAL, &["no longer holds", "superseded: 2"]),
        ["alone"]
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_tombstone_that_compaction_has_left_alone_supersedes_the_insert() {
    let stage = Stage::on_broker().with_topics();
    stage.registry.register(2, CHANGE);
    let events = [
        change("a", OLD, 1, false).keyed("a"),
        change("b", OLD, 1, false).keyed("b"),
    ];
    stage.produce(
        "in",
        &[&events[..], &[Event::tombstone().keyed("a")]].concat(),
    );
    let settings = &format!("{GLOBAL}input.tombstones = 'drop'\n");
    stage.enrich(settings);
    assert_eq!(replayed(&stage, "", settings, &["superseded: 1"]), ["b"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_delete_at_the_same_offset_of_a_new_input_supersedes_the_insert() {
    let stage = stage_after(
        GLOBAL,
        &[change("a", OLD, 1, false), change("b", OLD, 1, false)],
    );
    stage.replace("in", 2, &[change("a", MARCH_1, 2, true)]);
    stage.enrich(GLOBAL);
    assert_eq!(replayed(&stage, "", GLOBAL, &["superseded: 1"]), ["b"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_letter_is_not_sent_if_its_rivals_have_left_both_topics() {
    let stage = stage_after(
        GLOBAL,
        &[change("a", OLD, 1, false), change("a", MARCH_1, 2, true)],
    );
    stage.cut("in", 2);
    stage.cut_partition("out", stage.read("out")[0].partition, 1);
    assert!(replayed(&stage, "", GLOBAL, &["perhaps an expired event"]).is_empty());
    assert_eq!(replayed(&stage, "--include-superseded", GLOBAL, &[]), ["a"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn deletes_that_arrive_during_a_replay_stay_the_last_word() {
    const ROWS: usize = 400;
    for guarantee in GUARANTEES {
        let settings = format!("{guarantee}{GLOBAL}");
        let inserts: Vec<_> = (0..ROWS)
            .map(|id| change(&id.to_string(), OLD, 1, false))
            .collect();
        let stage = stage_after(&settings, &inserts);
        let pipeline = stage.start("run", &settings);
        pipeline.await_readiness(200, "ok");
        let replay = stage.start("dlq replay", &format!("{settings}{WIDENED}"));
        let producer = stage.client(&[]).create().unwrap();
        let delete = |id: usize| change(&id.to_string(), MARCH_1, 2, true);
        for id in 0..ROWS {
            stage.send(&producer, "in", &[delete(id)]);
            std::thread::sleep(std::time::Duration::from_millis(15));
        }
        replay.wait().expect(0, &[]);
        pipeline.await_delivered(ROWS as u32);
        pipeline.stop().expect(0, &[]);
        let output = stage.read("out");
        for id in 0..ROWS {
            let last = output
                .iter()
                .rfind(|record| record.record_key() == id.to_string());
            assert_eq!(last.unwrap().value, delete(id).value, "row {id}");
        }
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_letter_that_was_written_twice_is_not_superseded_by_an_older_event() {
    let stage = Stage::on_broker().with_topics();
    let settings = "hudi.options.'hoodie.index.type' = 'GLOBAL_SIMPLE'\n";
    let old = order_with(json!({"id": "a", "at": 473_385_600_000_i64}));
    stage.produce("in", &[order("a", "IN"), old]);
    stage.enrich(settings);
    stage.set_offsets("group", "in", 0);
    stage.enrich(settings);
    assert_eq!(stage.read("dlq").len(), 2);
    stage
        .run(
            "dlq replay",
            &format!("{settings}timestamps.earliest = '1980-01-01'"),
        )
        .expect(0, &["2 delivered"]);
}
