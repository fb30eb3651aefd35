//! What a change feed leaves out of its events, and the times that order them.

use super::*;

const BY_VERSION: &str = "'hoodie.datasource.write.precombine.field' = 'version'\n";
const UNAVAILABLE: &str = "__debezium_unavailable_value";

#[test]
fn each_marker_of_debeziums_flattening_is_a_delete() {
    for (column, kind, set, unset) in [
        ("__deleted", "string", json!("true"), json!("false")),
        ("__deleted", "boolean", json!(true), json!(false)),
        ("__op", "string", json!("d"), json!("u")),
    ] {
        let folder = |marker| {
            let row = json!({"id": "7", "ts": 0, column: marker});
            Folder::new(BY_DAY, [row]).with_column(column, &json!(kind))
        };
        assert_eq!(reason(&folder(&set)).unwrap(), "incomplete_delete");
        assert_eq!(reason(&folder(&unset)).unwrap(), "too_old");
        let notes = audit(&folder(&set))["notes"].to_string();
        assert_contains(&notes, &[&format!("hoodie.payload.delete.field={column}")]);
    }
}

#[test]
fn the_stand_in_of_a_geometry_is_no_sign_of_a_whole_row() {
    let kind = json!({"type": "record", "name": "Geometry", "fields": [
        {"name": "wkb", "type": "bytes"}, {"name": "srid", "type": ["null", "int"]}]});
    let point = |x: char| format!("\x01\x01\0\0\0{}{x}{}", "\0".repeat(7), "\0".repeat(8));
    for (wkb, expected) in [
        (point('\0'), Some("incomplete_delete")),
        ("\x01\x07\0\0\0\0\0\0\0".into(), Some("incomplete_delete")),
        (
            "\x01\x07\0\0 \u{e6}\x10\0\0\0\0\0\0".into(),
            Some("incomplete_delete"),
        ),
        (point('@'), None),
    ] {
        let before = json!({"id": "7", "place": {"wkb": wkb, "srid": 4326}});
        let folder = change_event(BY_COUNTRY, json!({"op": "d", "before": before}));
        assert_eq!(
            reason(&folder.with_column("place", &kind)).as_deref(),
            expected,
            "{wkb:?}"
        );
    }
}

#[test]
fn a_delete_that_would_lose_to_its_own_row_is_incomplete() {
    let overwrites = "'hoodie.write.record.merge.mode' = 'COMMIT_TIME_ORDERING'\n";
    for (options, before, expected) in [
        (
            BY_VERSION.into(),
            json!({"id": "7", "version": 0}),
            Some("incomplete_delete"),
        ),
        (
            BY_VERSION.into(),
            json!({"id": "7", "country": "IN", "version": 0}),
            Some("incomplete_delete"),
        ),
        (
            BY_VERSION.into(),
            json!({"id": "7", "shop": "north", "version": 0}),
            None,
        ),
        (BY_VERSION.into(), json!({"id": "7", "version": 3}), None),
        (
            format!("{BY_VERSION}{overwrites}"),
            json!({"id": "7", "version": 0}),
            None,
        ),
        (
            "[output]\nvalue = 'keyed-row'".into(),
            json!({"id": "7", "version": 0}),
            None,
        ),
    ] {
        let event = json!({"op": "d", "before": before});
        let folder = change_event(&format!("{BY_COUNTRY}{GLOBAL}{options}"), event);
        let found = reason(&folder.with_column("version", &json!("long")));
        assert_eq!(found.as_deref(), expected, "{options} {before}");
    }
    let flat = json!({"id": "7", "shop": "north", "country": "IN", "version": 0, "_hoodie_is_deleted": true});
    let folder = Folder::new(&format!("{BY_COUNTRY}{BY_VERSION}"), [flat])
        .with_column("version", &json!("long"))
        .with_column("_hoodie_is_deleted", &json!("boolean"));
    assert_eq!(audit(&folder)["forwarded_incomplete_deletes"], 1);
}

fn update(options: &str, op: &str, kind: &Value, value: &Value) -> Folder {
    let after = json!({"id": "7", "country": "IN", "ts": MARCH, "large": value});
    change_event(
        &format!("{BY_COUNTRY}{options}"),
        json!({"op": op, "after": after}),
    )
    .with_column("large", kind)
}

