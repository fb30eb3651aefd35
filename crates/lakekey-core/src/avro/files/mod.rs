//! Records from files: Avro containers, and JSON with a schema beside it.
//!
//! Both come out as Avro datums, so a file takes the same path to its keys as a Kafka message.

mod container;
pub(super) mod encode;
mod json_lines;
mod record;
mod scalars;

#[cfg(test)]
mod tests;

use std::io::{BufReader, Cursor, Read};
use std::sync::Arc;

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::avro::json::Json;
use crate::avro::{MAX_SCHEMA_BYTES, Schema};
use container::Container;
use json_lines::JsonLines;
pub use record::{FileError, JsonSchema, Place, Record};
use record::{malformed, parse_schema};

/// A stream of records, with one block or one line in memory at a time.
pub struct DataFile(Format);

enum Format {
    Container(Container),
    Json(JsonLines),
}

impl DataFile {
    /// Tells the format from the first bytes, whatever the file is called.
    pub fn new(mut input: Box<dyn Read>, json: Option<&JsonSchema>) -> Result<Self, FileError> {
        let mut start = Vec::new();
        input.by_ref().take(4).read_to_end(&mut start)?;
        if let Some(cause) = unsupported(&start) {
            return malformed(cause);
        }
        let input: Box<dyn Read> = Box::new(Cursor::new(start.clone()).chain(input));
        let buffered = |input| BufReader::with_capacity(1 << 16, input);
        Ok(Self(match json {
            _ if start == container::MAGIC => Format::Container(Container::new(buffered(input))?),
            Some(json) => Format::Json(JsonLines::new(
                buffered(Box::new(json_text(&start, input))),
                json.clone(),
            )),
            None if start.is_empty() => return malformed("the file is empty"),
            None => return Err(FileError::NeedsSchema),
        }))
    }

    pub fn next_record(&mut self) -> Result<Option<Record<'_>>, FileError> {
        match &mut self.0 {
            Format::Container(file) => file.next_record(),
            Format::Json(file) => file.next_record(),
        }
    }

    /// Whether the next record may have to be waited for, which is the time to flush results.
    pub fn is_drained(&self) -> bool {
        match &self.0 {
            Format::Container(file) => file.is_drained(),
            Format::Json(file) => file.is_drained(),
        }
    }
}

fn unsupported(start: &[u8]) -> Option<&'static str> {
    Some(match start {
        [0x1f, 0x8b, ..] => "the file is compressed with gzip; use `gzip -dc FILE | lakekey ... -`",
        [0x28, 0xb5, 0x2f, 0xfd] => {
            "the file is compressed with zstd; use `zstd -dc FILE | lakekey ... -`"
        }
        b"PK\x03\x04" => "the file is a zip archive or a workbook; give Avro or JSON Lines",
        b"PAR1" => "the file is Parquet; give Avro or JSON Lines",
        [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] => "the file is UTF-32 text; save it as UTF-8",
        [0, 0, ..] => {
            "the file looks like raw Kafka messages; give an Avro container file or JSON Lines"
        }
        _ => return None,
    })
}

/// JSON as UTF-8. Other bytes pass unchanged, so that they are refused with their line.
fn json_text<R: Read>(start: &[u8], input: R) -> impl Read + use<R> {
    // JSON needs no byte order mark: its first character is ASCII (RFC 4627, section 3).
    let unmarked = match start {
        [1..=255, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    };
    DecodeReaderBytesBuilder::new()
        .encoding(unmarked)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}

/// Reads an `.avsc` file, or a registry's reply that was saved in its place.
pub fn read_schema(file: impl Read) -> Result<Arc<Schema>, FileError> {
    let mut bytes = Vec::new();
    // UTF-16 takes twice the room, and a little more lets the parser name its own limit.
    file.take(2 * MAX_SCHEMA_BYTES as u64 + 4)
        .read_to_end(&mut bytes)?;
    if bytes.starts_with(container::MAGIC) {
        return malformed("this is an Avro data file, not a schema; it needs no --schema");
    }
    let mut utf8 = Vec::new();
    json_text(&bytes, &bytes[..]).read_to_end(&mut utf8)?;
    let Ok(text) = String::from_utf8(utf8) else {
        return malformed("the file is not UTF-8 text; save it as UTF-8");
    };
    let reply = Json::parse(&text)
        .ok()
        .filter(|json| json.get("type").is_none());
    let inner = reply.as_ref().and_then(|json| json.get("schema")?.as_str());
    parse_schema(inner.unwrap_or(&text))
}
