//! A table's canonical settings: what decides its keys, however the options are spelt.
//!
//! Contracts store these entries for ever, so no name or value here may change. An entry at its
//! default is left out, which lets a later version add one without a conflict.

use std::collections::BTreeMap;

use super::definition::{KeyGen, Table};
use crate::hudi::keygen::bucket::Buckets;
use crate::hudi::keygen::partition_path::PartitionPath;
use crate::hudi::keygen::record_key::RecordKey;
use crate::hudi::keygen::timestamp::formatter::TimestampFormatter;
use crate::hudi::keygen::timestamp::input::{TextInput, TimestampInput};
use crate::hudi::options::mode::KeyGenMode;
use crate::hudi::options::names::{
    BUCKET_COUNT, BUCKET_RULES, CLASS, HASH_FIELDS, HIVE_STYLE, INPUT_FORMAT, INPUT_ZONE,
    KEY_FIELDS, LOGICAL_TIMESTAMPS, OUTPUT_FORMAT, OUTPUT_ZONE, PATH_FIELDS, SLASH_DATES,
    TIMESTAMP_TYPE, URL_ENCODE,
};
use crate::hudi::options::release::{KeyParsing, SlashDates};
use crate::hudi::options::slots::{Role, WantedField};
use crate::hudi::writer::view::WriterView;
use crate::java::zone::Zone;
use crate::table::event_time::Unit;

// Entries that no one option of Hudi's decides.
pub const KEY_FORM: &str = "record_key.form";
pub(super) const JVM_ZONE: &str = "hudi.jvm_timezone";
const WRITER: &str = "hudi.writer";
const DATE_FORMAT: &str = "partition_path.date_column_format";
const TIMESTAMP_FORMAT: &str = "partition_path.timestamp_column_format";
const SURROGATE_KEY: &str = "hudi.surrogate_key";
const NULL_TIME: &str = "partition_path.null_timestamp";
const LOGICAL_TIME_ZONE: &str = "partition_path.logical_timestamp_zone";
pub const KEY_PARSING: &str = "bucket.key_parsing";

/// An entry's name as messages show it. Labels are never stored.
pub fn setting_label(name: &str) -> &str {
    match name {
        KEY_FORM => "record key form (key generator and Hudi version)",
        DATE_FORMAT => "format of a date column (write.partition.format)",
        TIMESTAMP_FORMAT => "format of a timestamp column (write.partition.format)",
        NULL_TIME => "path of a null timestamp",
        LOGICAL_TIME_ZONE => "time zone of logical timestamps in the path",
        KEY_PARSING => "bucket key parsing (Hudi version)",
        _ => name,
    }
}

/// An entry's value as messages show it.
pub fn value_label(name: &str, value: &str) -> String {
    match (name, value) {
        (KEY_FORM, "field-value") => "field:value".into(),
        (SLASH_DATES, "unguarded") => "true, as in Hudi 1.2.0".into(),
        (OUTPUT_ZONE, "per-value") => "each value's own".into(),
        (WRITER, "spark-rows") => "spark, by its row writer (bulk_insert)".into(),
        (WRITER, "flink-rows") => "flink, by RowDataKeyGen (append or bulk_insert)".into(),
        (KEY_PARSING, "split") => "as before Hudi 1.0".into(),
        (INPUT_FORMAT, _) => serde_json::from_str::<Vec<String>>(value)
            .map_or_else(|_| value.into(), |formats| formats.join(" or ")),
        (TIMESTAMP_TYPE, _) => value.replace(':', " "),
        _ => value.into(),
    }
}

#[derive(Default)]
struct CanonicalEntries(BTreeMap<String, String>);

