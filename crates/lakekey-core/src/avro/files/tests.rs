//! Files in memory, read back with apache-avro as the judge.

use std::io;

use apache_avro::types::Value as Tree;
use apache_avro::{Codec, DeflateSettings, Writer, ZstandardSettings};

use super::*;
use crate::avro::wire::{put_long, put_sized};

const ORDER: &str = r#"{"type":"record","name":"Order","fields":[
    {"name":"order_id","type":"int"},{"name":"city","type":["null","string"]}]}"#;

type Records = Vec<(Place, Result<Vec<u8>, String>)>;

/// Hands out one byte at a time, as a slow pipe might.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(out)
    }
}

fn read_from(input: Box<dyn Read>, schema: Option<&str>) -> Result<Records, FileError> {
    let json = schema.map(|text| JsonSchema {
        schema: parse_schema(text).unwrap(),
        wanted: vec!["f".to_owned()],
    });
    let mut file = DataFile::new(input, json.as_ref())?;
    let mut records = Vec::new();
    while let Some(record) = file.next_record()? {
        records.push((record.place, record.datum.map(<[u8]>::to_vec)));
    }
    Ok(records)
}

fn read(bytes: impl Into<Vec<u8>>, schema: Option<&str>) -> Result<Records, FileError> {
    read_from(Box::new(Cursor::new(bytes.into())), schema)
}

fn datums(records: Records) -> Vec<Vec<u8>> {
    records
        .into_iter()
        .map(|(_, datum)| datum.unwrap())
        .collect()
}

fn order(id: i32, city: &str) -> Vec<u8> {
    let mut datum = Vec::new();
    put_long(&mut datum, id.into());
    put_long(&mut datum, 1);
    put_sized(&mut datum, city.as_bytes());
    datum
}

fn container(codec: Codec, count: i32) -> Vec<u8> {
    let schema = apache_avro::Schema::parse_str(ORDER).unwrap();
    let mut writer = Writer::with_codec(&schema, Vec::new(), codec).unwrap();
    for id in 0..count {
        let city = Tree::Union(1, Box::new("Pune".into()));
        writer
            .append_value(Tree::Record(vec![
                ("order_id".into(), id.into()),
                ("city".into(), city),
            ]))
            .unwrap();
        if id % 7 == 6 {
            writer.flush().unwrap();
        }
    }
    writer.into_inner().unwrap()
}

fn codecs() -> [Codec; 4] {
    [
        Codec::Null,
        Codec::Deflate(DeflateSettings::default()),
        Codec::Snappy,
        Codec::Zstandard(ZstandardSettings::default()),
    ]
}

/// A file of one block, whatever the block holds.
fn handmade(codec: &str, count: i64, block: &[u8]) -> Vec<u8> {
    let mut file = b"Obj\x01\x04".to_vec();
    ["avro.schema", ORDER, "avro.codec", codec]
        .iter()
        .for_each(|text| put_sized(&mut file, text.as_bytes()));
    file.extend([0; 17]);
    put_long(&mut file, count);
    put_sized(&mut file, block);
    file.extend([0; 16]);
    file
}

#[test]
fn containers_are_read_in_every_codec_and_joined_end_to_end() {
    let expected: Vec<_> = (0..20).map(|id| order(id, "Pune")).collect();
    let joined: Vec<u8> = codecs()
        .into_iter()
        .flat_map(|codec| container(codec, 20))
        .collect();
    assert_eq!(
        datums(read(joined, None).unwrap()),
        [&expected[..]; 4].concat()
    );
    assert!(read(container(Codec::Null, 0), None).unwrap().is_empty());
}

#[test]
fn a_container_cut_inside_a_block_or_its_header_says_so() {
    for codec in codecs() {
        let file = container(codec, 5);
        let refusals = (4..file.len()).filter_map(|length| read(&file[..length], None).err());
        // The one cut that passes is at the end of the header, which leaves a valid empty file.
        assert_eq!(
            refusals
                .filter(|error| error.to_string().contains("cut short"))
                .count(),
            file.len() - 5
        );
    }
}

