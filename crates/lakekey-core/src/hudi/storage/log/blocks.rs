//! Finds the blocks of a log file, without reading their content.
//!
//! A block is `#HUDI#`, its size, the format's version, its type, a header, the content's size, the
//! content, a footer and its size again. Numbers are big-endian.

use std::collections::HashSet;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use super::error::LogError;
use crate::avro::MAX_SCHEMA_BYTES;

const MAGIC: [u8; 6] = *b"#HUDI#";
/// The size of a block with an empty header, content and footer, from after its first size.
const MIN_SIZE: u64 = 32;
/// A file with more corrupt blocks than this is not searched for further sound ones.
const MAX_CORRUPT_BLOCKS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    Avro,
    Parquet,
    Deletes,
    Rollback,
    /// Rows in HFile, or in a format that is newer than lakekey. It holds the type's number.
    Foreign(u32),
}

#[derive(Debug, Clone)]
pub struct Block {
    pub kind: BlockKind,
    /// Where the block starts in its file.
    pub offset: u64,
    pub content: Range<u64>,
    pub(crate) header: Header,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Header {
    pub instant: Arc<str>,
    /// The instant that a rollback undoes.
    pub target: Arc<str>,
    pub schema: Arc<str>,
    /// The instants that a log compaction has merged into this block, with commas between them.
    pub compacted: Arc<str>,
    /// Whether the records lack the columns that their update left alone.
    pub is_partial: bool,
    /// Whether each record names its row in the base file by position.
    pub has_positions: bool,
}

/// The blocks of one log file.
#[derive(Debug, Default)]
pub struct LogIndex {
    pub blocks: Vec<Block>,
    /// Bytes that are no whole block, as a failed write leaves them. Hudi skips them.
    pub corrupt: Vec<Range<u64>>,
}

impl LogIndex {
    pub fn read(file: &mut (impl Read + Seek), length: u64) -> io::Result<Self> {
        let mut index = Self::default();
        // Every block repeats the schema, which is kept once.
        let mut texts = HashSet::new();
        let mut offset = 0;
        while offset < length {
            offset = match read_block(file, offset, length, &mut texts) {
                Ok((block, end)) => {
                    index.blocks.push(block);
                    end
                }
                Err(LogError::Input(error)) => return Err(error),
                Err(_) => {
                    let end = match index.corrupt.len() < MAX_CORRUPT_BLOCKS {
                        true => find_magic(file, offset + 1, length)?,
                        false => length,
                    };
                    index.corrupt.push(offset..end);
                    end
                }
            };
        }
        Ok(index)
    }
}

/// Also returns where the block ends.
fn read_block(
    file: &mut (impl Read + Seek),
    offset: u64,
    length: u64,
    texts: &mut HashSet<Arc<str>>,
) -> Result<(Block, u64), LogError> {
    let require = |holds: bool| holds.then_some(()).ok_or(LogError::damaged("no block"));
    file.seek(SeekFrom::Start(offset))?;
    require(array(file)? == MAGIC)?;
    let size = u64::from_be_bytes(array(file)?);
    let start = file.stream_position()?;
    require((MIN_SIZE..=length.saturating_sub(start)).contains(&size))?;
    let end = start + size;

    let mut body = file.take(size);
    require(int(&mut body)? == 1)?;
    let number = int(&mut body)?;
    let header = read_header(&mut body, texts)?;
    let content_size = u64::from_be_bytes(array(&mut body)?);
    // No release writes anything into the footer but its count of entries.
    require(body.limit().checked_sub(12) == Some(content_size))?;
    let content = end - body.limit()..end - 12;
    file.seek(SeekFrom::Start(end - 8))?;
    require(u64::from_be_bytes(array(file)?) == size + MAGIC.len() as u64)?;

    let kind = match number {
        0 => BlockKind::Rollback,
        1 => BlockKind::Deletes,
        3 => BlockKind::Avro,
        5 => BlockKind::Parquet,
        _ => BlockKind::Foreign(number),
    };
    require(
        !header.instant.is_empty() && (kind != BlockKind::Rollback || !header.target.is_empty()),
    )?;
    let block = Block {
        kind,
        offset,
        content,
        header,
    };
    Ok((block, end))
}

fn read_header(body: &mut impl Read, texts: &mut HashSet<Arc<str>>) -> Result<Header, LogError> {
    /// Far more kinds of entry than Hudi has.
    const MAX_ENTRIES: u32 = 64;

    let mut header = Header::default();
    let count = int(body)?;
    if count > MAX_ENTRIES {
        return Err(LogError::damaged("its header is too long"));
    }
    for _ in 0..count {
        let name = int(body)?;
        let size = int(body)?;
        let mut value = body.take(size.into());
        let mut text = || {
            let mut bytes = Vec::new();
            // One byte more than a schema may have, so that its parser refuses it.
            let limit = MAX_SCHEMA_BYTES as u64 + 1;
            value.by_ref().take(limit).read_to_end(&mut bytes)?;
            let text: Arc<str> = String::from_utf8_lossy(&bytes).into();
            let known = texts.get(&text).cloned().unwrap_or(text);
            texts.insert(known.clone());
            io::Result::Ok(known)
        };
        match name {
            0 => header.instant = text()?,
            1 => header.target = text()?,
            2 => header.schema = text()?,
            4 => header.compacted = text()?,
            5 => header.has_positions = true,
            7 => header.is_partial = &*text()? == "true",
            _ => {}
        }
        io::copy(&mut value, &mut io::sink())?;
    }
    Ok(header)
}

/// Where the next block may start, or else the end of the file.
fn find_magic(file: &mut (impl Read + Seek), from: u64, length: u64) -> io::Result<u64> {
    const STEP: u64 = 1 << 16;

    let mut chunk = Vec::new();
    for start in (from..length).step_by(STEP as usize) {
        file.seek(SeekFrom::Start(start))?;
        chunk.clear();
        let overlapping = STEP + MAGIC.len() as u64 - 1;
        file.take(overlapping).read_to_end(&mut chunk)?;
        if let Some(at) = chunk.array_windows().position(|bytes| *bytes == MAGIC) {
            return Ok(start + at as u64);
        }
    }
    Ok(length)
}

impl Block {
    /// A reader that ends where the content does.
    pub(super) fn open<'a, F: Read + Seek>(
        &self,
        file: &'a mut F,
    ) -> io::Result<io::Take<&'a mut F>> {
        file.seek(SeekFrom::Start(self.content.start))?;
        Ok(file.take(self.content.end - self.content.start))
    }
}

fn array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn int(input: &mut impl Read) -> io::Result<u32> {
    array(input).map(u32::from_be_bytes)
}

/// Replaces `bytes` with a value that follows its size. A false size allocates nothing.
pub(super) fn sized<R: Read>(input: &mut io::Take<R>, bytes: &mut Vec<u8>) -> io::Result<()> {
    let size = int(input)?;
    if u64::from(size) > input.limit() {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    bytes.resize(size as usize, 0);
    input.read_exact(bytes)
}
