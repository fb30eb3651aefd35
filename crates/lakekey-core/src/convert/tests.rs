//! Random rows, with apache-avro and serde_json as the oracles.

use apache_avro::reader::datum::GenericDatumReader;
use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::*;
use crate::java::zone::Zone;
use crate::json::Json;

const CONVERTERS: [Converter; 6] = [
    Converter::HudiUntyped,
    Converter::HudiTyped,
    Converter::HudiExact,
    Converter::Spark,
    Converter::Connect,
    Converter::Plain,
];

fn convert(
    types: &JsonTypes,
    converter: Converter,
    text: &[u8],
) -> Result<Vec<u8>, Box<ConvertError>> {
    let mut work = Workspace::default();
    let dialect = Dialect {
        converter,
        zone: Zone::utc(),
    };
    types
        .convert(text, &dialect, &Demands::default(), &mut work)
        .map(|()| work.datum)
}

fn random_type(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth < 3 { 8 } else { 5 }) {
        5 => json!({"type": "array", "items": ["null", random_type(random, depth + 1)]}),
        6 => json!({"type": "map", "values": random_type(random, depth + 1)}),
        7 => random_record(random, depth + 1),
        n => ["string", "long", "int", "double", "boolean"][usize::from(n)].into(),
    }
}

fn random_record(random: &mut Rng, depth: u32) -> Value {
    let fields = Vec::from_iter(
        (0..random.u8(1..6))
            .map(|n| json!({"name": format!("f{n}"), "type": random_type(random, depth)})),
    );
    json!({"type": "record", "name": format!("R{}", random.u64(..)), "fields": fields})
}

fn random_text(random: &mut Rng) -> String {
    (0..random.usize(..70))
        .map(|_| ['a', '"', '\\', '\n', 'é', '😀', '}'][random.usize(..7)])
        .collect()
}

fn random_value(random: &mut Rng, kind: &Value) -> Value {
    let or_null = |random: &mut Rng, kind| {
        if random.u8(..5) == 0 {
            Value::Null
        } else {
            random_value(random, kind)
        }
    };
    match kind.as_str().or(kind["type"].as_str()).unwrap() {
        "string" => random_text(random).into(),
        "long" => (random.i64(..) >> random.u32(..64)).into(),
        "int" => (random.i32(..) >> random.u32(..32)).into(),
        "double" => (f64::from(random.i32(1..)) / 8.0).into(),
        "boolean" => random.bool().into(),
        "array" => {
            let count = if kind["items"][1].is_string() {
                random.usize(..150)
            } else {
                random.usize(..3)
            };
            (0..count)
                .map(|_| or_null(random, &kind["items"][1]))
                .collect()
        }
        "map" => Map::from_iter(
            (0..random.u8(..3))
                .map(|_| (random_text(random), random_value(random, &kind["values"]))),
        )
        .into(),
        _ => {
            let fields = kind["fields"].as_array().unwrap().iter();
            Map::from_iter(fields.map(|field| {
                (
                    field["name"].as_str().unwrap().into(),
                    or_null(random, &field["type"]),
                )
            }))
            .into()
        }
    }
}

