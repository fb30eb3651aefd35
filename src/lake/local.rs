//! A table on a local disk. It bypasses object_store, whose listing fails at the first name that has
//! a control character or is not UTF-8.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::listing::FolderEntries;

/// A folder that is not there is empty, as in an object store.
pub(super) fn list(folder: &Path) -> io::Result<FolderEntries> {
    let mut found = FolderEntries::default();
    let Some(entries) = unless_gone(fs::read_dir(folder))? else {
        return Ok(found);
    };
    for entry in entries {
        let entry = entry?;
        let Some(metadata) = unless_gone(fs::metadata(entry.path()))? else {
            continue;
        };
        // Hudi writes every name as UTF-8, so any other is no part of the table.
        match entry.file_name().into_string() {
            Ok(name) if metadata.is_dir() => found.folders.push(name),
            Ok(name) => drop(found.files.insert(name, metadata.len())),
            Err(_) => {}
        }
    }
    Ok(found)
}

pub(super) fn read_range(file: &Path, at: Range<u64>) -> io::Result<Vec<u8>> {
    let mut file = File::open(file)?;
    file.seek(SeekFrom::Start(at.start))?;
    let mut bytes = vec![0; (at.end - at.start) as usize];
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
