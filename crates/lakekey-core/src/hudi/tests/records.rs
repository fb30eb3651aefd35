//! What lakekey says about a record besides Hudi's key and path.

use super::*;
use crate::table::event_time::BadTimestamp;
use crate::table::event_time::Reason;

const MARCH_FIRST: i64 = 1_772_323_200_000;

/// The bad timestamp, and the path if Hudi gives one.
#[track_caller]
fn verdict(short: &str, field: Field<'_>) -> (BadTimestamp, Option<String>) {
    match keys_of(&table_of(short), vec![long(1), field]) {
        Ok(keys) => {
            assert_eq!(keys.event_time_ms, None);
            (keys.bad_timestamp.unwrap(), Some(keys.partition_path))
        }
        Err(KeyError {
            kind: KeyErrorKind::BadTimestamp(bad),
            ..
        }) => (*bad, None),
        Err(other) => panic!("{other:?}"),
    }
}

#[test]
fn a_bad_timestamp_has_a_reason_and_hudis_path() {
    let micros = typed(Value::Long(MARCH_FIRST * 1000), Logical::TimestampMicros);
    for (short, field, reason, fits, path) in [
        (
            MILLIS,
            plain(Value::Null),
            Reason::Null,
            None,
            Some("1970/01/01"),
        ),
        (
            MILLIS,
            Field::NullParent,
            Reason::Null,
            None,
            Some("1970/01/01"),
        ),
        (
            STRINGS,
            Field::Absent { depth: 0 },
            Reason::Missing,
            None,
            Some("1970/01/01"),
        ),
        (MILLIS, long(0), Reason::TooOld, None, Some("1970/01/01")),
        (
            STRINGS,
            text("1989-12-31"),
            Reason::TooOld,
            None,
            Some("1989/12/31"),
        ),
        (
            MILLIS,
            long(WINDOW.latest_ms + 1),
            Reason::Future,
            None,
            Some("2026/03/06"),
        ),
        (
            MILLIS,
            long(MARCH_FIRST / 1000),
            Reason::WrongUnit,
            Some("seconds"),
            Some("1970/01/21"),
        ),
        (
            MILLIS,
            micros,
            Reason::WrongUnit,
            Some("microseconds"),
            Some("58132/09/08"),
        ),
        (
            MILLIS,
            typed(Value::Int(20513), Logical::Date),
            Reason::WrongUnit,
            Some("days"),
            Some("1970/01/01"),
        ),
        (
            STRINGS,
            micros,
            Reason::WrongType,
            Some("microseconds"),
            None,
        ),
        (
            MILLIS,
            text("2026-03-01"),
            Reason::WrongType,
            Some("yyyy-MM-dd"),
            None,
        ),
        (
            MILLIS,
            plain(Value::Boolean(true)),
            Reason::WrongType,
            None,
            None,
        ),
        (
            STRINGS,
            text("2026-03-01T10:00:00.120Z"),
            Reason::Unparseable,
            Some("yyyy-MM-dd'T'HH:mm:ss.SSSZ"),
            None,
        ),
        (
            STRINGS,
            text("25/03/2026"),
            Reason::Unparseable,
            Some("dd/MM/yyyy"),
            None,
        ),
        (STRINGS, text("2026-02-30"), Reason::Unparseable, None, None),
        (STRINGS, text("2001010100"), Reason::Unparseable, None, None),
        (STRINGS, text(""), Reason::Unparseable, None, None),
    ] {
        let (bad, given) = verdict(short, field);
        assert_eq!(
            (bad.reason, bad.fits.as_deref(), given.as_deref()),
            (reason, fits, path),
            "{field:?}"
        );
    }
}

#[test]
fn the_message_names_the_setting_that_would_fit() {
    let message = |short, field| verdict(short, field).0.to_string();
    assert_mentions(
        &message(MILLIS, long(MARCH_FIRST / 1000)),
        "2026-03-01 00:00 UTC",
    );
    assert_mentions(&message(MILLIS, long(MARCH_FIRST / 1000)), "UNIX_TIMESTAMP");
    assert_mentions(
        &message(MILLIS, typed(Value::Int(20513), Logical::Date)),
        "SCALAR with the unit days",
    );
    let micros = typed(Value::Long(1), Logical::TimestampMicros);
    assert_mentions(
        &message(STRINGS, micros),
        "a timestamp-micros long, but DATE_STRING",
    );
    assert!(message(STRINGS, text(&"x".repeat(10_000))).len() < 200);
}

