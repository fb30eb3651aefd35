//! Options that decide a key or a path, and that lakekey does not follow.

use super::flink_setup::PARTITION_FORMAT;
use super::route::is_transformer;
use super::{Writer, sql};
use crate::java::text;
use crate::table::hudi::Setup;
use crate::table::hudi::choice::Kind;
use crate::table::hudi::options::{CLASS, KEY_FIELDS, PATH_FIELDS, known_names, tidy_list};

const SPARK_SQL: [&str; 5] = [
    "primaryKey",
    "hoodie.spark.sql.insert.into.operation",
    "hoodie.sql.bulk.insert.enable",
    "hoodie.sql.origin.keygen.class",
    "hoodie.sql.partition.schema",
];
/// A table's own names for options of the writer.
const OF_TABLE: [(&str, &str); 4] = [
    ("hoodie.table.recordkey.fields", KEY_FIELDS),
    ("hoodie.table.partition.fields", PATH_FIELDS),
    ("hoodie.table.keygenerator.class", CLASS),
    ("hoodie.table.keygenerator.type", CLASS),
];

fn name_of(writer: Writer) -> &'static str {
    match writer {
        Writer::Avro => "the writer",
        Writer::Streamer => "Hudi Streamer",
        Writer::Spark => "Spark",
        Writer::Flink => "Flink",
    }
}

impl Setup<'_> {
    /// Refuses `option` if the named writer is `heeded_by`, and else warns. `effect` follows that
    /// writer's name in a sentence.
    fn unfollowed(&mut self, option: &str, heeded_by: Writer, effect: &str) -> Result<(), String> {
        let owner = name_of(heeded_by);
        match self.writer {
            Writer::Avro => self.warn(format!(
                "lakekey ignores {option}, with which {owner} {effect}. Name the writer with [hudi] writer"
            )),
            writer if writer == heeded_by => {
                return Err(format!("lakekey cannot follow {option}, with which {owner} {effect}"));
            }
            writer => self.warn(format!(
                "{option} is an option of {owner}; {} ignores it, and so does lakekey",
                name_of(writer)
            )),
        }
        Ok(())
    }

    /// Those that matter whichever fields the generator reads.
    pub(in crate::table::hudi) fn check_unfollowed(&mut self) -> Result<(), String> {
        let known: Vec<_> = known_names().collect();
        for (option, value) in self.options.all() {
            let unprefixed = option.strip_prefix("properties.");
            let (heeded_by, effect) = match option.as_str() {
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
            self.unfollowed(option, heeded_by, &effect)?;
        }
        Ok(())
    }

    /// Those that matter to this generator. `kind` is `None` for one that is not Hudi's.
    pub(in crate::table::hudi) fn check_unfollowed_by(
        &mut self,
        kind: Option<Kind>,
    ) -> Result<(), String> {
        for (option, own) in OF_TABLE {
            if let Some(value) = self.options.non_empty(option)
                && !self.says_the_same(own, value, kind)
            {
                let effect = format!(
                    "may take {value:?} for {own}; set that option instead, or give the table as [hudi] table"
                );
                self.unfollowed(option, self.writer, &effect)?;
            }
        }
        for slot in 0..self.wanted.len() {
            let column = self.wanted[slot].steps[0].clone();
            let mut options = self.options.all().iter();
            if let Some((option, _)) =
                options.find(|(option, value)| may_make(option, value, &column))
            {
                let effect =
                    format!("may make or change the column {column:?} before it computes keys");
                self.unfollowed(option, Writer::Streamer, &effect)?;
                self.wanted[slot].made_by = (self.writer == Writer::Avro).then(|| option.clone());
            }
        }
        Ok(())
    }

    /// Whether a table's `value` for the option `own` is what is in force.
    fn says_the_same(&self, own: &str, value: &str, kind: Option<Kind>) -> bool {
        let stated = self.options.get(own).unwrap_or_default();
        if own == CLASS {
            let meant =
                Kind::from_class(value).or(Kind::from_type(value.trim_end_matches("_AVRO")));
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

/// Whether Streamer may, by this option, hold something in `column` that the event does not.
fn may_make(option: &str, value: &str, column: &str) -> bool {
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
