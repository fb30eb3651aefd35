//! Settings for an existing table: what its properties record, and the rest from its rows.

use std::collections::BTreeMap;

use super::{Change, Fit, Search};
use crate::table::hudi::choice::Kind;
use crate::table::hudi::options::{
    CLASS, INDEX_TYPE, INPUT_ZONE, KEY_FIELDS, OUTPUT_FORMAT, OUTPUT_ZONE, Options, PATH_FIELDS,
    TIMESTAMP_TYPE, ZONE, tidy_list,
};
use crate::table::hudi::recompute::Scope;
use crate::table::hudi::table::{has_record_index, stored_options, with_current_names};
use crate::table::hudi::{Generator, Settings};
use crate::table::stored::{ColumnName, Sample};

type Properties = BTreeMap<String, String>;

/// Each untyped field of a Custom path doubles the search.
const MAX_UNTYPED: usize = 4;

pub struct Proposal {
    pub settings: Settings,
    /// The options that `hoodie.properties` records.
    pub recorded: Properties,
    pub rows: usize,
    /// The rows whose key or path these settings do not give.
    pub mismatches: usize,
    /// Zones with other clocks that would give the same paths.
    pub rival_zones: Vec<String>,
}

/// The key and partition columns, whether or not the other options are complete.
pub fn columns_named_by(settings: &Settings) -> Vec<ColumnName> {
    let (options, _) = merged(settings);
    let lists = [KEY_FIELDS, PATH_FIELDS].map(|name| options.get(name).map_or("", String::as_str));
    let names = lists.into_iter().flat_map(tidy_list);
    let untyped = names.map(|name| name.split(':').next().unwrap_or(name).trim_end_matches('.'));
    let mut columns: Vec<ColumnName> =
        (untyped.map(|name| name.split('.').map(str::to_owned).collect())).collect();
    columns.sort();
    columns.dedup();
    columns
}

/// The options with what the table fills in, and the latter alone.
fn merged(settings: &Settings) -> (Properties, Properties) {
    let mut options = with_current_names(&settings.options, settings.writer);
    let recorded = (settings.table.as_ref()).map(|table| stored_options(table, &options));
    let recorded = recorded.unwrap_or_default();
    for (name, value) in &recorded {
        options.entry(name.clone()).or_insert_with(|| value.clone());
    }
    (options, recorded)
}

impl Proposal {
    /// `sample` holds the columns of [`columns_named_by`]. Without rows, it only fills in guesses.
    pub fn new(given: &Settings, sample: &Sample, now_ms: i64) -> Result<Self, String> {
        let (mut options, recorded) = merged(given);
        if given.table.as_ref().is_some_and(has_record_index) {
            (options.entry(INDEX_TYPE.into())).or_insert("RECORD_INDEX".into());
        }
        let search = Search {
            columns: &columns_named_by(given),
            scope: Scope::new(given, false),
            fixed: &recorded,
            table_version: given.table_version().unwrap_or(0),
            now_ms,
        };
        let rows: Vec<_> = sample.weighted().collect();
        let mut best: Option<(f64, Settings)> = None;
        for options in with_typed_paths(&options) {
            let settings = Settings {
                options: with_guessed_times(options),
                ..given.clone()
            };
            Generator::build(&settings, &settings.options, now_ms)?;
            let found = search.best(Fit::from(settings), &rows).settings;
            let misses = search.misses(&found, &rows);
            if best.as_ref().is_none_or(|(least, _)| misses < *least) {
                best = Some((misses, found));
            }
            if misses == 0.0 {
                break;
            }
        }
        let (misses, mut settings) = best.ok_or("the partition fields have no types")?;
        // A stated zone holds wherever the writer runs.
        let mut stated = settings.clone();
        Change::option("zone", ZONE, "UTC").apply(&mut stated);
        let options = Options::new(&settings.options);
        if options.get(TIMESTAMP_TYPE).is_some()
            && [ZONE, INPUT_ZONE, OUTPUT_ZONE].map(|name| options.get(name)) == [None; 3]
            && !rows.is_empty()
            && search.misses(&stated, &rows) <= misses
        {
            settings = stated;
        }
        let rivals = search.rivals(&settings, "zone", &rows);
        Ok(Self {
            rows: rows.len(),
            mismatches: search.mismatching(&settings, &rows).len(),
            rival_zones: rivals.iter().map(|rival| rival.value().into()).collect(),
            settings,
            recorded,
        })
    }
}

/// Before table version 8, the Custom generator's fields are recorded without their types.
fn with_typed_paths(options: &Properties) -> Vec<Properties> {
    let fields = tidy_list(options.get(PATH_FIELDS).map_or("", String::as_str));
    let is_custom =
        options.get(CLASS).and_then(|class| Kind::from_class(class)) == Some(Kind::Custom);
    if !is_custom || fields.len() > MAX_UNTYPED || fields.iter().any(|field| field.contains(':')) {
        return vec![options.clone()];
    }
    let typed = |choice: usize| {
        let kind =
            |number: usize| ["SIMPLE", "TIMESTAMP"][choice >> (fields.len() - 1 - number) & 1];
        let list =
            (fields.iter().enumerate()).map(|(number, name)| format!("{name}:{}", kind(number)));
        let mut options = options.clone();
        options.insert(PATH_FIELDS.into(), list.collect::<Vec<_>>().join(","));
        options
    };
    (0..1 << fields.len()).map(typed).collect()
}

/// Hudi has no default for these, so a search needs somewhere to start.
fn with_guessed_times(mut options: Properties) -> Properties {
    let kind = options.get(CLASS).and_then(|class| Kind::from_class(class));
    let path = options.get(PATH_FIELDS).map(|list| list.to_uppercase());
    if kind == Some(Kind::Timestamp) || path.is_some_and(|list| list.contains(":TIMESTAMP")) {
        for (name, guess) in [
            (TIMESTAMP_TYPE, "EPOCHMILLISECONDS"),
            (OUTPUT_FORMAT, "yyyy/MM/dd"),
        ] {
            options.entry(name.into()).or_insert(guess.into());
        }
    }
    options
}
