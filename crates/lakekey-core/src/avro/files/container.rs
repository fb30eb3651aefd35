//! Avro's object container files.
//!
//! apache-avro's reader gives only decoded trees, and parses the schema more strictly than Java.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use apache_avro::Codec;

use super::codec::{MAX_BLOCK_BYTES, codec_named, decompress};
use super::record::{FileError, FilePosition, Input, Record, malformed, parse_schema};
use crate::avro::parse::MAX_SCHEMA_BYTES;
use crate::avro::plan::Plan;
use crate::avro::read::Scratch;
use crate::avro::schema::Schema;
use crate::avro::wire;

pub(super) const MAGIC: &[u8] = b"Obj\x01";

/// A block's size limits its count of records, except for records of zero bytes.
const MAX_EMPTY_RECORDS: usize = 1 << 16;

pub(super) struct Container {
    input: Input,
    header: Header,
    scratch: Scratch,
    block: Vec<u8>,
    /// Where the next record starts in `block`, and how many the block still holds.
    at: usize,
    left: usize,
    records_read: u64,
}

struct Header {
    schema: Arc<Schema>,
    /// A plan with no requested fields, used to find where each record ends.
    plan: Plan,
    codec: Codec,
    sync: [u8; 16],
}

impl Container {
    pub(super) fn new(mut input: Input) -> Result<Self, FileError> {
        let header = read_header(&mut input).map_err(|error| explain(error, "in its header"))?;
        Ok(Self {
            input,
            header,
            scratch: Scratch::default(),
            block: Vec::new(),
            at: 0,
            left: 0,
            records_read: 0,
        })
    }

    pub(super) fn is_drained(&self) -> bool {
        self.left == 0
    }

    pub(super) fn next_record(&mut self) -> Result<Option<Record<'_>>, FileError> {
        while self.left == 0 {
            match self.next_block() {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(error) => {
                    return Err(explain(error, &after(self.records_read)));
                }
            }
        }
        self.left -= 1;
        self.records_read += 1;
        let place = FilePosition::Record(self.records_read);
        let rest = &self.block[self.at..];
        // The next record starts where this one ends, so the rest of the file is unreadable.
        let size = match self.header.plan.read(rest, &mut self.scratch) {
            Ok(row) => row.size(),
            Err(error) => return malformed(format!("{place} is damaged: {error}")),
        };
        self.at += size;
        Ok(Some(Record {
            position: place,
            schema: Some(&self.header.schema),
            datum: Ok(&rest[..size]),
        }))
    }

    fn next_block(&mut self) -> Result<bool, FileError> {
        if self.at < self.block.len() {
            return malformed("a block holds more bytes than its records");
        }
        match self.input.fill_buf()?.first() {
            None => return Ok(false),
            // `O` would be a negative count, so it starts the next of several files joined by
            // `cat`.
            Some(b'O') => {
                self.header = read_header(&mut self.input)?;
                return Ok(true);
            }
            Some(_) => {}
        }
        let count = read_long(&mut self.input)?;
        let compressed = read_sized(&mut self.input, "a block", MAX_BLOCK_BYTES)?;
        if read_array(&mut self.input)? != self.header.sync {
            return malformed(
                "a block does not end with the file's sync marker; was it copied as text?",
            );
        }
        self.block = decompress(self.header.codec, compressed)?;
        self.at = 0;
        self.left = match usize::try_from(count) {
            Ok(count) if count <= self.block.len().max(MAX_EMPTY_RECORDS) => count,
            _ => {
                return malformed(format!(
                    "a block of {} bytes claims {count} records",
                    self.block.len()
                ));
            }
        };
        Ok(true)
    }
}

fn after(records: u64) -> String {
    format!(
        "after {records} record{}",
        if records == 1 { "" } else { "s" }
    )
}

fn explain(error: FileError, when: &str) -> FileError {
    FileError::Format(match error {
        FileError::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            format!("the Avro file is cut short {when}")
        }
        error => format!("the Avro file cannot be read {when}: {error}"),
    })
}

fn read_header(input: &mut Input) -> Result<Header, FileError> {
    if read_array::<4>(input)? != MAGIC {
        return malformed("other data follows the last block");
    }
    let mut schema = None;
    let mut codec = Codec::Null;
    loop {
        let count = read_long(input)?;
        if count == 0 {
            break;
        } else if count < 0 {
            // The size of the entries in bytes, which only helps to skip them.
            read_long(input)?;
        }
        for _ in 0..count.unsigned_abs() {
            let key = read_sized(input, "a metadata key", MAX_SCHEMA_BYTES)?;
            let value = read_sized(input, "a metadata value", MAX_SCHEMA_BYTES)?;
            match &*key {
                b"avro.schema" => schema = Some(parse_schema(&String::from_utf8_lossy(&value))?),
                b"avro.codec" => codec = codec_named(&value)?,
                _ => {}
            }
        }
    }
    let Some(schema) = schema else {
        return malformed("it holds no schema");
    };
    Ok(Header {
        plan: Plan::compile(&schema, &[]),
        schema,
        codec,
        sync: read_array(input)?,
    })
}

fn read_array<const N: usize>(input: &mut Input) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn read_long(input: &mut Input) -> Result<i64, FileError> {
    let mut bytes = [0; wire::LONG_BYTES];
    for byte in &mut bytes {
        [*byte] = read_array(input)?;
        if *byte < 0x80 {
            break;
        }
    }
    wire::long(&bytes)
        .map(|(value, _)| value)
        .or_else(|fault| malformed(format!("it {fault}")))
}

/// Reads a length and that many bytes. The buffer grows as they arrive, so a false length allocates
/// nothing.
fn read_sized(input: &mut Input, what: &str, limit: usize) -> Result<Vec<u8>, FileError> {
    let length = read_long(input)?;
    if !(0..=limit as i64).contains(&length) {
        return malformed(format!(
            "{what} claims {length} bytes, and the limit is {} MiB",
            limit >> 20
        ));
    }
    let mut bytes = Vec::new();
    if input.take(length as u64).read_to_end(&mut bytes)? < length as usize {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    }
    Ok(bytes)
}
