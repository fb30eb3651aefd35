//! Any bytes as a data file. Each record that comes out must be exactly one valid datum.

#![no_main]

use std::io::Cursor;
use std::sync::{Arc, LazyLock};

use lakekey_core::avro::files::{DataFile, JsonSchema};
use lakekey_core::avro::wire::put_sized;
use lakekey_core::avro::{Plan, Schema, Scratch};

const SCHEMA: &str = include_str!("../every_type.avsc");
const CODECS: [&str; 4] = ["null", "deflate", "snappy", "zstandard"];

static JSON: LazyLock<JsonSchema> = LazyLock::new(|| JsonSchema {
    schema: Arc::new(Schema::parse(SCHEMA, &[]).unwrap()),
    wanted: vec!["f".to_owned()],
});

/// A valid container around one block, which random mutation would rarely produce.
fn container(codec: &str, count: u8, block: &[u8]) -> Vec<u8> {
    let mut file = b"Obj\x01\x04".to_vec();
    for text in ["avro.schema", SCHEMA, "avro.codec", codec] {
        put_sized(&mut file, text.as_bytes());
    }
    file.extend([0; 17]);
    file.push(count);
    put_sized(&mut file, block);
    file.extend([0; 16]);
    file
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let bytes = match input {
        [codec @ 0..4, count, block @ ..] => container(CODECS[usize::from(*codec)], *count, block),
        _ => input.to_vec(),
    };
    let Ok(mut file) = DataFile::new(Box::new(Cursor::new(bytes)), Some(&JSON)) else {
        return;
    };
    for _ in 0..20 {
        let Ok(Some(record)) = file.next_record() else {
            return;
        };
        if let Ok(datum) = record.datum {
            let plan = Plan::compile(record.schema.expect("every file here has a schema"), &[]);
            let mut scratch = Scratch::default();
            assert_eq!(
                plan.read(datum, &mut scratch).map(|row| row.size()),
                Ok(datum.len())
            );
        }
    }
});
