//! Reads a table's `hoodie.properties` as writer options.

use super::keygen_type::KeyGeneratorType;
use super::lookup::{Options, Properties, tidy_list};
use super::names::{
    CLASS, HIVE_STYLE, INPUT_DELIMITER, INPUT_FORMAT, INPUT_ZONE, KEY_FIELDS, OUTPUT_FORMAT,
    OUTPUT_ZONE, PARSER_CLASS, PATH_FIELDS, SCALAR_UNIT, SLASH_DATES, TIMESTAMP_TYPE, TYPE,
    URL_ENCODE, ZONE, old_name,
};
use super::writer::Writer;

pub(crate) const TABLE_VERSION: &str = "hoodie.table.version";
/// lakekey adds this to a table's properties if its index definitions declare a partitioned record
/// index. Hudi has no such property.
pub const PARTITIONED_RECORD_INDEX: &str = "lakekey.record_index.is_partitioned";
pub(crate) const GLOBAL_RECORD_INDEX: &str = "RECORD_INDEX";

/// The writer options that a table may store under the same name.
const SAME_NAME: &[&str] = &[
    HIVE_STYLE,
    URL_ENCODE,
    SLASH_DATES,
    TIMESTAMP_TYPE,
    SCALAR_UNIT,
    INPUT_FORMAT,
    INPUT_DELIMITER,
    OUTPUT_FORMAT,
    ZONE,
    INPUT_ZONE,
    OUTPUT_ZONE,
    PARSER_CLASS,
];

/// The type of index that the table's record index serves, if it keeps one.
pub(crate) fn record_index(table: &Properties) -> Option<&'static str> {
    let partitions = tidy_list(table.get("hoodie.table.metadata.partitions")?);
    let index = match table.contains_key(PARTITIONED_RECORD_INDEX) {
        true => "RECORD_LEVEL_INDEX",
        false => GLOBAL_RECORD_INDEX,
    };
    partitions.contains(&"record_index").then_some(index)
}

/// The options with deprecated names replaced, and with the generator's type turned into a class
/// where the writer reads the type.
pub(crate) fn with_current_names(given: &Properties, writer: Writer) -> Properties {
    let mut options = given.clone();
    for &name in SAME_NAME {
        if let Some(value) = old_name(name).and_then(|old| options.remove(&old)) {
            options.entry(name.to_owned()).or_insert(value);
        }
    }
    options.retain(|name, value| name != CLASS || !value.is_empty());
    if let Some(name) = Options::new(given).non_empty(TYPE)
        && (writer.is_generic() || writer == Writer::Streamer)
    {
        let class = KeyGeneratorType::from_type(name)
            .map_or_else(|| name.to_owned(), KeyGeneratorType::class);
        options.entry(CLASS.to_owned()).or_insert(class);
    }
    options
}

/// The table's properties, translated into writer options.
pub(crate) fn stored_options(table: &Properties, options: &Properties) -> Properties {
    let table = Options::new(table);
    let mut stored: Properties = SAME_NAME
        .iter()
        .filter_map(|&name| Some((name.into(), table.get(name)?.into())))
        .collect();
    let class = table
        .non_empty("hoodie.table.keygenerator.class")
        .map(str::to_owned)
        .or_else(|| {
            let name = table.get("hoodie.table.keygenerator.type")?;
            KeyGeneratorType::from_type(name.trim_end_matches("_AVRO")).map(KeyGeneratorType::class)
        });
    // Spark SQL stores a wrapper class, which does not tell which generator it wraps.
    let class = class.filter(|class| !class.starts_with("org.apache.spark.sql.hudi."));
    // Nonpartitioned is inferred anyway, and filling it in would hide a partition field in the options.
    let is_needed = |class: &String| {
        options.contains_key(CLASS)
            || KeyGeneratorType::from_class(class) != Some(KeyGeneratorType::Nonpartitioned)
    };
    if let Some(class) = class.filter(is_needed) {
        stored.insert(CLASS.into(), class);
    }
    // A missing field list means automatic keys or no partitions, so it counts as an empty one.
    stored.insert(
        KEY_FIELDS.into(),
        table
            .get("hoodie.table.recordkey.fields")
            .unwrap_or_default()
            .into(),
    );
    let mut path = table
        .get("hoodie.table.partition.fields")
        .unwrap_or_default();
    // Before table version 8, the fields of the Custom generator are stored without their types.
    if let Some(typed) = options.get(PATH_FIELDS) {
        let names: Vec<_> = tidy_list(typed)
            .into_iter()
            .filter_map(|entry| entry.split(':').next())
            .collect();
        let is_custom = stored.get(CLASS).is_none_or(
            |class| !matches!(KeyGeneratorType::from_class(class), Some(kind) if kind != KeyGeneratorType::Custom),
        );
        if is_custom && names == tidy_list(path) {
            path = typed;
        }
    }
    stored.insert(PATH_FIELDS.into(), path.into());
    stored
}

pub(crate) fn stored_version(table: &Properties) -> Option<u32> {
    table.get(TABLE_VERSION)?.parse().ok()
}
