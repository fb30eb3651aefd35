//! Paths and values that would stop the writer or damage the table.

use super::*;

#[test]
fn a_path_must_be_the_only_name_of_its_folder() {
    let reason = |country| {
        reason(&Folder::new(
            BY_COUNTRY,
            [json!({"id": "1", "country": country})],
        ))
    };
    for country in ["north/", ".", "a//b", "a/./b"] {
        assert_eq!(reason(country).as_deref(), Some("unsafe_path"), "{country}");
    }
    assert_eq!(["north ", "a/b", "a.b"].map(reason), [None, None, None]);
    let slashed = BY_DAY.replace("yyyy/MM/dd", "yyyy/MM/dd/");
    assert_eq!(
        audit(&Folder::new(&slashed, [json!({"id": "1", "ts": MARCH})]))["delivered"],
        1
    );
}

#[test]
fn paths_that_differ_only_in_blanks_are_a_finding() {
    let rows =
        ["north", "north ", "south "].map(|country| json!({"id": country, "country": country}));
    let report = audit(&Folder::new(BY_COUNTRY, rows));
    assert_eq!(report["look_alike_paths"], json!(["north "]));
    assert_contains(&report["findings"].to_string(), &["look_alike_paths"]);
}

#[test]
fn the_limit_on_lengths_follows_the_release_and_the_index() {
    const RECORD_INDEX: &str = "'hoodie.index.type' = 'RECORD_INDEX'";
    for (release, options, key, path, is_too_long) in [
        ("1.1.1", RECORD_INDEX, 126, 1, true),
        ("1.1.1", RECORD_INDEX, 125, 125, false),
        ("1.1.1", "", 126, 1, false),
        ("1.1.2", "", 1, 126, true),
        ("1.1.1", "'hoodie.metadata.enable' = 'false'", 1, 126, false),
        ("1.2.0", RECORD_INDEX, 126, 126, false),
        ("1.0.2", RECORD_INDEX, 126, 126, false),
    ] {
        let row = json!({"id": "a".repeat(key), "country": "7".repeat(path)});
        let folder = Folder::of_release(release, &format!("{BY_COUNTRY}{options}"), [row]);
        let expected = is_too_long.then_some("too_long");
        assert_eq!(
            reason(&folder).as_deref(),
            expected,
            "{release} {options} {key} {path}"
        );
    }
}

#[test]
fn a_date_in_the_path_is_watched_under_any_generator() {
    let date = json!({"type": "int", "logicalType": "date"});
    let named = |kind, name| json!({"type": kind, "connect.name": name});
    let day = MARCH / 86_400_000;
    let micros = MARCH * 1000;
    for (kind, good, bad, reason) in [
        (date.clone(), json!(day), json!(0), "too_old"),
        (date, json!(day), json!(2_932_896), "future"),
        (
            named("int", "io.debezium.time.Date"),
            json!(day),
            json!(0),
            "too_old",
        ),
        (
            named("long", "io.debezium.time.MicroTimestamp"),
            json!(micros),
            json!(MARCH),
            "too_old",
        ),
        (
            json!({"type": "long", "logicalType": "timestamp-millis"}),
            json!(MARCH),
            json!(micros),
            "future",
        ),
        (
            json!("string"),
            json!("2026-03-01"),
            json!("9999-12-31"),
            "future",
        ),
        (
            json!("string"),
            json!("1970-north"),
            json!("0000-00-00"),
            "unparseable",
        ),
    ] {
        for path in ["day", "country,day", "country:SIMPLE,day:SIMPLE"] {
            let options = BY_COUNTRY.replace("\"country\"", &format!("\"{path}\""));
            let rows = [&good, &bad].map(|day| json!({"id": "1", "country": "DE", "day": day}));
            let report = audit(&Folder::new(&options, rows).with_column("day", &kind));
            assert_eq!(
                report["bad_timestamps"],
                json!({reason: 1}),
                "{kind} {path}"
            );
            assert_eq!(report["delivered"], 2);
            assert_contains(&report["findings"].to_string(), &["bad_timestamps"]);
        }
    }
}

#[test]
fn a_unit_that_only_connect_declares_is_held_against_the_settings() {
    let kind = json!({"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"});
    let options = BY_DAY.replace("\"ts\"", "\"at\"");
    let folder = Folder::new(&options, [json!({"id": "1", "at": MARCH})]).with_column("at", &kind);
    assert_contains(
        &audit(&folder)["notes"].to_string(),
        &["MicroTimestamp", "EPOCHMICROSECONDS"],
    );
}