#[test]
fn the_placeholder_is_held_back_in_every_type() {
    let array = |items| json!({"type": "array", "items": items});
    let numbers = json!(UNAVAILABLE.as_bytes());
    for (kind, value) in [
        (json!(["null", "string"]), json!(UNAVAILABLE)),
        (json!("bytes"), json!(UNAVAILABLE)),
        (
            json!("string"),
            json!("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="),
        ),
        (
            json!("string"),
            json!(json!({UNAVAILABLE: UNAVAILABLE}).to_string()),
        ),
        (
            json!({"type": "map", "values": "string"}),
            json!({UNAVAILABLE: UNAVAILABLE}),
        ),
        (array(json!("string")), json!([UNAVAILABLE])),
        (
            array(json!("string")),
            json!(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]),
        ),
        (array(json!("bytes")), json!([UNAVAILABLE])),
        (array(json!("int")), numbers.clone()),
        (array(json!(["null", "long"])), numbers.clone()),
        (array(json!("double")), numbers),
    ] {
        let report = audit(&update("", "u", &kind, &value));
        let rejection = report["rejections"]["unavailable_value"].to_string();
        let cures = [
            "large",
            "REPLICA IDENTITY FULL",
            "ReselectColumnsPostProcessor",
        ];
        assert_contains(&rejection, &cures);
    }
}

#[test]
fn a_value_that_only_resembles_the_placeholder_is_delivered() {
    let quoted = json!(format!("the bug report says {UNAVAILABLE}"));
    assert_eq!(reason(&update("", "u", &json!("string"), &quoted)), None);
    let numbers = json!({"type": "array", "items": "int"});
    assert_eq!(
        reason(&update("", "u", &numbers, &json!(b"__debezium"))),
        None
    );
}

#[test]
fn hudis_own_payload_is_trusted_only_where_it_keeps_the_stored_value() {
    let payload = "'hoodie.datasource.write.payload.class' = \
        'org.apache.hudi.common.model.debezium.PostgresDebeziumAvroPayload'\n";
    let keyed = &format!("{payload}[output]\nvalue = 'keyed-row'");
    let text = json!("string");
    let texts = json!({"type": "array", "items": "string"});
    let plain = json!(UNAVAILABLE);
    assert_eq!(reason(&update(payload, "u", &text, &plain)), None);
    let old_release = update(payload, "u", &text, &plain);
    let config = std::fs::read_to_string(old_release.0.path().join("lakekey.toml")).unwrap();
    old_release.write("lakekey.toml", config.replace("1.1.1", "0.15.0"));
    for folder in [
        update(payload, "c", &text, &plain),
        update(payload, "u", &texts, &json!([UNAVAILABLE])),
        update(keyed, "u", &text, &plain),
        old_release,
    ] {
        assert_eq!(reason(&folder).unwrap(), "unavailable_value");
    }
}

fn versions(options: &str, kind: &Value, values: &[Value]) -> Folder {
    let row = |version| json!({"id": "7", "country": "IN", "version": version});
    Folder::new(
        &format!("{BY_COUNTRY}{BY_VERSION}{options}"),
        values.iter().map(row),
    )
    .with_column("version", kind)
}

#[test]
fn an_ordering_time_is_judged_like_one_in_the_path() {
    let stated = "[timestamps]\nfields = { version = 'milliseconds' }";
    for (options, kind) in [
        (
            "",
            json!({"type": "long", "logicalType": "timestamp-millis"}),
        ),
        (
            "",
            json!({"type": "long", "connect.name": "io.debezium.time.Timestamp"}),
        ),
        (stated, json!("long")),
    ] {
        let reason = |value: i64| reason(&versions(options, &kind, &[json!(value)]));
        assert_eq!(reason(MARCH), None);
        assert_eq!(reason(MARCH / 1000).unwrap(), "wrong_unit", "{kind}");
        assert_eq!(reason(MARCH * 1000).unwrap(), "wrong_unit", "{kind}");
        assert_eq!(reason(MARCH * 2).unwrap(), "future", "{kind}");
    }
    let zoned = json!({"type": "string", "connect.name": "io.debezium.time.ZonedTimestamp"});
    let far = json!("9999-12-31T00:00:00Z");
    assert_eq!(reason(&versions("", &zoned, &[far])).unwrap(), "future");
}

#[test]
fn plain_ordering_numbers_in_two_units_fail_a_strict_audit() {
    let long = json!("long");
    let mixed = versions(
        "",
        &long,
        &[MARCH, MARCH + 1, MARCH / 1000].map(Value::from),
    );
    let (report, _) = mixed.run_on_orders("audit --strict --json", 1);
    assert_contains(
        &report,
        &["mixed_ordering_units", "1 in seconds", "2 in milliseconds"],
    );
    let counter = versions("", &long, &[1, 9000, 20_000, MARCH / 1000].map(Value::from));
    counter.run_on_orders("audit --strict", 0);
}
