//! What a listing finds.

use std::collections::BTreeMap;

/// The size of each file in one folder, by its name.
pub(super) type Files = BTreeMap<String, u64>;

/// The files of each folder, by its path from the table's base path.
pub(super) type Listing = BTreeMap<String, Files>;

/// What is directly in one folder.
#[derive(Default)]
pub(super) struct FolderEntries {
    pub files: Files,
    pub folders: Vec<String>,
}

/// The path of `name` in `folder`, which may be the root.
pub(super) fn child(folder: &str, name: &str) -> String {
    match folder {
        "" => name.into(),
        _ => format!("{folder}/{name}"),
    }
}
