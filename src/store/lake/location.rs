//! Where a file or a folder is, as Hadoop's users write it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::ReadError;
use super::objects::Objects;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Location {
    Local(PathBuf),
    Remote {
        /// Such as `s3://lake`.
        bucket: String,
        /// With no `/` at either end. Like Hadoop, we take `%` as it stands.
        key: String,
    },
}

impl Location {
    /// A relative path starts at `folder`.
    pub(crate) fn new(text: &str, folder: &Path) -> Self {
        Self::Local(folder.into()).join(text)
    }

    /// `text` may be relative, absolute or an address.
    pub(crate) fn join(&self, text: &str) -> Self {
        let local = (text.strip_prefix("file://")).or(text.strip_prefix("file:"));
        match (self, local, text.split_once("://")) {
            (Self::Local(folder), Some(path), _) => Self::Local(folder.join(path)),
            (_, Some(path), _) => Self::Local(path.into()),
            (_, _, Some((scheme, rest))) => {
                let (name, key) = rest.split_once('/').unwrap_or((rest, ""));
                Self::remote(format!("{}://{name}", scheme.to_lowercase()), key)
            }
            (Self::Local(folder), ..) => Self::Local(folder.join(text)),
            (Self::Remote { bucket, .. }, ..) if text.starts_with('/') => {
                Self::remote(bucket.clone(), text)
            }
            (Self::Remote { bucket, key }, ..) => {
                Self::remote(bucket.clone(), &format!("{key}/{text}"))
            }
        }
    }

    fn remote(bucket: String, key: &str) -> Self {
        let mut steps = Vec::new();
        for step in key.split('/') {
            match step {
                "" | "." => {}
                ".." => drop(steps.pop()),
                _ => steps.push(step),
            }
        }
        let key = steps.join("/");
        Self::Remote { bucket, key }
    }

    pub(crate) fn parent(&self) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.parent().unwrap_or(Path::new("")).into()),
            Self::Remote { .. } => self.join(".."),
        }
    }

    pub(crate) fn is_remote(&self) -> bool {
        matches!(self, Self::Remote { .. })
    }

    /// Equal for all the names of one file, from whichever folder.
    pub(crate) fn canonical(&self) -> Self {
        match self {
            Self::Local(path) => Self::Local(
                Path::new(".")
                    .join(path)
                    .canonicalize()
                    .unwrap_or(path.clone()),
            ),
            remote => remote.clone(),
        }
    }

    /// `None` if there is no such file.
    pub(crate) fn read(&self) -> Result<Option<Vec<u8>>, ReadError> {
        use std::io::ErrorKind::{IsADirectory, NotADirectory, NotFound};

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

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::Remote { bucket, key } => write!(f, "{bucket}/{key}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_resolved_as_hadoop_does() {
        let file = Location::new("s3a://lake/jobs//a b%20/main", Path::new("/etc"));
        for (name, expected) in [
            ("base", "s3a://lake/jobs/a b%20/base"),
            ("../base/", "s3a://lake/jobs/base"),
            ("/base", "s3a://lake/base"),
            ("gs://other", "gs://other/"),
            ("file:///tmp/base", "/tmp/base"),
        ] {
            assert_eq!(file.parent().join(name).to_string(), expected);
        }
        assert_eq!(Location::new("t", Path::new("/etc")).to_string(), "/etc/t");
    }
}
