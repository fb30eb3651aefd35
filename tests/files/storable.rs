//! Values and types that would make the writer fail. `tools/dev tables` confirms that they do.

use super::*;

const KEYED: &str = "[output]\nvalue = 'keyed-row'\n";
/// PostgreSQL's `infinity` timestamp, as Debezium sends it.
const INFINITY: i64 = 9_223_372_036_825_200_000;
const ORDERED_BY_X: &str = "'hoodie.datasource.write.precombine.field' = 'x'\n";
const ON_READ: &str = "'hoodie.datasource.write.table.type' = 'MERGE_ON_READ'\n";

fn logical(kind: &str, name: &str) -> Value {
    json!({"type": kind, "logicalType": name})
}

fn millis() -> Value {
    logical("long", "timestamp-millis")
}

fn decimal(precision: u32) -> Value {
    json!({"type": "bytes", "logicalType": "decimal", "precision": precision})
}

fn record(fields: &[(&str, Value)]) -> Value {
    let fields = fields
        .iter()
        .map(|(name, kind)| json!({"name": name, "type": kind}));
    json!({"type": "record", "name": "Part", "fields": Vec::from_iter(fields)})
}

fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// Creates one order with a column `x`. `hudi` holds lines for the `[hudi]` table.
fn order(hudi: &str, more: &str, kind: &Value, x: Value) -> Folder {
    let folder = Folder::new("", [json!({"id": "1", "country": "DE", "x": x})]);
    let config = format!("[hudi]\n{hudi}\n[hudi.options]{BY_COUNTRY}{more}");
    folder.write("lakekey.toml", config);
    folder.with_column("x", kind)
}

/// Returns what `keys` logs about the records that `run` would hold back, and about their schema.
fn log(folder: &Folder) -> String {
    folder.run_on_orders("keys", 0).1
}

#[test]
fn a_value_that_no_option_cures_is_held_back_by_its_column() {
    let most = i64::MAX / 1000;
    let fixed =
        json!({"type": "fixed", "name": "F", "size": 4, "logicalType": "decimal", "precision": 3});
    let lines = list(record(&[("note", json!("string")), ("at", millis())]));
    let line = |at: i64| json!([{"note": "a", "at": 0}, {"note": "b", "at": at}]);
    for (kind, good, bad, words) in [
        (millis(), json!(most), json!(most + 1), "\"x\" is 9223"),
        (millis(), json!(-most), json!(-INFINITY), "overflows"),
        (
            json!(["null", logical("long", "local-timestamp-millis")]),
            json!(null),
            json!(INFINITY),
            "overflows",
        ),
        (
            decimal(2),
            json!(99),
            json!(100),
            "\"x\" has more than the 2",
        ),
        (decimal(5), json!(-99_999), json!(-100_000), "the 5 digits"),
        (fixed, json!(999), json!(1000), "the 3 digits"),
        (lines, line(MARCH), line(INFINITY), "\"x.at\" is"),
        (
            json!({"type": "map", "values": decimal(1)}),
            json!({"a": 9}),
            json!({"a": 9, "b": 10}),
            "\"x\" has",
        ),
    ] {
        for output in ["", KEYED] {
            let with = |more: &str, x: &Value| order("version = '1.1.1'", more, &kind, x.clone());
            assert_eq!(reason(&with(output, &good)), None, "{good}");
            assert_contains(&log(&with(output, &bad)), &["as bad_value", words]);
        }
        let mended = "[output]\nunstorable = 'forward'";
        assert_eq!(
            reason(&order("version = '1.1.1'", mended, &kind, bad)),
            None
        );
    }
}

#[test]
fn a_time_that_an_option_lets_through_is_delivered() {
    for (kind, x) in [
        (logical("int", "date"), -719_162),
        (millis(), -62_135_596_800_000),
        (logical("long", "timestamp-micros"), INFINITY),
    ] {
        let folder = order("version = '0.15.0'\nwriter = 'spark'", "", &kind, json!(x));
        assert_eq!(reason(&folder), None);
        let setting = "\nspark.sql.avro.datetimeRebaseModeInRead=CORRECTED\n";
        assert_contains(&folder.run("writer-config", 0).0, &[setting]);
    }
}

#[test]
fn only_what_the_writer_decodes_of_a_change_event_counts() {
    let row = |at: i64| json!({"id": "7", "country": "DE", "at": at});
    let mended = json!({"op": "u", "before": row(INFINITY), "after": row(MARCH)});
    let broken = json!({"op": "u", "before": row(MARCH), "after": row(INFINITY)});
    let delete = json!({"op": "d", "before": row(INFINITY)});
    for (writer, output, event, is_held) in [
        ("spark", "", &mended, true),
        ("spark", KEYED, &mended, false),
        ("spark", KEYED, &broken, true),
        ("spark", KEYED, &delete, true),
        ("streamer", "", &delete, true),
        ("streamer", KEYED, &delete, false),
        ("flink", KEYED, &delete, false),
        ("flink", KEYED, &broken, true),
    ] {
        let folder = change_event("", event.clone()).with_column("at", &millis());
        let hudi = format!("[hudi]\nversion = '1.1.1'\nwriter = '{writer}'\n[hudi.options]");
        let config = format!("[input]\nunwrap = 'debezium'\n{hudi}{BY_COUNTRY}{output}");
        folder.write("lakekey.toml", config);
        let expected = is_held.then_some("bad_value");
        assert_eq!(reason(&folder).as_deref(), expected, "{writer} {event}");
    }
}

