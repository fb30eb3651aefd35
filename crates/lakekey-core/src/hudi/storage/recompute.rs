//! Computes the key and the path of a stored row again, and compares them with Hudi's own.

use crate::hudi::keygen::error::{KeyError, KeyErrorKind};
use crate::hudi::keygen::record_key::SurrogateKey;
use crate::hudi::options::lookup::WriterSettings;
use crate::hudi::options::names::KEY_FIELDS;
use crate::hudi::table::HudiSettings;
use crate::hudi::table::Table;
use crate::java::text;
use crate::table::event_time::Window;
use crate::table::stored::{ColumnName, Row, Rows};
use crate::table::{Keys, Origin};

const DROPS_PARTITION_COLUMNS: &str = "hoodie.datasource.write.drop.partition.columns";
pub(super) const NO_ORIGIN: Origin<'_> = Origin {
    topic: "",
    partition: 0,
    offset: 0,
};

/// A row, and how many rows of the table it stands for.
pub(crate) type WeightedRow<'a> = (&'a Rows, f64);

impl HudiSettings {
    /// Whether there is a table, and neither it nor the options name a key field.
    pub fn has_generated_keys(&self) -> bool {
        let writer = WriterSettings {
            options: &self.options,
            table: self.table.as_ref(),
        };
        self.table.is_some()
            && writer
                .get(&[KEY_FIELDS, "hoodie.table.recordkey.fields"])
                .is_none()
    }
}

/// Whether the table's rows hold their record keys and partition paths.
pub(crate) fn has_meta_fields(settings: &HudiSettings) -> bool {
    let table = settings.table.as_ref();
    let flag = table.and_then(|table| table.get("hoodie.populate.meta.fields"));
    flag.is_none_or(|flag| text::is_true(flag))
}

/// Which of a table's stored values can be recomputed from its columns.
#[derive(Clone, Copy)]
pub(crate) struct RecomputeScope {
    /// False for a surrogate key, which comes from no column, and in a table without meta fields.
    pub has_keys: bool,
    /// False if the writer drops the partition columns from the files.
    pub has_paths: bool,
    /// Whether the rows are keyed rows, whose keys were computed before the writer converted any
    /// type.
    pub is_keyed: bool,
}

impl RecomputeScope {
    pub(crate) fn new(settings: &HudiSettings, is_keyed: bool) -> Self {
        let writer = WriterSettings {
            options: &settings.options,
            table: settings.table.as_ref(),
        };
        let drops_columns = writer.get(&[DROPS_PARTITION_COLUMNS]);
        Self {
            has_keys: settings.surrogate_key == SurrogateKey::None && has_meta_fields(settings),
            has_paths: is_keyed || !drops_columns.is_some_and(text::is_true),
            is_keyed,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Mismatch {
    pub key: bool,
    pub path: bool,
}

impl Mismatch {
    pub(crate) fn any(self) -> bool {
        self.key || self.path
    }
}

pub(crate) struct Recomputer<'a> {
    table: &'a Table,
    scope: RecomputeScope,
    columns: Vec<usize>,
    /// The result for the row that was compared last.
    pub keys: Keys,
    pub error: Option<KeyError>,
}

impl<'a> Recomputer<'a> {
    /// `None` if the table needs a column that was not read.
    pub(crate) fn new(
        table: &'a Table,
        read: &[ColumnName],
        scope: RecomputeScope,
    ) -> Option<Self> {
        let columns = table
            .fields()
            .iter()
            .map(|field| read.iter().position(|name| *name == field.steps));
        Some(Self {
            table,
            scope,
            columns: columns.collect::<Option<_>>()?,
            keys: Keys::default(),
            error: None,
        })
    }

    #[inline]
    pub(crate) fn compare(&mut self, rows: &Rows, number: usize) -> Mismatch {
        if self.scope.is_keyed && !self.attempt(rows, number, true, Window::ALL_TIME).any() {
            return Mismatch::default();
        }
        self.attempt(rows, number, false, Window::ALL_TIME)
    }

    /// The unit or the format in which the row's timestamp would fall within `window`.
    pub(super) fn fitting(&mut self, rows: &Rows, window: Window) -> Option<String> {
        self.attempt(rows, 0, false, window);
        match self.error.take().map(|error| error.kind) {
            Some(KeyErrorKind::BadTimestamp(bad)) => bad.fits,
            _ => self.keys.bad_timestamp.take()?.fits,
        }
    }

    #[inline]
    fn attempt(&mut self, rows: &Rows, number: usize, in_millis: bool, window: Window) -> Mismatch {
        let row = Row {
            rows,
            number,
            columns: &self.columns,
            in_millis,
        };
        let keys = &mut self.keys;
        self.error = self.table.generate(&row, NO_ORIGIN, window, keys).err();
        let key = keys.record_key.as_bytes() != rows.record_keys.text(number);
        let path = match self.error {
            // If the key failed, the path was never computed, and does not count as wrong.
            Some(_) => !keys.record_key.is_empty(),
            None => keys.partition_path.as_bytes() != rows.partition_paths.text(number),
        };
        Mismatch {
            key: key && self.scope.has_keys,
            path: path && self.scope.has_paths,
        }
    }
}