impl Table {
    /// Two tables have equal settings if they give each record the same key, path and bucket. They
    /// may still differ in which records they reject.
    pub fn canonical_settings(&self) -> BTreeMap<String, String> {
        let mut entries = CanonicalEntries::default();
        let timestamp_zone = self
            .formatter
            .timestamp_zone
            .as_ref()
            .map(|zone| &zone.joda);
        match &self.keygen {
            KeyGen::BuiltIn { key, path, .. } => {
                entries.key(key);
                entries.path(path, timestamp_zone.is_some());
            }
            KeyGen::Extension(extension) => {
                entries.set(CLASS, extension.class());
                entries.set_unless(KEY_FIELDS, self.slots.names(Role::Key).join(","), "");
                entries.set_unless(PATH_FIELDS, self.slots.names(Role::Partition).join(","), "");
                for (name, value) in extension.meaning() {
                    entries.set(&format!("generator.{name}"), value);
                }
            }
        }
        if let Some(zone) = timestamp_zone {
            entries.set(LOGICAL_TIMESTAMPS, "true");
            if self.slots.iter().any(|field| field.role != Role::Timestamp) {
                entries.set_unless(JVM_ZONE, zone_name(zone, false), "UTC");
            }
        }
        if let Some(view) = self.view() {
            entries.writer(view, &self.slots);
        }
        if let Some(buckets) = &self.buckets {
            entries.buckets(buckets, self.slots.names(Role::Key));
        }
        entries.0
    }
}

