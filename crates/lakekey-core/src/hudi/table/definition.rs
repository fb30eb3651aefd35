//! The `Table`: field values in; record key, partition path and bucket out.

use crate::convert::Dialect;
use crate::hudi::keygen::bucket::Buckets;
use crate::hudi::keygen::error::KeyError;
use crate::hudi::keygen::extension::Extension;
use crate::hudi::keygen::field_formatter::{DEFAULT_PARTITION, FieldFormatter};
use crate::hudi::keygen::partition_path::PartitionPath;
use crate::hudi::keygen::record_key::RecordKey;
use crate::hudi::keygen::timestamp::input::TimestampInput;
use crate::hudi::options::deletes::DeleteMarker;
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::Properties;
use crate::hudi::options::merge::Merge;
use crate::hudi::options::release::Release;
use crate::hudi::options::slots::{FieldSlots, Role, WantedField};
use crate::hudi::options::writer::Writer;
use crate::hudi::writer::capabilities::WriterCapabilities;
use crate::hudi::writer::limits::LengthLimits;
use crate::hudi::writer::view::WriterView;
use crate::table::event_time::Window;
use crate::table::stored::ColumnName;
use crate::table::{Index, Keys, Origin};
use crate::value::Fields;

/// A table's key generator.
pub(super) enum KeyGen {
    BuiltIn {
        kind: KeyGeneratorType,
        key: RecordKey,
        path: Box<PartitionPath>,
        view: Option<Box<WriterView>>,
    },
    Extension(Extension),
}

/// One table's key generator and index, as one Hudi release runs them.
pub struct Table {
    pub(crate) release: &'static Release,
    pub(super) writer: Writer,
    pub(super) keygen: KeyGen,
    pub(super) slots: FieldSlots,
    pub(super) formatter: FieldFormatter,
    pub(super) index: Index,
    pub(super) buckets: Option<Buckets>,
    pub(super) limits: Option<LengthLimits>,
    pub(super) delete_markers: Vec<DeleteMarker>,
    pub(super) merge: Merge,
    pub(super) storage: WriterCapabilities,
    pub(super) json_dialect: Dialect,
    /// From the options, or else from the table's properties.
    pub(super) table_name: Option<String>,
    pub(super) warnings: Vec<String>,
    pub(super) unconfirmed: Vec<String>,
    /// The writer's options, with gaps filled from the table's properties.
    pub(crate) options: Properties,
}

impl Table {
    /// Warnings about settings that Hudi accepts, but that are probably mistakes.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The fields to read from each record, in slot order.
    pub fn fields(&self) -> &[WantedField] {
        &self.slots
    }

    /// Fills `out`. After an error, it holds the record key if Hudi got that far.
    #[inline]
    pub(crate) fn generate(
        &self,
        fields: &impl Fields,
        origin: Origin<'_>,
        window: Window,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        out.clear();
        match &self.keygen {
            KeyGen::BuiltIn {
                key,
                path,
                view: Some(view),
                ..
            } => view.push((key, path), fields, origin, window, out)?,
            KeyGen::BuiltIn { key, path, .. } => {
                if let Err(error) = key.push(fields, origin, &self.formatter, out) {
                    out.record_key.clear();
                    return Err(error);
                }
                path.push(fields, window, &self.formatter, out)?;
            }
            KeyGen::Extension(extension) => {
                extension.push(fields, &self.slots, &self.formatter, out)?
            }
        }
        if let Some(buckets) = &self.buckets {
            out.bucket = Some(buckets.of(&out.record_key, &out.partition_path)?);
        }
        Ok(())
    }

    /// Fills `out` from a known record key, where the partition fields are not available. A
    /// partitioned table gets the default partition.
    pub(crate) fn adopt(&self, record_key: &str, out: &mut Keys) -> Result<(), KeyError> {
        let path = match self.is_partitioned() {
            true => DEFAULT_PARTITION,
            false => "",
        };
        self.place(record_key, path, out)
    }

    /// Fills `out` from a known record key and partition path.
    pub(crate) fn place(
        &self,
        record_key: &str,
        path: &str,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        out.clear();
        out.record_key.push_str(record_key);
        out.partition_path.push_str(path);
        if let Some(buckets) = &self.buckets {
            out.bucket = Some(buckets.of(&out.record_key, &out.partition_path)?);
        }
        Ok(())
    }

    /// Whether an update keeps the stored value of a text or binary column that holds Debezium's
    /// placeholder. Before Hudi 1.1 the payload does not do so within one batch.
    pub(crate) fn keeps_unavailable_values(&self) -> bool {
        self.merge.has_postgres_payload && self.release.overwrites_without_ordering()
    }

