//! Lengths of keys and paths that break the metadata table of some releases.

use crate::hudi::options::names::INDEX_TYPE;
use crate::hudi::options::setup::Setup;
use crate::java::text;
use crate::table::Keys;

const METADATA: &str = "hoodie.metadata.enable";
const RECORD_INDEX: &str = "hoodie.metadata.record.index.enable";

/// The longest safe record key and partition path, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct LengthLimits {
    release: &'static str,
    key: usize,
    path: usize,
}

impl LengthLimits {
    /// The metadata table is keyed by paths, and its record index by record keys.
    pub(crate) fn new(setup: &Setup<'_>) -> Option<Self> {
        let options = &setup.options;
        let has_metadata = options.get(METADATA).is_none_or(text::is_true);
        let longest = setup.release.longest_hfile_key().filter(|_| has_metadata)?;
        let has_record_index = options.get(RECORD_INDEX).is_some_and(text::is_true)
            || options
                .get(INDEX_TYPE)
                .is_some_and(|name| name.to_uppercase().contains("RECORD"));
        Some(Self {
            release: setup.release.name,
            key: if has_record_index {
                longest
            } else {
                usize::MAX
            },
            path: longest,
        })
    }

    #[inline]
    pub(crate) fn check(self, keys: &Keys) -> Result<(), String> {
        let (what, length, limit) = match (keys.record_key.len(), keys.partition_path.len()) {
            (length, _) if length > self.key => ("record key", length, self.key),
            (_, length) if length > self.path => ("partition path", length, self.path),
            _ => return Ok(()),
        };
        Err(format!(
            "the {what} takes {length} bytes, and one over {limit} can make the metadata table of \
             Hudi {} unreadable; use Hudi 1.2, or set {METADATA}=false in the writer and here",
            self.release
        ))
    }
}
