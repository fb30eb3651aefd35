//! Reads one whole file, local or remote.

use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};

use super::error::ReadError;
use super::location::Location;
use super::objects::Objects;

impl Location {
    /// `None` if there is no such file.
    pub(crate) fn read(&self) -> Result<Option<Vec<u8>>, ReadError> {
        match self {
            Self::Local(path) => match std::fs::read(path) {
                Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => {
                    Ok(None)
                }
                read => Ok(Some(read.map_err(|e| format!("cannot read {self}: {e}"))?)),
            },
            Self::Remote { key, .. } if key.is_empty() => Ok(None),
            Self::Remote { key, .. } => {
                let objects = Objects::open(&self.join("/"))?;
                Ok(objects.block_on(objects.read(key))?.map(Vec::from))
            }
        }
    }
}
