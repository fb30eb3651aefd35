use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use apache_avro::types::Value as Tree;
use apache_avro::{Codec, Schema, Writer};

use super::*;

fn container(ids: &[&str]) -> Vec<u8> {
    let schema = r#"{"type":"record","name":"R","fields":[{"name":"country","type":"string"},{"name":"id","type":"string"}]}"#;
    let schema = Schema::parse_str(schema).unwrap();
    let mut writer = Writer::with_codec(&schema, Vec::new(), Codec::Snappy).unwrap();
    for &id in ids {
        writer
            .append_value(Tree::Record(vec![
                ("country".into(), "US".into()),
                ("id".into(), id.into()),
            ]))
            .unwrap();
        writer.flush().unwrap();
    }
    writer.into_inner().unwrap()
}

#[test]
fn each_record_gets_one_line_in_order_whatever_is_wrong_with_it() {
    let records = [
        json!({ "id": "7", "ts": MARCH }),
        json!({ "id": { "string": "8" }, "ts": { "long": MARCH / 1_000 } }),
        json!({ "id": null, "ts": MARCH }),
        json!({ "id": "9", "ts": "noon" }),
    ];
    let (out, log) = Folder::new(BY_DAY, records).run_on_orders("keys", 0);
    let lines: Vec<_> = out.lines().collect();
    assert_eq!(lines.len(), 4);
    assert_eq!(
        lines[0],
        r#"{"record_key":"7","partition_path":"2026/03/01"}"#
    );
    assert_eq!(
        lines[1],
        r#"{"record_key":"8","partition_path":"1970/01/21","bad_timestamp":"wrong_unit"}"#
    );
    assert_eq!(
        lines[2],
        r#"{"error":"missing_key","message":"record key field \"id\" is null"}"#
    );
    assert!(
        lines[3].starts_with(r#"{"error":"decode_error","message":"line 4: field \"ts\""#),
        "{out}"
    );
    assert_contains(
        &log,
        &["1 of 4 records would be held back as missing_key, the first at orders.jsonl line 3"],
    );
}

#[test]
fn a_bucket_index_adds_the_bucket() {
    let options = format!(
        "{BY_COUNTRY}\"hoodie.index.type\" = \"BUCKET\"\n\"hoodie.bucket.index.num.buckets\" = \"8\""
    );
    let (out, _) =
        Folder::new(&options, [json!({ "id": "42", "country": "IN" })]).run_on_orders("keys", 0);
    assert_eq!(
        out,
        "{\"record_key\":\"42\",\"partition_path\":\"IN\",\"bucket\":5}\n"
    );
}

#[test]
fn an_unsafe_path_is_printed_as_hudi_makes_it_and_warned_of() {
    let (out, log) =
        Folder::new(BY_COUNTRY, [json!({ "id": "1", "country": "../x" })]).run_on_orders("keys", 0);
    assert_eq!(out, "{\"record_key\":\"1\",\"partition_path\":\"../x\"}\n");
    assert_contains(&log, &["unsafe_path"]);
}

#[test]
fn control_characters_are_escaped_and_the_value_is_kept() {
    let id = "\u{1b}[2J\u{9b}é\u{202e}";
    let (out, _) =
        Folder::new(BY_COUNTRY, [json!({ "id": id, "country": "IN" })]).run_on_orders("keys", 0);
    assert_contains(&out, &[r"\u001b[2J\u009bé\u202e"]);
    assert_eq!(
        serde_json::from_str::<Value>(&out).unwrap()["record_key"],
        id
    );
}

#[test]
fn files_of_different_formats_and_schemas_follow_each_other() {
    let folder = Folder::new(BY_COUNTRY, [json!({ "id": "2", "country": "IN" })]);
    folder.write("old.bin", container(&["1"]));
    let (out, log) = folder.run_on_orders("keys old.bin", 0);
    let expected = "{\"record_key\":\"1\",\"partition_path\":\"US\"}\n{\"record_key\":\"2\",\"partition_path\":\"IN\"}\n";
    assert_eq!((&*out, &*log), (expected, ""));
}

#[test]
fn a_delete_gets_the_path_of_its_insert() {
    let (out, _) = change_events().run_on_orders("keys", 0);
    let lines: Vec<_> = out.lines().collect();
    assert_eq!(
        lines[..2],
        [r#"{"record_key":"7","partition_path":"IN"}"#; 2]
    );
    assert_contains(lines[2], &[r#""error":"no_row""#]);
}

#[test]
fn a_file_cut_short_fails_after_its_sound_records() {
    let folder = Folder::new(BY_COUNTRY, []);
    let file = container(&["1", "2"]);
    folder.write("cut.avro", &file[..file.len() - 20]);
    let (out, log) = folder.run("keys cut.avro", 1);
    assert_eq!(out.lines().count(), 1);
    assert_contains(
        &log,
        &["cut.avro: the Avro file is cut short after 1 record"],
    );
}

#[test]
fn a_missing_file_or_schema_is_bad_usage() {
    let folder = Folder::new(BY_COUNTRY, [json!({ "id": "1" })]);
    assert_contains(&folder.run("keys orders.jsonl", 2).1, &["--schema"]);
    assert_contains(&folder.run("keys .", 2).1, &["folder"]);
    let (out, log) = folder.run("keys --schema orders.avsc orders.jsonl nowhere.jsonl", 2);
    assert!(
        out.is_empty() && log.contains("nowhere.jsonl"),
        "{out}{log}"
    );
}

#[test]
fn standard_input_is_answered_as_it_comes_and_a_closed_pipe_ends_it_quietly() {
    let folder = Folder::new(BY_COUNTRY, []);
    let mut command = folder.command("keys --schema orders.avsc -");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = child.stdout.take().unwrap();
    let record = b"{\"id\":\"1\",\"country\":\"IN\"}\n";
    input.write_all(record).unwrap();
    let first = BufReader::new(output).lines().next().unwrap().unwrap();
    assert_eq!(first, r#"{"record_key":"1","partition_path":"IN"}"#);

    // The input never ends, so only the closed output can stop the program.
    while input.write_all(record).is_ok() {}
    let Output { status, stderr, .. } = child.wait_with_output().unwrap();
    assert_eq!(
        (status.code(), String::from_utf8(stderr).unwrap()),
        (Some(0), String::new())
    );
}
