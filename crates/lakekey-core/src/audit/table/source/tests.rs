//! Each case is a key's stored rows and events, written as `PATH:VERSION`. An event that starts with
//! `-` is a delete, and one that ends in `!` is a dead letter.

use super::history::Feed;
use super::*;
use crate::audit::table::StoredCopy;
use crate::audit::table::digest;
use crate::enrich::Reason;
use crate::table::merge::MergeRule;
use crate::table::stored::found;
use crate::table::stored::packed::pack;
use crate::value::{Logical, Value};

const CHANGES: Feed = Feed {
    has_unique_keys: true,
    is_change_feed: true,
    is_ordered_by_log: false,
    rule: MergeRule::EventTime,
    is_global: false,
};
const PLAIN: Feed = Feed {
    has_unique_keys: false,
    is_change_feed: false,
    ..CHANGES
};

/// The path, the digest and the ordering values.
fn parse(text: &str) -> (Option<String>, Vec<u8>, Vec<u8>) {
    let [mut digest, mut ordering] = [Vec::new(), Vec::new()];
    let Some((path, version)) = text.trim_matches(['-', '!']).split_once(':') else {
        return (None, digest, ordering);
    };
    let version = found(Value::Long(version.parse().unwrap()), Logical::None);
    digest::put([version].into_iter(), false, &mut digest);
    pack([version], &mut ordering);
    (Some(path.into()), digest, ordering)
}

fn history(feed: Feed, stored: &str, events: &str) -> KeyHistory {
    let mut history = KeyHistory::default();
    for (path, digest, ordering) in stored.split_whitespace().map(parse) {
        history.copies.push(StoredCopy {
            path: path.unwrap(),
            digest,
            ordering,
            ..StoredCopy::default()
        });
    }
    for (offset, text) in events.split_whitespace().enumerate() {
        let (path, digest, ordering) = parse(text);
        let event = SourceEvent {
            kind: match text {
                "-" => EventKind::KeyOnlyDelete,
                _ if text.starts_with('-') => EventKind::Delete,
                _ => EventKind::Upsert,
            },
            offset: offset as i64,
            held_for: text.ends_with('!').then_some(Reason::NullOrdering),
            path,
            digest,
            ordering,
            ..SourceEvent::default()
        };
        let mut entry = Vec::new();
        event.encode(&mut entry);
        history.add(&entry, feed);
    }
    history
}

fn caught_up() -> WriterLag {
    WriterLag {
        inputs: vec![InputProgress::default()],
        last_write_ms: 100,
        newest_event_ms: 0,
        allowance_ms: 10,
        truncated_ms: None,
        now_ms: 1000,
    }
}

/// The remedies of a key, such as `delete a, send 1`.
fn remedies(feed: Feed, mut history: KeyHistory) -> String {
    let judge = Judge::new(feed, caught_up(), false, 1);
    let mut words = Vec::new();
    for row in judge.judge(&mut history) {
        let Some(remedy) = judge.remedy(&row) else {
            continue;
        };
        let deleted = remedy.deletes.iter().map(|index| &row.copies[*index].path);
        words.extend(deleted.map(|path| format!("delete {path}")));
        words.extend(match remedy.survivor {
            Survivor::None => None,
            Survivor::Copy(index) => Some(format!("keep {index}")),
            Survivor::Mended(index) => Some(format!("mend {index}")),
            Survivor::Event(_, offset) => Some(format!("send {offset}")),
        });
        if let Channel::Spark(obstacle) | Channel::None(obstacle) = remedy.channel {
            words.push(format!("{obstacle:?}"));
        }
    }
    words.join(", ")
}

fn assert_remedies(feed: Feed, cases: &[(&str, &str, &str)]) {
    for (stored, events, expected) in cases {
        let found = remedies(feed, history(feed, stored, events));
        assert_eq!(found, *expected, "{stored} after {events}");
    }
}

