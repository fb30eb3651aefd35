//! A table's `hoodie.properties`: it fills in the options, and must not be contradicted by them.

use std::collections::BTreeMap;

use super::canonical::{JVM_ZONE, KEY_FORM, setting_label};
use super::choice::Kind;
use super::index::FLINK_INDEX_TYPE;
use super::options::{
    CLASS, HIVE_STYLE, INDEX_TYPE, INPUT_DELIMITER, INPUT_FORMAT, INPUT_ZONE, KEY_FIELDS,
    LOGICAL_TIMESTAMPS, OUTPUT_FORMAT, OUTPUT_ZONE, Options, PARSER_CLASS, PATH_FIELDS,
    SCALAR_UNIT, SLASH_DATES, TIMESTAMP_TYPE, TYPE, URL_ENCODE, ZONE, old_name, tidy_list,
};
use super::release::Release;
use super::{Difference, Engine, Generator, Role, Settings, SetupError, Writer};

type Properties = BTreeMap<String, String>;

pub(super) const TABLE_VERSION: &str = "hoodie.table.version";
/// The options that a table stores under their own names, if it stores them.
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

pub(super) fn reconcile(
    settings: &Settings,
    table: &Properties,
    now_ms: i64,
) -> Result<Generator, SetupError> {
    let mut options = with_current_names(&settings.options, settings.writer);
    let mut stored = stored_options(table, &options);
    // Flink takes no generator from the table: its factory chooses again.
    if settings.writer == Writer::Flink && !options.contains_key(CLASS) {
        stored.retain(|name, _| name != CLASS && old_name(name).is_none());
    }
    if [&stored, &options]
        .iter()
        .all(|side| side.keys().any(|name| name.ends_with(".timezone")))
    {
        split_shared_zone(&mut options);
        split_shared_zone(&mut stored);
    }
    for (name, value) in &stored {
        options.entry(name.clone()).or_insert_with(|| value.clone());
    }
    let generator = Generator::build(settings, &options, now_ms);

    // A value that is spelt differently conflicts only if the table's would mean something else.
    let canonical = generator.as_ref().ok().map(Generator::canonical_settings);
    let changes_meaning = |replaced: &[(&String, &String)]| {
        let mut options = options.clone();
        options.extend(
            replaced
                .iter()
                .map(|&(name, value)| (name.clone(), value.clone())),
        );
        Generator::build(settings, &options, now_ms)
            .ok()
            .map(|generator| generator.canonical_settings())
            != canonical
    };
    let mut unlike: Vec<_> = stored
        .iter()
        .filter(|(name, value)| options[*name] != **value)
        .collect();
    if !changes_meaning(&unlike) {
        unlike.clear();
    } else if unlike.iter().any(|entry| changes_meaning(&[*entry])) {
        unlike.retain(|entry| changes_meaning(&[*entry]));
    }
    let differences = unlike.into_iter().map(|(name, value)| Difference {
        setting: name.clone(),
        stored: shown(value),
        new: shown(&options[name]),
    });
    let differences: Vec<_> = differences
        .chain(too_new(table, &settings.version))
        .collect();
    if !differences.is_empty() {
        return Err(SetupError::Conflict(differences));
    }

    let mut generator = generator.map_err(|cause| {
        SetupError::Invalid(format!(
            "{cause} (options that are not set were taken from the table's hoodie.properties)"
        ))
    })?;
    generator.unconfirmed = unconfirmed(&generator, &stored);
    if has_record_index(table)
        && !options.contains_key(INDEX_TYPE)
        && !options.contains_key(FLINK_INDEX_TYPE)
    {
        generator.warnings.push(format!(
            "the table keeps a record index, so its writer probably uses a global index; set {INDEX_TYPE} as the writer does"
        ));
    }
    Ok(generator)
}

pub(super) fn has_record_index(table: &Properties) -> bool {
    (table.get("hoodie.table.metadata.partitions"))
        .is_some_and(|list| tidy_list(list).contains(&"record_index"))
}

