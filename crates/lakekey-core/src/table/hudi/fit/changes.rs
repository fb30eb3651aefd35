//! The changes of settings that a search tries. Within a kind, the likelier come first.

use std::collections::BTreeSet;
use std::fmt;

use super::{Search, Weighted, zones};
use crate::table::event_time::{Unit, Window};
use crate::table::hudi::options::{
    HIVE_STYLE, INPUT_ZONE, LOGICAL_TIMESTAMPS, NEW_ENCODING, OUTPUT_FORMAT, OUTPUT_ZONE, Options,
    TIMESTAMP_TYPE, URL_ENCODE, WRITE_TABLE_VERSION, ZONE,
};
use crate::table::hudi::release::Release;
use crate::table::hudi::timestamp::options_for;
use crate::table::hudi::writer_config::OPERATION;
use crate::table::hudi::{Settings, Writer};
use crate::value::{ColumnType, Logical};

/// One release for each way of making keys.
const RELEASES: [&str; 5] = ["1.1.1", "1.0.2", "0.15.0", "0.14.0", "1.2.0"];
/// From 1990 to 2100.
const PLAUSIBLE: Window = Window {
    earliest_ms: 631_152_000_000,
    latest_ms: 4_102_444_800_000,
};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Edit {
    Option(&'static str, String),
    Version(&'static str),
    Writer(Writer),
    JvmZone(String),
}

impl Edit {
    fn name(&self) -> &'static str {
        match self {
            Self::Option(name, _) => name,
            Self::Version(_) => "[hudi] version",
            Self::Writer(_) => "[hudi] writer",
            Self::JvmZone(_) => "[hudi] jvm_timezone",
        }
    }

    fn value(&self) -> &str {
        match self {
            Self::Option(_, value) | Self::JvmZone(value) => value,
            Self::Version(name) => name,
            Self::Writer(writer) => writer.as_str(),
        }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Option(name, value) => write!(f, "{name}={value}"),
            _ => write!(f, "{} = {:?}", self.name(), self.value()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Change {
    /// Of `zone`, `unit`, `format`, `writer`, `release` and `option`.
    pub kinds: Vec<&'static str>,
    edits: Vec<Edit>,
}

impl Change {
    fn new(kind: &'static str, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self {
            kinds: vec![kind],
            edits: edits.into_iter().collect(),
        }
    }

    pub(super) fn option(kind: &'static str, name: &'static str, value: &str) -> Self {
        Self::new(kind, [Edit::Option(name, value.into())])
    }

    fn and(mut self, other: &Self) -> Self {
        self.kinds.extend(&other.kinds);
        self.edits.extend(other.edits.iter().cloned());
        self
    }

    pub(super) fn apply(&self, settings: &mut Settings) {
        for edit in self.edits.iter().cloned() {
            match edit {
                Edit::Option(name, value) => drop(settings.options.insert(name.into(), value)),
                Edit::Version(name) => settings.version = name.into(),
                Edit::Writer(writer) => settings.writer = writer,
                Edit::JvmZone(id) => settings.jvm_timezone = Some(id),
            }
        }
    }

    /// Whether nothing of `earlier` is left once this is applied.
    pub(super) fn replaces(&self, earlier: &Self) -> bool {
        let is_set = |edit: &Edit| self.edits.iter().any(|own| own.name() == edit.name());
        earlier.edits.iter().all(is_set)
    }

    pub(super) fn value(&self) -> &str {
        self.edits.last().map_or("", Edit::value)
    }

    /// What all of `changes` come to, a line for each setting.
    pub(crate) fn lines(changes: &[Self]) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let latest_first = changes.iter().flat_map(|change| &change.edits).rev();
        let mut lines: Vec<_> = (latest_first.filter(|edit| seen.insert(edit.name())))
            .map(Edit::to_string)
            .collect();
        lines.sort();
        lines
    }
}

impl Search<'_> {
    pub(super) fn allows(&self, change: &Change) -> bool {
        change.edits.iter().all(|edit| match edit {
            Edit::Option(name, value) => self.fixed.get(*name).is_none_or(|fixed| fixed == value),
            Edit::Version(name) => Release::nearest(name)
                .is_ok_and(|(release, _)| release.table_version >= self.table_version),
            Edit::Writer(_) | Edit::JvmZone(_) => true,
        })
    }

    /// `wrong` are some rows that `settings` do not reproduce.
    pub(super) fn changes(&self, settings: &Settings, wrong: &[Weighted<'_>]) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.has_timestamps(settings) {
            for name in zone_options(settings) {
                let change = |id: String| Change::option("zone", name, &id);
                changes.extend(zones::distinct(self.now_ms).into_iter().map(change));
            }
            changes.extend(self.readings(settings, wrong));
            changes.extend(formats());
        }
        changes.extend(RELEASES.map(|name| Change::new("release", [Edit::Version(name)])));
        changes.push(
            Change::option("option", NEW_ENCODING, "true").and(&Change::option(
                "option",
                WRITE_TABLE_VERSION,
                "8",
            )),
        );
        for name in [HIVE_STYLE, URL_ENCODE, LOGICAL_TIMESTAMPS] {
            changes.extend(["true", "false"].map(|value| Change::option("option", name, value)));
        }
        let writer = |writer| Change::new("writer", [Edit::Writer(writer)]);
        let spark = |operation: &str| {
            let operation = Edit::Option(OPERATION, operation.into());
            Change::new("writer", [Edit::Writer(Writer::Spark), operation])
        };
        changes.extend([writer(Writer::Avro), spark("upsert"), spark("bulk_insert")]);
        changes.push(writer(Writer::Flink));
        // A timestamp may be printed in the zone of the writer's JVM.
        let is_instant = |kind| {
            use Logical::{TimestampMicros, TimestampMillis};
            matches!(kind, ColumnType::Plain(TimestampMillis | TimestampMicros))
        };
        if (wrong.iter().flat_map(|(row, _)| &row.fields)).any(|column| is_instant(column.kind())) {
            let flag = Change::option("option", LOGICAL_TIMESTAMPS, "true");
            for id in zones::distinct(self.now_ms) {
                let zone = Change::new("zone", [Edit::JvmZone(id)]);
                let by_others = [flag.clone(), spark("bulk_insert")].map(|other| other.and(&zone));
                changes.push(zone);
                changes.extend(by_others);
            }
        }
        changes
    }

    /// Changes of the unit, the format and the zone at once.
    pub(super) fn leaps(&self, settings: &Settings, wrong: &[Weighted<'_>]) -> Vec<Change> {
        if !self.has_timestamps(settings) {
            return Vec::new();
        }
        let name = zone_options(settings)[0];
        let zones: Vec<_> = (zones::by_offset(self.now_ms).iter())
            .map(|id| Change::option("zone", name, id))
            .collect();
        let nothing = || Change {
            kinds: Vec::new(),
            edits: Vec::new(),
        };
        let reading = self.hinted_reading(settings, wrong).unwrap_or_else(nothing);
        let formats = std::iter::once(nothing()).chain(formats());
        (formats.map(|format| reading.clone().and(&format)))
            .flat_map(|both| {
                let with_zones = zones.iter().map(|zone| both.clone().and(zone));
                std::iter::once(both.clone())
                    .chain(with_zones)
                    .collect::<Vec<_>>()
            })
            .collect()
    }

    fn has_timestamps(&self, settings: &Settings) -> bool {
        (self.generator(settings)).is_some_and(|generator| generator.has_timestamps())
    }

    fn readings(&self, settings: &Settings, wrong: &[Weighted<'_>]) -> Vec<Change> {
        let units = Unit::ALL.map(|unit| reading(unit.as_str()));
        (self
            .hinted_reading(settings, wrong)
            .into_iter()
            .chain(units))
        .collect()
    }

    /// The unit, or the input formats, under which the rows' times are plausible.
    fn hinted_reading(&self, settings: &Settings, wrong: &[Weighted<'_>]) -> Option<Change> {
        let generator = self.generator(settings)?;
        let mut again = self.recomputer(&generator)?;
        let hints = (wrong.iter()).filter_map(|(row, _)| again.fitting(row, PLAUSIBLE));
        let mut hints: Vec<_> = hints.collect();
        hints.sort();
        let commonest = hints.chunk_by(|a, b| a == b).max_by_key(|run| run.len())?[0].clone();
        if Unit::ALL.iter().any(|unit| unit.as_str() == commonest) {
            return Some(reading(&commonest));
        }
        hints.dedup();
        Some(reading(&hints.join(",")))
    }
}

fn reading(fits: &str) -> Change {
    let options = options_for(fits).into_iter();
    let edits = options.map(|(name, value)| Edit::Option(name, value.into()));
    let is_unit = Unit::ALL.iter().any(|unit| unit.as_str() == fits);
    Change::new(if is_unit { "unit" } else { "format" }, edits)
}

/// The options that can set a zone, given those that are set. The first bears on the output.
fn zone_options(settings: &Settings) -> Vec<&'static str> {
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

fn formats() -> impl Iterator<Item = Change> {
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
    (formats.into_iter()).map(|format| Change::option("format", OUTPUT_FORMAT, &format))
}
