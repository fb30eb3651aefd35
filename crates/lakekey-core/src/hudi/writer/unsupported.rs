//! Refuses, or warns of, options that affect keys or paths in ways that lakekey does not reproduce.

use super::flink_factory::PARTITION_FORMAT;
use super::sql;
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::tidy_list;
use crate::hudi::options::mode::is_transformer;
use crate::hudi::options::names::{CLASS, KEY_FIELDS, PATH_FIELDS, known_names};
use crate::hudi::options::setup::Setup;
use crate::hudi::options::writer::Writer;
use crate::java::text;

const SPARK_SQL: [&str; 5] = [
    "primaryKey",
    "hoodie.spark.sql.insert.into.operation",
    "hoodie.sql.bulk.insert.enable",
    "hoodie.sql.origin.keygen.class",
    "hoodie.sql.partition.schema",
];
/// Table properties, each with the writer option that it corresponds to.
const TABLE_PROPERTIES: [(&str, &str); 4] = [
    ("hoodie.table.recordkey.fields", KEY_FIELDS),
    ("hoodie.table.partition.fields", PATH_FIELDS),
    ("hoodie.table.keygenerator.class", CLASS),
    ("hoodie.table.keygenerator.type", CLASS),
];

fn name_of(writer: Writer) -> &'static str {
    match writer {
        Writer::Unnamed | Writer::Avro => "the writer",
        Writer::Streamer => "Hudi Streamer",
        Writer::Spark => "Spark",
        Writer::Flink => "Flink",
    }
}

impl Setup<'_> {
    /// Refuses `option` if the configured writer is `read_by`, and otherwise warns. `effect`
    /// follows that writer's name in the message.
    fn report_unsupported(
        &mut self,
        option: &str,
        read_by: Writer,
        effect: &str,
    ) -> Result<(), String> {
        let owner = name_of(read_by);
        match self.writer {
            Writer::Unnamed | Writer::Avro => self.warn(format!(
                "lakekey ignores {option}, with which {owner} {effect}. Name the writer with [hudi] writer"
            )),
            writer if writer == read_by => {
                return Err(format!("lakekey cannot follow {option}, with which {owner} {effect}"));
            }
            writer => self.warn(format!(
                "{option} is an option of {owner}; {} ignores it, and so does lakekey",
                name_of(writer)
            )),
        }
        Ok(())
    }

    /// Checks the options that matter whichever fields the key generator reads.
    pub(crate) fn check_unsupported_options(&mut self) -> Result<(), String> {
        let known: Vec<_> = known_names().collect();
        for (option, value) in self.options.all() {
            let unprefixed = option.strip_prefix("properties.");
            let (read_by, effect) = match option.as_str() {
                name if SPARK_SQL.iter().any(|own| own.eq_ignore_ascii_case(name)) => (
                    Writer::Spark,
                    format!(
                        "writes through SQL, which has its own defaults and its own text for timestamps; lakekey follows the data source, whose key is {KEY_FIELDS}"
                    ),
                ),
                "__partition_columns" if self.options.get(PATH_FIELDS).is_none() => (
                    Writer::Spark,
                    format!("takes the partition fields from partitionBy; set {PATH_FIELDS}"),
                ),
                "hoodie.streamer.write.row.writer.enable" if text::is_true(value) => (
                    Writer::Streamer,
                    "may compute keys as Spark's row writer does, depending on its command line"
                        .into(),
                ),
                PARTITION_FORMAT if self.writer != Writer::Flink => (
                    Writer::Flink,
                    "formats a partition column of a date or a time".into(),
                ),
                "write.utc-timezone"
                    if !text::is_true(value) && self.jvm_zone.zone.fixed_offset_ms() != Some(0) =>
                {
                    (Writer::Flink, "shifts timestamps by its JVM's zone".into())
                }
                _ if unprefixed.is_some_and(|name| known.iter().any(|own| own == name)) => (
                    Writer::Flink,
                    "sets the option for only some of its parts; leave out \"properties.\"".into(),
                ),
                _ => continue,
            };
            self.report_unsupported(option, read_by, &effect)?;
        }
        Ok(())
    }

    /// Checks the options that depend on the key generator and its fields. `kind` is `None` for a
    /// user-defined generator.
    pub(crate) fn check_unsupported_for_generator(
        &mut self,
        kind: Option<KeyGeneratorType>,
    ) -> Result<(), String> {
        for (option, own) in TABLE_PROPERTIES {
            if let Some(value) = self.options.non_empty(option)
                && !self.agrees_with_option(own, value, kind)
            {
                let effect = format!(
                    "may take {value:?} for {own}; set that option instead, or give the table as [hudi] table"
                );
                self.report_unsupported(option, self.writer, &effect)?;
            }
        }
        for slot in 0..self.slots.len() {
            let column = self.slots[slot].steps[0].clone();
            let mut options = self.options.all().iter();
            if let Some((option, _)) =
                options.find(|(option, value)| may_derive(option, value, &column))
            {
                let effect =
                    format!("may make or change the column {column:?} before it computes keys");
                self.report_unsupported(option, Writer::Streamer, &effect)?;
                self.slots[slot].derived_by = self.writer.is_generic().then(|| option.clone());
            }
        }
        Ok(())
    }

    /// Whether a table property's `value` agrees with the writer option `own`.
    fn agrees_with_option(&self, own: &str, value: &str, kind: Option<KeyGeneratorType>) -> bool {
        let stated = self.options.get(own).unwrap_or_default();
        if own == CLASS {
            let meant = KeyGeneratorType::from_class(value)
                .or(KeyGeneratorType::from_type(value.trim_end_matches("_AVRO")));
            return value == stated || meant == kind;
        }
        let names = |list| {
            tidy_list(list)
                .into_iter()
                .map(|entry| entry.split(':').next())
        };
        names(value).eq(names(stated))
    }
}

/// Whether this option may make Streamer put a value in `column` that differs from the event's.
fn may_derive(option: &str, value: &str, column: &str) -> bool {
    let Some((_, name)) = option.split_once("streamer.") else {
        return false;
    };
    match name {
        "source.kafka.append.offsets" => {
            text::is_true(value) && column.starts_with("_hoodie_kafka_source_")
        }
        _ if name.starts_with("schemaprovider.schema_post_processor.") => tidy_list(value)
            .iter()
            .any(|named| named.eq_ignore_ascii_case(column)),
        _ if !is_transformer(option) || value.is_empty() => false,
        // A chain of transformers tells its options apart by a suffix.
        _ if name.starts_with("transformer.sql") && !name.starts_with("transformer.sql.file") => {
            !sql::keeps(value, column)
        }
        "transformer.class" => {
            tidy_list(value) != ["org.apache.hudi.utilities.transform.SqlQueryBasedTransformer"]
        }
        _ => true,
    }
}