fn shown(value: &str) -> String {
    if value.is_empty() {
        "(none)".into()
    } else if value.trim() != value {
        format!("{value:?}")
    } else {
        value.into()
    }
}

/// The options with the generator as a class, and nothing under an old name.
pub(super) fn with_current_names(given: &Properties, writer: Writer) -> Properties {
    let mut options = given.clone();
    for &name in SAME_NAME {
        if let Some(value) = old_name(name).and_then(|old| options.remove(&old)) {
            options.entry(name.to_owned()).or_insert(value);
        }
    }
    options.retain(|name, value| name != CLASS || !value.is_empty());
    if let Some(name) = Options::new(given).non_empty(TYPE)
        && matches!(writer, Writer::Avro | Writer::Streamer)
    {
        let class = Kind::from_type(name).map_or_else(|| name.to_owned(), Kind::class);
        options.entry(CLASS.to_owned()).or_insert(class);
    }
    options
}

/// What the table says, as writer's options.
pub(super) fn stored_options(table: &Properties, options: &Properties) -> Properties {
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
            Kind::from_type(name.trim_end_matches("_AVRO")).map(Kind::class)
        });
    // Spark SQL's wrappers say nothing of the generator inside them.
    let class = class.filter(|class| !class.starts_with("org.apache.spark.sql.hudi."));
    // Nonpartitioned is inferred anyway, and filling it in would hide a partition field in the options.
    let is_needed = |class: &String| {
        options.contains_key(CLASS) || Kind::from_class(class) != Some(Kind::Nonpartitioned)
    };
    if let Some(class) = class.filter(is_needed) {
        stored.insert(CLASS.into(), class);
    }
    // Without these, a table has automatic keys, or no partitions.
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
            |class| !matches!(Kind::from_class(class), Some(kind) if kind != Kind::Custom),
        );
        if is_custom && names == tidy_list(path) {
            path = typed;
        }
    }
    stored.insert(PATH_FIELDS.into(), path.into());
    stored
}

/// Lets `timezone` on one side be compared with the two zones that it stands for on the other.
fn split_shared_zone(options: &mut Properties) {
    if let Some(zone) = options.remove(ZONE) {
        options.extend([INPUT_ZONE, OUTPUT_ZONE].map(|name| (name.to_owned(), zone.clone())));
    }
}

fn too_new(table: &Properties, version: &str) -> Option<Difference> {
    let stored: u32 = table.get(TABLE_VERSION)?.parse().ok()?;
    let newest = Release::nearest(version).ok()?.0.table_version;
    (stored > newest).then(|| Difference {
        setting: TABLE_VERSION.into(),
        stored: stored.to_string(),
        new: format!("at most {newest}, from Hudi {version}"),
    })
}

fn unconfirmed(generator: &Generator, stored: &Properties) -> Vec<String> {
    let canonical = generator.canonical_settings();
    let mut names = vec!["hudi.version", INDEX_TYPE, LOGICAL_TIMESTAMPS];
    if matches!(
        generator.engine,
        Engine::BuiltIn {
            kind: Kind::Complex,
            ..
        }
    ) && generator.wanted.names(Role::Key).len() == 1
    {
        names.push(setting_label(KEY_FORM));
    }
    if !generator.wanted.names(Role::Timestamp).is_empty()
        && !stored.contains_key(ZONE)
        && !stored.contains_key(OUTPUT_ZONE)
    {
        names.extend([OUTPUT_ZONE, JVM_ZONE]);
    }
    let is_option = |name: &&str| {
        name.starts_with("hoodie.") || name.starts_with("generator.") || *name == JVM_ZONE
    };
    let is_stored = |name: &&str| {
        stored.contains_key(*name) || (name.ends_with("put.timezone") && stored.contains_key(ZONE))
    };
    names.extend(
        canonical
            .keys()
            .map(String::as_str)
            .filter(|name| is_option(name) && !is_stored(name)),
    );
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(str::to_owned).collect()
}
