#![expect(clippy::disallowed_methods, reason = "the vectors are files")]

mod canonical;
mod flink;
mod records;
mod setup;
mod spark;
mod streamer;
mod table;
mod unsupported;
mod vectors;

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::names;
use super::*;
use crate::avro::files::{DataFile, JsonSchema};
use crate::avro::{Plan, Schema, Scratch};
use crate::table::event_time::Window;
use crate::table::{Keys, Origin};
use crate::value::{ColumnType, Field, Fields, Logical, Shape, Value};

/// 2026-03-05, a few days after the events of the tests.
const NOW_MS: i64 = 1_772_668_800_000;
/// From 1990 to a day ahead.
const WINDOW: Window = Window {
    earliest_ms: 631_152_000_000,
    latest_ms: NOW_MS + 86_400_000,
};
const ORIGIN: Origin<'_> = Origin {
    topic: "orders",
    partition: 3,
    offset: 42,
};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tests/hudi/data")
        .join(name)
}

fn generate(table: &Table, plan: &Plan, datum: &[u8]) -> Result<Keys, KeyError> {
    let mut keys = Keys::default();
    let mut scratch = Scratch::default();
    table.generate(
        &plan.read(datum, &mut scratch).unwrap(),
        ORIGIN,
        WINDOW,
        &mut keys,
    )?;
    Ok(keys)
}

/// Options written as `name=value` with `;` between them, under short names.
fn options(short: &str) -> BTreeMap<String, String> {
    let entries = short
        .split(';')
        .map(str::trim_start)
        .filter(|entry| !entry.is_empty());
    let expand = |entry: &str| {
        let (name, value) = entry.split_once('=').unwrap();
        let name = match name {
            "key" => names::KEY_FIELDS,
            "path" => names::PATH_FIELDS,
            "generator" => names::TYPE,
            "class" => names::CLASS,
            "hive" => names::HIVE_STYLE,
            "encode" => names::URL_ENCODE,
            "slashes" => names::SLASH_DATES,
            "logical" => names::LOGICAL_TIMESTAMPS,
            "type" => names::TIMESTAMP_TYPE,
            "unit" => names::SCALAR_UNIT,
            "in" => names::INPUT_FORMAT,
            "out" => names::OUTPUT_FORMAT,
            "tz" => names::ZONE,
            "in.tz" => names::INPUT_ZONE,
            "out.tz" => names::OUTPUT_ZONE,
            "index" => names::INDEX_TYPE,
            "buckets" => names::BUCKET_COUNT,
            "operation" => "hoodie.datasource.write.operation",
            "hash" => names::HASH_FIELDS,
            full => full,
        };
        (name.to_owned(), value.to_owned())
    };
    entries.map(expand).collect()
}

/// As [`options`], with `version`, `writer` and `jvm` for lakekey's own settings. A later entry wins.
fn settings(short: &str) -> HudiSettings {
    let mut options = options(short);
    HudiSettings {
        version: options.remove("version").unwrap_or("1.2.1".into()),
        writer: options.remove("writer").map_or(Writer::Avro, |name| {
            serde_json::from_value(name.into()).unwrap()
        }),
        jvm_timezone: options.remove("jvm"),
        options,
        ..HudiSettings::default()
    }
}

#[track_caller]
fn table_of(short: &str) -> Table {
    Table::new(&settings(short), NOW_MS).unwrap()
}

/// Why the settings are refused.
#[track_caller]
fn refusal(short: &str) -> String {
    match Table::new(&settings(short), NOW_MS) {
        Err(SetupError::Invalid(message)) => message,
        _ => panic!("not refused: {short}"),
    }
}

/// A record whose `id` is 7, whose `c` is `DE`, and whose `x` is of the Avro type `kind`.
struct Sample {
    table: Table,
    plan: Plan,
    datum: Vec<u8>,
}

