//! Tracked keys: the table equals the source, whatever happens to the state.

use std::fs;
use std::path::Path;

use crate::GUARANTEES;
use crate::support::changes::*;
use crate::support::*;

const STATE: &str = "out.state";

fn stage() -> Stage {
    Stage::on_broker().with_topics().with_change_feed()
}

/// After a run that has seen rows 1 to 3.
fn stage_with_rows(settings: &str) -> Stage {
    let stage = stage();
    stage.produce("in", &[1, 2, 3].map(|id| update(id, "DE")));
    stage.enrich(settings);
    stage
}

/// Moves row 1 and deletes row 2, and expects a run to get both right.
#[track_caller]
fn assert_followed(stage: &Stage, settings: &str) {
    stage.produce("in", &[update(1, "FR"), delete(2)]);
    stage.enrich(settings);
    assert_eq!(stage.table(), ["1 FR", "3 DE"]);
    assert_eq!(stage.read("dlq").len(), 0);
}

fn scramble(folder: &Path) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        match path.is_dir() {
            true => scramble(&path),
            false => fs::write(&path, noise(300)).unwrap(),
        }
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn moves_and_deletes_are_followed_across_a_restart_under_both_guarantees() {
    for guarantee in GUARANTEES {
        let settings = &format!("{CHANGES}{guarantee}");
        assert_followed(&stage_with_rows(settings), settings);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_lost_or_damaged_folder_is_rebuilt_from_the_topic() {
    let remove = |folder: &Path| fs::remove_dir_all(folder).unwrap();
    for harm in [remove, scramble] {
        let stage = stage_with_rows(CHANGES);
        harm(&stage.file("state"));
        assert_followed(&stage, CHANGES);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_stale_folder_catches_up() {
    let stage = stage_with_rows(CHANGES);
    stage.produce("in", &[update(1, "IN"), update(2, "IN")]);
    stage.enrich(&format!("{CHANGES}tracking.dir = 'elsewhere'"));
    assert_followed(&stage, CHANGES);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_folder_that_cannot_be_written_is_an_outage() {
    let stage = stage();
    fs::write(stage.file("state"), "").unwrap();
    stage.produce("in", &[update(1, "DE"), update(1, "FR")]);
    stage
        .run("check", CHANGES)
        .expect(1, &["cannot keep the state"]);
    let lakekey = stage.start("run", CHANGES);
    lakekey.await_metric("outage{cause=\"disk\"}", 1);
    fs::remove_file(stage.file("state")).unwrap();
    lakekey.await_metric("moves_total", 1);
    assert_eq!(stage.table(), ["1 FR"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_new_owner_restores_what_a_killed_one_knew() {
    for guarantee in GUARANTEES {
        let stage = stage();
        let named = |name| {
            format!("{CHANGES}{guarantee}tracking.dir = '{name}'\noutput.instance_id = '{name}'")
        };
        let first = stage.start("run", &named("a"));
        stage.produce("in", &[1, 2, 3].map(|id| update(id, "DE")));
        first.await_delivered(3);
        let second = stage.start("run", &named("b"));
        stage.produce("in", &[update(1, "IN"), update(2, "IN")]);
        wait_until("the moves are out", || {
            stage.table() == ["1 IN", "2 IN", "3 DE"]
        });
        first.signal("KILL");
        stage.produce("in", &[update(1, "FR"), delete(2)]);
        wait_until("the table is right", || stage.table() == ["1 FR", "3 DE"]);
        second.await_metric("completed_deletes_total", 1);
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_pipeline_that_ran_without_tracking_learns_its_keys_from_the_input() {
    let stage = stage_with_rows(&format!("{CHANGES}tracking.enabled = false"));
    assert_eq!(stage.partitions(STATE), 0);
    assert_followed(&stage, CHANGES);
    assert_eq!(stage.read("out").len(), 6);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn no_state_is_kept_for_plain_events_or_under_a_global_index() {
    let plain = Stage::on_broker().with_topics();
    plain.produce("in", &orders(0..3));
    plain.enrich("");
    let global = format!("{CHANGES}hudi.options.'hoodie.index.type' = 'GLOBAL_SIMPLE'");
    for stage in [plain, stage_with_rows(&global)] {
        assert_eq!(stage.partitions(STATE), 0);
        assert!(!stage.file("state").exists());
    }
}

#[test]
#[ignore = "needs a Kafka broker"]
fn check_says_what_it_chose_and_creates_nothing() {
    let stage = stage();
    stage.produce("in", &[update(1, "DE"), delete(1)]);
    let phrases = [
        "on, since this is a change feed",
        "out.state, with 2 partitions",
        "1 delete that tracking must complete",
    ];
    stage.run("check", CHANGES).expect(0, &phrases);
    assert_eq!(stage.partitions(STATE), 0);
    assert!(!stage.file("state").exists());
    stage
        .run("audit --strict", CHANGES)
        .expect(0, &["Tracking completes"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn new_partitions_stop_the_run_and_resume_keeps_what_was_known() {
    let stage = stage_with_rows(CHANGES);
    stage.grow("in", 3);
    stage.produce("in", &[update(1, "FR").to(2), delete(2).to(2)]);
    stage
        .run("run --until-end", CHANGES)
        .expect(1, &["partitions", "lakekey resume"]);
    stage.run("resume", CHANGES).expect(0, &[]);
    stage.enrich(CHANGES);
    assert_eq!(stage.table(), ["1 FR", "3 DE"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_key_in_two_partitions_stops_the_run() {
    let stage = stage();
    stage.produce(
        "in",
        &[
            update(1, "DE").to(0),
            update(1, "FR").to(1),
            update(2, "DE").to(0),
            update(2, "FR").to(1),
        ],
    );
    stage
        .run("run --until-end", CHANGES)
        .expect(1, &["all events of a key in one partition"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_lost_state_topic_is_made_again_from_the_input() {
    let stage = stage_with_rows(CHANGES);
    stage.delete(STATE);
    assert_followed(&stage, CHANGES);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_lost_state_that_nothing_can_replace_stops_the_run_until_it_is_resumed() {
    let stage = stage_with_rows(CHANGES);
    stage.delete(STATE);
    stage.produce("in", &[update(1, "DE")]);
    stage.cut_partition("in", 1, 1);
    stage.produce("in", &[update(1, "FR"), delete(2)]);
    stage
        .run("run --until-end", CHANGES)
        .expect(1, &["state", "lakekey resume"]);
    stage.run("resume", CHANGES).expect(0, &[]);
    stage.enrich(CHANGES);
    assert_eq!(stage.table(), ["1 FR", "3 DE"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_state_topic_that_expires_is_refused() {
    let stage = stage();
    stage.create(STATE, 2, &[]);
    stage.produce("in", &[update(1, "DE")]);
    stage
        .run("run --until-end", CHANGES)
        .expect(1, &["cleanup.policy=compact"]);
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_deleted_keys_state_expires() {
    let stage = stage();
    let settings = format!("{CHANGES}tracking.forget_deleted_after = '1s'");
    let _lakekey = stage.start("run", &settings);
    stage.produce("in", &[update(1, "DE"), update(3, "DE"), delete(1)]);
    let forgotten = || {
        let mut records = stage.read(STATE);
        records.retain(|record| record.value.is_none());
        records
    };
    wait_until("a state is removed", || {
        stage.partitions(STATE) > 0 && !forgotten().is_empty()
    });
    assert!(
        forgotten()
            .iter()
            .all(|record| record.key.as_ref().unwrap().ends_with(b"/1/1"))
    );
}

#[test]
#[ignore = "needs a Kafka broker"]
fn a_replay_asks_the_state_and_needs_no_input() {
    let stage = stage_with_rows(CHANGES);
    let old = 473_385_600_000;
    stage.produce(
        "in",
        &[
            update_at(1, "IN", old),
            update_at(3, "IN", old),
            update(3, "FR"),
        ],
    );
    stage.enrich(CHANGES);
    stage.cut_partition("in", 1, 5);
    let widened = format!("{CHANGES}timestamps.earliest = '1980-01-01'");
    stage
        .run("dlq replay", &widened)
        .expect(0, &["1 delivered", "superseded: 1"]);
    assert_eq!(stage.table(), ["1 IN", "2 DE", "3 FR"]);
    stage.produce("in", &[delete(1)]);
    stage.enrich(CHANGES);
    assert_eq!(stage.table(), ["2 DE", "3 FR"]);
}