#[test]
fn a_change_feeds_row_is_brought_to_its_newest_event() {
    assert_remedies(
        CHANGES,
        &[
            ("a:2", "a:1 a:2", ""),
            ("a:2", "a:2 a:1", ""),
            ("", "a:1 -", ""),
            ("", "a:1", "send 0"),
            ("a:1", "a:1 a:2", "send 1"),
            ("a:1 b:2", "a:1 b:2", "delete a, keep 1"),
            ("a:1", "a:1 b:2", "delete a, send 1"),
            ("a:1 b:2", "a:1 b:2 -", "delete a, delete b"),
            ("a:9", "a:9 -a:5", "delete a"),
            ("a:9", "a:9 - a:1", "delete a, send 2, Outranked"),
            (
                "a:1 a:2",
                "a:2",
                "delete a, delete a, keep 1, TwoInOneFolder",
            ),
            ("a:1", "a:1 b:0!", "HeldBack"),
            // Something else has written a newer version.
            ("a:3", "a:1 b:2", ""),
        ],
    );
}

#[test]
fn without_events_the_copy_that_wins_stays() {
    assert_remedies(
        CHANGES,
        &[
            ("a:1", "", ""),
            ("a:3 b:2 c:1", "", "delete b, delete c, keep 0"),
            ("a:1 b:1", "", "Tie"),
            ("a:1 a:1", "", "delete a, delete a, keep 1, TwoInOneFolder"),
        ],
    );
}

#[test]
fn a_plain_streams_key_may_have_a_row_in_each_path() {
    assert_remedies(
        PLAIN,
        &[
            ("a:1 b:2", "", ""),
            ("a:1 b:2", "a:1 b:2", ""),
            ("a:1", "a:1 b:2", "send 1"),
            ("a:1 b:2", "a:1 b:2 -b:3", "delete b"),
            ("a:5", "a:5 -a:3", ""),
            ("a:1", "a:1 -", "delete a"),
            ("a:1 b:2", "a:1 b:2 -", ""),
        ],
    );
}

#[test]
fn under_a_global_index_no_event_deletes_one_copy_of_two() {
    let feed = Feed {
        is_global: true,
        ..CHANGES
    };
    assert_remedies(
        feed,
        &[
            ("a:1", "a:1 b:2", "send 1"),
            ("a:1 b:2", "b:2", "delete a, delete b, keep 1, GlobalIndex"),
        ],
    );
}

#[test]
fn a_row_in_1970_competes_with_its_mended_values() {
    for (stored, mended, expected) in [
        ("1970:1", "b:9", "delete 1970, mend 0"),
        ("1970:1 a:5", "b:9", "delete 1970, delete a, mend 0"),
        ("1970:1 a:5", "b:3", "delete 1970, keep 1"),
    ] {
        let mut history = history(CHANGES, stored, "");
        let (path, _, ordering) = parse(mended);
        history.copies[0].mend(&SourceEvent {
            path,
            ordering,
            ..SourceEvent::default()
        });
        assert_eq!(remedies(CHANGES, history), expected);
    }
}

#[test]
fn an_event_is_pending_until_the_writer_has_had_its_chance() {
    let is_pending = |change: fn(&mut WriterLag), offset, timestamp_ms| {
        let mut lag = caught_up();
        lag.inputs[0].written = Some(5);
        change(&mut lag);
        lag.is_pending(&SourceEvent {
            offset,
            timestamp_ms,
            ..SourceEvent::default()
        })
    };
    let live: fn(&mut WriterLag) = |lag| lag.newest_event_ms = 200;
    assert!(!is_pending(|_| {}, 6, 99));
    assert!(is_pending(|_| {}, 6, 101));
    assert!(is_pending(live, 6, 99));
    assert!(!is_pending(live, 4, 99));
    assert!(!is_pending(live, 6, 80));
    assert!(is_pending(|lag| lag.inputs[0].committed = Some(6), 6, 0));
    assert!(is_pending(|lag| lag.inputs[0].checkpoint = Some(7), 7, 0));
    assert!(!is_pending(
        |lag| lag.inputs[0].checkpoint = Some(7),
        6,
        101
    ));
}