#[test]
fn both_ends_of_the_window_are_plausible() {
    for ms in [WINDOW.earliest_ms, WINDOW.latest_ms] {
        let keys = keys_of(&table_of(MILLIS), vec![long(1), long(ms)]).unwrap();
        assert_eq!((keys.event_time_ms, keys.bad_timestamp), (Some(ms), None));
    }
}

#[test]
fn suspect_values_are_flagged_and_the_flags_do_not_linger() {
    let table = table_of("key=id,sn; path=city");
    let mut keys = Keys::default();
    for (sn, city, flags) in [
        ("sn1,sn2", "a", (true, false, false)),
        ("sn1", "a/b", (false, true, false)),
        ("sn1", "", (false, false, true)),
        ("sn1", "a", (false, false, false)),
    ] {
        table
            .generate(
                &vec![long(1), text(sn), text(city)],
                ORIGIN,
                WINDOW,
                &mut keys,
            )
            .unwrap();
        assert_eq!(
            (
                keys.separator_in_key,
                keys.slash_in_value,
                keys.default_partition
            ),
            flags
        );
    }
}

#[test]
fn a_record_without_a_usable_key_is_rejected_with_the_cause() {
    for (field, kind, cause) in [
        (
            plain(Value::Null),
            KeyErrorKind::MissingKey,
            "record key field \"id\" is null",
        ),
        (text(""), KeyErrorKind::MissingKey, "is empty"),
        (
            Field::Absent { depth: 0 },
            KeyErrorKind::MissingKey,
            "not in the record's schema",
        ),
        (
            plain(Value::Record),
            KeyErrorKind::UnsupportedType,
            "is a record",
        ),
        (
            plain(Value::Array),
            KeyErrorKind::UnsupportedType,
            "is an array",
        ),
        (
            typed(Value::Bytes(&[]), Logical::Decimal { scale: 2 }),
            KeyErrorKind::BadValue,
            "0 bytes",
        ),
    ] {
        let error = keys_of(&table_of(SIMPLE), vec![field, text("IN")]).unwrap_err();
        assert_eq!(error.kind, kind);
        assert_mentions(&error.message, cause);
    }
}

#[test]
fn a_surrogate_key_is_the_records_place_in_kafka() {
    let surrogate = |short| {
        Table::new(
            &HudiSettings {
                surrogate_key: SurrogateKey::KafkaOffset,
                ..settings(short)
            },
            NOW_MS,
        )
    };
    let keys = keys_of(&surrogate("path=country").unwrap(), vec![text("IN")]).unwrap();
    assert_eq!(
        (keys.record_key.as_str(), keys.partition_path.as_str()),
        ("orders_3_42", "IN")
    );
    assert!(surrogate(SIMPLE).is_err());
}

#[test]
fn a_warm_table_does_not_allocate() {
    let custom = "generator=CUSTOM; key=id,n; path=country:SIMPLE,ts:TIMESTAMP; hive=true; encode=true; \
                  tz=Europe/Berlin; index=BUCKET; hoodie.bucket.index.partition.expressions=2025,4";
    let price = typed(Value::Bytes(&[1, 2, 3]), Logical::Decimal { scale: 2 });
    for (base, time) in [(MILLIS, long(MARCH_FIRST)), (STRINGS, text("2026-03-01"))] {
        let table = table_of(&format!("{base}; {custom}"));
        let fields = vec![price, plain(Value::Double(3.15)), text("a/b"), time];
        let mut keys = Keys::default();
        let mut run = || table.generate(&fields, ORIGIN, WINDOW, &mut keys).unwrap();
        run();
        assert_eq!(allocation_counter::measure(run).count_total, 0);
        assert_eq!(keys.partition_path, "country=a%2Fb/ts=2026%2F03%2F01");
    }
}