#[test]
fn a_damaged_container_names_the_damage() {
    let bomb = zstd::encode_all(io::repeat(0).take(129 << 20), 1).unwrap();
    let mut wrong_sync = handmade("null", 1, &order(1, "a"));
    *wrong_sync.last_mut().unwrap() = 1;
    let cases = [
        (handmade("lzo", 0, b""), "its codec is \"lzo\""),
        (handmade("xz", 1, b"no xz"), "damaged"),
        (handmade("bzip2", 1, b"no bzip2"), "damaged"),
        (
            handmade("null", 1 << 40, b"ab"),
            "claims 1099511627776 records",
        ),
        (handmade("null", 2, &order(1, "a")), "record 2 is damaged"),
        (
            handmade("null", 0, &order(1, "a")),
            "more bytes than its records",
        ),
        (handmade("deflate", 1, b"\xff\xff"), "block is damaged"),
        (
            handmade("snappy", 1, b"\x01\x00a\0\0\0\0"),
            "checksum is wrong",
        ),
        (
            handmade("snappy", 1, b"\xff\xff\xff\x3f\0\0\0\0"),
            "length is impossible",
        ),
        (handmade("zstandard", 1, &bomb), "more than 128 MiB"),
        (wrong_sync, "sync marker"),
    ];
    for (file, cause) in cases {
        let message = read(file, None).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn json_gives_the_same_records_however_it_was_saved() {
    let clean = "{\"order_id\":1,\"city\":\"São }\\\" 😀\"}\n{\"order_id\":2,\"city\":\"Pune\"}\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let pretty = clean
        .replace('{', "{\n  ")
        .replace(",\"", ",\n  \"")
        .replace("}\n", "\n}\n");
    let forms = [
        clean.into(),
        clean.trim_end().into(),
        clean.replace('\n', "\r\n\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', "").into(),
        clean.replace('{', "\u{feff}{").into(),
        format!("# exported\n[{}]", clean.trim_end().replace('\n', ",\n")).into(),
        pretty.into(),
        utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
        utf16(clean, u16::to_le_bytes),
        utf16(clean, u16::to_be_bytes),
    ];
    for form in forms {
        let records = read_from(Box::new(Trickle(Cursor::new(form))), Some(ORDER)).unwrap();
        assert_eq!(datums(records), [order(1, "São }\" 😀"), order(2, "Pune")]);
    }
}

#[test]
fn a_byte_order_mark_alone_is_a_file_of_no_records() {
    for mark in [&b"\xff\xfe"[..], b"\xfe\xff", b"\xef\xbb\xbf"] {
        assert_eq!(read(mark, Some(ORDER)).unwrap(), []);
    }
}

#[test]
fn a_bad_line_is_named_and_the_next_is_still_read() {
    let lines: [(&[u8], &str); 8] = [
        (b"{\"order_id\":1,\"city\":", "ends too soon"),
        (b"{\"order_id\":1,\"city\":\"Pu", "ends too soon"),
        (b"{'order_id':1}", "double quotes at column 2"),
        (b"Processed a total of 2 messages", "not valid JSON"),
        (b"{\"order_id\":1,\"city\":\"S\xe3o\"}", "not UTF-8"),
        (
            b"{\"order_id\":\"x\"}",
            "field \"order_id\" is \"x\", but the schema wants an int",
        ),
        (b"{\"city\":null}", "field \"order_id\" is missing"),
        (
            b"{\"order_id\":1,\"City\":\"a\"}",
            "the record has \"City\"",
        ),
    ];
    let file: Vec<u8> = lines
        .iter()
        .flat_map(|(line, _)| [line, &b"\r\n{\"order_id\":7}\r\n"[..]].concat())
        .collect();
    let records = read(file, Some(ORDER)).unwrap();
    assert_eq!(records.len(), lines.len() * 2);
    for ((pair, (_, cause)), line) in records.chunks(2).zip(lines).zip((1..).step_by(2)) {
        assert!(
            pair[0].0 == Place::Line(line) && pair[0].1.as_ref().unwrap_err().contains(cause),
            "{pair:?}"
        );
        assert_eq!(pair[1], (Place::Line(line + 1), Ok(vec![14, 0])));
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let cases: [(&[u8], _, _); 5] = [
        (b"\x1f\x8b\x08\x00", Some(ORDER), "gzip"),
        (b"PAR1", None, "Parquet"),
        (
            b"order_id,city\n1,Pune\n",
            Some(ORDER),
            "line 1 starts with \"order_id,city\"",
        ),
        (b"{\"order_id\":1}", None, "--schema"),
        (b"", None, "empty"),
    ];
    for (file, schema, cause) in cases {
        let message = read(file, schema).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

/// Encodes `{"f": value}` under a field declared by `members`.
fn field(members: &str, value: Option<&str>) -> Result<Vec<u8>, String> {
    let schema =
        format!(r#"{{"type":"record","name":"R","fields":[{{"name":"f","type":{members}}}]}}"#);
    let line = value.map_or("{}".to_owned(), |value| format!(r#"{{"f":{value}}}"#));
    read(line, Some(&schema)).unwrap().remove(0).1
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

#[test]
fn a_schema_file_may_be_utf16_or_a_saved_registry_reply() {
    let reply = serde_json::json!({ "id": 1, "schema": ORDER })
        .to_string()
        .into_bytes();
    let utf16 = format!("\u{feff}{ORDER}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for content in [reply, utf16] {
        assert_eq!(
            read_schema(&content[..]).unwrap().field_names(),
            ["order_id", "city"]
        );
    }
}
