//! Reads files from memory. apache-avro writes the container files.

use std::io;

use apache_avro::types::Value as Tree;
use apache_avro::{Bzip2Settings, Codec, DeflateSettings, Writer, XzSettings, ZstandardSettings};

use super::*;
use crate::avro::wire::{put_long, put_sized};

const ORDER: &str = r#"{"type":"record","name":"Order","fields":[
    {"name":"order_id","type":"int"},{"name":"city","type":["null","string"]}]}"#;

type Records = Vec<(FilePosition, Result<Vec<u8>, String>)>;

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
        wanted: Vec::new(),
    });
    let mut file = DataFile::new(input, json.as_ref())?;
    let mut records = Vec::new();
    while let Some(record) = file.next_record()? {
        records.push((record.position, record.datum.map(<[u8]>::to_vec)));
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

fn codecs() -> [Codec; 6] {
    [
        Codec::Null,
        Codec::Deflate(DeflateSettings::default()),
        Codec::Snappy,
        Codec::Zstandard(ZstandardSettings::default()),
        Codec::Bzip2(Bzip2Settings::new(1)),
        Codec::Xz(XzSettings::new(1)),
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
        [&expected[..]; 6].concat()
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
            pair[0].0 == FilePosition::Line(line)
                && pair[0].1.as_ref().unwrap_err().contains(cause),
            "{pair:?}"
        );
        assert_eq!(pair[1], (FilePosition::Line(line + 1), Ok(vec![14, 0])));
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    let cases: [(&[u8], _, _); 7] = [
        (b"{\0}\0", Some(ORDER), "UTF-16 with no byte order mark"),
        (b"\0{\0}", Some(ORDER), "UTF-16 with no byte order mark"),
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
