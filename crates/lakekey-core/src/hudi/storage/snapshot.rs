//! What a reader must know of a table to give the rows of its snapshot.

use super::recompute::{NO_ORIGIN, has_meta_fields};
use super::snapshot_merge::SnapshotMerge;
use crate::hudi::options::deletes::DeleteMarker;
use crate::hudi::options::lookup::{Properties, WriterSettings};
use crate::hudi::options::release::Release;
use crate::hudi::table::{HudiSettings, Table};
use crate::table::Keys;
use crate::table::event_time::Window;
use crate::table::stored::{Column, ColumnName, Row, Rows};
use crate::value::{ColumnType, Logical, Value, steps_of};

pub const META_COLUMNS: [&str; 2] = ["_hoodie_record_key", "_hoodie_partition_path"];
/// The name of a column that holds the whole row, as JSON in Spark's spelling.
pub const WHOLE_ROW: &str = "*";
/// Few enough rows to stay in the processor's cache.
pub const BATCH_ROWS: usize = 2048;
/// Flink's change logs mark a delete with `D`, and the old half of an update with `-U`.
const OPERATION: &str = "_hoodie_operation";

/// How to read some columns of one table.
pub struct Snapshot {
    /// The requested columns, then those of a computed key, and then those of the merge.
    columns: Vec<ColumnName>,
    /// How many of `columns` a slice without log files needs.
    base_columns: usize,
    /// Set for a table without meta fields: its key generator, and the columns of its slots.
    generator: Option<(Table, Vec<usize>)>,
    pub(super) merge: Result<MergeColumns, String>,
}

/// The merge, with the index of each column that it reads.
pub(super) struct MergeColumns {
    pub merge: SnapshotMerge,
    pub ordering: Vec<usize>,
    markers: Vec<(usize, DeleteMarker)>,
    operation: usize,
    pub whole_row: Option<usize>,
}

impl Snapshot {
    /// Fails, with the reason, if no row of the table can be read.
    pub fn new(
        settings: &HudiSettings,
        wanted: &[ColumnName],
        now_ms: i64,
    ) -> Result<Self, String> {
        let mut columns = wanted.to_vec();
        let mut generator = None;
        if !has_meta_fields(settings) {
            let table = Table::new(settings, now_ms).map_err(
                |_| "it has no meta fields, and the settings do not say how its keys are made",
            )?;
            let fields = table.fields().iter();
            let slots = fields.map(|field| include(&mut columns, field.steps.clone()));
            let slots = slots.collect();
            generator = Some((table, slots));
        }
        let base_columns = columns.len();
        let (release, _) = Release::nearest(&settings.version)?;
        let properties = settings.table.clone().unwrap_or_default();
        Ok(Self {
            merge: MergeColumns::new(&properties, release, &mut columns),
            columns,
            base_columns,
            generator,
        })
    }

    /// The columns to read from each file of a slice.
    pub fn columns(&self, has_log_files: bool) -> &[ColumnName] {
        match has_log_files {
            true => &self.columns,
            false => &self.columns[..self.base_columns],
        }
    }

    /// Gives the rows of a table without meta fields their keys, and their folder as their path.
    /// Fails if a row is left without a key.
    pub fn complete(&self, rows: &mut Rows, folder: &str) -> Result<(), String> {
        let Some((table, columns)) = &self.generator else {
            let is_keyed = |n| matches!(rows.record_keys.get(n).value(), Some(Value::String(_)));
            return match (0..rows.count()).all(is_keyed) {
                true => Ok(()),
                false => Err(format!("a row has no {}", META_COLUMNS[0])),
            };
        };
        let mut record_keys = Column::new(ColumnType::Plain(Logical::None), Logical::None);
        let mut paths = record_keys.clone();
        let mut keys = Keys::default();
        for number in 0..rows.count() {
            let row = Row {
                rows,
                number,
                columns,
                in_millis: false,
            };
            if let Err(error) = table.generate(&row, NO_ORIGIN, Window::ALL_TIME, &mut keys)
                && keys.record_key.is_empty()
            {
                return Err(format!("a row has no key: {}", error.message));
            }
            record_keys.push(Value::String(keys.record_key.as_bytes()));
            paths.push(Value::String(folder.as_bytes()));
        }
        rows.record_keys = record_keys;
        rows.partition_paths = paths;
        Ok(())
    }
}

impl MergeColumns {
    fn new(
        table: &Properties,
        release: &Release,
        columns: &mut Vec<ColumnName>,
    ) -> Result<Self, String> {
        let merge = SnapshotMerge::new(table, release)?;
        let whole_row = columns.iter().position(|name| name == &[WHOLE_ROW]);
        let mut column = |name: &str| include(columns, steps_of(name));
        let stored = WriterSettings {
            options: table,
            table: Some(table),
        };
        let markers = DeleteMarker::all(stored).into_iter();
        let markers = markers.filter(|marker| marker.is_known_to_writer);
        Ok(Self {
            ordering: merge.ordering.iter().map(|name| column(name)).collect(),
            markers: markers.map(|each| (column(&each.field), each)).collect(),
            operation: column(OPERATION),
            whole_row,
            merge,
        })
    }

    /// Whether a record of a data block is a delete.
    pub(super) fn is_delete(&self, rows: &Rows, number: usize) -> bool {
        let mut markers = self.markers.iter();
        matches!(rows.fields[self.operation].text(number), b"D" | b"-U")
            || markers.any(|(column, marker)| marker.is_set(rows.fields[*column].get(number)))
    }
}

/// The index of a column, which is added if it is new.
pub(crate) fn include(columns: &mut Vec<ColumnName>, name: ColumnName) -> usize {
    let known = columns.iter().position(|known| *known == name);
    known.unwrap_or_else(|| {
        columns.push(name);
        columns.len() - 1
    })
}
