//! Hudi's key generators: options and field values in; record key, partition path and bucket out.

mod bucket;
mod canonical;
mod choice;
mod deletes;
mod example;
mod extension;
mod field;
mod fit;
mod index;
mod java_regex;
mod keyed;
mod limits;
mod merge;
mod options;
mod partition_path;
mod pasted;
mod recompute;
mod record_key;
mod release;
mod review;
mod table;
pub mod timeline;
mod timestamp;
mod writer;
pub mod writer_config;
mod writer_settings;

use std::collections::BTreeMap;

use crate::table::event_time::{Reason, Window};
use crate::table::{Keys, Origin};
use crate::value::Fields;
use bucket::Buckets;
pub use canonical::{KEY_FORM, KEY_PARSING, setting_label, value_label};
use choice::{Choice, Kind};
pub(crate) use deletes::{DeleteMarker, IS_DELETED};
use extension::Extension;
pub use extension::{Extensions, KeyGenerator, Record};
pub use field::WantedField;
pub(crate) use field::{DEFAULT_PARTITION, Role};
use field::{FieldText, Wanted};
pub(crate) use fit::{Change, Fit, Search, Weighted};
pub use fit::{Proposal, columns_named_by};
pub(crate) use index::Index;
pub use keyed::KeyedFields;
use limits::Limits;
pub(crate) use merge::{Merge, MergeRule, Supply, origins_in_envelope};
use options::Options;
use partition_path::PartitionPath;
pub(crate) use recompute::{Mismatch, Recomputer, Scope};
use record_key::RecordKey;
pub use record_key::SurrogateKey;
use release::{OneField, Release};
pub use review::Finding;
use timestamp::JvmZone;
pub(crate) use timestamp::implausible_date;
use writer::{Route, View};
pub use writer::{Writer, streamer_file};
use writer_settings::WriterSettings;

/// Parquet's setting, which Hadoop's configuration holds and not Hudi's.
const OLD_LISTS: &str = "parquet.avro.write-old-list-structure";

#[derive(Clone, Default)]
pub struct Settings {
    pub version: String,
    pub writer: Writer,
    pub jvm_timezone: Option<String>,
    /// The writer's options, from all their sources.
    pub options: BTreeMap<String, String>,
    /// The table's `hoodie.properties`.
    pub table: Option<BTreeMap<String, String>>,
    pub surrogate_key: SurrogateKey,
    /// The ordering fields, where the writer does not take them from its options.
    pub ordering: Option<Vec<String>>,
    pub extensions: Extensions,
    /// What was doubtful in the files that the options come from.
    pub file_warnings: Vec<String>,
}

impl Settings {
    pub fn table_version(&self) -> Option<u32> {
        self.table.as_ref()?.get(table::TABLE_VERSION)?.parse().ok()
    }

    /// Whether the table keeps one, whatever the options say.
    pub(crate) fn has_record_index(&self) -> bool {
        self.table.as_ref().is_some_and(table::has_record_index)
    }

