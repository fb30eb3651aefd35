//! Computes the key and the path of a stored row again, and compares them with Hudi's own.

use super::record_key::RecordKey;
use super::writer_settings::WriterSettings;
use super::{Engine, Generator, KeyError, Role, Settings};
use crate::java::text;
use crate::table::event_time::Window;
use crate::table::stored::{ColumnName, Row, Rows};
use crate::table::{Keys, Origin};

const DROPS_PARTITION_COLUMNS: &str = "hoodie.datasource.write.drop.partition.columns";
const NOWHERE: Origin<'_> = Origin {
    topic: "",
    partition: 0,
    offset: 0,
};
const ANY_TIME: Window = Window {
    earliest_ms: i64::MIN,
    latest_ms: i64::MAX,
};

/// What the stored rows of a table can prove.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    /// A surrogate key comes from no column.
    pub has_keys: bool,
    /// A table may leave its partition columns out of its files.
    pub has_paths: bool,
    /// The keys of keyed rows were made before the writer changed any type.
    pub is_keyed: bool,
}

impl Scope {
    pub(crate) fn new(settings: &Settings, is_keyed: bool) -> Self {
        let writer = WriterSettings {
            options: &settings.options,
            table: settings.table.as_ref(),
        };
        let drops_columns = writer.get(&[DROPS_PARTITION_COLUMNS]);
        Self {
            has_keys: settings.surrogate_key == super::SurrogateKey::None,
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
    generator: &'a Generator,
    scope: Scope,
    columns: Vec<usize>,
    /// Of the latest row.
    pub keys: Keys,
    pub error: Option<KeyError>,
}

impl<'a> Recomputer<'a> {
    /// `None` if the generator needs a column that was not read.
    pub(crate) fn new(generator: &'a Generator, read: &[ColumnName], scope: Scope) -> Option<Self> {
        let columns = (generator.fields().iter())
            .map(|field| read.iter().position(|name| *name == field.steps));
        Some(Self {
            generator,
            scope,
            columns: columns.collect::<Option<_>>()?,
            keys: Keys::default(),
            error: None,
        })
    }

    #[inline]
    pub(crate) fn compare(&mut self, rows: &Rows, number: usize) -> Mismatch {
        if self.scope.is_keyed && !self.attempt(rows, number, true, ANY_TIME).any() {
            return Mismatch::default();
        }
        self.attempt(rows, number, false, ANY_TIME)
    }

    /// The unit or the format in which the row's timestamp would fall within `window`.
    pub(crate) fn fitting(&mut self, rows: &Rows, window: Window) -> Option<String> {
        self.attempt(rows, 0, false, window);
        match self.error.take().map(|error| error.kind) {
            Some(super::KeyErrorKind::BadTimestamp { fits, .. }) => fits,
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
        self.error = self.generator.generate(&row, NOWHERE, window, keys).err();
        let key = keys.record_key.as_bytes() != rows.record_keys.text(number);
        let path = match self.error {
            // Without a key, the generator never comes to the path.
            Some(_) => !keys.record_key.is_empty(),
            None => keys.partition_path.as_bytes() != rows.partition_paths.text(number),
        };
        Mismatch {
            key: key && self.scope.has_keys,
            path: path && self.scope.has_paths,
        }
    }
}

impl Generator {
    /// The columns that keys and paths are made from, each once.
    pub fn columns(&self) -> Vec<ColumnName> {
        let mut names: Vec<_> = self.wanted.iter().map(|f| f.steps.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// For a key of one field: what its named form begins with, and whether this is that form.
    pub(crate) fn one_field_label(&self) -> Option<(String, bool)> {
        match (&self.engine, &self.wanted.names(Role::Key)[..]) {
            (Engine::BuiltIn { key, .. }, [name]) => Some((
                format!("{name}:"),
                matches!(key, RecordKey::Composite { .. }),
            )),
            _ => None,
        }
    }

    pub(crate) fn has_timestamps(&self) -> bool {
        (self.wanted.iter()).any(|field| field.role == Role::Timestamp)
    }
}
