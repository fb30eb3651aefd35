//! Builds a table from the options and its `hoodie.properties`, which must not contradict each
//! other.

use super::canonical::{JVM_ZONE, KEY_FORM, setting_label};
use super::definition::{KeyGen, Table};
use super::settings::{Difference, HudiSettings, SetupError};
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::Properties;
use crate::hudi::options::names::{
    CLASS, FLINK_INDEX_TYPE, INDEX_TYPE, INPUT_ZONE, LOGICAL_TIMESTAMPS, OUTPUT_ZONE, ZONE,
    old_name,
};
use crate::hudi::options::release::Release;
use crate::hudi::options::slots::Role;
use crate::hudi::options::spelling::check_spelling;
use crate::hudi::options::table_config::{
    GLOBAL_RECORD_INDEX, TABLE_VERSION, record_index, stored_options, stored_version,
    with_current_names,
};
use crate::hudi::options::writer::Writer;

impl Table {
    /// `now_ms` decides the century of two-digit years, as the writer's clock does.
    pub(crate) fn new(settings: &HudiSettings, now_ms: i64) -> Result<Self, SetupError> {
        let class = settings.options.get(CLASS);
        let has_extension = class.is_some_and(|class| settings.extensions.has(class));
        check_spelling(&settings.options, has_extension).map_err(SetupError::Invalid)?;
        match &settings.table {
            Some(properties) => reconcile(settings, properties, now_ms),
            None => Self::build(settings, &settings.options, now_ms).map_err(SetupError::Invalid),
        }
    }
}

fn reconcile(
    settings: &HudiSettings,
    properties: &Properties,
    now_ms: i64,
) -> Result<Table, SetupError> {
    let (options, stored) = fill_in(settings, properties);
    let build = |options: &Properties| Table::build(settings, options, now_ms);
    let mut differences = conflicts(&options, &stored, build);
    differences.extend(table_version_conflict(properties, &settings.version));
    if !differences.is_empty() {
        return Err(SetupError::Conflict(differences));
    }

    let mut table = build(&options).map_err(|cause| {
        SetupError::Invalid(format!(
            "{cause} (options that are not set were taken from the table's hoodie.properties)"
        ))
    })?;
    table.unconfirmed = unconfirmed(&table, &stored);
    if let Some(index) = record_index(properties)
        && !options.contains_key(INDEX_TYPE)
        && !options.contains_key(FLINK_INDEX_TYPE)
    {
        let scope = match index {
            GLOBAL_RECORD_INDEX => "a global index",
            partitioned => partitioned,
        };
        table.warnings.push(format!(
            "the table keeps a record index, so its writer probably uses {scope}; set {INDEX_TYPE} as the writer does"
        ));
    }
    Ok(table)
}

/// Returns the options with their gaps filled from the table, and the options that the table stores.
fn fill_in(settings: &HudiSettings, properties: &Properties) -> (Properties, Properties) {
    let mut options = with_current_names(&settings.options, settings.writer);
    let mut stored = stored_options(properties, &options);
    // Flink ignores the stored key generator, because its table factory selects one again.
    if settings.writer == Writer::Flink && !options.contains_key(CLASS) {
        stored.retain(|name, _| name != CLASS && old_name(name).is_none());
    }
    let has_zone = |side: &Properties| side.keys().any(|name| name.ends_with(".timezone"));
    if has_zone(&stored) && has_zone(&options) {
        split_shared_zone(&mut options);
        split_shared_zone(&mut stored);
    }
    for (name, value) in &stored {
        options.entry(name.clone()).or_insert_with(|| value.clone());
    }
    (options, stored)
}

/// The stored options that contradict `options`. A value that is only spelt differently gives the
/// same canonical settings, and is no conflict.
fn conflicts(
    options: &Properties,
    stored: &Properties,
    build: impl Fn(&Properties) -> Result<Table, String>,
) -> Vec<Difference> {
    let canonical = |options: &Properties| Some(build(options).ok()?.canonical_settings());
    let configured = canonical(options);
    let changes_keys = |replaced: &[(&String, &String)]| {
        let mut options = options.clone();
        for &(name, value) in replaced {
            options.insert(name.clone(), value.clone());
        }
        canonical(&options) != configured
    };
    let mut differing: Vec<_> = stored
        .iter()
        .filter(|(name, value)| options[*name] != **value)
        .collect();
    if !changes_keys(&differing) {
        return Vec::new();
    }
    // Blame single options where possible. Otherwise they conflict only in combination.
    if differing.iter().any(|entry| changes_keys(&[*entry])) {
        differing.retain(|entry| changes_keys(&[*entry]));
    }
    differing
        .into_iter()
        .map(|(name, value)| Difference {
            setting: name.clone(),
            stored: display_value(value),
            new: display_value(&options[name]),
        })
        .collect()
}

fn display_value(value: &str) -> String {
    if value.is_empty() {
        "(none)".into()
    } else if value.trim() != value {
        format!("{value:?}")
    } else {
        value.into()
    }
}

/// Replaces `timezone` with the input and output zones that it sets, so that both spellings
/// compare.
fn split_shared_zone(options: &mut Properties) {
    if let Some(zone) = options.remove(ZONE) {
        options.extend([INPUT_ZONE, OUTPUT_ZONE].map(|name| (name.to_owned(), zone.clone())));
    }
}

fn table_version_conflict(table: &Properties, version: &str) -> Option<Difference> {
    let stored = stored_version(table)?;
    let newest = Release::nearest(version).ok()?.0.table_version;
    (stored > newest).then(|| Difference {
        setting: TABLE_VERSION.into(),
        stored: stored.to_string(),
        new: format!("at most {newest}, from Hudi {version}"),
    })
}

fn unconfirmed(table: &Table, stored: &Properties) -> Vec<String> {
    let canonical = table.canonical_settings();
    let mut names = vec!["hudi.version", INDEX_TYPE, LOGICAL_TIMESTAMPS];
    if matches!(
        table.keygen,
        KeyGen::BuiltIn {
            kind: KeyGeneratorType::Complex,
            ..
        }
    ) && table.slots.names(Role::Key).len() == 1
    {
        names.push(setting_label(KEY_FORM));
    }
    if !table.slots.names(Role::Timestamp).is_empty()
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