impl Sample {
    /// `x` is in Avro's JSON.
    #[track_caller]
    fn new(short: &str, kind: &str, x: &str) -> Self {
        let schema = format!(
            r#"{{"type": "record", "name": "R", "fields": [{{"name": "id", "type": "int"}},
                {{"name": "c", "type": "string"}}, {{"name": "x", "type": {kind}}}]}}"#
        );
        let schema = Arc::new(Schema::parse(&schema, &[]).unwrap());
        let line = format!(r#"{{"id": 7, "c": "DE", "x": {x}}}"#);
        let json = JsonSchema {
            schema: schema.clone(),
            wanted: Vec::new(),
        };
        let mut file = DataFile::new(Box::new(Cursor::new(line)), Some(&json)).unwrap();
        let datum = file.next_record().unwrap().unwrap().datum.unwrap().to_vec();
        let table = table_of(short);
        let paths: Vec<_> = table
            .fields()
            .iter()
            .map(|field| field.steps.clone())
            .collect();
        Self {
            plan: Plan::compile(&schema, &paths),
            table,
            datum,
        }
    }

    /// `key @ path`, or the error.
    fn answer(&self) -> String {
        match generate(&self.table, &self.plan, &self.datum) {
            Ok(keys) => format!("{} @ {}", keys.record_key, keys.partition_path),
            Err(error) => error.message,
        }
    }

    fn findings(&self) -> Vec<Finding> {
        let review = |slot| {
            self.table
                .review(slot, self.plan.column_type(slot), &self.plan.declared(slot))
        };
        (0..self.table.fields().len()).flat_map(review).collect()
    }

    /// The record has no key, and the review of its schema says so in the same words.
    #[track_caller]
    fn assert_review_predicts(&self, words: &str) {
        assert_mentions(&self.answer(), words);
        let expected = Finding {
            fatal: true,
            message: self.answer(),
        };
        assert!(self.findings().contains(&expected), "{:?}", self.findings());
    }
}

const DATE: &str = r#"{"type": "int", "logicalType": "date"}"#;
const TIMESTAMP_MILLIS: &str = r#"{"type": "long", "logicalType": "timestamp-millis"}"#;
const TIMESTAMP_MICROS: &str = r#"{"type": "long", "logicalType": "timestamp-micros"}"#;
const LOCAL_MILLIS: &str = r#"{"type": "long", "logicalType": "local-timestamp-millis"}"#;
/// 2026-03-01T00:00:00.120Z.
const AT: &str = "1772323200120";

const SIMPLE: &str = "key=id; path=country";
const MILLIS: &str = "generator=TIMESTAMP; key=id; path=ts; type=EPOCHMILLISECONDS; out=yyyy/MM/dd";
const STRINGS: &str =
    "generator=TIMESTAMP; key=id; path=ts; type=DATE_STRING; in=yyyy-MM-dd; out=yyyy/MM/dd";

impl Fields for Vec<Field<'_>> {
    fn get(&self, slot: usize) -> Field<'_> {
        self[slot]
    }

    fn column_type(&self, slot: usize) -> ColumnType {
        match self[slot] {
            Field::Found { logical, .. } => ColumnType::Plain(logical),
            _ => ColumnType::Absent,
        }
    }
}

fn typed(value: Value<'_>, logical: Logical) -> Field<'_> {
    Field::Found {
        value,
        logical,
        shape: Shape::Plain,
    }
}

fn plain(value: Value<'_>) -> Field<'_> {
    typed(value, Logical::None)
}

fn text(value: &str) -> Field<'_> {
    plain(Value::String(value.as_bytes()))
}

fn long(value: i64) -> Field<'static> {
    plain(Value::Long(value))
}

fn keys_of(table: &Table, fields: Vec<Field<'_>>) -> Result<Keys, KeyError> {
    let mut keys = Keys::default();
    table
        .generate(&fields, ORIGIN, WINDOW, &mut keys)
        .map(|()| keys)
}

#[track_caller]
fn assert_mentions(message: &str, words: &str) {
    assert!(message.contains(words), "{words:?} is not in: {message}");
}