impl CanonicalEntries {
    fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.to_owned(), value.into());
    }

    fn set_unless(&mut self, name: &str, value: String, default: &str) {
        if value != default {
            self.set(name, value);
        }
    }

    fn writer(&mut self, view: &WriterView, slots: &[WantedField]) {
        let (name, in_jvm_zone): (_, &[Role]) = match view.context.mode {
            // These modes give the same keys as the Avro generators, or none at all.
            KeyGenMode::Direct | KeyGenMode::Transformer => return,
            KeyGenMode::SparkAvro => ("spark", &[]),
            KeyGenMode::SparkRows => ("spark-rows", &[Role::Key, Role::Partition]),
            KeyGenMode::FlinkAvro | KeyGenMode::FlinkEither => ("flink", &[]),
            KeyGenMode::FlinkRows => ("flink-rows", &[Role::Key]),
        };
        self.set(WRITER, name);
        if slots.iter().any(|field| in_jvm_zone.contains(&field.role)) {
            self.set_unless(
                JVM_ZONE,
                zone_name(&view.context.jvm_zone.joda, false),
                "UTC",
            );
        }
        let Some(factory) = &view.context.factory else {
            return;
        };
        for (name, path) in [
            (DATE_FORMAT, &factory.for_date),
            (TIMESTAMP_FORMAT, &factory.for_timestamp),
        ] {
            if let Some(timestamps) = &path.timestamps {
                self.set(name, timestamps.output.canonical());
                self.set_unless(
                    OUTPUT_ZONE,
                    zone_name(&timestamps.zone, prints_id(timestamps)),
                    "UTC",
                );
            }
        }
    }

    fn key(&mut self, key: &RecordKey) {
        match key {
            RecordKey::Bare(slot) => {
                self.set(KEY_FIELDS, slot.lookup_name());
                self.set(KEY_FORM, "value");
            }
            RecordKey::Composite { parts, .. } => {
                let names: Vec<_> = parts.iter().map(|(_, slot)| slot.name.as_str()).collect();
                self.set(KEY_FIELDS, names.join(","));
                self.set(KEY_FORM, "field-value");
            }
            RecordKey::Surrogate => self.set(SURROGATE_KEY, "kafka-offset"),
        }
    }

    fn path(&mut self, path: &PartitionPath, logical_timestamps: bool) {
        let fields = path.segments.iter().map(|segment| {
            let name = if path.hive_style {
                &segment.slot.name
            } else {
                segment.slot.lookup_name()
            };
            // A plain field whose own name holds ':' must not pass for a typed one.
            let kind = match (segment.is_time, name.contains(':') || name.is_empty()) {
                (true, _) => ":TIMESTAMP",
                (false, true) => ":SIMPLE",
                (false, false) => "",
            };
            format!("{name}{kind}")
        });
        self.set_unless(PATH_FIELDS, fields.collect::<Vec<_>>().join(","), "");
        self.set_unless(HIVE_STYLE, path.hive_style.to_string(), "false");
        self.set_unless(URL_ENCODE, path.url_encode.to_string(), "false");
        match path.slashes {
            SlashDates::Ignored => {}
            SlashDates::Always => self.set(SLASH_DATES, "unguarded"),
            SlashDates::Guarded => self.set(SLASH_DATES, "true"),
        }
        if let Some(timestamps) = &path.timestamps {
            self.timestamps(timestamps, logical_timestamps);
        }
    }

    fn timestamps(&mut self, timestamps: &TimestampFormatter, logical_timestamps: bool) {
        self.set(OUTPUT_FORMAT, timestamps.output.canonical());
        let prints_id = prints_id(timestamps);
        let zone = zone_name(&timestamps.zone, prints_id);
        let kind = match &timestamps.input {
            TimestampInput::Number(unit) => {
                self.set_unless(OUTPUT_ZONE, zone, "UTC");
                match unit {
                    Unit::Seconds => "UNIX_TIMESTAMP".into(),
                    Unit::Milliseconds => "EPOCHMILLISECONDS".into(),
                    Unit::Microseconds => "EPOCHMICROSECONDS".into(),
                    _ => format!("SCALAR:{}", unit.as_str()),
                }
            }
            TimestampInput::Text(input) => {
                let formats = input.formats.iter().map(|(format, _)| format.canonical());
                self.set(
                    INPUT_FORMAT,
                    serde_json::Value::from_iter(formats).to_string(),
                );
                self.text_zones(input, timestamps.output.uses("zZ"), prints_id);
                // Hudi's substitute for a null can depend on zones that affect nothing else.
                if let Some(segment) = &timestamps.null_segment
                    && timestamps.null_segment != input.null_segment_in_utc(&timestamps.output)
                {
                    self.set(NULL_TIME, segment);
                }
                if logical_timestamps {
                    self.set_unless(LOGICAL_TIME_ZONE, zone, "UTC");
                }
                "DATE_STRING".to_owned()
            }
        };
        self.set(TIMESTAMP_TYPE, kind);
    }

    fn text_zones(&mut self, input: &TextInput, prints_zone: bool, prints_id: bool) {
        let own_zones = input
            .formats
            .iter()
            .filter(|(format, _)| format.uses("zZ"))
            .count();
        let read_in = zone_name(&input.read_in, prints_id);
        let print_in = match &input.print_in {
            Some(zone) => zone_name(zone, prints_id),
            None if own_zones > 0 => "per-value".into(),
            None => read_in.clone(),
        };
        // A time that is read and printed in one zone is the same text in any zone.
        let unconverted = !prints_zone && (input.print_in.is_none() || read_in == print_in);
        if own_zones < input.formats.len() && !unconverted {
            self.set_unless(INPUT_ZONE, read_in, "UTC");
        }
        if own_zones > 0 || !unconverted {
            self.set_unless(OUTPUT_ZONE, print_in, "UTC");
        }
    }

    fn buckets(&mut self, buckets: &Buckets, mut key_fields: Vec<&str>) {
        self.set(BUCKET_COUNT, buckets.count.to_string());
        key_fields.sort_unstable();
        key_fields.dedup();
        self.set_unless(
            HASH_FIELDS,
            buckets.hash_fields.join(","),
            &key_fields.join(","),
        );
        let rules = buckets
            .rules
            .iter()
            .map(|rule| format!("{},{}", rule.source, rule.count));
        self.set_unless(BUCKET_RULES, rules.collect::<Vec<_>>().join(";"), "");
        if buckets.parsing == KeyParsing::Split {
            self.set(KEY_PARSING, "split");
        }
    }
}

fn prints_id(timestamps: &TimestampFormatter) -> bool {
    timestamps
        .output
        .letters()
        .any(|(letter, count)| letter == 'Z' && count >= 3)
}

/// One name for all the ids of a zone, unless the id itself is printed.
fn zone_name(zone: &Zone, prints_id: bool) -> String {
    match zone.fixed_offset_ms() {
        Some(offset) if !prints_id => Zone::fixed(offset).id(),
        _ => zone.id(),
    }
}
