//! The location of a file or a folder, written as a path or a URL in the way that Hadoop accepts.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Location {
    Local(PathBuf),
    Remote {
        /// Such as `s3://lake`.
        bucket: String,
        /// Has no `/` at either end. As in Hadoop, `%` is an ordinary character.
        key: String,
    },
}

impl Location {
    /// A relative path starts at `folder`.
    pub(crate) fn new(text: &str, folder: &Path) -> Self {
        Self::Local(folder.into()).join(text)
    }

    /// `text` may be a relative path, an absolute path or a URL.
    pub(crate) fn join(&self, text: &str) -> Self {
        let local = text.strip_prefix("file://").or(text.strip_prefix("file:"));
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

    /// A location that is equal for all paths to the same file.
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
