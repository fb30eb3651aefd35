//! The changes of settings that a search tries. Within a kind, the likelier come first.

use crate::hudi::keygen::timestamp::input::options_for;
use crate::hudi::options::lookup::Options;
use crate::hudi::options::names::{
    HIVE_STYLE, INPUT_ZONE, LOGICAL_TIMESTAMPS, NEW_ENCODING, OPERATION, OUTPUT_FORMAT,
    OUTPUT_ZONE, TIMESTAMP_TYPE, URL_ENCODE, WRITE_TABLE_VERSION, ZONE,
};
use crate::hudi::options::writer::Writer;
use strum::VariantArray;

use super::change::{Edit, SettingsChange};
use super::zones;
use crate::hudi::storage::recompute::{Recomputer, WeightedRow};
use crate::hudi::table::HudiSettings;
use crate::table::event_time::{Unit, Window};
use crate::value::{ColumnType, Logical};

/// One release for each way of making keys.
const TRIED_RELEASES: [&str; 5] = ["1.1.1", "1.0.2", "0.15.0", "0.14.0", "1.2.0"];

/// From 1990 to 2100.
const PLAUSIBLE: Window = Window {
    earliest_ms: 631_152_000_000,
    latest_ms: 4_102_444_800_000,
};

/// Changes of one setting each. `times` is `None` if the path has no formatted time, and `wrong`
/// are some rows that `settings` do not reproduce.
pub(super) fn single_changes(
    settings: &HudiSettings,
    times: Option<&TimeHints>,
    wrong: &[WeightedRow<'_>],
    now_ms: i64,
) -> Vec<SettingsChange> {
    let mut changes = Vec::new();
    if let Some(times) = times {
        for name in zone_options(settings) {
            let change = |id: String| SettingsChange::option("zone", name, &id);
            changes.extend(zones::distinct(now_ms).into_iter().map(change));
        }
        changes.extend(times.input.clone());
        changes.extend(
            Unit::VARIANTS
                .iter()
                .map(|unit| input_change(unit.as_str())),
        );
        changes.extend(formats());
    }
    changes
        .extend(TRIED_RELEASES.map(|name| SettingsChange::new("release", [Edit::Version(name)])));
    let old_table = SettingsChange::option("option", WRITE_TABLE_VERSION, "8");
    changes.push(SettingsChange::option("option", NEW_ENCODING, "true").and(&old_table));
    for name in [HIVE_STYLE, URL_ENCODE, LOGICAL_TIMESTAMPS] {
        changes
            .extend(["true", "false"].map(|value| SettingsChange::option("option", name, value)));
    }
    let writer = |writer| SettingsChange::new("writer", [Edit::Writer(writer)]);
    let spark = |operation: &str| {
        let operation = Edit::Option(OPERATION, operation.into());
        SettingsChange::new("writer", [Edit::Writer(Writer::Spark), operation])
    };
    changes.extend([writer(Writer::Avro), spark("upsert"), spark("bulk_insert")]);
    changes.push(writer(Writer::Flink));
    // A writer may print a logical timestamp in the zone of its JVM.
    if has_logical_timestamps(wrong) {
        let flag = SettingsChange::option("option", LOGICAL_TIMESTAMPS, "true");
        for id in zones::distinct(now_ms) {
            let zone = SettingsChange::new("zone", [Edit::JvmZone(id)]);
            let combined = [flag.clone(), spark("bulk_insert")].map(|other| other.and(&zone));
            changes.push(zone);
            changes.extend(combined);
        }
    }
    changes
}

/// Changes of the unit, the format and the zone at once.
pub(super) fn combined_changes(
    settings: &HudiSettings,
    times: &TimeHints,
    now_ms: i64,
) -> Vec<SettingsChange> {
    let zone_option = zone_options(settings)[0];
    let zone_ids = zones::by_offset(now_ms);
    let input = times.input.clone().unwrap_or_default();
    let mut changes = Vec::new();
    for format in std::iter::once(SettingsChange::default()).chain(formats()) {
        let both = input.clone().and(&format);
        changes.push(both.clone());
        for id in &zone_ids {
            changes.push(
                both.clone()
                    .and(&SettingsChange::option("zone", zone_option, id)),
            );
        }
    }
    changes
}

/// What the rows suggest for a table whose path has a formatted time.
#[derive(Default)]
pub(crate) struct TimeHints {
    /// Sets the unit, or the input formats, under which the rows' times are plausible.
    input: Option<SettingsChange>,
}

impl TimeHints {
    pub(crate) fn new(mut recomputer: Recomputer<'_>, wrong: &[WeightedRow<'_>]) -> Self {
        let mut hints: Vec<_> = wrong
            .iter()
            .filter_map(|(row, _)| recomputer.fitting(row, PLAUSIBLE))
            .collect();
        hints.sort();
        let Some([commonest, ..]) = hints.chunk_by(|a, b| a == b).max_by_key(|run| run.len())
        else {
            return Self::default();
        };
        let input = if commonest.parse::<Unit>().is_ok() {
            input_change(commonest)
        } else {
            hints.dedup();
            input_change(&hints.join(","))
        };
        Self { input: Some(input) }
    }
}

fn has_logical_timestamps(rows: &[WeightedRow<'_>]) -> bool {
    rows.iter().flat_map(|(row, _)| &row.fields).any(|column| {
        matches!(
            column.kind(),
            ColumnType::Plain(Logical::TimestampMillis | Logical::TimestampMicros)
        )
    })
}

fn input_change(fits: &str) -> SettingsChange {
    let options = options_for(fits).into_iter();
    let edits = options.map(|(name, value)| Edit::Option(name, value.into()));
    let is_unit = fits.parse::<Unit>().is_ok();
    SettingsChange::new(if is_unit { "unit" } else { "format" }, edits)
}

/// The zone options that are worth changing, given those that are set. The first affects the
/// output.
fn zone_options(settings: &HudiSettings) -> Vec<&'static str> {
    let options = Options::new(&settings.options);
    let is_text = matches!(options.get(TIMESTAMP_TYPE), Some("DATE_STRING" | "MIXED"));
    let has_either = [INPUT_ZONE, OUTPUT_ZONE].map(|name| options.get(name)) != [None, None];
    match (options.get(ZONE), is_text) {
        (Some(_), _) => vec![ZONE],
        (None, true) => vec![OUTPUT_ZONE, INPUT_ZONE],
        (None, false) if has_either => vec![OUTPUT_ZONE],
        (None, false) => vec![ZONE],
    }
}

fn formats() -> impl Iterator<Item = SettingsChange> {
    let mut formats = vec!["yyyy".to_owned()];
    for between in ["/", "-", ""] {
        let orders = [
            "yyyy MM dd",
            "yyyy MM",
            "yyyy MM dd HH",
            "dd MM yyyy",
            "MM dd yyyy",
        ];
        formats.extend(orders.map(|order| order.replace(' ', between)));
    }
    let others = [
        "yyyy-MM-dd/HH",
        "yyyy-MM-dd HH",
        "yyyy-MM-dd'T'HH",
        "yyyyMMdd/HH",
        "yyyy/M/d",
        "'year='yyyy/'month='MM",
        "'year='yyyy/'month='MM/'day='dd",
        "'year='yyyy/'month='MM/'day='dd/'hour='HH",
    ];
    formats.extend(others.map(str::to_owned));
    formats
        .into_iter()
        .map(|format| SettingsChange::option("format", OUTPUT_FORMAT, &format))
}
