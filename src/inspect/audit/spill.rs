//! Groups entries by their keys in bounded memory, with the help of a temporary file.
//!
//! Entries are spread over many parts by the hash of their key. Then one part is read at a time, so
//! only a small share of the keys is ever in memory.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use indicatif::ProgressBar;

use crate::error::Error;

const PARTS: usize = 1024;
/// A part goes to the file in chunks of about this size, so all buffers take 32 MiB.
const CHUNK_BYTES: usize = 32 << 10;

pub(crate) struct Spill {
    parts: Vec<Part>,
    /// Opened for the first chunk. It has no name, so it is gone however the process ends.
    file: Option<File>,
    length: u64,
    /// The first failed write. Writers need not check, since every read reports it.
    failure: Option<String>,
}

#[derive(Default)]
struct Part {
    chunks: Vec<Range<u64>>,
    buffer: Vec<u8>,
}

impl Spill {
    pub(crate) fn new() -> Self {
        Self {
            parts: std::iter::repeat_with(Part::default).take(PARTS).collect(),
            file: None,
            length: 0,
            failure: None,
        }
    }

    pub(crate) fn push(&mut self, key: &[u8], entry: &[u8]) {
        let mut hasher = DefaultHasher::new();
        hasher.write(key);
        let number = hasher.finish() as usize % PARTS;
        if self.parts[number].buffer.len() + key.len() + entry.len() + 8 > CHUNK_BYTES {
            if self.failure.is_none() {
                self.failure = self.write_chunk(number).err().map(explain);
            }
            self.parts[number].buffer.clear();
        }
        for bytes in [key, entry] {
            let buffer = &mut self.parts[number].buffer;
            buffer.extend((bytes.len() as u32).to_le_bytes());
            buffer.extend_from_slice(bytes);
        }
    }

    fn write_chunk(&mut self, number: usize) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        let part = &mut self.parts[number];
        file.seek(SeekFrom::Start(self.length))?;
        file.write_all(&part.buffer)?;
        let start = self.length;
        self.length += part.buffer.len() as u64;
        part.chunks.push(start..self.length);
        Ok(())
    }

    /// Folds the entries of each key, in the order in which they were pushed, and then visits it.
    pub(crate) fn for_each_key<G: Default>(
        &self,
        mut fold: impl FnMut(&mut G, &[u8]),
        mut visit: impl FnMut(&[u8], &mut G),
        progress: &ProgressBar,
    ) -> Result<(), Error> {
        if let Some(failure) = &self.failure {
            return Err(Error::Failed(failure.clone()));
        }
        progress.set_length(PARTS as u64);
        let mut chunk = Vec::new();
        let mut places: HashMap<Box<[u8]>, usize> = HashMap::new();
        for part in &self.parts {
            let mut groups: Vec<(Box<[u8]>, G)> = Vec::new();
            let mut add = |mut bytes: &[u8]| {
                while let Some((key, entry)) = take(&mut bytes).zip(take(&mut bytes)) {
                    let place = places.get(key).copied().unwrap_or_else(|| {
                        places.insert(key.into(), groups.len());
                        groups.push((key.into(), G::default()));
                        groups.len() - 1
                    });
                    fold(&mut groups[place].1, entry);
                }
            };
            for range in &part.chunks {
                let read = self.read_chunk(range, &mut chunk);
                read.map_err(|error| Error::Failed(explain(error)))?;
                add(&chunk);
            }
            add(&part.buffer);
            places.clear();
            for (key, group) in &mut groups {
                visit(key, group);
            }
            progress.inc(1);
        }
        Ok(())
    }

    fn read_chunk(&self, range: &Range<u64>, chunk: &mut Vec<u8>) -> io::Result<()> {
        let mut file = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        chunk.resize((range.end - range.start) as usize, 0);
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(chunk)
    }
}

fn take<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
    bytes.split_off(..length as usize)
}

fn explain(error: io::Error) -> String {
    format!(
        "cannot use a temporary file in {}: {error}; set TMPDIR to a folder with room",
        std::env::temp_dir().display()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_gets_all_of_its_entries_in_order_from_memory_and_disk() {
        let mut spill = Spill::new();
        for round in 0..40u8 {
            for key in 0..100u32 {
                spill.push(&key.to_le_bytes(), &vec![round; 1 + 50 * key as usize]);
            }
        }
        assert!(spill.length > 0);
        let mut keys = 0;
        let fold = |rounds: &mut Vec<u8>, entry: &[u8]| rounds.push(entry[entry.len() - 1]);
        let visit = |_: &[u8], rounds: &mut Vec<u8>| {
            assert_eq!(*rounds, Vec::from_iter(0..40));
            keys += 1;
        };
        spill
            .for_each_key(fold, visit, &ProgressBar::hidden())
            .unwrap();
        assert_eq!(keys, 100);
    }
}
