//! Reads chosen rows of the table again, with all their columns.

use std::collections::HashMap;

use indicatif::ProgressBar;
use lakekey_core::audit::table::StoredCopy;
use lakekey_core::audit::table::report::Coverage;
use lakekey_core::hudi::storage::snapshot::WHOLE_ROW;
use lakekey_core::table::stored::Rows;
use lakekey_core::text::printable;
use parking_lot::Mutex;

use crate::error::Error;
use crate::inspect::audit::Comparison;
use crate::lake::TableScan;

/// Each row as JSON, by the name of its slice and its number there.
pub(super) type WholeRows = HashMap<(String, u64), String>;

/// `wanted` gives each copy with its record key. Reading stops once the rows take `max_bytes`.
pub(super) fn fetch<'a>(
    comparison: &Comparison,
    wanted: impl Iterator<Item = (&'a str, &'a StoredCopy)>,
    max_bytes: usize,
    progress: &ProgressBar,
) -> Result<WholeRows, Error> {
    let mut keys = HashMap::<&str, HashMap<u64, &str>>::new();
    for (key, copy) in wanted {
        keys.entry(comparison.slices.of(copy))
            .or_default()
            .insert(copy.row, key);
    }
    let scan = TableScan {
        table: &comparison.table,
        columns: &[vec![WHOLE_ROW.into()]],
        limit: None,
        progress,
    };
    let found = Mutex::new((WholeRows::new(), 0));
    let open = |name: &str| {
        let (name, keys, found) = (name.to_owned(), &keys[name], &found);
        move |before, rows: &Rows| {
            for (index, number) in (before..).take(rows.count()).enumerate() {
                if keys.get(&number).map(|key| key.as_bytes()) == Some(rows.record_keys.text(index))
                {
                    let (whole, bytes) = &mut *found.lock();
                    let text = rows.fields[0].text(index);
                    if *bytes < max_bytes {
                        *bytes += text.len();
                        whole.insert((name.clone(), number), String::from_utf8_lossy(text).into());
                    }
                }
            }
        }
    };
    let coverage = scan.run_on(|name| keys.contains_key(name), open);
    require_whole(&coverage.map_err(|error| Error::Failed(error.to_string()))?)?;
    Ok(found.into_inner().0)
}

/// A row that was not read would be taken for a missing one.
pub(super) fn require_whole(coverage: &Coverage) -> Result<(), Error> {
    let mut unread = coverage
        .damaged_files
        .iter()
        .chain(&coverage.unsupported_files);
    match unread.next() {
        Some(problem) => Err(Error::Failed(format!(
            "nothing is repaired, since {} could not be read: {}",
            printable(&problem.file, 500),
            problem.error
        ))),
        None => Ok(()),
    }
}
