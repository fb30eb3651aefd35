//! Records from files: Avro containers, and JSON with a schema beside it.
//!
//! Both come out as Avro datums, so a file takes the same path to its keys as a Kafka message.

mod codec;
mod container;
mod json_lines;
mod record;

#[cfg(test)]
mod tests;

use std::io::{BufReader, Cursor, Read};
use std::sync::Arc;

use super::parse::MAX_SCHEMA_BYTES;
use super::schema::Schema;
use crate::json::Json;
use crate::text;
use container::Container;
use json_lines::JsonLines;
pub use record::{FileError, FilePosition, JsonSchema, Record};
use record::{malformed, parse_schema};

/// A stream of records, with one block or one line in memory at a time.
pub struct DataFile(Format);

enum Format {
    Container(Container),
    Json(JsonLines),
}

impl DataFile {
    /// Recognises the format by the first bytes, not by the name of the file.
    pub fn new(input: Box<dyn Read>, json: Option<&JsonSchema>) -> Result<Self, FileError> {
        Self::open(input, json.map(|json| Some(json.clone())))
    }

    /// Like [`Self::new`], but the records of a JSON file come as their text.
    pub fn of_text(input: Box<dyn Read>) -> Result<Self, FileError> {
        Self::open(input, Some(None))
    }

    fn open(mut input: Box<dyn Read>, json: Option<Option<JsonSchema>>) -> Result<Self, FileError> {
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
                buffered(Box::new(text::decoding_reader(input))),
                json,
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

    /// Whether reading the next record may block, so that the caller should flush its output.
    pub fn is_drained(&self) -> bool {
        match &self.0 {
            Format::Container(file) => file.is_drained(),
            Format::Json(file) => file.is_drained(),
        }
    }
}

/// The advice for a file whose first bytes show a format that cannot be read.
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
        [_, 0, _, 0] | [0, _, 0, _] => {
            "the file looks like UTF-16 with no byte order mark; save it as UTF-8"
        }
        _ => return None,
    })
}

/// Reads an `.avsc` file, or a registry's reply that was saved in its place.
pub fn read_schema(file: impl Read) -> Result<Arc<Schema>, FileError> {
    parse_schema(&read_schema_text(file)?)
}

/// The text that [`read_schema`] parses.
pub fn read_schema_text(file: impl Read) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    // UTF-16 takes two bytes a character. The extra bytes let the parser report its own limit.
    file.take(2 * MAX_SCHEMA_BYTES as u64 + 4)
        .read_to_end(&mut bytes)?;
    if bytes.starts_with(container::MAGIC) {
        return malformed("this is an Avro data file, not a schema; it needs no --schema");
    }
    let Ok(text) = text::decode(&bytes) else {
        return malformed("the file is not UTF-8 text; save it as UTF-8");
    };
    let reply = Json::parse(&text)
        .ok()
        .filter(|json| json.get("type").is_none());
    let inner = reply.as_ref().and_then(|json| json.get("schema")?.as_str());
    Ok(inner.unwrap_or(&text).into())
}