#[test]
fn a_value_that_debezium_could_not_see_is_a_finding() {
    let row = json!({"id": "1", "country": "__debezium_unavailable_value"});
    let findings = audit(&Folder::new(BY_COUNTRY, [row]))["findings"].to_string();
    assert_contains(&findings, &["unavailable_value", "REPLICA IDENTITY FULL"]);
}

const HOLD_NULL_ITEMS: &str = "[output]\nnull_in_array = 'dead-letter'";

#[test]
fn a_null_in_an_array_is_named_and_held_back_on_request() {
    let list = |items| json!({"type": "array", "items": items});
    let tags = list(json!(["string", "null"]));
    let nested =
        json!({"type": "record", "name": "Line", "fields": [{"name": "tags", "type": tags}]});
    for (kind, clean, faulty) in [
        (tags.clone(), json!(["red"]), json!(["red", null])),
        (list(tags.clone()), json!([[], ["red"]]), json!([[null]])),
        (
            json!({"type": "map", "values": tags}),
            json!({}),
            json!({"a": [null]}),
        ),
        (
            list(nested),
            json!([{"tags": []}]),
            json!([{"tags": [null]}]),
        ),
    ] {
        let audit = |more: &str| {
            let rows =
                [&clean, &faulty].map(|tags| json!({"id": "1", "country": "DE", "tags": tags}));
            audit(&Folder::new(&format!("{BY_COUNTRY}{more}"), rows).with_column("tags", &kind))
        };
        let report = audit(
            "'parquet.avro.write-old-list-structure' = 'true'\n[output]\nnull_in_array = 'forward'",
        );
        assert_eq!(
            (&report["delivered"], &report["null_in_array"]),
            (&json!(2), &json!(1))
        );
        assert_contains(
            &report["findings"].to_string(),
            &["write-old-list-structure"],
        );
        assert_contains(&report["notes"].to_string(), &["tags"]);
        assert_eq!(
            audit(HOLD_NULL_ITEMS)["rejections"]["null_in_array"]["count"],
            1
        );
        let stored =
            format!("'parquet.avro.write-old-list-structure' = 'false'\n{HOLD_NULL_ITEMS}");
        assert_eq!(audit(&stored)["delivered"], 2);
    }
}

#[test]
fn a_type_that_parquet_cannot_store_is_named() {
    let record = |fields| json!(["null", {"type": "record", "name": "Part", "fields": fields}]);
    let notes = |fields| {
        let folder = Folder::new(BY_COUNTRY, [json!({"id": "1", "country": "DE"})]);
        audit(&folder.with_column("part", &record(fields)))["notes"].to_string()
    };
    assert_contains(&notes(json!([])), &["part", "no fields"]);
    let next = json!([{"name": "next", "type": ["null", "Part"]}]);
    assert_contains(&notes(next), &["part", "recursive"]);
    assert_eq!(notes(json!([{"name": "size", "type": "int"}])), "[]");
}

#[test]
fn only_the_arrays_that_the_writer_stores_count() {
    let tags = json!({"type": "array", "items": ["null", "string"]});
    let row = |tags| json!({"id": "7", "country": "DE", "tags": tags});
    let clean = row(json!(["red"]));
    let faulty = row(json!([null]));
    for (event, expected) in [
        (json!({"op": "u", "before": faulty, "after": clean}), None),
        (json!({"op": "d", "before": faulty}), None),
        (
            json!({"op": "u", "before": faulty, "after": faulty}),
            Some("null_in_array"),
        ),
        (json!({"op": "c", "after": faulty}), Some("null_in_array")),
    ] {
        let folder = change_event(&format!("{BY_COUNTRY}{HOLD_NULL_ITEMS}"), event.clone());
        assert_eq!(
            reason(&folder.with_column("tags", &tags)).as_deref(),
            expected,
            "{event}"
        );
    }
}

#[test]
fn a_stores_login_that_cannot_be_followed_is_named_before_any_request() {
    let folder = tempfile::tempdir().unwrap();
    let login = folder.path().join("login.json");
    std::fs::write(&login, r#"{"type": "external_account"}"#).unwrap();
    let absent = folder.path().join("absent.pem");
    for (table, variable, file, phrase) in [
        (
            "gs://lake/t",
            "GOOGLE_APPLICATION_CREDENTIALS",
            &login,
            "are not supported",
        ),
        (
            "s3://lake/t",
            "AWS_CA_BUNDLE",
            &absent,
            "cannot read AWS_CA_BUNDLE",
        ),
    ] {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_lakekey"))
            .args(["init", "--table", table])
            .env(variable, file)
            .output()
            .unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && error.contains(phrase),
            "{error}"
        );
    }
}
