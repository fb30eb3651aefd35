use std::sync::Arc;

use apache_avro::reader::datum::GenericDatumReader;
use serde_json::{Value as Json, json};

use super::*;
use crate::avro::{References, Schema};
use crate::enrich::Unwrap;
use crate::hudi::{IS_DELETED, KeyedFields};

fn form(unwrap: Unwrap) -> KeyedForm {
    let fields = KeyedFields::default();
    KeyedForm {
        fields,
        unwrap,
        types: Default::default(),
    }
}

fn record(name: &str, fields: &[(&str, Json)]) -> Json {
    let field = |(name, kind): &(&str, Json)| json!({"name": name, "type": kind});
    json!({"type": "record", "name": name, "fields": fields.iter().map(field).collect::<Json>()})
}

fn envelope(row: Json) -> Json {
    let name = row["name"].clone();
    let before = json!(["null", row]);
    let after = json!(["null", name]);
    record(
        "Envelope",
        &[
            ("before", before),
            ("after", after),
            ("op", json!("string")),
        ],
    )
}

/// Checks that apache-avro takes the result.
fn derived(unwrap: Unwrap, schema: &Json) -> Json {
    let text = form(unwrap)
        .derive(&schema.to_string(), &[], References::Kept)
        .unwrap()
        .text;
    apache_avro::Schema::parse_str(&text).unwrap();
    text.parse().unwrap()
}

#[test]
fn the_rows_fields_follow_ours_with_all_their_attributes() {
    let date = json!({"type": "int", "connect.name": "io.debezium.time.Date"});
    let day = json!({"name": "day", "type": date, "doc": "é\"", "aliases": ["d"], "default": 7});
    let row = json!({"type": "record", "name": "shop.Value", "doc": "An order.", "fields": [day]});
    let expected = json!({"type": "record", "name": "KeyedRow", "namespace": "shop",
        "doc": "An order.", "fields": [
        {"name": "lake_key", "type": "string"},
        {"name": "lake_path", "type": "string"},
        {"name": "lake_offset", "type": "long"},
        {"name": "_hoodie_is_deleted", "type": "boolean", "default": false},
        day]});
    assert_eq!(derived(Unwrap::None, &row), expected);
    assert_eq!(derived(Unwrap::Debezium, &envelope(row)), expected);
}

#[test]
fn named_types_are_defined_where_the_keyed_row_first_uses_them() {
    let tag = json!({"type": "enum", "name": "Tag", "symbols": ["A"]});
    let row = record(
        "shop.KeyedRow",
        &[
            ("tags", json!({"type": "map", "values": "meta.Tag"})),
            ("tag", json!("meta.Tag")),
            ("parent", json!(["null", "KeyedRow"])),
        ],
    );
    let mut schema = envelope(row);
    let source = json!({"name": "source", "type": record("meta.Source", &[("tag", tag)])});
    schema["fields"].as_array_mut().unwrap().insert(0, source);
    let derived = derived(Unwrap::Debezium, &schema);
    assert_eq!(derived["name"], "KeyedRow_");
    assert_eq!(derived["fields"][4]["type"]["values"]["namespace"], "meta");
    assert_eq!(derived["fields"][5]["type"], "meta.Tag");
    let parent = &derived["fields"][6]["type"][1];
    assert_eq!(
        parent["fields"][2]["type"],
        json!(["null", "shop.KeyedRow"])
    );
}

#[test]
fn a_schema_with_no_one_row_says_why() {
    let row = |field, kind: Json| record("Row", &[(field, kind)]);
    let two_types = [
        ("before", row("a", json!("int"))),
        ("after", record("Other", &[])),
    ];
    for (unwrap, schema, phrase) in [
        (
            Unwrap::None,
            json!([row("a", json!("int"))]),
            "root is none",
        ),
        (
            Unwrap::Debezium,
            record("Envelope", &two_types),
            "one type of record",
        ),
        (
            Unwrap::Debezium,
            envelope(row("LAKE_OFFSET", json!("int"))),
            "offset_field",
        ),
        (
            Unwrap::None,
            row(IS_DELETED, json!("string")),
            "cannot mark a delete",
        ),
        (
            Unwrap::None,
            row("_HOODIE_IS_DELETED", json!("boolean")),
            "cannot mark a delete",
        ),
    ] {
        let why = form(unwrap)
            .derive(&schema.to_string(), &[], References::Kept)
            .unwrap_err();
        assert!(why.contains(phrase), "{why}");
    }
}

#[test]
fn a_delete_is_marked_even_where_the_rows_own_flag_says_otherwise() {
    for (kind, written) in [
        (json!("boolean"), &[0][..]),
        (json!(["null", "boolean"]), &[0]),
        (json!(["null", "boolean"]), &[2, 0]),
        (json!(["boolean", "null"]), &[2]),
        (json!(["boolean", "null"]), &[0, 0]),
    ] {
        let fields = [("a", json!("int")), (IS_DELETED, kind), ("z", json!("int"))];
        let flat = record("Row", &fields);
        let row = [&[2], written, &[4]].concat();
        let theirs = apache_avro::Schema::parse(flat.clone()).unwrap();
        let in_before = [&[2], &row[..], b"\0\x02d"].concat();
        for (unwrap, schema, datum) in [
            (Unwrap::None, flat.clone(), &row),
            (Unwrap::Debezium, envelope(flat.clone()), &in_before),
        ] {
            assert_eq!(derived(unwrap, &schema)["fields"][3]["name"], "a");
            let schema = Arc::new(Schema::parse(&schema.to_string(), &[]).unwrap());
            let cutter = RowCutter::new(&form(unwrap), &schema).unwrap();
            let is_before = unwrap == Unwrap::Debezium;
            let buffers = &mut CutterBuffers::default();
            assert_eq!(
                cutter.cut(datum, is_before, false, buffers).unwrap().row,
                row
            );

            let mut body = cutter.cut(datum, is_before, true, buffers).unwrap();
            let reader = GenericDatumReader::builder(&theirs).build().unwrap();
            let read = Json::try_from(reader.read_value(&mut body.row).unwrap()).unwrap();
            assert_eq!(read, json!({"a": 1, IS_DELETED: true, "z": 2}));
            assert_eq!((body.is_deleted, body.row), (None, &[][..]));
        }
    }
}