#[test]
fn a_keyed_row_is_judged_by_the_bytes_that_it_keeps() {
    for (output, expected) in [("", None), (KEYED, Some("bad_value"))] {
        let more = format!("[input]\nreader_schema = 'reader.avsc'\n{output}");
        let folder = order("version = '1.1.1'", &more, &millis(), json!(INFINITY));
        folder.write("reader.avsc", ORDER);
        assert_eq!(reason(&folder).as_deref(), expected);
    }
}

#[test]
fn a_type_that_spark_can_never_write_is_refused() {
    let int = || json!("int");
    let next = record(&[("next", json!(["null", "Part"]))]);
    let singles = list(record(&[("a", int())]));
    let local = logical("long", "local-timestamp-micros");
    for (kind, x, words, ends) in [
        (record(&[]), json!({}), "no fields", false),
        (next, json!({}), "recursive", false),
        (json!("null"), json!(null), "only be null", false),
        (json!(["long", "string"]), json!("a"), "unlike types", false),
        (decimal(39), json!(1), "over 38 digits", false),
        (
            record(&[("a", int()), ("A", int())]),
            json!({"a": 1, "A": 2}),
            "only in case",
            false,
        ),
        (local, json!(0), "local timestamp", true),
        (
            record(&[("x", decimal(5))]),
            json!({"x": 1}),
            "shares the name",
            true,
        ),
        (singles, json!([]), "with one field", true),
    ] {
        let with = |hudi: &str, more: &str| order(hudi, more, &kind, x.clone());
        let named = with("version = '0.15.0'\nwriter = 'spark'", "");
        assert_contains(&log(&named), &["as bad_schema", "\"x", words]);
        let keyed = reason(&with("version = '1.1.1'", KEYED));
        assert_eq!(keyed.as_deref(), (!ends).then_some("bad_schema"), "{kind}");
        // With original values and no writer named, the record passes: the downstream job may use
        // another writer, or drop the column.
        let unnamed = with("version = '0.15.0'", "");
        assert_eq!(reason(&unnamed), None);
        assert_contains(&log(&unnamed), &[words]);
    }
    for kind in [json!(["null", "int", "long"]), json!(["string", "int"])] {
        let folder = order("version = '0.15.0'", KEYED, &kind, json!({"int": 1}));
        assert_eq!(reason(&folder), None);
    }
}

#[test]
fn an_ordering_field_that_hudi_cannot_compare_is_refused() {
    let partial = "'hoodie.datasource.write.payload.class' = 'a.PartialUpdateAvroPayload'\n";
    for (release, more, kind, x, is_held) in [
        ("0.15.0", "", list(json!("int")), json!([]), true),
        ("1.1.1", "", decimal(5), json!(1), false),
        ("1.1.1", partial, decimal(5), json!(1), true),
        ("1.1.1", "", json!("bytes"), json!("a"), false),
        ("1.1.1", ON_READ, json!("bytes"), json!("a"), true),
        ("0.15.0", ON_READ, json!("bytes"), json!("a"), false),
    ] {
        let more = [ORDERED_BY_X, more].concat();
        let folder = order(&format!("version = '{release}'"), &more, &kind, x);
        let expected = is_held.then_some("bad_schema");
        assert_eq!(reason(&folder).as_deref(), expected, "{release} {kind}");
    }
}

#[test]
fn a_date_that_orders_a_merge_on_read_table_stops_only_deletes() {
    let row = json!({"id": "7", "country": "DE", "x": 20_000});
    for (event, more, expected) in [
        (json!({"op": "c", "after": row}), ON_READ, None),
        (json!({"op": "d", "before": row}), "", None),
        (
            json!({"op": "d", "before": row}),
            ON_READ,
            Some("bad_schema"),
        ),
    ] {
        let folder = change_event(&[BY_COUNTRY, ORDERED_BY_X, more].concat(), event);
        let folder = folder.with_column("x", &logical("int", "date"));
        assert_eq!(reason(&folder).as_deref(), expected);
    }
}

#[test]
fn a_delete_is_held_back_if_a_log_has_no_room_for_its_decimal() {
    let limit = 10_i64.pow(15);
    for (op, x, more, is_held) in [
        ("d", limit - 1, ON_READ, false),
        ("d", -limit, ON_READ, true),
        ("d", limit, "", false),
        ("u", limit, ON_READ, false),
    ] {
        let row = json!({"id": "7", "country": "DE", "x": x});
        let event = json!({"op": op, "before": row, "after": row});
        let folder = change_event(&[BY_COUNTRY, ORDERED_BY_X, more].concat(), event);
        let found = reason(&folder.with_column("x", &decimal(20)));
        assert_eq!(found.as_deref(), is_held.then_some("bad_value"), "{op} {x}");
    }
}

#[test]
fn a_null_in_an_array_is_stored_or_else_held_back() {
    let stated = |value| format!("'parquet.avro.write-old-list-structure' = '{value}'\n");
    let choice = |value| format!("[output]\nnull_in_array = '{value}'");
    for (release, more, is_held, is_printed) in [
        ("1.1.1", String::new(), false, true),
        ("1.1.1", stated(true), true, false),
        ("1.1.1", choice("dead-letter"), true, true),
        // That release would empty the arrays that an existing table holds.
        ("0.15.0", String::new(), true, false),
        ("0.15.0", stated(false), false, true),
        ("0.15.0", choice("forward"), false, false),
    ] {
        let tags = json!(["null", "string"]);
        let hudi = format!("version = '{release}'");
        let folder = order(&hudi, &more, &list(tags), json!(["red", null]));
        let expected = is_held.then_some("null_in_array");
        assert_eq!(reason(&folder).as_deref(), expected, "{release} {more}");
        let setting = "\nspark.hadoop.parquet.avro.write-old-list-structure=false\n";
        let (printed, _) = folder.run("writer-config", 0);
        assert_eq!(printed.contains(setting), is_printed, "{printed}");
    }
}