/// Spells a value with its members shuffled, repeated, left out if null, or joined by unknown ones.
fn spell(random: &mut Rng, kind: &Value, value: &Value) -> String {
    let blank = ["", "", " ", "\r\n\t"][random.usize(..4)];
    let Some((fields, members)) = kind["fields"].as_array().zip(value.as_object()) else {
        return format!("{blank}{value}{blank}");
    };
    let mut parts = vec![r#""unknown": [{"f0": "\"}"}, 1e999]"#.to_owned(); random.usize(..2)];
    let mut overridden = Vec::new();
    for field in fields {
        let (name, value) = members
            .get_key_value(field["name"].as_str().unwrap())
            .unwrap();
        if !value.is_null() || random.bool() {
            let name = name.replace('f', ["f", "\\u0066"][random.usize(..2)]);
            parts.push(format!(
                "\"{name}\"{blank}:{}",
                spell(random, &field["type"], value)
            ));
            if random.u8(..10) == 0 {
                overridden.push(format!(
                    "\"{name}\":{}",
                    random_value(random, &field["type"])
                ));
            }
        }
    }
    if random.bool() {
        random.shuffle(&mut parts);
    }
    format!(
        "{blank}{{{}{blank}}}",
        [overridden, parts].concat().join(",")
    )
}

fn random_case(seed: u64) -> (Rng, JsonTypes, Value, String) {
    let mut random = Rng::with_seed(seed);
    let schema = random_record(&mut random, 0);
    let row = random_value(&mut random, &schema);
    let text = spell(&mut random, &schema, &row);
    (
        random,
        JsonTypes::new(&schema.to_string()).unwrap(),
        row,
        text,
    )
}

#[test]
fn every_spelling_of_a_row_gives_the_datum_that_holds_it() {
    for seed in 0..600 {
        let (_, types, row, text) = random_case(seed);
        let converter = CONVERTERS[seed as usize % CONVERTERS.len()];
        let datum = convert(&types, converter, text.as_bytes()).unwrap();
        let schema = apache_avro::Schema::parse_str(&types.optional_text().unwrap()).unwrap();
        let mut rest = &datum[..];
        let read = GenericDatumReader::builder(&schema)
            .build()
            .unwrap()
            .read_value(&mut rest)
            .unwrap();
        assert_eq!(
            (Value::try_from(read).unwrap(), rest),
            (row.clone(), &[][..]),
            "seed {seed}"
        );
        let printed = Printer::new(&types.schema, Some(converter))
            .print(types.schema.root(), &datum)
            .unwrap();
        assert_eq!(
            printed.to_string().parse::<Value>().unwrap(),
            row,
            "seed {seed}"
        );
    }
}

#[test]
fn damaged_text_is_taken_only_if_it_is_still_json() {
    let mut refused = 0;
    for seed in 0..3000 {
        let (mut random, types, _, text) = random_case(seed);
        let mut bytes = text.into_bytes();
        let at = random.usize(..bytes.len());
        match random.u8(..3) {
            0 => bytes.truncate(at),
            1 => drop(bytes.remove(at)),
            _ => bytes[at] = b"{}[]\",:\\0-e \0"[random.usize(..13)],
        }
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok();
        match convert(&types, Converter::Plain, &bytes) {
            Ok(_) => assert!(is_json, "seed {seed}"),
            Err(error) => {
                refused += 1;
                assert!(error.describe(&bytes, 0).contains("(line "), "seed {seed}");
            }
        }
    }
    assert!(refused > 1000);
}

#[test]
fn an_inferred_schema_takes_every_row_of_its_sample_whole() {
    for seed in 0..200 {
        let (_, _, row, _) = random_case(seed);
        let text = row.to_string();
        let mut inference = Inference::default();
        inference.add(&Json::parse(&text).unwrap());
        let inferred = inference.schema("Row").schema;
        assert!(
            convert(
                &JsonTypes::new(&inferred).unwrap(),
                Converter::Plain,
                text.as_bytes()
            )
            .is_ok(),
            "seed {seed}"
        );
        assert!(inference.widen(&inferred).is_none(), "seed {seed}");
    }
}

#[test]
fn a_logical_value_is_printed_so_that_its_converter_reads_it_back() {
    let kinds = [
        (
            r#"{"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2}"#,
            "-123456789012345678.90",
        ),
        (
            r#"{"type": "fixed", "name": "F", "size": 5, "logicalType": "decimal", "precision": 10, "scale": 2}"#,
            "12",
        ),
        (
            r#"{"type": "int", "logicalType": "date"}"#,
            "\"2026-03-01\"",
        ),
        (
            r#"{"type": "long", "logicalType": "timestamp-micros"}"#,
            "\"2026-03-01T09:30:00.000001+05:30\"",
        ),
        (
            r#"{"type": "long", "logicalType": "local-timestamp-millis"}"#,
            "\"1969-12-31 23:59:59.5\"",
        ),
        (r#""bytes""#, "\"YWJj\""),
        (r#""double""#, "\"-Infinity\""),
    ];
    for (kind, value) in kinds {
        let types = JsonTypes::new(&format!(
            r#"{{"type": "record", "name": "R", "fields": [{{"name": "a", "type": {kind}}}]}}"#
        ))
        .unwrap();
        let datum = convert(
            &types,
            Converter::Plain,
            format!("{{\"a\":{value}}}").as_bytes(),
        )
        .unwrap();
        // The first has no spelling for a decimal in bytes.
        for converter in &CONVERTERS[usize::from(kind.contains("20"))..] {
            let printed = Printer::new(&types.schema, Some(*converter))
                .print(types.schema.root(), &datum)
                .unwrap();
            assert_eq!(
                convert(&types, *converter, printed.to_string().as_bytes()).unwrap(),
                datum,
                "{converter:?} {printed}"
            );
        }
    }
}

#[test]
fn connects_map_with_other_keys_than_text_is_a_list_of_pairs() {
    let schema = br#"{"type": "struct", "fields": [{"field": "m", "type": "map", "keys": {"type": "int8"}, "values": {"type": "string"}}]}"#;
    let types = JsonTypes::of_connect(schema).unwrap();
    let datum = convert(&types, Converter::Connect, br#"{"m": [[1, "a"]]}"#).unwrap();
    let printed = Printer::new(&types.schema, None)
        .print(types.schema.root(), &datum)
        .unwrap();
    assert_eq!(printed.to_string(), r#"{"m":[{"key":1,"value":"a"}]}"#);
    assert!(convert(&types, Converter::Connect, br#"{"m": [[1]]}"#).is_err());
}

#[test]
fn spark_reads_no_sign_in_a_whole_zero_and_no_time_in_a_date() {
    let date = json!({"type": "int", "logicalType": "date"});
    for (kind, written, plain) in [
        (json!("double"), "-0", "0"),
        (
            date.clone(),
            r#""2026-03-01T23:30:00-05:00""#,
            r#""2026-03-01""#,
        ),
        (date, r#""1969-12-31 09:30""#, r#""1969-12-31""#),
    ] {
        let schema =
            json!({"type": "record", "name": "R", "fields": [{"name": "a", "type": kind}]});
        let types = JsonTypes::new(&schema.to_string()).unwrap();
        let datum = |text| {
            convert(
                &types,
                Converter::Spark,
                format!("{{\"a\": {text}}}").as_bytes(),
            )
            .ok()
        };
        assert!(
            datum(plain).is_some() && datum(written) == datum(plain),
            "{written}"
        );
    }
}
