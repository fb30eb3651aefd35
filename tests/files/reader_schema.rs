//! How the writer's reader schema changes a record before keys are computed.

use super::*;

fn answers(folder: &Folder) -> Vec<Value> {
    let lines = folder.run_on_orders("keys", 0).0;
    lines.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_file_gives_defaults_aliases_and_promotions() {
    let options = r#"
        "hoodie.datasource.write.recordkey.field" = "number,ts"
        "hoodie.datasource.write.partitionpath.field" = "region"
        [input]
        reader_schema = "reader.avsc""#;
    let folder = Folder::new(options, [json!({"id": "7", "ts": 5}), json!({"id": "8"})]);
    let reader = json!({"type": "record", "name": "Sale", "aliases": ["Order"], "fields": [
        {"name": "region", "type": "string", "default": "north"},
        {"name": "ts", "type": "double"},
        {"name": "number", "aliases": ["id"], "type": ["null", "string"]}]});
    folder.write("reader.avsc", format!("\u{feff}{reader}\r\n"));
    let found = answers(&folder);
    assert_eq!(
        found[0],
        json!({"record_key": "number:7,ts:5.0", "partition_path": "north"})
    );
    assert_eq!(found[1]["error"], "decode_error");
    let message = found[1]["message"].as_str().unwrap();
    assert!(message.contains("\"ts\" was written as null"), "{message}");
}

#[test]
fn a_reader_schema_that_cannot_be_had_is_named() {
    for (value, phrase) in [
        ("lastest", "writer, latest or the path"),
        ("latest", "[registry]"),
    ] {
        let folder = Folder::new(
            &format!("{BY_COUNTRY}[input]\nreader_schema = '{value}'"),
            [],
        );
        let (_, error) = folder.run_on_orders("keys", 2);
        assert!(error.contains(phrase), "{error}");
    }
}

/// An insert and its delete, which holds only its key.
fn streamer_events(writer: &str, options: &str) -> Folder {
    let source = json!({"name": "shop", "schema": "eu", "ts_ms": MARCH});
    let events = [
        json!({"op": "c", "after": {"id": "1", "country": "IN"}, "source": source}),
        json!({"op": "d", "before": {"id": "1"}, "source": source}),
    ];
    let folder = Folder::new("", events);
    let hudi = format!("[hudi]\nversion = '1.1.1'\nwriter = '{writer}'\n[hudi.options]\n{options}");
    folder.write("lakekey.toml", format!("input.unwrap = 'debezium'\n{hudi}"));
    let field = |name: &str, kind: Value| json!({"name": name, "type": kind});
    let source = json!({"type": "record", "name": "Source", "fields": [
        field("name", "string".into()), field("schema", "string".into()), field("ts_ms", "long".into())]});
    let envelope = json!({"type": "record", "name": "Envelope", "fields": [
        field("before", json!(["null", ORDER.parse::<Value>().unwrap()])),
        field("after", json!(["null", "Order"])), field("source", source), field("op", "string".into())]});
    folder.write("orders.avsc", envelope.to_string());
    folder
}

#[test]
fn streamer_adds_columns_from_the_envelope_to_rows_and_deletes() {
    let by_shard = r#"
        "hoodie.datasource.write.recordkey.field" = "db_schema_source_partition,id"
        "hoodie.datasource.write.partitionpath.field" = "db_shard_source_partition""#;
    let by_time = BY_DAY.replace("\"ts\"", "\"_event_origin_ts_ms\"");
    for (options, key, path) in [
        (by_shard, "db_schema_source_partition:eu,id:1", "shop"),
        (&by_time, "1", "2026/03/01"),
    ] {
        let folder = streamer_events("streamer", options);
        let expected = json!({"record_key": key, "partition_path": path});
        assert_eq!(answers(&folder), [expected.clone(), expected]);
        let report: Value = folder.run_on_orders("audit --json", 0).0.parse().unwrap();
        assert_eq!(report["delivered"], 2, "{report}");
    }
    let folder = streamer_events("avro", by_shard);
    assert_eq!(answers(&folder)[0]["error"], "missing_key");
    let report = folder.run_on_orders("audit --json", 0).0;
    assert!(report.contains(r#"writer = \"streamer\""#), "{report}");
}
