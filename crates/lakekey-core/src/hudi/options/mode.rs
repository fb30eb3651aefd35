//! How records reach the key generator, which depends on the writer and its options.

use super::lookup::WriterSettings;
use super::names::OPERATION;
use super::release::Release;
use super::writer::Writer;
use crate::java::text;

const ROW_WRITER: &str = "hoodie.datasource.write.row.writer.enable";
const META_FIELDS: &str = "hoodie.populate.meta.fields";
const MERGERS: [&str; 2] = [
    "hoodie.datasource.write.record.merger.impls",
    "hoodie.write.record.merge.custom.implementation.classes",
];
const FLINK_OPERATION: &str = "write.operation";
/// The write operations that compute a key for each record.
const OPERATIONS: [&str; 6] = [
    "upsert",
    "insert",
    "bulk_insert",
    "insert_overwrite",
    "insert_overwrite_table",
    "delete",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyGenMode {
    /// The key generator gets each Avro record unchanged.
    Direct,
    /// Streamer turns records into Spark's rows for a transformer, and back.
    Transformer,
    /// Spark's rows, turned back into Avro records.
    SparkAvro,
    /// Spark's row writer.
    SparkRows,
    /// Flink's rows, turned back into Avro records.
    FlinkAvro,
    /// Flink's `RowDataKeyGen`.
    FlinkRows,
    /// `FlinkAvro` or `FlinkRows`. It is not known which of them the release uses.
    FlinkEither,
}

impl KeyGenMode {
    pub(crate) fn new(
        writer: Writer,
        settings: WriterSettings<'_>,
        release: &Release,
    ) -> Result<Self, String> {
        match writer {
            Writer::Streamer if settings.options.keys().any(|name| is_transformer(name)) => {
                Ok(Self::Transformer)
            }
            Writer::Unnamed | Writer::Avro | Writer::Streamer => Ok(Self::Direct),
            Writer::Spark => for_spark(settings),
            Writer::Flink => for_flink(settings, release),
        }
    }

    pub(crate) fn is_spark(self) -> bool {
        matches!(self, Self::SparkAvro | Self::SparkRows)
    }

    pub(crate) fn is_flink(self) -> bool {
        matches!(self, Self::FlinkAvro | Self::FlinkRows | Self::FlinkEither)
    }

    /// A phrase for the log, to follow the release's name.
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Direct => "",
            Self::Transformer => " through Streamer's transformer",
            Self::SparkAvro => " through Spark",
            Self::SparkRows => " through Spark's row writer",
            Self::FlinkAvro | Self::FlinkEither => " through Flink",
            Self::FlinkRows => " through Flink's RowDataKeyGen",
        }
    }
}

pub(crate) fn is_transformer(option: &str) -> bool {
    option.starts_with("hoodie.") && option.contains("streamer.transformer.")
}

fn operation(settings: WriterSettings<'_>, option: &str) -> Result<&'static str, String> {
    let name = settings.get(&[option]).unwrap_or("upsert");
    OPERATIONS
        .into_iter()
        .find(|known| known.eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            format!(
                "{option} is {name:?}; lakekey follows {}",
                OPERATIONS.join(", ")
            )
        })
}

fn for_spark(settings: WriterSettings<'_>) -> Result<KeyGenMode, String> {
    let is_on = |name| settings.get(&[name]).is_none_or(text::is_true);
    if operation(settings, OPERATION)? == "bulk_insert" && is_on(ROW_WRITER) {
        return match is_on(META_FIELDS) {
            true => Ok(KeyGenMode::SparkRows),
            false => Err(format!(
                "with {META_FIELDS} off, Spark's bulk_insert makes paths by other code, which \
                 lakekey does not follow; set {ROW_WRITER} to false, in the writer too"
            )),
        };
    }
    for option in MERGERS {
        let mut classes = settings.get(&[option]).unwrap_or_default().split(',');
        let is_avro =
            |class: &str| class.is_empty() || class.starts_with("org.apache.hudi.common.model.");
        if let Some(class) = classes.find(|class| !is_avro(class.trim())) {
            return Err(format!(
                "{option} has {class:?}. A merger of Spark's own records makes it compute keys as \
                 its row writer does, and lakekey cannot tell whether Hudi picks this one"
            ));
        }
    }
    Ok(KeyGenMode::SparkAvro)
}

fn for_flink(settings: WriterSettings<'_>, release: &Release) -> Result<KeyGenMode, String> {
    if let Some(name) = settings.get(&[OPERATION])
        && !name.eq_ignore_ascii_case(settings.get(&[FLINK_OPERATION]).unwrap_or("upsert"))
    {
        return Err(format!(
            "{OPERATION} is {name:?}, but Flink goes by {FLINK_OPERATION}; set that instead"
        ));
    }
    let is_on = |name| settings.get(&[name]).is_some_and(text::is_true);
    let merges_on_read = settings
        .get(&["table.type", "hoodie.table.type"])
        .is_some_and(|name| name.eq_ignore_ascii_case("MERGE_ON_READ"));
    let upsert = match release.flink_upserts_by_avro() {
        true => KeyGenMode::FlinkAvro,
        false => KeyGenMode::FlinkEither,
    };
    let clusters = is_on("write.insert.cluster");
    let schedules = is_on("clustering.schedule.enabled");
    Ok(match operation(settings, FLINK_OPERATION)? {
        "upsert" => upsert,
        "bulk_insert" => KeyGenMode::FlinkRows,
        "insert" if merges_on_read && schedules || !merges_on_read && !clusters => {
            KeyGenMode::FlinkRows
        }
        "insert" if !merges_on_read && !schedules => upsert,
        // Which of the other inserts run in append mode changed in some release after 0.13.0.
        _ => KeyGenMode::FlinkEither,
    })
}
