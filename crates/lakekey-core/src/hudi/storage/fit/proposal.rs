//! Settings for an existing table: what its properties record, and the rest from its rows.

use super::change::SettingsChange;
use super::search::{FittedSettings, SettingsSearch};
use crate::hudi::options::keygen_type::KeyGeneratorType;
use crate::hudi::options::lookup::{Options, Properties, tidy_list};
use crate::hudi::options::names::{
    CLASS, INDEX_TYPE, INPUT_ZONE, KEY_FIELDS, OUTPUT_FORMAT, OUTPUT_ZONE, PATH_FIELDS,
    TIMESTAMP_TYPE, ZONE,
};
use crate::hudi::options::table_config::{record_index, stored_options, with_current_names};
use crate::hudi::storage::recompute::RecomputeScope;
use crate::hudi::table::HudiSettings;
use crate::hudi::table::Table;
use crate::table::stored::{ColumnName, Sample};
use crate::value::steps_of;

/// Each untyped field of a Custom path doubles the search.
const MAX_UNTYPED: usize = 4;

pub struct Proposal {
    pub settings: HudiSettings,
    /// The options that `hoodie.properties` records.
    pub recorded: Properties,
    pub rows: usize,
    /// The rows whose key or path these settings do not give.
    pub mismatches: usize,
    /// Zones with other offsets that would give the sampled rows the same paths.
    pub equally_good_zones: Vec<String>,
}

/// The key and partition columns, whether or not the other options are complete.
pub fn columns_named_by(settings: &HudiSettings) -> Vec<ColumnName> {
    let (options, _) = merged(settings);
    let lists = [KEY_FIELDS, PATH_FIELDS].map(|name| options.get(name).map_or("", String::as_str));
    let names = lists.into_iter().flat_map(tidy_list);
    let untyped = names.map(|name| name.split(':').next().unwrap_or(name).trim_end_matches('.'));
    let mut columns: Vec<ColumnName> = untyped.map(steps_of).collect();
    columns.sort();
    columns.dedup();
    columns
}

/// Returns the options with their gaps filled from the table, and the options that the table
/// stores.
fn merged(settings: &HudiSettings) -> (Properties, Properties) {
    let mut options = with_current_names(&settings.options, settings.writer);
    let recorded = settings
        .table
        .as_ref()
        .map(|table| stored_options(table, &options));
    let recorded = recorded.unwrap_or_default();
    for (name, value) in &recorded {
        options.entry(name.clone()).or_insert_with(|| value.clone());
    }
    (options, recorded)
}

impl Proposal {
    /// `sample` holds the columns of [`columns_named_by`]. Without rows, it only fills in guesses.
    pub fn new(given: &HudiSettings, sample: &Sample, now_ms: i64) -> Result<Self, String> {
        let (mut options, recorded) = merged(given);
        if let Some(index) = given.table.as_ref().and_then(record_index) {
            options.entry(INDEX_TYPE.into()).or_insert(index.into());
        }
        let search = SettingsSearch {
            columns: &columns_named_by(given),
            scope: RecomputeScope::new(given, false),
            fixed: &recorded,
            table_version: given.table_version().unwrap_or(0),
            now_ms,
        };
        let rows: Vec<_> = sample.weighted().collect();
        let mut best: Option<(f64, HudiSettings)> = None;
        for options in with_typed_paths(&options) {
            let settings = HudiSettings {
                options: with_guessed_times(options),
                ..given.clone()
            };
            Table::build(&settings, &settings.options, now_ms)?;
            let found = search.best(FittedSettings::from(settings), &rows).settings;
            let misses = search.misses(&found, &rows);
            if best.as_ref().is_none_or(|(least, _)| misses < *least) {
                best = Some((misses, found));
            }
            if misses == 0.0 {
                break;
            }
        }
        let (misses, mut settings) = best.ok_or("the partition fields have no types")?;
        // Prefer an explicit zone, so that paths do not depend on where the writer runs.
        let mut stated = settings.clone();
        SettingsChange::option("zone", ZONE, "UTC").apply(&mut stated);
        let options = Options::new(&settings.options);
        if options.get(TIMESTAMP_TYPE).is_some()
            && [ZONE, INPUT_ZONE, OUTPUT_ZONE].map(|name| options.get(name)) == [None; 3]
            && !rows.is_empty()
            && search.misses(&stated, &rows) <= misses
        {
            settings = stated;
        }
        Ok(Self {
            rows: rows.len(),
            mismatches: search.mismatching(&settings, &rows).len(),
            equally_good_zones: search.equally_good_zones(&settings, &rows),
            settings,
            recorded,
        })
    }
}

/// Before table version 8, the Custom generator's fields are recorded without their types.
fn with_typed_paths(options: &Properties) -> Vec<Properties> {
    let fields = tidy_list(options.get(PATH_FIELDS).map_or("", String::as_str));
    let is_custom = options
        .get(CLASS)
        .and_then(|class| KeyGeneratorType::from_class(class))
        == Some(KeyGeneratorType::Custom);
    if !is_custom || fields.len() > MAX_UNTYPED || fields.iter().any(|field| field.contains(':')) {
        return vec![options.clone()];
    }
    let typed = |choice: usize| {
        let kind =
            |number: usize| ["SIMPLE", "TIMESTAMP"][choice >> (fields.len() - 1 - number) & 1];
        let list = fields
            .iter()
            .enumerate()
            .map(|(number, name)| format!("{name}:{}", kind(number)));
        let mut options = options.clone();
        options.insert(PATH_FIELDS.into(), list.collect::<Vec<_>>().join(","));
        options
    };
    (0..1 << fields.len()).map(typed).collect()
}

/// Guesses the timestamp type and the output format. Hudi has no default for them, and the search
/// needs a valid start.
fn with_guessed_times(mut options: Properties) -> Properties {
    let kind = options
        .get(CLASS)
        .and_then(|class| KeyGeneratorType::from_class(class));
    let path = options.get(PATH_FIELDS).map(|list| list.to_uppercase());
    if kind == Some(KeyGeneratorType::Timestamp)
        || path.is_some_and(|list| list.contains(":TIMESTAMP"))
    {
        for (name, guess) in [
            (TIMESTAMP_TYPE, "EPOCHMILLISECONDS"),
            (OUTPUT_FORMAT, "yyyy/MM/dd"),
        ] {
            options.entry(name.into()).or_insert(guess.into());
        }
    }
    options
}
