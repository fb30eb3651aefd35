use super::rig::*;
use super::{OneSchema, message};
use crate::enrich::*;
use crate::hudi::{KeyedFields, Writer};

const ROW: &str = r#"{"id": 7, "country": "IN", "at": 1772323200000}"#;
const KEYS: [&str; 2] = ["7", "IN/2026/03/01"];
const GLOBAL: (&str, &str) = ("hoodie.index.type", "GLOBAL_SIMPLE");
const CONNECT_ROW: &str = r#""type":"struct","fields":[{"type":"int64","field":"id"},{"type":"string","optional":true,"field":"country"},{"type":"int64","name":"org.apache.kafka.connect.data.Timestamp","field":"at"},{"type":"bytes","optional":true,"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"price"}],"optional":true,"name":"shop.Value""#;

fn plain() -> Rig {
    Rig::new(&hudi(Writer::Streamer, &[]), json_input(Some(ORDER)))
}

fn keyed(schema: Option<&str>, unwrap: Unwrap, options: &[(&str, &str)]) -> Rig {
    let settings = EnrichSettings {
        keyed: Some(KeyedFields::default()),
        unwrap,
        ..json_input(schema)
    };
    Rig::new(&hudi(Writer::Unnamed, options), settings)
}

fn wrapped(payload: &str) -> String {
    format!(r#"{{"schema":{{{CONNECT_ROW}}},"payload":{payload}}}"#)
}

fn wrapped_envelope(payload: &str) -> String {
    let images = ["before", "after"]
        .map(|name| format!(r#"{{{CONNECT_ROW},"field":"{name}"}}"#))
        .join(",");
    format!(
        r#"{{"schema":{{"type":"struct","fields":[{images},{{"type":"string","field":"op"}}]}},"payload":{payload}}}"#
    )
}

#[test]
fn each_form_gives_the_same_keys_and_is_forwarded_as_it_came() {
    let event = format!(r#"{{"before":null,"after":{ROW},"source":{{"txId":"0a1b"}},"op":"c"}}"#);
    let reordered = format!("{{ \"payload\" : {ROW},\r\n \"schema\": {{{CONNECT_ROW}}} }}\n");
    for (schema, unwrap, value) in [
        (Some(ORDER), Unwrap::None, ROW.into()),
        (
            Some(ORDER),
            Unwrap::None,
            format!(r#"{{"schema":null,"payload":{ROW}}}"#),
        ),
        (None, Unwrap::None, wrapped(ROW)),
        (None, Unwrap::None, reordered),
        (Some(ORDER), Unwrap::Debezium, event.clone()),
        (None, Unwrap::Debezium, wrapped_envelope(&event)),
    ] {
        let mut rig = Rig::new(
            &hudi(Writer::Avro, &[]),
            EnrichSettings {
                unwrap,
                ..json_input(schema)
            },
        );
        for _ in 0..2 {
            let sent = rig.send(&value).unwrap();
            assert_eq!((sent.keys(), sent.text()), (KEYS, &*value));
        }
        assert_eq!(rig.send(format!("\u{feff}{value}")).unwrap().text(), value);
    }
}

#[test]
fn a_keyed_row_is_flat_and_keeps_every_member_with_its_digits() {
    let row = r#"{ "id": 7, "country": "I\u004e", "at": 1772323200000, "extra": 1.50000000000000000001 }"#;
    let head =
        r#"{"lake_key":"7","lake_path":"IN/2026/03/01","lake_offset":1,"_hoodie_is_deleted""#;
    let delete = format!(r#"{{"op":"d","before":{row},"after":null}}"#);
    for (schema, unwrap, value, is_deleted) in [
        (Some(ORDER), Unwrap::None, row.into(), false),
        (None, Unwrap::None, wrapped(row), false),
        (Some(ORDER), Unwrap::Debezium, delete.clone(), true),
        (None, Unwrap::Debezium, wrapped_envelope(&delete), true),
    ] {
        let sent = keyed(schema, unwrap, &[GLOBAL]).send(value).unwrap();
        assert_eq!(sent.text(), format!("{head}:{is_deleted},{}", &row[2..]));
    }
    keyed(Some(ORDER), Unwrap::None, &[]).refuses(
        ROW.replace('}', r#","lake_key":"8"}"#),
        &["bad_value", "lake_key"],
    );
}

#[test]
fn every_kind_of_null_with_every_kind_of_key_is_a_delete() {
    let key_schema = r#"{"type":"struct","fields":[{"type":"int64","field":"id"}]}"#;
    let struct_key = format!(r#"{{"schema":{key_schema},"payload":{{"id":7}}}}"#);
    let long_key = r#"{"schema":{"type":"int64","optional":false},"payload":7}"#;
    for key in [r#"{"id": 7}"#, &struct_key, long_key, "7", "\"7\""] {
        for value in [None, Some("null".into()), Some(wrapped("null"))] {
            for schema in [Some(ORDER), None]
                .into_iter()
                .filter(|schema| schema.is_some() || key.contains("id"))
            {
                let mut rig = keyed(schema, Unwrap::None, &[GLOBAL]);
                let sent = rig
                    .send_all(Some(key.as_bytes()), value.as_ref().map(String::as_bytes))
                    .unwrap();
                let row: serde_json::Value = serde_json::from_str(sent[0].text()).unwrap();
                let expected = serde_json::json!(["7", true, 7]);
                assert_eq!(
                    serde_json::json!([row["lake_key"], row["_hoodie_is_deleted"], row["id"]]),
                    expected,
                    "{key}"
                );
            }
        }
    }
}

#[test]
fn a_quoted_key_that_is_not_the_record_key_deletes_nothing() {
    let mut rig = keyed(Some(ORDER), Unwrap::None, &[GLOBAL]);
    rig.send_all(Some(b"\"8\""), Some(ROW.as_bytes())).unwrap();
    assert!(
        rig.send_all(Some(b"\"8\""), None)
            .unwrap_err()
            .starts_with("tombstone")
    );
}

#[test]
fn a_null_after_its_delete_a_heartbeat_and_a_message_are_dropped() {
    let mut rig = keyed(Some(ORDER), Unwrap::Debezium, &[GLOBAL]);
    let delete = format!(r#"{{"op":"d","before":{ROW}}}"#);
    assert_eq!(
        rig.send_all(Some(br#"{"id":7}"#), Some(delete.as_bytes()))
            .unwrap()
            .len(),
        1
    );
    for value in ["null", r#"{"ts_ms":1}"#, r#"{"op":"m","message":{}}"#] {
        assert_eq!(
            rig.send_all(Some(br#"{"id":7}"#), Some(value.as_bytes())),
            Ok(vec![])
        );
    }
    rig.refuses(r#"{"op":"t"}"#, &["Truncate"]);
}

#[test]
fn bad_json_is_a_dead_letter_that_gives_the_place() {
    let mut rig = plain();
    let with = |member: &str| ROW.replace('}', &format!(",\n {member}}}"));
    rig.refuses(
        &ROW[..20],
        &["decode_error", "not valid JSON", "line 1, column 20"],
    );
    rig.refuses(
        with(r#""id": 8"#),
        &["decode_error", "\"id\" is repeated", "line 2"],
    );
    rig.refuses(
        with(r#""\u0063ountry": null"#),
        &["\"country\" is repeated"],
    );
    rig.refuses(
        with(&format!("\"x\": {}", "[".repeat(100_000))),
        &["more than 200 levels", "line 2"],
    );
    rig.refuses(
        with(&format!("\"x\": \"{}\"", "a".repeat(16 << 20))),
        &["limit is 16 MiB"],
    );
    rig.refuses(
        with(r#""updated": "soon""#),
        &[
            "bad_value",
            "\"updated\" is \"soon\"",
            "a long",
            "line 2, column 13",
        ],
    );
    rig.refuses(format!("{ROW}{ROW}"), &["trailing"]);
    rig.refuses("[1]", &["not an object"]);
    rig.refuses("", &["empty_value"]);
    rig.refuses(b"\0\0\0\0\x01\x0e", &["bad_framing", "Avro"]);
    rig.refuses(r#"{"country": "IN"}"#, &["missing_key"]);
    Rig::new(&hudi(Writer::Avro, &[]), json_input(None))
        .refuses(ROW, &["bad_schema", "[input] schema"]);
    assert_eq!(
        rig.send(with(r#""note": "a", "note": "b""#))
            .unwrap()
            .keys(),
        KEYS
    );
}

#[test]
fn a_bad_member_outside_the_key_and_the_path_is_forwarded_on_request() {
    let mut settings = json_input(Some(&ORDER.replace(
        r#""note", "type": ["null", "string"]"#,
        r#""note", "type": {"type": "array", "items": "int"}"#,
    )));
    let mut strict = Rig::new(&hudi(Writer::Streamer, &[]), settings.clone());
    strict.refuses(ROW, &["bad_value", "\"note\" is null or missing"]);
    settings.policy.unstorable = Unstorable::Forward;
    let mut rig = Rig::new(&hudi(Writer::Streamer, &[]), settings);
    let value = ROW.replace('{', r#"{"updated": {}, "note": [1, "x", [2]], "#);
    assert_eq!(rig.send(value).unwrap().keys(), KEYS);
    rig.refuses(ROW.replace("7,", "\"x\","), &["bad_value"]);
}

#[test]
fn an_unknown_member_is_counted_and_named_once() {
    let mut rig = plain();
    let value = ROW.replace('}', r#","coupon":{"id":1}}"#);
    for expected in [
        "the schema lacks the member \"coupon\", so the writer drops it\n",
        "",
    ] {
        let message = message(None, Some(value.as_bytes()));
        let row = rig
            .enricher
            .process(&message, &OneSchema, NOW)
            .forwarded()
            .unwrap();
        assert!(row.keys().unwrap().unknown_member);
        assert_eq!(rig.findings(), expected);
    }
}

#[test]
fn what_the_writer_would_garble_is_named() {
    let decimal = r#"{"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}"#;
    let timestamp = r#"{"type": "long", "logicalType": "timestamp-millis"}"#;
    for (version, writer, kind, value, phrase) in [
        (
            "0.15.0",
            Writer::Streamer,
            decimal,
            "12.50",
            "text as its bytes",
        ),
        ("1.1.1", Writer::Streamer, decimal, "\"1234\"", "as base64"),
        ("1.1.1", Writer::Streamer, "\"int\"", "1.9", "cuts off"),
        (
            "1.1.1",
            Writer::Spark,
            timestamp,
            "1772323200000",
            "as seconds",
        ),
    ] {
        let schema = ORDER.replace(
            r#""note", "type": ["null", "string"]"#,
            &format!(r#""note", "type": {kind}"#),
        );
        let hudi = crate::hudi::HudiSettings {
            version: version.into(),
            ..hudi(writer, &[])
        };
        let mut rig = Rig::new(&hudi, json_input(Some(&schema)));
        rig.send(ROW.replace('}', &format!(",\"note\":{value}}}")))
            .unwrap();
        let findings = rig.findings();
        assert!(
            findings.contains("\"note\"") && findings.contains(phrase),
            "{findings}"
        );
    }
}

#[test]
fn a_run_stops_where_the_key_depends_on_a_writer_that_is_not_named() {
    let value = ROW.replace("\"IN\"", "12.50");
    let send = |writer| Rig::new(&hudi(writer, &[]), json_input(Some(ORDER))).send(&value);
    assert!(send(Writer::Unnamed).unwrap_err().contains("[hudi] writer"));
    assert_eq!(
        send(Writer::Streamer).unwrap().keys()[1],
        "12.50/2026/03/01"
    );
    assert_eq!(send(Writer::Spark).unwrap().keys()[1], "12.5/2026/03/01");
}

#[test]
fn connects_decimal_is_base64_at_the_scale_of_its_schema() {
    let by_price = [("hoodie.datasource.write.recordkey.field", "price")];
    let mut rig = Rig::new(&hudi(Writer::Avro, &by_price), json_input(None));
    for price in ["\"BOI=\"", "12.5"] {
        let sent = rig.send(wrapped(&ROW.replace('}', &format!(",\"price\":{price}}}"))));
        assert_eq!(sent.unwrap().keys()[0], "12.50");
    }
}

#[test]
fn a_good_record_allocates_nothing_once_warm() {
    let row = r#"{"note": "a\nb", "at": 1772323200000, "country": "IN", "id": 7, "x": [1]}"#;
    for (mut rig, value) in [
        (plain(), row.into()),
        (keyed(None, Unwrap::None, &[]), wrapped(row)),
    ] {
        let message = message(None, Some(value.as_bytes()));
        let mut pass = || {
            let row = rig
                .enricher
                .process(&message, &OneSchema, NOW)
                .forwarded()
                .unwrap();
            let head = row
                .input_schema()
                .map(|schema| KeyedHead { schema, offset: 0 });
            rig.encoder.output(&message, row, 12, head, NOW);
        };
        assert!(allocation_counter::measure(|| (0..3).for_each(|_| pass())).count_total > 0);
        assert_eq!(allocation_counter::measure(pass).count_total, 0);
    }
}