    /// Sets the options that read timestamps in the unit or the format that a bad one `fits`, and
    /// returns them as lines of a properties file.
    pub fn read_times_as(&mut self, fits: &str) -> Vec<String> {
        let options = timestamp::options_for(fits);
        (self.options).extend(
            options
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        );
        options
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SetupError {
    Invalid(String),
    /// The options contradict the table.
    Conflict(Vec<Difference>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub setting: String,
    pub stored: String,
    pub new: String,
}

/// A record for which Hudi throws, hangs, or gives a result that cannot be reproduced.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct KeyError {
    pub(crate) kind: KeyErrorKind,
    pub(crate) message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum KeyErrorKind {
    MissingKey,
    BadTimestamp {
        reason: Reason,
        fits: Option<String>,
    },
    UnsupportedType,
    BadValue,
    BucketScan,
}

/// What the parts of a generator share while they are built.
struct Setup<'a> {
    release: &'static Release,
    writer: Writer,
    route: Route,
    one_field: OneField,
    options: Options<'a>,
    jvm_zone: JvmZone,
    now_ms: i64,
    wanted: Wanted,
    warnings: Vec<String>,
}

impl Setup<'_> {
    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

enum Engine {
    BuiltIn {
        kind: Kind,
        key: RecordKey,
        path: Box<PartitionPath>,
        view: Option<Box<View>>,
    },
    Extension(Extension),
}

/// One table's key generator and index, as one Hudi release runs them.
pub struct Generator {
    release: &'static Release,
    writer: Writer,
    engine: Engine,
    wanted: Wanted,
    text: FieldText,
    index: Index,
    buckets: Option<Buckets>,
    limits: Option<Limits>,
    delete_markers: Vec<DeleteMarker>,
    merge: Merge,
    stores_null_items: bool,
    warnings: Vec<String>,
    unconfirmed: Vec<String>,
    /// The writer's, with what the table filled in.
    options: BTreeMap<String, String>,
}

impl Generator {
    /// `now_ms` places two-digit years, as the writer's clock does.
    pub(crate) fn new(settings: &Settings, now_ms: i64) -> Result<Self, SetupError> {
        options::check_spelling(settings).map_err(SetupError::Invalid)?;
        match &settings.table {
            Some(stored) => table::reconcile(settings, stored, now_ms),
            None => Self::build(settings, &settings.options, now_ms).map_err(SetupError::Invalid),
        }
    }

    fn build(
        settings: &Settings,
        options: &BTreeMap<String, String>,
        now_ms: i64,
    ) -> Result<Self, String> {
        let (release, warning) = Release::nearest(&settings.version)?;
        let table = settings.table.as_ref();
        let writer = WriterSettings { options, table };
        let mut setup = Setup {
            release,
            writer: settings.writer,
            route: Route::new(settings.writer, writer, release)?,
            one_field: release.one_field_in(&settings.version),
            options: Options::new(options),
            jvm_zone: JvmZone::new(settings.jvm_timezone.as_deref())?,
            now_ms,
            wanted: Wanted::default(),
            warnings: warning
                .into_iter()
                .chain(settings.file_warnings.clone())
                .chain(pasted::warnings(options))
                .collect(),
        };
        setup.warn_of_trailing_blanks();
        setup.check_unfollowed()?;
        let engine = match choice::choose(&mut setup, &settings.extensions)? {
            Choice::BuiltIn(kind) => {
                let key = RecordKey::new(kind, settings.surrogate_key, &mut setup)?;
                let path = Box::new(PartitionPath::new(kind, &mut setup)?);
                let view = View::new(kind, &path, &mut setup)?;
                Engine::BuiltIn {
                    kind,
                    key,
                    path,
                    view,
                }
            }
            Choice::Extension(_) if settings.surrogate_key != SurrogateKey::None => {
                return Err("[hudi] surrogate_key works with Hudi's own generators only".into());
            }
            Choice::Extension(class) => Engine::Extension(settings.extensions.create(
                class,
                options,
                &mut setup.wanted,
            )?),
        };
        setup.check_unfollowed_by(match engine {
            Engine::BuiltIn { kind, .. } => Some(kind),
            Engine::Extension(_) => None,
        })?;
        let index = index::read(&mut setup)?;
        let buckets = (index == Index::Bucket)
            .then(|| Buckets::new(&mut setup))
            .transpose()?;
        Ok(Self {
            release,
            writer: settings.writer,
            engine,
            text: FieldText::new(&mut setup),
            index,
            buckets,
            limits: Limits::new(&setup),
            delete_markers: DeleteMarker::all(writer),
            merge: Merge::new(writer, settings.ordering.as_deref(), release),
            stores_null_items: (options.iter()).any(|(name, value)| {
                name.ends_with(OLD_LISTS) && value.eq_ignore_ascii_case("false")
            }),
            wanted: setup.wanted,
            warnings: setup.warnings,
            unconfirmed: Vec::new(),
            options: options.clone(),
        })
    }

    /// Settings that Hudi accepts, but that are probably a slip.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The fields to read from each record, in slot order.
    pub fn fields(&self) -> &[WantedField] {
        &self.wanted
    }

    /// Fills `out`. After an error, it holds the record key if Hudi got that far.
    #[inline]
    pub(crate) fn generate(
        &self,
        fields: &impl Fields,
        source: Origin<'_>,
        window: Window,
        out: &mut Keys,
    ) -> Result<(), KeyError> {
        out.clear();
        match &self.engine {
            Engine::BuiltIn {
                key,
                path,
                view: Some(view),
                ..
            } => view.push((key, path), fields, source, window, out)?,
            Engine::BuiltIn { key, path, .. } => {
                if let Err(error) = key.push(fields, source, &self.text, out) {
                    out.record_key.clear();
                    return Err(error);
                }
                path.push(fields, window, &self.text, out)?;
            }
            Engine::Extension(extension) => {
                extension.push(fields, &self.wanted, &self.text, out)?
            }
        }
        if let Some(buckets) = &self.buckets {
            out.bucket = Some(buckets.of(&out.record_key, &out.partition_path)?);
        }
        Ok(())
    }

    /// Fails if this release's metadata table cannot hold the key or the path.
    #[inline]
    pub(crate) fn check_lengths(&self, keys: &Keys) -> Result<(), String> {
        self.limits.map_or(Ok(()), |limits| limits.check(keys))
    }

    pub fn writer(&self) -> Writer {
        self.writer
    }

    pub(crate) fn delete_markers(&self) -> &[DeleteMarker] {
        &self.delete_markers
    }

    pub(crate) fn merge(&self) -> &Merge {
        &self.merge
    }

    /// Whether the options say that Parquet's lists have room for nulls.
    pub(crate) fn stores_null_items(&self) -> bool {
        self.stores_null_items
    }

    /// Whether an input format reads `text` as the start of 1970.
    pub(crate) fn is_epoch(&self, text: &[u8]) -> bool {
        matches!(&self.engine, Engine::BuiltIn { path, .. }
            if path.timestamps.as_ref().is_some_and(|times| times.is_epoch(text)))
    }

    pub(crate) fn index(&self) -> Index {
        self.index
    }

    /// Whether a key names one row in the whole table, and not one in each path.
    pub fn is_global(&self) -> bool {
        matches!(self.index, Index::Global { .. })
    }

    pub fn is_partitioned(&self) -> bool {
        self.wanted.iter().any(|field| field.role != Role::Key)
    }

    /// Whether levels of the path read `field=value`.
    pub fn is_hive_style(&self) -> bool {
        matches!(&self.engine, Engine::BuiltIn { path, .. } if path.hive_style)
    }

    /// Whether all live traffic shares one path.
    pub(crate) fn path_is_time_only(&self) -> bool {
        self.is_partitioned()
            && self
                .wanted
                .iter()
                .all(|field| field.role != Role::Partition)
    }

    /// The settings in force that the table's `hoodie.properties` says nothing about.
    pub fn unconfirmed_by_table(&self) -> Vec<String> {
        self.unconfirmed.clone()
    }

    /// One line for the log.
    pub fn describe(&self) -> String {
        let (name, key, path) = match &self.engine {
            Engine::BuiltIn {
                kind, key, path, ..
            } => (kind.label(), key.describe(), path.describe()),
            Engine::Extension(extension) => {
                let from = |role| format!("from [{}]", self.wanted.names(role).join(", "));
                (extension.class(), from(Role::Key), from(Role::Partition))
            }
        };
        let by_type = match self.view().and_then(|view| view.factory.as_ref()) {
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
            self.view().map_or("", |view| view.route.describe())
        )
    }

    fn view(&self) -> Option<&View> {
        match &self.engine {
            Engine::BuiltIn { view, .. } => view.as_deref(),
            Engine::Extension(_) => None,
        }
    }
}

#[cfg(test)]
mod tests;
