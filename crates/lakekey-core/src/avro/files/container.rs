//! Avro's object container files.
//!
//! apache-avro's reader gives only decoded trees, and parses the schema more strictly than Java.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use lzma_rust2::XzReader;

use super::record::{FileError, Input, Place, Record, malformed, parse_schema};
use crate::avro::{MAX_SCHEMA_BYTES, Plan, Schema, Scratch, wire};

pub(super) const MAGIC: &[u8] = b"Obj\x01";

/// The limit on a block, compressed or not. Writers start a new one after about 64 kB.
const MAX_BLOCK_BYTES: usize = 128 << 20;
/// Twice the dictionary of the highest level.
const XZ_MEMORY_KIB: u32 = 128 << 10;
/// Records of no bytes are the only ones that a block's size does not limit.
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
    /// Wants no field; it finds where each record ends.
    plan: Plan,
    codec: Codec,
    sync: [u8; 16],
}

#[derive(Clone, Copy)]
enum Codec {
    Null,
    Deflate,
    Snappy,
    Bzip2,
    Xz,
    Zstandard,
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
        let place = Place::Record(self.records_read);
        let rest = &self.block[self.at..];
        // Without this record's end there is no finding the next, so the file ends here.
        let size = match self.header.plan.read(rest, &mut self.scratch) {
            Ok(row) => row.size(),
            Err(error) => return malformed(format!("{place} is damaged: {error}")),
        };
        self.at += size;
        Ok(Some(Record {
            place,
            schema: &self.header.schema,
            datum: Ok(&rest[..size]),
        }))
    }

    fn next_block(&mut self) -> Result<bool, FileError> {
        if self.at < self.block.len() {
            return malformed("a block holds more bytes than its records");
        }
        match self.input.fill_buf()?.first() {
            None => return Ok(false),
            // No count starts like this, so it is the next of several files joined by `cat`.
            Some(b'O') => {
                self.header = read_header(&mut self.input)?;
                return Ok(true);
            }
            Some(_) => {}
        }
        let count = read_long(&mut self.input)?;
        let packed = read_sized(&mut self.input, "a block", MAX_BLOCK_BYTES)?;
        if read_array(&mut self.input)? != self.header.sync {
            return malformed(
                "a block does not end with the file's sync marker; was it copied as text?",
            );
        }
        self.block = self.header.codec.unpack(packed)?;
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
    let (mut schema, mut codec) = (None, Codec::Null);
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
                b"avro.codec" => codec = Codec::named(&value)?,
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

/// Grows with the bytes that really come, so that a false length allocates nothing.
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

impl Codec {
    fn named(name: &[u8]) -> Result<Self, FileError> {
        match name {
            b"null" => Ok(Self::Null),
            b"deflate" => Ok(Self::Deflate),
            b"snappy" => Ok(Self::Snappy),
            b"bzip2" => Ok(Self::Bzip2),
            b"xz" => Ok(Self::Xz),
            b"zstandard" => Ok(Self::Zstandard),
            _ => malformed(format!(
                "its codec is {:?}; null, deflate, snappy, bzip2, xz and zstandard are supported",
                String::from_utf8_lossy(&name[..name.len().min(40)])
            )),
        }
    }

    fn unpack(self, packed: Vec<u8>) -> Result<Vec<u8>, FileError> {
        let unpacked = match self {
            Self::Null => Ok(Some(packed)),
            Self::Deflate => inflate(&packed),
            Self::Snappy => unsnap(&packed),
            Self::Bzip2 => read_block(bzip2::bufread::BzDecoder::new(&packed[..])),
            Self::Xz => read_block(XzReader::new_mem_limit(&packed[..], false, XZ_MEMORY_KIB)),
            Self::Zstandard => zstd::Decoder::with_buffer(&packed[..])
                .map_err(|error| error.to_string())
                .and_then(read_block),
        };
        match unpacked {
            Ok(Some(block)) => Ok(block),
            Ok(None) => malformed(format!(
                "a block unpacks to more than {} MiB",
                MAX_BLOCK_BYTES >> 20
            )),
            Err(cause) => malformed(format!("a compressed block is damaged: {cause}")),
        }
    }
}

// Each of these gives `None` for a block over the limit.

fn inflate(packed: &[u8]) -> Result<Option<Vec<u8>>, String> {
    use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};

    match decompress_to_vec_with_limit(packed, MAX_BLOCK_BYTES) {
        Ok(block) => Ok(Some(block)),
        Err(error) if error.status == TINFLStatus::HasMoreOutput => Ok(None),
        Err(error) => Err(error.to_string()),
    }
}

fn unsnap(packed: &[u8]) -> Result<Option<Vec<u8>>, String> {
    // Snappy's best case is 64 bytes from 3.
    const MAX_RATIO: usize = 22;

    let (packed, checksum) = packed.split_last_chunk().ok_or("it has no checksum")?;
    match snap::raw::decompress_len(packed).map_err(|error| error.to_string())? {
        length if length > packed.len() * MAX_RATIO => {
            return Err("its length is impossible".to_owned());
        }
        length if length > MAX_BLOCK_BYTES => return Ok(None),
        _ => {}
    }
    let block = snap::raw::Decoder::new()
        .decompress_vec(packed)
        .map_err(|error| error.to_string())?;
    if crc32fast::hash(&block) != u32::from_be_bytes(*checksum) {
        return Err("its checksum is wrong".to_owned());
    }
    Ok(Some(block))
}

fn read_block(unpacked: impl Read) -> Result<Option<Vec<u8>>, String> {
    let mut block = Vec::new();
    (unpacked.take(MAX_BLOCK_BYTES as u64 + 1))
        .read_to_end(&mut block)
        .map_err(|error| error.to_string())?;
    Ok((block.len() <= MAX_BLOCK_BYTES).then_some(block))
}
