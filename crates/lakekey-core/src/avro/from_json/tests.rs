use super::encode;
use crate::avro::schema::Schema;
use crate::avro::wire::put_long;
use crate::json::Json;

/// Encodes `{"f": value}` under a field declared by `members`.
fn field(members: &str, value: Option<&str>) -> Result<Vec<u8>, String> {
    let schema =
        format!(r#"{{"type":"record","name":"R","fields":[{{"name":"f","type":{members}}}]}}"#);
    let line = value.map_or("{}".to_owned(), |value| format!(r#"{{"f":{value}}}"#));
    let schema = Schema::parse(&schema, &[]).unwrap();
    let mut datum = Vec::new();
    encode(
        &schema,
        &["f".to_owned()],
        &Json::parse(&line).unwrap(),
        &mut datum,
    )?;
    Ok(datum)
}

fn long(value: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    put_long(&mut bytes, value);
    bytes
}

const DECIMAL: &str = r#"{"type":"bytes","logicalType":"decimal","precision":30,"scale":2}"#;
const MILLIS: &str = r#"{"type":"long","logicalType":"timestamp-millis"}"#;
const LOCAL_MICROS: &str = r#"{"type":"long","logicalType":"local-timestamp-micros"}"#;
const DATE: &str = r#"{"type":"int","logicalType":"date"}"#;
const NULLABLE_RECORD: &str =
    r#"["null",{"type":"record","name":"a.In","fields":[{"name":"In","type":["null","int"]}]}]"#;

#[test]
fn every_spelling_of_a_value_gives_its_bytes() {
    let fixed_decimal =
        r#"{"type":"fixed","name":"F","size":4,"logicalType":"decimal","precision":9,"scale":2}"#;
    let nullable_decimal = format!("[\"null\",{DECIMAL}]");
    let cases: [(&str, &[&str], Vec<u8>); 17] = [
        (
            "\"long\"",
            &["9007199254740993", "\"9007199254740993\""],
            long(9_007_199_254_740_993),
        ),
        ("\"int\"", &["1500", "1500.0", "1.5e3"], long(1_500)),
        (
            "\"double\"",
            &["-Infinity", "\"-Infinity\""],
            f64::NEG_INFINITY.to_le_bytes().into(),
        ),
        (
            "\"bytes\"",
            &[r#""\u0000«""#, "[0,171]", "[0,-85]"],
            vec![4, 0, 0xab],
        ),
        (DATE, &["20513", "\"2026-03-01\""], long(20_513)),
        (
            MILLIS,
            &[
                "\"2026-03-01T00:00:00.0009Z\"",
                "\"2026-03-01 05:30:00+05:30\"",
            ],
            long(1_772_323_200_000),
        ),
        (LOCAL_MICROS, &["\"1969-12-31T23:59:59.999999\""], long(-1)),
        (
            DECIMAL,
            &["123.45", "123.4500", "\"123.45\"", "12345e-2", "\"09\""],
            vec![4, 0x30, 0x39],
        ),
        (
            DECIMAL,
            &["184467440737095516.17"],
            vec![18, 1, 0, 0, 0, 0, 0, 0, 0, 1],
        ),
        (
            fixed_decimal,
            &["-0.02", "\"-0.020\"", r#""ÿÿÿþ""#],
            vec![0xff, 0xff, 0xff, 0xfe],
        ),
        (
            &nullable_decimal,
            &[r#"{"bytes":"1"}"#, "0.49"],
            vec![2, 2, b'1'],
        ),
        (
            r#"["null","string"]"#,
            &["\"a\"", r#"{"string":"a"}"#],
            vec![2, 2, b'a'],
        ),
        (
            r#"["double","string","long"]"#,
            &["5", r#"{"long":5}"#, r#"{"long.timestamp-millis":5}"#],
            vec![4, 10],
        ),
        (r#"["long","string"]"#, &["\"5\""], vec![2, 2, b'5']),
        (
            NULLABLE_RECORD,
            &[
                r#"{"In":1}"#,
                r#"{"a.In":{"In":{"int":1}}}"#,
                r#"{"In":{"In":1}}"#,
            ],
            vec![2, 2, 2],
        ),
        (
            r#"["null",{"type":"map","values":"int"}]"#,
            &[r#"{"map":1}"#, r#"{"map":{"map":1}}"#],
            b"\x02\x02\x06map\x02\0".into(),
        ),
        (
            r#"{"type":"array","items":{"type":"enum","name":"E","symbols":["A","B"]}}"#,
            &[r#"["B","A"]"#],
            vec![4, 2, 0, 0],
        ),
    ];
    for (kind, spellings, expected) in cases {
        for spelling in spellings {
            assert_eq!(
                field(kind, Some(spelling)).as_ref(),
                Ok(&expected),
                "{spelling} as {kind}"
            );
        }
    }
}

#[test]
fn a_value_that_could_mean_two_things_or_has_lost_digits_is_refused() {
    let cases = [
        ("\"long\"", "1.2345678901234568e18", "all its digits"),
        ("\"long\"", "1e999999999", "a long"),
        ("\"int\"", "2147483648", "an int"),
        ("\"int\"", "1.5", "an int"),
        ("\"string\"", "7", "a string"),
        ("\"string\"", "null", "is null"),
        ("\"bytes\"", "\"€\"", "U+00FF"),
        (DATE, "\"01/02/2026\"", "2026-03-01"),
        (DATE, "\"2026-03-01T23:00:00-05:00\"", "2026-03-01"),
        (MILLIS, "\"2026-03-01T00:00:00\"", "with an offset"),
        (LOCAL_MICROS, "\"2026-03-01T00:00:00+01:00\"", "no offset"),
        (DECIMAL, "1.234", "at most 2 digits"),
        (DECIMAL, "\"1,234.50\"", "plain decimal"),
        (DECIMAL, "\"N/A\"", "plain decimal"),
        (DECIMAL, "\"12\"", "its digits or its bytes"),
        (
            NULLABLE_RECORD,
            r#"{"b.Other":{"In":1}}"#,
            "one of [\"null\", \"a.In\"]",
        ),
        (
            NULLABLE_RECORD,
            r#"{"a.In":{"In":"x"}}"#,
            "field \"f.In\" is \"x\"",
        ),
    ];
    for (kind, spelling, cause) in cases {
        let message = field(kind, Some(spelling)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_field_left_out_takes_its_default_or_else_null() {
    assert_eq!(
        field(r#"["string","null"],"default":"eu""#, None),
        Ok(b"\0\x04eu".into())
    );
    assert_eq!(field(r#"["string","null"]"#, None), Ok(vec![2]));
    assert_eq!(
        field(&format!(r#"{DECIMAL},"default":"1""#), None),
        Ok(vec![2, b'1'])
    );
    assert!(
        field(r#""string","default":null"#, None)
            .unwrap_err()
            .contains("no usable default")
    );
    assert!(
        field(r#""R","default":{}"#, None)
            .unwrap_err()
            .contains("too deeply nested")
    );
}
