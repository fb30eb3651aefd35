//! JSON input, with no registry.

use serde_json::{Value, json};

use crate::support::keyed::KEYED;
use crate::support::process::run;
use crate::support::*;

fn row(id: &str, at: i64) -> Value {
    json!({"note": "", "id": id, "country": "IN", "at": at})
}

#[test]
fn it_is_forwarded_byte_for_byte_and_an_unknown_member_is_counted() {
    let stage = Stage::on_mock();
    let values = [
        format!("{:#}\r\n", row("a", MARCH_1)),
        row("b", MARCH_1)
            .to_string()
            .replace('}', r#","price":12.50}"#),
        "{\"id\": \"c\",\n \"at\": }".into(),
    ];
    stage.produce("in", &values.clone().map(Event::of));
    let lakekey = stage.start("run", &stage.json_input());
    lakekey.await_delivered(2);
    lakekey.await_metric("suspect_records_total{kind=\"unknown_member\"}", 1);
    lakekey.await_log("lacks the member \"price\"");
    lakekey.stop().expect(0, &[]);
    let forwarded = stage.read("out");
    assert_eq!(forwarded[0].path(), "IN/2026/03/01");
    let forwarded = forwarded.into_iter().map(|record| record.value.unwrap());
    assert!(forwarded.eq(values[..2].iter().map(|value| value.as_bytes())));
    let [letter] = &stage.read("dlq")[..] else {
        panic!("expected one letter")
    };
    assert!(
        letter
            .header("lakekey.error.message")
            .ends_with("(line 2, column 8)")
    );
    stage.run("check", &stage.json_input()).expect(
        0,
        &[
            "2 of the newest 3",
            "This schema takes them",
            r#"{"name":"price","type":["null","double"],"default":null}"#,
        ],
    );
}

#[test]
fn connects_wrapper_needs_no_file_and_writer_config_gives_its_schema() {
    let stage = Stage::on_mock();
    let fields = [("id", "string"), ("country", "string"), ("at", "int64")]
        .map(|(field, kind)| json!({"field": field, "type": kind}));
    let payload = json!({"id": "a", "country": "IN", "at": MARCH_1});
    let value = json!({"schema": {"type": "struct", "fields": fields}, "payload": payload});
    stage.produce("in", &[Event::of(value.to_string())]);
    let settings = format!("{KEYED}input.format = 'json'\nregistry = 'unset'");
    stage
        .run("check", &settings)
        .expect(0, &["suits the key", "1 of the newest 1"]);
    stage.enrich(&settings);
    let written = String::from_utf8(stage.read("out")[0].value.clone().unwrap()).unwrap();
    assert!(written.starts_with(
        r#"{"lake_key":"a","lake_path":"IN/2026/03/01","lake_offset":0,"_hoodie_is_deleted":false,"#
    ));
    let schema = stage
        .run("writer-config --schema", &settings)
        .expect(0, &[])
        .stdout;
    let schema = apache_avro::Schema::parse_str(&schema).unwrap();
    let row = apache_avro::types::Value::try_from(written.parse::<Value>().unwrap()).unwrap();
    row.resolve(&schema).unwrap();
    stage
        .run("writer-config --for streamer", &settings)
        .expect(0, &["JsonKafkaSource", "FilebasedSchemaProvider"]);
    stage
        .run("audit", &settings)
        .expect(0, &["Audit of 1 record"]);
}

#[test]
fn init_infers_a_schema_that_check_accepts_and_says_what_it_guessed() {
    let stage = Stage::on_mock();
    let after = json!({"id": 1, "country": "IN", "price": 1.5, "coupon": null});
    let event = json!({"before": null, "after": after, "op": "c", "source": {}});
    stage.produce("in", &[Event::of(event.to_string()), Event::of("null")]);
    let path = |name: &str| stage.file(name).to_str().unwrap().to_owned();
    let write = "hoodie.datasource.write";
    std::fs::write(
        path("writer.properties"),
        format!("{write}.recordkey.field=id\n{write}.partitionpath.field=country"),
    )
    .unwrap();
    let (topic, options, schema) = (
        stage.name("in"),
        path("writer.properties"),
        path("row.avsc"),
    );
    let init = || {
        run(&[
            "init",
            "--topic",
            &topic,
            "--brokers",
            &stage.brokers,
            "--properties",
            &options,
            "--schema",
            &schema,
        ])
    };
    let file: toml::Table = init()
        .expect(0, &["scale", "price", "coupon"])
        .stdout
        .parse()
        .unwrap();
    assert_eq!(file["input"]["unwrap"].as_str(), Some("debezium"));
    let settings = toml::toml! { registry = "unset" }.to_string()
        + &format!(
            "input = {{ format = {}, schema = {}, unwrap = 'debezium' }}\n",
            file["input"]["format"], file["input"]["schema"]
        )
        + &format!("hudi.options.'{write}.partitionpath.field' = 'country:SIMPLE'");
    stage.run("check", &settings).expect(0, &["key 1  path IN"]);

    let corrected = std::fs::read_to_string(&schema)
        .unwrap()
        .replace("double", "string");
    std::fs::write(&schema, &corrected).unwrap();
    init().expect(0, &["left as it is"]);
    assert_eq!(std::fs::read_to_string(&schema).unwrap(), corrected);
}

#[test]
fn a_mended_record_has_its_original_in_a_header_and_is_counted() {
    let stage = Stage::on_mock();
    stage.produce(
        "in",
        &[
            order_with(json!({"at": MARCH_1 / 1000})),
            order_with(json!({})),
        ],
    );
    stage.run("check", "").expect(
        0,
        &[
            "would cure 1",
            "[mend.at]",
            "units = [\"seconds\"]  # cures 1",
        ],
    );
    let lakekey = stage.start("run", "mend.at.units = ['seconds']");
    lakekey.await_delivered(2);
    assert_eq!(
        lakekey.metric("mended_values_total{field=\"at\",rule=\"units\"}"),
        Some(1.0)
    );
    let [mended, good] = &stage.read("out")[..] else {
        panic!("expected two records")
    };
    assert_eq!((&mended.value, mended.path()), (&good.value, good.path()));
    assert_eq!(mended.header("lakekey.mended"), r#"{"at":1772323200}"#);
    assert_eq!(good.headers.len(), 2);
}
