//! Deletes in each form that Hudi knows, with whole rows and with Debezium's stand-in values.

use super::*;

#[test]
fn under_a_global_index_a_marked_delete_needs_no_time() {
    let dms = "'hoodie.datasource.write.payload.class' = 'org.apache.hudi.common.model.AWSDmsAvroPayload'";
    let custom = |marker| {
        format!(
            "'hoodie.payload.delete.field' = 'gone'\n'hoodie.payload.delete.marker' = '{marker}'"
        )
    };
    for (options, column, kind, set, unset) in [
        (
            "",
            "_hoodie_is_deleted",
            "boolean",
            json!(true),
            json!(false),
        ),
        (dms, "Op", "string", json!("D"), json!("d")),
        (
            &custom("true"),
            "gone",
            "string",
            json!("true"),
            json!("false"),
        ),
        (
            &custom("true"),
            "gone",
            "boolean",
            json!(true),
            json!(false),
        ),
        (&custom("1"), "gone", "int", json!(1), json!(0)),
    ] {
        let reason = |index: &str, ts: &Value, marker: &Value| {
            let row = json!({"id": "7", "ts": ts, column: marker});
            let folder = Folder::new(&format!("{BY_DAY}{index}{options}"), [row]);
            let column = format!(r#"[{{"name":"{column}","type":"{kind}"}},"#);
            folder.write("orders.avsc", ORDER.replacen('[', &column, 1));
            reason(&folder)
        };
        for (ts, held) in [(Value::Null, "null"), (json!(0), "too_old")] {
            assert_eq!(reason(GLOBAL, &ts, &set), None, "{column} {ts}");
            assert_eq!(reason(GLOBAL, &ts, &unset).as_deref(), Some(held));
            assert_eq!(reason("", &ts, &set).as_deref(), Some("incomplete_delete"));
        }
    }
}

#[test]
fn under_a_global_index_no_time_holds_back_a_debezium_delete() {
    let by_text = format!(
        "{}'hoodie.keygen.timebased.input.dateformat' = \"yyyy-MM-dd'T'HH:mm:ssZ\"\n",
        BY_DAY
            .replace("EPOCHMILLISECONDS", "DATE_STRING")
            .replace("\"ts\"", "\"shop\"")
    );
    for time in ["1970-01-01T00:00:00Z", "9999-12-31T00:00:00Z"] {
        let row = json!({"id": "7", "shop": time});
        for routing in ["record-key", "input-partition"] {
            let options = format!("{by_text}{GLOBAL}[output]\nrouting = '{routing}'");
            assert_eq!(
                reason(&change_event(&options, json!({"op": "d", "before": row}))),
                None
            );
            assert!(reason(&change_event(&options, json!({"op": "u", "after": row}))).is_some());
        }
    }
}

#[test]
fn the_finding_on_a_delete_without_a_path_names_both_cures() {
    let folder = change_event(BY_COUNTRY, json!({"op": "d", "before": {"id": "7"}}));
    let findings = audit(&folder)["findings"].to_string();
    assert_contains(
        &findings,
        &[
            "incomplete_deletes",
            "REPLICA IDENTITY FULL",
            "RECORD_INDEX",
        ],
    );
}

#[derive(Debug, PartialEq, Clone, Copy)]
enum Fate {
    Forwarded,
    Kept,
    KeptAndForwarded,
}

/// Returns the outcome of deleting `row`, which must be the same for a flat row and an envelope.
#[track_caller]
fn fate(options: &str, columns: &[(&str, &Value)], mut row: Value) -> Fate {
    let envelope = change_event(options, json!({"op": "d", "before": row}));
    row["_hoodie_is_deleted"] = json!(true);
    let flat = Folder::new(options, [row]).with_column("_hoodie_is_deleted", &json!("boolean"));
    let [first, second] = [envelope, flat].map(|folder| {
        let add = |folder: Folder, (name, kind): &(&str, &Value)| folder.with_column(name, kind);
        let report = audit(&columns.iter().fold(folder, add));
        let kept = &report["rejections"]["incomplete_delete"]["count"];
        match (kept == 1, report["forwarded_incomplete_deletes"] == 1) {
            (true, true) => Fate::KeptAndForwarded,
            (true, false) => Fate::Kept,
            (false, _) => {
                assert_eq!(report["delivered"], 1, "{report}");
                Fate::Forwarded
            }
        }
    });
    assert_eq!(first, second);
    first
}

fn by_part() -> String {
    let path = BY_COUNTRY.replace("\"country\"", "\"part\"");
    format!("{path}'hoodie.datasource.write.partitionpath.urlencode' = 'true'\n")
}

#[test]
fn a_stand_in_of_any_type_is_kept_and_forwarded_unless_the_row_is_whole() {
    let named = |kind, name| json!({"type": kind, "connect.name": name});
    let zoned = named("string", "io.debezium.time.ZonedTimestamp");
    let decimal = json!({"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2});
    for (kind, stand_in, real) in [
        (json!(["null", "string"]), Value::Null, json!("DE")),
        (json!("string"), json!(""), json!("DE")),
        (json!("string"), json!("0.00"), json!("0.01")),
        (
            json!({"type": "string", "connect.default": "US"}),
            json!("US"),
            json!("DE"),
        ),
        (
            json!({"type": "int", "connect.default": 5}),
            json!(5),
            json!(6),
        ),
        (json!("long"), json!(0), json!(1)),
        (json!("boolean"), json!(false), json!(true)),
        (decimal, json!(0), json!(1.5)),
        (
            json!({"type": "int", "logicalType": "date"}),
            json!(0),
            json!(20513),
        ),
        (
            named("int", "io.debezium.time.Date"),
            json!(0),
            json!(20513),
        ),
        (
            zoned.clone(),
            json!("1970-01-01T00:00:00Z"),
            json!("2026-03-01T00:00:00Z"),
        ),
        (
            zoned.clone(),
            json!("1970-01-01T00:00:00.000000Z"),
            json!("1970-01-01T00:00:01Z"),
        ),
        (
            zoned,
            json!("1969-12-31T19:00:00-05:00"),
            json!("1969-12-31T19:00:00Z"),
        ),
    ] {
        let fate = |more: &str, part: &Value, shop: &str| {
            let row = json!({"id": "7", "part": part, "shop": shop});
            fate(&format!("{}{more}", by_part()), &[("part", &kind)], row)
        };
        assert_eq!(
            fate("", &stand_in, ""),
            Fate::KeptAndForwarded,
            "{stand_in}"
        );
        assert_eq!(fate("", &stand_in, "north"), Fate::Forwarded, "{stand_in}");
        assert_eq!(fate("", &real, ""), Fate::Forwarded, "{real}");
        assert_eq!(fate(GLOBAL, &stand_in, ""), Fate::Forwarded, "{stand_in}");
    }
}

#[test]
fn what_the_feed_adds_to_a_delete_does_not_make_its_row_whole() {
    let options = format!("{BY_COUNTRY}'hoodie.datasource.write.precombine.field' = 'ts'");
    let status = json!({"type": "string", "connect.default": "new"});
    let columns = [("__lsn", &json!("long")), ("status", &status)];
    let row = json!({"id": "7", "ts": 5, "__lsn": 9, "status": "new"});
    assert_eq!(fate(&options, &columns, row), Fate::KeptAndForwarded);
}

#[test]
fn a_partition_field_that_is_part_of_the_key_is_always_real() {
    let options = by_part().replace("\"id\"", "\"id,part\"");
    let row = json!({"id": "7", "part": 0});
    assert_eq!(
        fate(&options, &[("part", &json!("int"))], row),
        Fate::Forwarded
    );
}

#[test]
fn a_stand_in_that_no_row_can_hold_or_that_stops_the_writer_is_only_kept() {
    let unseen = json!({"id": "7", "shop": "north", "country": "__debezium_unavailable_value"});
    assert_eq!(fate(BY_COUNTRY, &[], unseen), Fate::Kept);
    let epoch = json!({"id": "7", "country": "1970-01-01T00:00:00Z"});
    assert_eq!(fate(BY_COUNTRY, &[], epoch.clone()), Fate::Kept);
    let by_text = |format| {
        let options = BY_DAY.replace("EPOCHMILLISECONDS", "DATE_STRING");
        let options = options.replace("\"ts\"", "\"country\"");
        format!("{options}'hoodie.keygen.timebased.input.dateformat' = '{format}'")
    };
    assert_eq!(fate(&by_text("dd.MM.yyyy"), &[], epoch), Fate::Kept);
    let parsed = json!({"id": "7", "country": "01.01.1970"});
    assert_eq!(
        fate(&by_text("dd.MM.yyyy"), &[], parsed),
        Fate::KeptAndForwarded
    );
}

#[test]
fn a_whole_delete_is_taken_at_its_word_whatever_its_time() {
    let options = format!("{BY_DAY}[output]\nnull_partition = 'dead-letter'");
    for ts in [Value::Null, json!(0), json!(253_402_214_400_000_i64)] {
        let row = json!({"id": "7", "shop": "north", "ts": ts});
        assert_eq!(fate(&options, &[], row), Fate::Forwarded, "{ts}");
    }
}

#[test]
fn a_delete_that_is_ordered_by_a_record_is_judged_by_that_records_fields() {
    let options = format!(
        "{BY_COUNTRY}{GLOBAL}'hoodie.datasource.write.precombine.field' = 'version'\n\
         'hoodie.record.merge.mode' = 'EVENT_TIME_ORDERING'\n"
    );
    let fields = json!([{"name": "major", "type": "long"}, {"name": "minor", "type": "long"}]);
    let version = json!({"type": "record", "name": "Version", "fields": fields});
    for (minor, expected) in [(3, None), (0, Some("incomplete_delete"))] {
        let row = json!({
            "id": "7",
            "shop": "north",
            "country": "DE",
            "version": {"major": 0, "minor": minor},
            "_hoodie_is_deleted": true,
        });
        let folder = Folder::new(&options, [row])
            .with_column("version", &version)
            .with_column("_hoodie_is_deleted", &json!("boolean"));
        assert_eq!(reason(&folder).as_deref(), expected);
    }
}