    /// Whether a delete finds its row only in the path that it names.
    pub fn deletes_by_path(&self) -> bool {
        self.is_partitioned() && !self.is_global()
    }

    /// Fails if this release's metadata table cannot hold the key or the path.
    #[inline]
    pub(crate) fn check_lengths(&self, keys: &Keys) -> Result<(), String> {
        self.limits.map_or(Ok(()), |limits| limits.check(keys))
    }

    pub fn writer(&self) -> Writer {
        self.writer
    }

    pub fn table_name(&self) -> Option<&str> {
        self.table_name.as_deref()
    }

    pub(crate) fn delete_markers(&self) -> &[DeleteMarker] {
        &self.delete_markers
    }

    pub(crate) fn merge(&self) -> &Merge {
        &self.merge
    }

    pub(crate) fn storage(&self) -> WriterCapabilities {
        self.storage
    }

    /// How the writer reads JSON, if it is given the original values.
    pub(crate) fn json_dialect(&self) -> Dialect {
        self.json_dialect.clone()
    }

    /// How the path's timestamp fields are read, if it has any.
    pub(crate) fn time_input(&self) -> Option<&TimestampInput> {
        match &self.keygen {
            KeyGen::BuiltIn { path, .. } => Some(&path.timestamps.as_ref()?.input),
            KeyGen::Extension(_) => None,
        }
    }

    /// Whether an input format reads `text` as the start of 1970.
    pub(crate) fn is_epoch(&self, text: &[u8]) -> bool {
        matches!(&self.keygen, KeyGen::BuiltIn { path, .. }
            if path.timestamps.as_ref().is_some_and(|times| times.is_epoch(text)))
    }

    pub(crate) fn index(&self) -> Index {
        self.index
    }

    /// Whether a record key is unique in the whole table, and not only within a partition path.
    pub fn is_global(&self) -> bool {
        matches!(self.index, Index::Global { .. })
    }

    pub fn is_partitioned(&self) -> bool {
        self.slots.iter().any(|field| field.role != Role::Key)
    }

    /// Whether levels of the path read `field=value`.
    pub fn is_hive_style(&self) -> bool {
        matches!(&self.keygen, KeyGen::BuiltIn { path, .. } if path.hive_style)
    }

    /// Whether the path is made only of formatted times, so that all current records share one
    /// path.
    pub(crate) fn path_is_time_only(&self) -> bool {
        self.is_partitioned() && self.slots.iter().all(|field| field.role != Role::Partition)
    }

    /// The effective settings that the table's `hoodie.properties` does not record.
    pub fn unconfirmed_by_table(&self) -> Vec<String> {
        self.unconfirmed.clone()
    }

    /// One line for the log.
    pub fn describe(&self) -> String {
        let (name, key, path) = match &self.keygen {
            KeyGen::BuiltIn {
                kind, key, path, ..
            } => (kind.label(), key.describe(), path.describe()),
            KeyGen::Extension(extension) => {
                let from = |role| format!("from [{}]", self.slots.names(role).join(", "));
                (extension.class(), from(Role::Key), from(Role::Partition))
            }
        };
        let by_type = match self.view().and_then(|view| view.context.factory.as_ref()) {
            Some(_) => " (formatted, if it is a date or a timestamp)",
            None => "",
        };
        let index = match (&self.buckets, self.index) {
            (Some(buckets), _) => buckets.describe(),
            (None, Index::Global { .. }) => "global index".into(),
            (None, _) => "per-partition index".into(),
        };
        format!(
            "Hudi {}{}, {name} generator, key {key}, path {path}{by_type}, {index}",
            self.release.name,
            self.view().map_or("", |view| view.context.mode.describe())
        )
    }

    pub(super) fn view(&self) -> Option<&WriterView> {
        match &self.keygen {
            KeyGen::BuiltIn { view, .. } => view.as_deref(),
            KeyGen::Extension(_) => None,
        }
    }

    /// The columns that keys and paths are made from, each once.
    pub fn columns(&self) -> Vec<ColumnName> {
        let mut names: Vec<_> = self.slots.iter().map(|f| f.steps.clone()).collect();
        names.sort();
        names.dedup();
        names
    }

    /// For a key of one field: the prefix `field:`, and whether this table's keys have it.
    pub(crate) fn one_field_label(&self) -> Option<(String, bool)> {
        match (&self.keygen, &self.slots.names(Role::Key)[..]) {
            (KeyGen::BuiltIn { key, .. }, [name]) => Some((
                format!("{name}:"),
                matches!(key, RecordKey::Composite { .. }),
            )),
            _ => None,
        }
    }

    pub(crate) fn has_timestamps(&self) -> bool {
        self.slots.iter().any(|field| field.role == Role::Timestamp)
    }
}
