//! What an audit keeps of each stored row, so that it can look at all rows of a key together.

use std::cmp::Ordering;

use super::digest;
use crate::avro::wire;
use crate::enrich::Rules;
use crate::hudi::Table;
use crate::hudi::storage::snapshot::include;
use crate::table::event_time::Window;
use crate::table::merge::compare_fields;
use crate::table::stored::packed::{pack, take_long, take_sized, unpack};
use crate::table::stored::{ColumnName, Row, Rows};
use crate::table::{Keys, Origin};
use crate::value::steps_of;

const COMMIT_TIME: &str = "_hoodie_commit_time";
/// The first byte of an encoded copy.
const COPY: u8 = 0;

/// The names of the file slices that were read.
#[derive(Default)]
pub struct SliceNames(Vec<String>);

impl SliceNames {
    /// Returns the slice's number.
    pub fn add(&mut self, name: &str) -> usize {
        self.0.push(name.into());
        self.0.len() - 1
    }

    pub fn of(&self, copy: &StoredCopy) -> &str {
        &self.0[copy.slice]
    }

    pub(super) fn describe(&self, copy: &StoredCopy) -> String {
        format!("{} row {}", self.of(copy), copy.row + 1)
    }
}

/// The columns that a scan must read, and which of them are kept.
pub struct CopyColumns {
    names: Vec<ColumnName>,
    ordering: Vec<usize>,
    compared: Vec<usize>,
    commit_time: Option<usize>,
    /// Set if a rule may mend a row's time: the rules, the plausible times, and each slot's column.
    mending: Option<(Rules, Window, Vec<usize>)>,
}

impl CopyColumns {
    /// Keeps only where each row is. The table's own columns come first.
    pub fn for_duplicates(table: &Table) -> Self {
        Self {
            names: table.columns(),
            ordering: Vec::new(),
            compared: Vec::new(),
            commit_time: None,
            mending: None,
        }
    }

    /// Also keeps each row's version, and a digest of the columns `compared`.
    pub(super) fn for_source(rules: &Rules, compared: &[ColumnName], now_ms: i64) -> Self {
        let table = rules.table();
        let mut names = table.columns();
        let mut column = |name| include(&mut names, name);
        let ordering = table.merge().ordering.iter();
        Self {
            ordering: ordering
                .map(|field| column(steps_of(&field.name)))
                .collect(),
            compared: compared.iter().cloned().map(&mut column).collect(),
            commit_time: Some(column(steps_of(COMMIT_TIME))),
            mending: rules.mends().then(|| {
                let slots = table
                    .fields()
                    .iter()
                    .map(|field| column(field.steps.clone()));
                (
                    rules.clone(),
                    rules.settings().window(now_ms),
                    slots.collect(),
                )
            }),
            names,
        }
    }

    pub fn names(&self) -> &[ColumnName] {
        &self.names
    }

    fn has_bad_path(&self, rows: &Rows, number: usize) -> bool {
        self.mending
            .as_ref()
            .is_some_and(|(rules, window, columns)| {
                let row = Row {
                    rows,
                    number,
                    columns,
                    in_millis: false,
                };
                let origin = Origin {
                    topic: "",
                    partition: 0,
                    offset: 0,
                };
                let mut keys = Keys::default();
                let outcome = rules.table().generate(&row, origin, *window, &mut keys);
                outcome.is_err() || keys.bad_time().is_some() || keys.default_partition
            })
    }

    /// Appends row `number` of a batch. `before` is the number of rows ahead of the batch.
    pub fn encode(&self, rows: &Rows, number: usize, slice: usize, before: u64, out: &mut Vec<u8>) {
        let field = |column: &usize| rows.fields[*column].get(number);
        out.extend([COPY, self.has_bad_path(rows, number).into()]);
        wire::put_sized(out, rows.partition_paths.text(number));
        wire::put_long(out, slice as i64);
        wire::put_long(out, before as i64 + number as i64);
        let commit_time = self.commit_time.map(|at| rows.fields[at].text(number));
        wire::put_long(out, commit_time.and_then(instant_number).unwrap_or(0));
        wire::put_long(out, self.compared.len() as i64);
        digest::put(self.compared.iter().map(field), false, out);
        pack(self.ordering.iter().map(field), out);
    }
}

/// An instant has 17 digits, or 14 if a release before 0.10 wrote it.
fn instant_number(text: &[u8]) -> Option<i64> {
    let number: i64 = str::from_utf8(text).ok()?.parse().ok()?;
    number.checked_mul(if text.len() == 14 { 1000 } else { 1 })
}

/// One of the rows that a table holds for a record key.
#[derive(Debug, Clone, Default)]
pub struct StoredCopy {
    pub path: String,
    pub(super) slice: usize,
    /// Its number among the live rows of its slice.
    pub row: u64,
    /// The instant that wrote it, or 0 without meta fields.
    pub(super) commit_time: i64,
    pub(super) digest: Vec<u8>,
    /// The packed ordering values.
    pub(super) ordering: Vec<u8>,
    /// Whether its path is made of a null or of an implausible time. Set only if there are rules.
    pub has_bad_path: bool,
    /// Where it belongs, if a mend rule corrects its time.
    pub(super) mended_path: Option<String>,
}

impl StoredCopy {
    /// The path that it has or should have.
    pub(super) fn home(&self) -> &String {
        self.mended_path.as_ref().unwrap_or(&self.path)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let bytes = &mut bytes.strip_prefix(&[COPY])?;
        Some(Self {
            has_bad_path: *bytes.split_off_first()? == 1,
            path: String::from_utf8_lossy(take_sized(bytes)?).into(),
            slice: take_long(bytes)? as usize,
            row: take_long(bytes)? as u64,
            commit_time: take_long(bytes)?,
            digest: take_digest(bytes)?,
            ordering: bytes.to_vec(),
            mended_path: None,
        })
    }
}

/// Removes a digest, which follows its count of columns, from the front of `bytes`.
pub(super) fn take_digest(bytes: &mut &[u8]) -> Option<Vec<u8>> {
    let columns = take_long(bytes)? as usize;
    bytes.split_off(..4 * columns).map(Vec::from)
}

/// Compares two lists of packed ordering values. `None` if either is unknown.
pub(super) fn compare_packed(left: &[u8], right: &[u8]) -> Option<Ordering> {
    compare_fields(unpack(left), unpack(right)).filter(|_| !left.is_empty() && !right.is_empty())
}
