//! Gives the readers of Parquet and log files an object's bytes, in few requests and bounded memory.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::error::ReadError;
use super::objects::Objects;

/// How much of a column one request fetches.
const READ_AHEAD: u64 = 1 << 20;

pub(super) struct ObjectFile {
    objects: Objects,
    name: String,
    /// Where the file starts in the object, which for a Parquet block is within a log file.
    offset: u64,
    bytes: u64,
    /// The first failed read. It is kept here because the Parquet reader would report an outage as
    /// a damaged file.
    failure: OnceLock<ReadError>,
}

impl ObjectFile {
    pub(super) fn new(objects: &Objects, name: &str, at: Range<u64>) -> Arc<Self> {
        Arc::new(Self {
            objects: objects.clone(),
            name: name.into(),
            offset: at.start,
            bytes: at.end - at.start,
            failure: OnceLock::new(),
        })
    }

    pub(super) fn whole(self: &Arc<Self>) -> Window {
        self.up_to(self.bytes)
    }

    /// A reader that fetches nothing from `end` on.
    pub(super) fn up_to(self: &Arc<Self>, end: u64) -> Window {
        Window {
            file: self.clone(),
            end: end.min(self.bytes),
            buffer: Arc::default(),
            position: 0,
        }
    }

    pub(super) fn explain(&self, error: &dyn std::error::Error) -> ReadError {
        let damage = || ReadError::Invalid(error.to_string().replace("Parquet error: ", ""));
        self.failure.get().cloned().unwrap_or_else(damage)
    }
}

#[derive(Clone)]
pub(super) struct Window {
    file: Arc<ObjectFile>,
    end: u64,
    /// The offset and the bytes of the last fetch.
    buffer: Arc<Mutex<(u64, Bytes)>>,
    /// The offset of the next [`Read::read`].
    position: u64,
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.file.bytes
    }
}

impl ChunkReader for Window {
    type T = Self;

    fn get_read(&self, position: u64) -> Result<Self, ParquetError> {
        Ok(Self {
            position,
            ..self.clone()
        })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let end = start.saturating_add(length as u64);
        if end > self.end {
            return Err(ParquetError::EOF("the file is cut short".into()));
        } else if length == 0 {
            return Ok(Bytes::new());
        }
        let (at, bytes) = &mut *self.buffer.lock();
        if start < *at || end > *at + bytes.len() as u64 {
            let file = &*self.file;
            let end = end.max(start + READ_AHEAD).min(self.end);
            let range = file.offset + start..file.offset + end;
            let read = file.objects.read_range(&file.name, range);
            let fail = |error| self.file.failure.get_or_init(|| error).to_string();
            *at = start;
            *bytes = read.map_err(fail).map_err(ParquetError::General)?;
        }
        let from = (start - *at) as usize;
        Ok(bytes.slice(from..bytes.len().min(from + length)))
    }
}

impl Read for Window {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = (into.len() as u64).min(self.end.saturating_sub(self.position));
        if length == 0 {
            return Ok(0);
        }
        let bytes = self.get_bytes(self.position, length as usize)?;
        into[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.end.saturating_add_signed(step),
        };
        Ok(self.position)
    }
}
